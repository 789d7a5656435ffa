import { expect, test } from 'vitest';
import { toComponent } from '../../../src/installation/component.ts';
import { toUpdater, upstreamAmong } from '../../../src/installation/updater.ts';
import { podOf, workload } from '../../support/objects.ts';

const running = (container, name = 'autoscaler') => ({
  metadata: { name, namespace: 'vpa' },
  spec: { template: { spec: { containers: [{ image: 'example.com/vpa-updater:1.7.1', ...container }] } } },
});
const own = { name: 'NAMESPACE', valueFrom: { fieldRef: { fieldPath: 'metadata.namespace' } } };
const FLAG = '--admission-controller-status-lease-namespace';

test.for([
  ['no NAMESPACE', {}, 'kube-system'],
  ['an empty NAMESPACE', { env: [{ name: 'NAMESPACE' }] }, 'kube-system'],
  ['its own namespace', { env: [own] }, 'vpa'],
  ['a NAMESPACE', { env: [{ name: 'NAMESPACE', value: 'other' }] }, 'other'],
  ['the flag', { env: [own], args: [FLAG, 'flagged'] }, 'flagged'],
  ['a variable in the flag', { env: [{ ...own, name: 'NS' }], args: [`${FLAG}=$(NS)`] }, 'vpa'],
  ['variables from a ConfigMap', { envFrom: [{ configMapRef: { name: 'env' } }] }, 'vpa', true],
])('an updater with %s finds its Lease where upstream does', ([, container, namespace, leaseIsGuessed = false]) => {
  expect(toUpdater(running(container))).toMatchObject({ lease: { namespace }, leaseIsGuessed });
});

test('flags are read in each of their forms, and the last counts', () => {
  const args = ['--min-replicas=3', '--in-place-skip-disruption-budget', '--eviction-rate-limit', '-1'];
  expect(Object.fromEntries(toUpdater(running({ args: [...args, '--min_replicas', '1'] })).flags)).toEqual({
    'min-replicas': '1',
    'in-place-skip-disruption-budget': 'true',
    'eviction-rate-limit': '-1',
  });
});

test("a component is known by its image, or else by its Deployment's name", () => {
  const mirrored = running({ image: 'example.com/mirror:1' }, 'x-vertical-pod-autoscaler-recommender');
  expect(toComponent(mirrored, 'recommender')).toMatchObject({ replicas: 1, readyReplicas: 0 });
  expect([toComponent(mirrored, 'updater'), toComponent(running({}), 'recommender')]).toEqual([undefined, undefined]);
});

test.for([
  [['--leader-elect', '-v=4'], { 'leader-elect': 'true' }],
  [['--leader-elect', 'false'], { 'leader-elect': 'true' }],
  [['--feature-gates=A=true', '--feature-gates', 'B=true'], { 'feature-gates': 'A=true,B=true' }],
  [['exec /updater "--a=1" --b \\\n 2 --c=\'$NAMESPACE\';'], { a: '1', b: '2', c: 'vpa' }],
])('the arguments %j', ([args, flags]) => {
  expect(Object.fromEntries(toUpdater(running({ args, env: [own] })).flags)).toEqual(flags);
});

test.for([
  ['vpa-updater-dashboard', { image: 'grafana' }, false],
  ['metrics', { image: 'vpa-updater-exporter:1' }, false],
  ['vpa-updater', { image: 'vpa-recommender:1.7.1' }, false],
  ['vpa-updater-default', { image: 'autoscaler@sha256:0', command: ['updater'] }, true],
  ['sizer', { image: 'mirror/vpa/updater:1.7.1' }, true],
])('whether %s with %j is an updater', ([name, container, isOne]) => {
  expect(!!toUpdater(running(container, name))).toBe(isOne);
});

test('a component may run in any kind of workload, and each of its pods is counted once', () => {
  const containers = [{ name: 'main', image: 'vpa-updater:1.7.1' }];
  const make = (kind, name, more?) => workload(kind, 'vpa', name, { containers, ...more });
  const bare = (owner, name) => {
    const { metadata, ...pod } = podOf(owner);
    const status = { conditions: [{ type: 'Ready', status: 'True' }] };
    return { ...pod, metadata: { ...metadata, name, ownerReferences: [] }, status };
  };
  const deployment = make('Deployment', 'a');
  const { updaters } = upstreamAmong([
    deployment,
    make('ReplicaSet', 'a-1', { owner: deployment }),
    bare(deployment, 'a-1-x'),
    make('StatefulSet', 'b', { replicas: 2 }),
    { ...make('DaemonSet', 'c'), status: { desiredNumberScheduled: 3, numberReady: 2 } },
    bare(make('Deployment', 'd'), 'debug'),
    make('Job', 'hook'),
  ]);
  expect(updaters.map(({ name, readyReplicas, replicas }) => `${name} ${readyReplicas}/${replicas}`)).toEqual([
    'c 2/3',
    'debug 1/1',
    'a 0/1',
    'b 0/2',
  ]);
});
