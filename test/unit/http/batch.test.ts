import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { inBatches } from '../../../src/http/batch.ts';

test("one turn's requests take each step together, and a lone one waits for no other", async () => {
  const steps = [];
  const listener = inBatches(async (request, response) => {
    steps.push(`read ${request}`);
    await Promise.resolve();
    steps.push(`write ${response}`);
  });

  // Each arrives in a callback of its own, as from a socket of its own.
  for (const name of ['a', 'b']) setImmediate(listener, name, name.toUpperCase());
  await nextTurn();
  await nextTurn();
  expect(steps.splice(0)).toEqual(['read a', 'read b', 'write A', 'write B']);

  listener('c', 'C');
  await nextTurn();
  expect(steps).toEqual(['read c', 'write C']);
});
