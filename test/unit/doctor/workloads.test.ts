import { expect, test } from 'vitest';
import { checkFallback, checkShrunk } from '../../../src/doctor/failures.ts';
import { checkAnnotations, checkFreezes } from '../../../src/doctor/policies.ts';
import { checkTrials, reviewPods } from '../../../src/doctor/refusals.ts';
import { survey } from '../../../src/survey/survey.ts';
import { readWorkloads } from '../../../src/survey/workload.ts';
import { BOUNDS, boundsRecord } from '../../support/bounds.ts';
import { sourceIn } from '../../support/explain.ts';
import { container, namespaceWith, policies, vpaFor, withPolicies, workload } from '../../support/objects.ts';
import { sizedPod } from '../report/estate.ts';

const WRITTEN = [container('app', { cpu: '100m', memory: '50Mi' }, { memory: '100Mi' })];
const SMALL = [container('app', { cpu: '100m', memory: '15Mi' }, { memory: '30Mi' })];
const app = (name = 'app', more?) =>
  workload('StatefulSet', 'shop', name, { replicas: 2, containers: WRITTEN, ...more });
const target = { memory: '15Mi' };
const vpa = (keys?, bounds?) => {
  const made = withPolicies(vpaFor(app(), { app: target }), keys);
  Object.assign(made.status.recommendation.containerRecommendations[0], { lowerBound: target, upperBound: target });
  if (bounds) made.metadata.annotations[BOUNDS] = boundsRecord({});
  return made;
};

const ago = (minutes) => new Date(Date.now() - minutes * 60_000).toISOString();
const STATES = {
  ready: { ready: true, state: { running: { startedAt: ago(60) } } },
  killed: {
    restartCount: 5,
    state: { waiting: { reason: 'CrashLoopBackOff' } },
    lastState: { terminated: { reason: 'OOMKilled', startedAt: ago(2), finishedAt: ago(1) } },
  },
  pulling: { state: { waiting: { reason: 'ImagePullBackOff' } } },
};
function pod(at, containers, state) {
  const conditions = [{ type: 'Ready', status: state === 'ready' ? 'True' : 'False', lastTransitionTime: ago(60) }];
  const status = { startTime: ago(60), conditions, containerStatuses: [{ name: 'app', ...STATES[state] }] };
  const made = sizedPod(app(), `app-${at}`, containers, status);
  return {
    ...made,
    metadata: { ...made.metadata, creationTimestamp: ago(60) },
    spec: { ...made.spec, nodeName: 'node' },
  };
}

async function linesOf(check, ...objects) {
  const surveyed = await survey(sourceIn(objects));
  const outcomes = await check({ survey: surveyed, workloads: await readWorkloads(surveyed) });
  return outcomes.map(({ status, message, fix = '' }) => `${status} ${message}: ${fix}`).join('\n');
}

test.for([
  ['nothing fails', [vpa(), pod(0, SMALL, 'ready')], /^ok /],
  [
    'a bound is in force',
    [vpa({}, true), pod(0, WRITTEN, 'ready')],
    /^warn in shop, StatefulSet\/app: .*OOM-killed.*stays at 100Mi.*bounds-`$/,
  ],
  [
    'a failed pod may not be evicted',
    [vpa({ 'never-evict': 'all' }, true), pod(0, SMALL, 'killed')],
    /^warn .*pod app-0 is left .*never-evict.*: delete that pod/,
  ],
  [
    'the fallback is off',
    [vpa({ fallback: 'off' }), pod(0, SMALL, 'killed')],
    /^warn .*nothing is undone, under fallback: off.*vpa-webhook revert statefulset\/app -n shop$/,
  ],
  ['it fails as it was written', [vpa(), pod(0, WRITTEN, 'killed')], /^note .*size is not the cause/],
])('the fallback, where %s', async ([, objects, expected]) => {
  expect(await linesOf(checkFallback, app(), ...objects)).toMatch(expected);
});

test('a failing size shows when no pod is left for the updater to ask about', async () => {
  const objects = [app(), vpa(), pod(0, SMALL, 'killed'), pod(1, SMALL, 'killed')];
  expect(await linesOf(checkShrunk, ...objects)).toMatch(/^warn .*memory limit 100Mi to 30Mi.*2 OOM-killed/);
});

const trials = async ({ survey, workloads }) => checkTrials(await reviewPods(workloads[0], survey));

test('a workload that is stuck is told to revert only if the size is the cause', async () => {
  const stuck = (down) => linesOf(trials, app(), vpa(), pod(0, WRITTEN, 'ready'), pod(2, WRITTEN, 'ready'), down);
  expect(await stuck(pod(1, SMALL, 'killed'))).toMatch(/^warn .*stuck on a size that fails.*vpa-webhook revert/);
  const { spec, metadata } = pod(1, SMALL, 'ready');
  const message = '0/3 nodes are available: 3 node(s) had untolerated taint {maintenance: }.';
  const unscheduled = { type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message };
  const status = { phase: 'Pending', conditions: [{ ...unscheduled, lastTransitionTime: ago(60) }] };
  const pending = { apiVersion: 'v1', kind: 'Pod', metadata, spec: { ...spec, nodeName: undefined }, status };
  expect(await stuck(pending)).toMatch(/^warn .*stuck behind a pod that is down(?!.*revert)/);
});

test('a wait of five proving periods shows, and a shorter one does not', async () => {
  const { metadata, ...stopping } = pod(1, WRITTEN, 'ready');
  const grace = { deletionTimestamp: ago(-60), deletionGracePeriodSeconds: 7200 };
  const stuck = [
    app(),
    pod(0, WRITTEN, 'ready'),
    { ...stopping, metadata: { ...metadata, ...grace } },
    pod(2, WRITTEN, 'ready'),
  ];
  expect(await linesOf(trials, vpa(), ...stuck)).toMatch(/^warn .*StatefulSet\/app have waited 1h.*app-1/);
  expect(await linesOf(trials, vpa({ 'proving-period': '30m' }), ...stuck)).toMatch(/^ok /);
});

test.for([
  ['always', /^note freeze: always .*is in force: no pod of shop\/StatefulSet\/app, shop\/StatefulSet\/other [^\n]*$/],
  ['2999-11-24/2999-11-30 UTC', /^note freeze: .* begins at 2999-11-24T00:00:00Z/],
  ['2001-11-24/2001-11-30 UTC', /^ok /],
])('a freeze of %s', async ([freeze, expected]) => {
  const objects = [namespaceWith('shop', { freeze }), app(), vpa(), app('other'), vpaFor(app('other'))];
  expect(await linesOf(checkFreezes, ...objects)).toMatch(expected);
});

test('a policy on a pod template is told where it belongs, and mode may stay there', async () => {
  const misplaced = app('app', { podAnnotations: policies({ guards: 'standard', mode: 'off' }) });
  expect(await linesOf(checkAnnotations, misplaced)).toMatch(
    /^warn StatefulSet shop\/app: on its pod template, .*guards.*workload's own metadata[^\n]*$/,
  );
});
