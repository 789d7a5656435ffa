import fc from 'fast-check';
import { container, limitRange, namespaceWith, podOf, vpaFor, withPolicies, workload } from '../../support/objects.ts';

const pick = (...values) => fc.constantFrom(...values);
const often = (arbitrary) => fc.option(arbitrary, { freq: 3, nil: undefined });
const sometimes = (...values) => fc.oneof(fc.constant(undefined), pick(...values));
const rarely = (...values) => fc.oneof({ weight: 4, arbitrary: fc.constant(undefined) }, pick(...values));

const PINNED = { cpu: '1', memory: '1Gi' };
const resources = pick(
  [PINNED, PINNED],
  [undefined, PINNED],
  [{ cpu: '500m', memory: '512Mi' }, PINNED],
  [{ cpu: '500m', memory: '512Mi' }, PINNED],
  [{ cpu: '200m', memory: '256Mi' }, { memory: '2Gi' }],
  [{ cpu: '300m' }],
  [],
);
const target = fc.record({ cpu: pick('20m', '700m', '2'), memory: pick('30Mi', '200Mi', '700Mi', '3Gi') });

const RULES = ['keep-gap', 'keep-gap', 'raise-only', 'keep', 'proportional', 'ratio=2', 'min=50%', 'keep-gap,max=150%'];
const keys = fc.record({
  guards: rarely('standard'),
  'cpu-limit': rarely(...RULES, 'remove'),
  'memory-limit': sometimes(...RULES),
  'memory-limit.app': rarely(...RULES),
  'memory-request': rarely('min=50%', 'max=400Mi'),
});

/** What decides one workload's size: its kind and containers, what is injected, its VPA, and policies at each level. */
export const shapes = fc.noBias(
  fc.record({
    kind: pick('Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet', 'Job'),
    app: resources,
    worker: fc.oneof(fc.constant(undefined), resources),
    isGuaranteed: pick(true, false, false),
    heap: rarely('-Xmx400m'),
    init: rarely('migrate', 'relay', 'relay migrate', 'migrate relay'),
    injected: sometimes('last', 'first', 'native'),
    targets: fc.record({ app: target, worker: often(target), mesh: often(target), relay: often(target) }),
    updateMode: pick('Recreate', 'Initial', 'InPlaceOrRecreate', 'Off'),
    controlledValues: rarely('RequestsOnly'),
    hasIdleBoost: pick(true, false, false),
    range: rarely(
      { type: 'Container', min: { memory: '100Mi' }, default: { cpu: '3', memory: '3Gi' } },
      { type: 'Container', max: { cpu: '3', memory: '3Gi' } },
      { type: 'Pod', min: { memory: '300Mi' } },
    ),
    levels: fc.record({ vpa: keys, workload: often(keys), namespace: often(keys) }),
  }),
);

const SMALL = { cpu: '70m', memory: '128Mi' };
const native = (name) => ({ ...container(name, SMALL, SMALL), restartPolicy: 'Always' });
const INIT = {
  migrate: container('migrate', { cpu: '3', memory: '1Gi' }, { cpu: '3', memory: '1Gi' }),
  relay: native('relay'),
};

function inject({ containers, initContainers = [] }, how) {
  const mesh = container('mesh', SMALL, SMALL);
  if (how === 'native') return { initContainers: [native('mesh'), ...initContainers] };
  return how ? { containers: how === 'first' ? [mesh, ...containers] : [...containers, mesh] } : {};
}

/** The objects of a shape, with its workload first, and a pod of it as that reaches the webhook. */
export function worldOf(shape) {
  const { kind, levels, updateMode, controlledValues, isGuaranteed } = shape;
  const sized = (name, size) => container(name, ...(isGuaranteed ? [PINNED, PINNED] : size));
  const containers = [
    { ...sized('app', shape.app), args: shape.heap && [shape.heap] },
    ...(shape.worker ? [sized('worker', shape.worker)] : []),
  ];
  const podSpec = { initContainers: shape.init?.split(' ').map((name) => INIT[name]) };
  const count = { Job: { parallelism: 2 }, DaemonSet: {} }[kind] ?? { replicas: 2 };
  const shop = withPolicies(workload(kind, 'test', 'shop', { containers, podSpec, ...count }), levels.workload);
  const owner =
    kind === 'Deployment'
      ? workload('ReplicaSet', 'test', 'shop-5d8f', { containers, podSpec, ...count, app: 'shop', owner: shop })
      : shop;
  const targets = Object.fromEntries(Object.entries(shape.targets).filter(([, each]) => each));
  const vpa = vpaFor(shop, targets, {
    updatePolicy: { updateMode },
    resourcePolicy: { containerPolicies: [{ containerName: '*', controlledValues }] },
    // Its gate is off, and it still makes a VPA with updateMode Off apply to pods.
    startupBoost: shape.hasIdleBoost ? { cpu: { type: 'Factor', factor: 2 } } : undefined,
  });
  const objects = [
    ...new Set([shop, owner]),
    withPolicies(vpa, levels.vpa),
    namespaceWith('test', levels.namespace),
    ...(shape.range ? [limitRange('test', shape.range)] : []),
  ];
  const pod = podOf(owner, inject(owner.spec.template.spec, shape.injected));
  return JSON.parse(JSON.stringify({ objects, pod }));
}

/** Two such pods, ready for years. */
export function runningPodsOf({ metadata, spec, ...type }) {
  const since = '2020-01-01T00:00:00Z';
  const conditions = [{ type: 'Ready', status: 'True', lastTransitionTime: since }];
  return ['shop-0', 'shop-1'].map((name) => ({
    ...type,
    metadata: { ...metadata, name, uid: name },
    spec: { ...spec, nodeName: 'node' },
    status: { phase: 'Running', startTime: since, conditions },
  }));
}
