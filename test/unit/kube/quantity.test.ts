import fc from 'fast-check';
import { expect, test } from 'vitest';
import { asStored, formatQuantity, parseQuantity } from '../../../src/kube/quantity.ts';
import { readable } from '../../../src/kube/resources.ts';
import { readCases } from '../../support/cases.ts';

function nanosOf(decimal) {
  const [whole, fraction = ''] = decimal.split('.');
  return BigInt(whole + fraction.padEnd(9, '0'));
}

test('every recorded quantity has the value, format and spelling that apimachinery gave it', () => {
  for (const { text, invalid, exact, format, canonical } of readCases('quantities')) {
    const quantity = parseQuantity(text);
    const actual = quantity && [quantity.nanos, quantity.format, formatQuantity(quantity)];
    expect.soft(actual, text).toEqual(invalid ? undefined : [nanosOf(exact), format, canonical]);
  }
});

test.for(['1e999999999', '1e-999999999', '9'.repeat(100_000)])(
  'a quantity that would take for ever does not parse (%#)',
  (text) => {
    expect(parseQuantity(text)).toBeUndefined();
  },
);

test('fuzz: no text makes the parser throw, and whatever parses comes back from its own spelling', () => {
  const piece = fc.constantFrom(...'0123456789..+-eEmunkKMGTPi ', '000', 'Ki', 'Gi', '\n', '１');
  let parsed = 0;
  fc.assert(
    fc.property(fc.oneof(fc.string({ unit: piece, maxLength: 8 }), fc.string({ unit: 'binary' })), (text) => {
      const quantity = parseQuantity(text);
      if (!quantity || quantity.nanos > 10n ** 200n || quantity.nanos < -(10n ** 200n)) return;
      parsed++;
      const stored = formatQuantity(asStored(quantity));
      expect(parseQuantity(stored).nanos).toBe(quantity.nanos);
      expect(formatQuantity(parseQuantity(stored))).toBe(stored);
    }),
    { seed: 1, numRuns: 30_000 },
  );
  expect(parsed).toBeGreaterThan(1000);
});

test.for([
  ['548861636', 'memory', '523Mi'],
  ['2560Mi', 'memory', '2560Mi'],
  ['100M', 'memory', '100M'],
  ['14869307602', 'memory', '14Gi'],
  ['0.5', 'cpu', '500m'],
])('%s of %s reads as %s', ([text, resource, expected]) => {
  expect(readable(parseQuantity(text), resource)).toBe(expected);
});
