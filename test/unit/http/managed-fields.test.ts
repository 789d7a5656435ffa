import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseWithoutManagedFields } from '../../../src/http/managed-fields.ts';

const awkward = fc.string({
  unit: fc.constantFrom('"', '\\', '[', ']', '{', '}', ',', '\n', 'é', '"managedFields":[]x'),
});
const strings = fc.dictionary(awkward, awkward, { noNullPrototype: true });
const entry = fc.record({ manager: awkward, fieldsV1: fc.dictionary(awkward, strings) });

test('managedFields is emptied and nothing else changes, whatever the strings in and around it hold', () => {
  fc.assert(
    fc.property(strings, fc.array(entry), fc.json(), (annotations, managedFields, spec) => {
      const textWith = (list) => `{"metadata":${JSON.stringify({ annotations, managedFields: list })},"spec":${spec}}`;
      expect(parseWithoutManagedFields(textWith(managedFields))).toEqual(JSON.parse(textWith([])));
    }),
    { seed: 1, numRuns: 500 },
  );
});

test.for([
  ['no such key', '{"finalizers":["a"]}'],
  ['null', '{"managedFields":null,"finalizers":["a"]}'],
  ['a string', '{"managedFields":"[1]"}'],
  ['a list with a list inside', '{"managedFields":[{"a":[1]},2]}'],
  ['white space', '{"managedFields": [1]}'],
  ['a very long list', `{"managedFields":[${'"a",'.repeat(1_000_000)}1]}`],
])('a body with %s is parsed as it is', ([, text]) => {
  expect(JSON.stringify(parseWithoutManagedFields(text))).toBe(JSON.stringify(JSON.parse(text)));
});

test.for(['', '"', '"\\', '"a",', '\\"', '"managedFields":['])(
  'a list of %j that never ends is refused promptly',
  (unit) => {
    const started = performance.now();
    expect(() => parseWithoutManagedFields(`{"managedFields":[${unit.repeat(250_000)}`)).toThrow(SyntaxError);
    expect(performance.now() - started).toBeLessThan(2000);
  },
);
