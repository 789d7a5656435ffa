import { expect, test } from 'vitest';
import { checkLoad } from '../../../src/doctor/refusals.ts';

const refused = (pods, calls, more) =>
  Array(pods).fill({ namespace: 'a', isAsked: true, verdicts: Array(calls).fill({ reason: 'mode-off' }), ...more });
const statusesOf = (all, ...updaters) =>
  checkLoad(all, {
    live: { upstream: { updaters: updaters.map((flags) => ({ flags: new Map(Object.entries(flags)) })) } },
  })
    .filter(Boolean)
    .map(({ status }) => status);

test.for([
  ['1,499 pods', refused(1499, 1), {}, 'ok'],
  ['1,500 pods', refused(1500, 1), {}, 'warn'],
  ['1,124 pods that take two calls', refused(1124, 2), {}, 'ok'],
  ['1,125 pods that take two calls', refused(1125, 2), {}, 'warn'],
  ['2,000 pods that it does not ask about', refused(2000, 1, { isAsked: false }), {}, 'ok'],
  ['2,000 pods in a loop of two minutes', refused(2000, 1), { 'updater-interval': '2m' }, 'ok'],
  ['300 pods at 5 calls a second', refused(300, 1), { 'kube-api-qps': '5' }, 'warn'],
  ['no pods, with its rate limit turned off', [], { 'eviction-rate-limit': '-1' }, 'ok'],
])('an updater that is refused %s (%#)', ([, all, flags, status]) => {
  expect(statusesOf(all, flags)).toEqual([status]);
});

test('each updater carries only its own namespaces', () => {
  const [a, b] = ['a', 'b'].map((namespace) => ({ 'vpa-object-namespace': namespace }));
  expect(statusesOf(refused(1500, 1), a, b)).toEqual(['warn', 'ok']);
});
