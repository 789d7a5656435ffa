import { expect, test } from 'vitest';
import { errorForStatus } from '../../../src/cluster/client/statuses.ts';
import { checkMetrics } from '../../../src/doctor/metrics.ts';

const podOf = (name) => ({ metadata: { namespace: 'shop', name } });
const app = (name, readyMinutes = 60, vpas = [{}]) => ({
  namespace: 'shop',
  name,
  vpas,
  pods: [{ json: podOf(name), running: { isReady: true, readinessSince: Date.now() - readyMinutes * 60_000 } }],
});

/** `measured` is the names of the pods that have usage, or the status with which their list fails. */
async function check(workloads, measured) {
  const list = async (_address, _deadline, keep) => {
    if (typeof measured === 'number') throw errorForStatus(measured, 'list pods.metrics.k8s.io');
    return { items: measured.map(podOf).map(keep) };
  };
  const upstream = { recommenders: [{ replicas: 1, flags: new Map() }] };
  const outcomes = await checkMetrics({ api: { get: async () => ({}), list }, upstream, workloads });
  return outcomes.filter(Boolean).map(({ status, message }) => `${status} ${message}`);
}

test.for([
  ['has every pod', [app('web')], ['web'], /^ok /],
  ['has no pod', [app('web', 60, [])], [], /^fail .*usage of no pod.*may recommend its minimum/],
  ['lacks a workload', [app('web'), app('db')], ['web'], /^warn .*no pod of shop\/db,/],
  ['lacks a workload that has no VPA', [app('web'), app('db', 60, [])], ['web'], /^ok /],
  ['lacks a pod that has just started', [app('web', 1)], [], /^ok /],
  ['fails to list pods', [app('web')], 500, /^fail .*answered 500/],
  ['does not serve pods', [app('web')], 404, /^fail .*404/],
])('a metrics API that answers, and %s', async ([, workloads, measured, finding]) => {
  expect(await check(workloads, measured)).toEqual([expect.stringMatching(finding)]);
});

test('a user who may not read usage is not told that the metrics API is broken', async () => {
  await expect(check([app('web')], 403)).rejects.toThrow(/the right to list/);
});
