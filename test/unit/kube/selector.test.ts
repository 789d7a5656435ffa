import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatSelector, matches, parseSelector } from '../../../src/kube/selector.ts';

const labels = new Map(Object.entries({ app: 'shop', tier: '', 'example.com/rank': '7' }));

test.for([
  ['app=shop', true],
  [' app == shop , tier= ', true],
  ['app!=shop', false],
  ['absent!=x', true],
  ['app in (a, shop),!canary', true],
  ['app notin (a,shop)', false],
  ['tier,example.com/rank>6', true],
  ['example.com/rank<7', false],
  ['app>1', false],
  ['constructor', false],
])('%s matches: %s', ([text, expected]) => {
  expect(matches(parseSelector(text), labels)).toBe(expected);
});

test.for(['app=a,', ',', 'app in (a', 'app in a', '=a', 'app=a b', 'a/b/c', 'app>x', '!app=a', 'app=(a,b)'])(
  '"%s" is not a selector',
  (text) => {
    expect(parseSelector(text)).toBeUndefined();
  },
);

test('fuzz: no text makes the parser throw, and whatever parses comes back from its own spelling', () => {
  const piece = fc.constantFrom(
    'a',
    'b',
    '1',
    '-',
    '/',
    '.',
    ' ',
    ',',
    '(',
    ')',
    '=',
    '!',
    '<',
    '>',
    ' in (',
    ' notin (',
    '__proto__',
  );
  let parsed = 0;
  fc.assert(
    fc.property(fc.oneof(fc.string({ unit: piece, maxLength: 8 }), fc.string({ unit: 'binary' })), (text) => {
      const selector = parseSelector(text);
      if (!selector?.length) return;
      parsed++;
      expect(parseSelector(formatSelector(selector))).toEqual(selector);
      expect(matches(selector, labels)).toBeTypeOf('boolean');
    }),
    { seed: 2, numRuns: 30_000 },
  );
  expect(parsed).toBeGreaterThan(500);
});
