import { expect, test } from 'vitest';
import { explain } from '../../../src/explain/explain.ts';
import { toUpdater } from '../../../src/installation/updater.ts';
import { survey } from '../../../src/survey/survey.ts';
import { sourceIn } from '../../support/explain.ts';
import { container, podOf, vpaFor, workload } from '../../support/objects.ts';

const ago = (minutes) => new Date(Date.now() - minutes * 60_000).toISOString();
const READY = { type: 'Ready', status: 'True', lastTransitionTime: ago(600) };
const IN_PLACE = { updateMode: 'InPlaceOrRecreate' };
const resizing = (type, reason, minutes = 0) => ({
  conditions: [READY, { type, status: 'True', reason, lastTransitionTime: ago(minutes) }],
});
const requiring = (changeRequirement, ...resources) => ({ evictionRequirements: [{ changeRequirement, resources }] });
const RESTARTS = { resizePolicy: [{ resourceName: 'cpu', restartPolicy: 'RestartContainer' }] };

/** Explains the first of some pods at 100m, whose target is 300m and whose lower bound is `lowerBound`. */
async function explainPod({
  replicas = 2,
  pods = replicas,
  update,
  status,
  flags = [],
  lowerBound = '200m',
  more,
  unscheduled,
}) {
  const owner = workload('StatefulSet', 'test', 'shop', {
    replicas,
    containers: [{ ...container('app', { cpu: '100m', memory: '1Gi' }), ...more }],
  });
  const vpa = vpaFor(
    owner,
    { app: { cpu: '300m', memory: '1Gi' } },
    { updatePolicy: { updateMode: 'Recreate', ...update } },
  );
  vpa.status.recommendation.containerRecommendations[0].lowerBound = { cpu: lowerBound };
  const all = Array.from({ length: pods }, (_, index) => ({
    ...podOf(owner, index === 0 && unscheduled ? {} : { nodeName: 'node' }),
    metadata: { ...podOf(owner).metadata, name: `shop-${index}`, uid: `pod-${index}` },
    status: { phase: 'Running', startTime: ago(120), conditions: [READY], ...(index === 0 && status) },
  }));
  const source = sourceIn([...all, { ...owner, status: { replicas: pods } }, vpa]);
  const deployment = workload('Deployment', 'vpa', 'vpa-updater', { containers: [{ name: 'updater', args: flags }] });
  const live = {
    upstream: { updaters: [toUpdater({ ...deployment, status: { readyReplicas: 1 } })], recommenders: [] },
    halted: new Set(),
  };
  const [subject] = source.reader.objects;
  return explain(subject, await survey({ ...source, subject, live }));
}

test.for([
  [{}, 'evicted outside-bounds'],
  [{ update: IN_PLACE }, 'resized outside-bounds'],
  [{ update: { updateMode: 'Initial' } }, 'left-alone update-mode'],
  [{ update: { updateMode: 'InPlace' } }, 'left-alone gate-off'],
  [
    { update: { updateMode: 'InPlace' }, flags: ['--feature-gates=PerVPAConfig=true,InPlace=true'] },
    'resized outside-bounds',
  ],
  [{ lowerBound: '50m' }, 'left-alone young-and-off-target'],
  [
    { lowerBound: '50m', flags: ['--in-recommendation-bounds-eviction-lifetime-threshold=1h30m'] },
    'evicted old-and-off-target',
  ],
  [
    { lowerBound: '50m', status: { startTime: ago(800) }, flags: ['--pod-update-threshold=3'] },
    'left-alone near-target',
  ],
  [{ replicas: 1 }, 'left-alone too-few-replicas'],
  [{ replicas: 1, flags: ['--min-replicas=1'] }, 'evicted outside-bounds'],
  [{ replicas: 1, flags: ['--min-replicas=1'], update: { minReplicas: 2 } }, 'left-alone too-few-replicas'],
  [{ replicas: 1, update: IN_PLACE, flags: ['--in-place-skip-disruption-budget'] }, 'resized outside-bounds'],
  [{ replicas: 6, pods: 3 }, 'left-alone too-many-down'],
  [{ update: requiring('TargetLowerThanRequests', 'cpu', 'memory') }, 'left-alone eviction-requirements'],
  [{ update: requiring('TargetHigherThanRequests', 'memory') }, 'left-alone eviction-requirements'],
  [{ update: requiring('TargetHigherThanRequests', 'memory', 'cpu') }, 'evicted outside-bounds'],
  [{ unscheduled: true, status: { phase: 'Pending' } }, 'left-alone not-scheduled'],
  [{ update: IN_PLACE, status: { phase: 'Pending' } }, 'left-alone pod-pending'],
  [{ update: IN_PLACE, status: resizing('PodResizePending', 'Infeasible') }, 'evicted resize-failed'],
  [{ update: IN_PLACE, status: resizing('PodResizePending', 'Deferred', 1) }, 'left-alone resize-under-way'],
  [{ update: IN_PLACE, status: resizing('PodResizePending', 'Deferred', 10) }, 'evicted resize-failed'],
  [{ update: IN_PLACE, status: resizing('PodResizeInProgress', undefined, 10) }, 'left-alone resize-under-way'],
  [{ update: IN_PLACE, status: resizing('PodResizeInProgress', 'Error') }, 'evicted resize-failed'],
])('the forecast for case %# is right', async ([options, expected]) => {
  const { outcome, reason } = (await explainPod(options)).updater.forecast;
  expect(`${outcome} ${reason}`).toBe(expected);
});

test('a resize is said to restart a container only if it changes what the resizePolicy names', async () => {
  const textFor = async (more) => (await explainPod({ update: IN_PLACE, more })).updater.forecast.text;
  expect(await textFor(RESTARTS)).toMatch(/which restarts container app/);
  expect(await textFor({ resizePolicy: [{ ...RESTARTS.resizePolicy[0], resourceName: 'memory' }] })).toBe(
    'it will be resized in place',
  );
});

test.for([
  [
    {
      conditions: [
        { type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: '0/3 nodes: 3 Insufficient cpu.' },
      ],
    },
    ['unschedulable'],
  ],
  [
    {
      conditions: [
        { type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: '0/3 nodes: 3 had a taint.' },
      ],
    },
    [],
  ],
  [{ containerStatuses: [{ name: 'app', lastState: { terminated: { reason: 'OOMKilled' } } }] }, ['oom-killed']],
  [{ containerStatuses: [{ name: 'app', lastState: { terminated: { reason: 'Error' } } }] }, []],
  [resizing('PodResizePending', 'Infeasible'), ['resize-stuck']],
])('the causes of case %# are named', async ([status, codes]) => {
  const unscheduled = status.conditions?.[0].type === 'PodScheduled';
  expect((await explainPod({ status, unscheduled })).causes.map(({ code }) => code)).toEqual(codes);
});

test.for([
  [36, { requests: { cpu: '500m' } }],
  [37, { requests: { cpu: '500m' }, limits: { cpu: '600m' } }],
])('on Kubernetes 1.%i the pod-level amounts are filled in as its API server does', async ([minor, resources]) => {
  const owner = workload('StatefulSet', 'test', 'shop', { podSpec: { resources: { requests: { cpu: '500m' } } } });
  const source = sourceIn([owner, vpaFor(owner)]);
  const { pod } = await explain(source.reader.objects[0], await survey({ ...source, minor }));
  expect(pod.spec.resources).toEqual(resources);
});
