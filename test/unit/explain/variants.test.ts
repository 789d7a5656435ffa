import { afterAll, describe, expect, test } from 'vitest';
import { cli, folderOf, toYaml } from '../../support/explain.ts';
import {
  container,
  limitRange,
  namespaceWith,
  podOf,
  quota,
  vpaFor,
  withPolicies,
  workload,
} from '../../support/objects.ts';
import { cleanUp } from '../../support/processes.ts';
import { crashLooping, sizedPod, withLabels } from '../report/estate.ts';

// Other ways to write what the folders of report-cases show, through the command line.

afterAll(cleanUp);

const run = (objects, ...args) =>
  cli([...args, '-f', '-'], { input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects }) });
const json = async (objects, ...args) => JSON.parse((await run(objects, ...args, '-o', 'json')).stdout);
const rowOf = async (objects, ...args) => (await json(objects, 'report', ...args)).workloads[0];
const risksOf = async (objects) => (await json(objects, 'explain', `${objects[0].kind}/shop`)).risks;
const codesOf = async (objects) => (await risksOf(objects)).map(({ code }) => code);

const APP = container('app', { cpu: '1', memory: '1Gi' }, { memory: '1Gi' });
const TARGET = { app: { cpu: '400m', memory: '800Mi' } };
const app = (more = {}, kind = 'StatefulSet') =>
  workload(kind, 'test', 'shop', { replicas: 3, containers: [APP], ...more });
const updating = (updatePolicy) => ({ updatePolicy: { updateMode: 'Recreate', ...updatePolicy } });
const policy = (more) => ({ resourcePolicy: { containerPolicies: [{ containerName: '*', ...more }] } });
const shop = app();
const vpa = vpaFor(shop, TARGET);
const budget = (spec, status?, name = 'shop') => ({
  apiVersion: 'policy/v1',
  kind: 'PodDisruptionBudget',
  metadata: { name, namespace: 'test' },
  spec: { selector: { matchLabels: { app: 'shop' } }, ...spec },
  status,
});
const canary = workload('Deployment', 'test', 'canary', { app: 'shop' });
const updaterWith = (...args) =>
  workload('Deployment', 'kube-system', 'vpa-updater', {
    containers: [{ name: 'updater', image: 'registry.k8s.io/autoscaling/vpa-updater:1.5.1', args }],
  });

describe('report counts as disturbed only the pods that the updater can change', () => {
  const ZEROS = { currentHealthy: 0, desiredHealthy: 0, disruptionsAllowed: 0, expectedPods: 0 };
  const growsOnly = [{ resources: ['cpu', 'memory'], changeRequirement: 'TargetHigherThanRequests' }];
  const marked = app({ podAnnotations: { 'karpenter.sh/do-not-disrupt': 'true' } });
  test.for([
    ['a budget with maxUnavailable 0', [shop, vpa, budget({ maxUnavailable: 0 })], 'disruption-budget'],
    ['a budget with minAvailable 70%', [shop, vpa, budget({ minAvailable: '70%' })], 'disruption-budget'],
    [
      'two budgets',
      [shop, vpa, budget({ minAvailable: 1 }), budget({ minAvailable: 1 }, undefined, 'b')],
      'disruption-budget',
    ],
    ['a budget that wants more pods than there are', [shop, vpa, budget({ minAvailable: 4 })], 'disruption-budget'],
    ['a budget that another workload shares', [shop, vpa, budget({ minAvailable: 3 }), canary], undefined],
    ['a budget with the status of a dry run', [shop, vpa, budget({ minAvailable: 2 }, ZEROS)], undefined],
    [
      'a budget, and resizes',
      [shop, vpaFor(shop, TARGET, updating({ updateMode: 'InPlaceOrRecreate' })), budget({ maxUnavailable: 0 })],
      undefined,
    ],
    ['minReplicas', [shop, vpaFor(shop, TARGET, updating({ minReplicas: 4 }))], 'too-few-replicas'],
    [
      'evictionRequirements',
      [shop, vpaFor(shop, TARGET, updating({ evictionRequirements: growsOnly }))],
      'eviction-requirements',
    ],
    ['a marked pod', [marked, withPolicies(vpa, { 'never-evict': 'marked' })], 'never-evict'],
    [
      'an updater that ignores the namespace',
      [shop, vpa, updaterWith('--ignored-vpa-object-namespaces=test')],
      'namespace-not-watched',
    ],
    ['a template in preview', [app({ podAnnotations: { 'vpa-webhook.io/mode': 'preview' } }), vpa], undefined],
  ])('%s', async ([, objects, reason]) => {
    const { disturbed, leftAloneBecause } = await rowOf(objects, '-A');
    expect([disturbed, leftAloneBecause]).toEqual(reason ? [0, [reason]] : [3, []]);
  });
});

test('a DaemonSet is not said to have too few pods because no Node was read', async () => {
  const agent = app({ replicas: undefined }, 'DaemonSet');
  expect(await rowOf([agent, vpaFor(agent, TARGET)])).toMatchObject({ disturbed: 1, leftAloneBecause: [] });
});

test.for(['Deployment', 'DaemonSet', 'Job'])(
  'a policy key on the template of a %s is said to belong elsewhere',
  async (kind) => {
    const owner = app({ podAnnotations: { 'vpa-webhook.io/memory-limit.app': 'keep' } }, kind);
    const { stdout } = await run([owner, vpaFor(owner, TARGET)], 'explain', `${kind}/shop`);
    expect(stdout).toMatch(/on its pod template.*memory-limit.app is ignored: it belongs on the VPA/);
  },
);

test('explain counts the files that hold no object, if they are many', async () => {
  const files = Object.fromEntries([1, 2, 3, 4, 5, 6].map((at) => [`settings-${at}.yaml`, 'colour: blue\n']));
  const { stdout } = await cli(['explain', '-f', folderOf({ ...files, 'shop.yaml': toYaml(shop, vpa) })]);
  expect(stdout.match(/^Note:.*/gm)).toEqual([expect.stringContaining('6 files hold no Kubernetes object')]);
});

test.for([
  ['@hourly', 730],
  ['@weekly', 730 / 168],
  ['0 6 * * MON-FRI', (730 / 24) * (5 / 7)],
  ['0 6 ? * 0,6', (730 / 24) * (2 / 7)],
  ['30 */6 1 JAN,JUL *', 8 / 12],
])('a CronJob at %s is priced for its runs', async ([schedule, runs]) => {
  const { spec } = app({ replicas: undefined, activeDeadlineSeconds: 1800 }, 'Job');
  const cronJob = {
    apiVersion: 'batch/v1',
    kind: 'CronJob',
    metadata: shop.metadata,
    spec: { schedule, jobTemplate: { spec } },
  };
  const { monthly } = await rowOf([cronJob], '--cpu-price', '1', '--memory-price', '0');
  expect(monthly.written).toBeCloseTo(runs / 2, 1);
});

test.for([
  ['progressively', 0],
  ['onsuccess', 0],
  ['never', 3],
])('a Deployment whose Rollout has scaleDown %s runs %i pods', async ([scaleDown, pods]) => {
  const lender = app({}, 'Deployment');
  const workloadRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'shop', scaleDown };
  const spec = { replicas: 5, selector: lender.spec.selector, workloadRef };
  const rollout = { apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout', metadata: shop.metadata, spec };
  const { total, findings } = await json([lender, rollout, vpaFor(lender, TARGET)], 'report');
  expect([total.replicas, total.change.cpuMillicores]).toEqual([5 + pods, 0 - 600 * pods]);
  expect(findings.map(({ code }) => code)).toContain('not-topmost');
  const own = { ...vpaFor(rollout, TARGET), metadata: { ...shop.metadata, name: 'own' } };
  const both = await json([lender, rollout, vpaFor(lender, TARGET), own], 'report');
  const codes = both.findings.map(({ code }) => code);
  expect([codes.includes('not-topmost'), codes.includes('selector-overlap')]).toEqual([pods === 0, false]);
});

test('a Deployment that lends its template is not told to get a VPA', async () => {
  const lender = app({ replicas: 0 }, 'Deployment');
  const spec = { selector: lender.spec.selector, workloadRef: vpaFor(lender).spec.targetRef };
  const rollout = { apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout', metadata: shop.metadata, spec };
  const objects = [lender, rollout, vpaFor(rollout, TARGET)];
  expect((await json(objects, 'explain', 'deployment/shop')).advice).toEqual([
    'give it no VPA: Rollout/shop runs the pods of its template',
  ]);
  expect((await run(objects, 'explain')).stdout).not.toContain('vpa-webhook vpas');
});

describe('a need above a limit that cannot move', () => {
  const needy = (spec?) => vpaFor(shop, { app: { cpu: '1', memory: '3Gi' } }, spec);
  const withUncapped = (capped) => {
    Object.assign(capped.status.recommendation.containerRecommendations[0], { uncappedTarget: { memory: '1400Mi' } });
    return capped;
  };
  const twoContainers = app({ containers: [container('proxy', { cpu: '10m' }), APP] }, 'DaemonSet');
  test.for([
    ['keep', [shop, withPolicies(needy(), { 'memory-limit': 'keep' })], /memory-limit: keep/],
    ["a Namespace's max", [shop, needy(), namespaceWith('test', { 'memory-limit': 'max=150%' })], /max=150%/],
    ['pod-max', [shop, withPolicies(needy(), { 'pod-max': 'memory=1500Mi' })], /pod-max/],
    [
      'maxAllowed, by less than half',
      [shop, withUncapped(vpaFor(shop, { app: { memory: '1Gi' } }, policy({ maxAllowed: { memory: '1Gi' } })))],
      /needs 1400Mi .* because of maxAllowed/,
    ],
    ['controlledResources', [shop, needy(policy({ controlledResources: ['cpu'] }))], /controlledResources/],
    ['a LimitRange', [shop, needy(), limitRange('test', { type: 'Container', max: { memory: '2Gi' } })], /LimitRange/],
    ['a quota', [shop, needy(), quota('test', { 'limits.memory': '4Gi' })], /ResourceQuota/],
    ['a pod-level limit', [app({ podSpec: { resources: { limits: { memory: '1500Mi' } } } }), needy()], /pod/],
    [
      'a second container',
      [twoContainers, vpaFor(twoContainers, { app: { memory: '3Gi' } }, policy({ controlledValues: 'RequestsOnly' }))],
      /RequestsOnly/,
    ],
    [
      'updateMode Off',
      [shop, needy({ ...updating({ updateMode: 'Off' }), ...policy({ controlledValues: 'RequestsOnly' }) })],
      /^if sizing were on.*RequestsOnly/,
    ],
    ['mode off', [shop, withPolicies(needy(), { mode: 'off', 'memory-limit': 'keep' })], /^if sizing were on.*keep/],
  ])('%s', async ([, objects, cause]) => {
    const risk = (await risksOf(objects)).find(({ code }) => code === 'held-below-need');
    expect(risk?.message).toMatch(cause);
  });
});

describe('the only replica', () => {
  const resizePolicy = [{ resourceName: 'memory', restartPolicy: 'RestartContainer' }];
  const [single, restarting] = [app({ replicas: 1 }), app({ replicas: 1, containers: [{ ...APP, resizePolicy }] })];
  const [evicting, inPlace] = [{ minReplicas: 1 }, { updateMode: 'InPlaceOrRecreate' }].map((each) =>
    vpaFor(shop, TARGET, updating(each)),
  );
  const skipping = updaterWith('--in-place-skip-disruption-budget=true');
  const metrics = [{ type: 'External', external: { metric: { name: 'jobs' }, target: { type: 'Value', value: '1' } } }];
  const hpa = {
    apiVersion: 'autoscaling/v2',
    kind: 'HorizontalPodAutoscaler',
    metadata: shop.metadata,
    spec: { scaleTargetRef: vpa.spec.targetRef, minReplicas: 3, maxReplicas: 9, metrics },
  };
  test.for([
    ['with no replicas field', [app({ replicas: undefined }), evicting], ['only-replica']],
    ["restarted by a resize that skips the updater's minimum", [restarting, inPlace, skipping], ['only-replica']],
    ['resized with no restart', [single, inPlace, skipping], []],
    ['scaled up by an HPA', [single, evicting, hpa], []],
    [
      'scaled down by an HPA',
      [shop, evicting, { ...hpa, spec: { ...hpa.spec, minReplicas: 1, maxReplicas: 1 } }],
      ['only-replica'],
    ],
    ['held by a budget that wants two', [single, evicting, budget({ minAvailable: 2 })], ['budget-allows-none']],
    [
      'held by two budgets',
      [single, evicting, budget({ maxUnavailable: 1 }), budget({ maxUnavailable: 1 }, undefined, 'b')],
      ['budget-allows-none'],
    ],
    ['under a budget that it shares', [single, evicting, budget({ minAvailable: 1 }), canary], ['only-replica']],
    [
      'held by both the minimum and a budget',
      [single, vpa, budget({ minAvailable: 1 })],
      ['too-few-replicas', 'budget-allows-none'],
    ],
  ])('%s', async ([, objects, codes]) => expect(await codesOf(objects)).toEqual(codes));
});

describe('whole CPUs', () => {
  const pinned = (name, cpu) => container(name, undefined, { cpu, memory: '1Gi' });
  test.for([
    ['written in millicores, as limits alone', [pinned('app', '2000m')], '1500m', true],
    ['in a second container', [pinned('proxy', '100m'), pinned('app', 2)], '1500m', true],
    ['that stay whole', [pinned('app', '4')], '2', false],
    ['in a pod that was Burstable', [container('proxy'), pinned('app', '2')], '1500m', false],
  ])('%s', async ([, containers, cpu, isLost]) => {
    const codes = await codesOf([app({ containers }), vpaFor(shop, { app: { cpu } })]);
    expect(codes.includes('exclusive-cpus-lost')).toBe(isLost);
  });
});

const smaller = [container('app', { cpu: '400m', memory: '300Mi' }, { memory: '300Mi' })];

test('a budget from a manifest traps crashing pods as it would in the cluster', async () => {
  const pods = [0, 1, 2].map((at) => sizedPod(shop, `shop-${at}`, smaller, at ? crashLooping(9) : {}));
  expect(await codesOf([shop, vpa, ...pods, budget({ maxUnavailable: 1 })])).toContain('budget-traps-pods');
  const lenient = budget({ maxUnavailable: 1, unhealthyPodEvictionPolicy: 'AlwaysAllow' });
  expect(await codesOf([shop, vpa, ...pods, lenient])).toEqual([]);
});

test('an OOM kill is shown while the VPA is Off too', async () => {
  const off = vpaFor(shop, TARGET, updating({ updateMode: 'Off' }));
  const { causes } = await json([shop, off, sizedPod(shop, 'shop-0', [APP], crashLooping(9))], 'explain', 'pod/shop-0');
  expect(causes.map(({ code }) => code)).toEqual(['oom-killed']);
});

test('a lenient budget is not offered as the way out where the updater never evicts', async () => {
  const pods = [0, 1, 2].map((at) => sizedPod(shop, `shop-${at}`, smaller, crashLooping(9)));
  const initial = vpaFor(shop, TARGET, updating({ updateMode: 'Initial' }));
  const [{ fix }] = await risksOf([shop, initial, ...pods, budget({ maxUnavailable: 1 })]);
  expect(fix).toMatch(/^updateMode Initial evicts no pod either, so delete the pods/);
});

test.for([
  ['3 Insufficient cpu.', /^lower the VPA's maxAllowed/],
  ['3 node(s) had untolerated taint {gpu: true}.', /^nothing shows that the size is the cause/],
])('a workload that waits for a Pending pod gets the fix for its cause: %s', async ([why, fix]) => {
  const conditions = [{ type: 'PodScheduled', status: 'False', message: `0/3 nodes are available: ${why}` }];
  const grown = [container('app', { cpu: '9', memory: '1Gi' }, { memory: '1Gi' })];
  const pods = [
    sizedPod(shop, 'shop-0', [APP]),
    sizedPod(shop, 'shop-1', [APP]),
    sizedPod(shop, 'shop-2', grown, { phase: 'Pending', conditions: [{ ...conditions[0], reason: 'Unschedulable' }] }),
  ];
  const { causes } = await json([shop, vpaFor(shop, { app: { cpu: '9' } }), ...pods], 'explain', 'statefulset/shop');
  expect(causes[0]).toMatchObject({ code: 'size-failing', fix: expect.stringMatching(fix) });
});

test.for([
  ['its mode is off too', [withPolicies(shop, { mode: 'off' }), TARGET], 'not-enforced'],
  ['it has no recommendation', [shop, {}], 'no-recommendation'],
])('with updateMode Off, explain names what else keeps a workload unsized: %s', async ([, [owner, target], code]) => {
  const objects = [owner, vpaFor(shop, target, updating({ updateMode: 'Off' }))];
  expect((await json(objects, 'explain', 'statefulset/shop')).adviceCodes).toEqual(['vpa-off', code]);
});

test('with updateMode Off, explain gives the risks that report gives', async () => {
  const hpa = {
    apiVersion: 'autoscaling/v1',
    kind: 'HorizontalPodAutoscaler',
    metadata: shop.metadata,
    spec: { scaleTargetRef: vpa.spec.targetRef, maxReplicas: 5, targetCPUUtilizationPercentage: 70 },
  };
  const objects = [shop, hpa, vpaFor(shop, TARGET, updating({ updateMode: 'Off' }))];
  expect(await codesOf(objects)).toContain('hpa-conflict');
  expect(await codesOf(objects)).toEqual((await rowOf(objects)).risks.map(({ code }) => code));
});

test.for([
  [{ deletionTimestamp: '2026-01-01T00:00:00Z' }, {}, 'is terminating'],
  [{}, { phase: 'Failed', reason: 'Evicted', message: 'low on memory' }, 'has ended (Failed: Evicted: low on memory)'],
])('explain says why the updater ignores a pod with %j and %j', async ([metadata, status, state]) => {
  const pod = sizedPod(shop, 'shop-0', [APP], status);
  const objects = [shop, vpa, { ...pod, metadata: { ...pod.metadata, ...metadata } }];
  expect((await json(objects, 'explain', 'pod/shop-0')).notes).toContain(`the pod ${state}, so the updater ignores it`);
});

test("a pod's deadline counts for each round of a Job's completions", async () => {
  const podSpec = { activeDeadlineSeconds: 3600 };
  const job = app({ replicas: undefined, podSpec, completions: 5, parallelism: 2 }, 'Job');
  expect((await rowOf([job])).hoursAMonth).toBe(3);
});

describe('a container that only an old revision has is not taken for an injected one', () => {
  const old = [APP, container('exporter', { cpu: '500m' })];
  const revision = (name) => ({
    apiVersion: 'apps/v1',
    kind: 'ControllerRevision',
    metadata: { name, namespace: 'test' },
    data: { spec: { template: { $patch: 'replace', spec: { containers: old } } } },
  });
  const agent = app({ replicas: undefined }, 'DaemonSet');
  const metadata = { ...agent.metadata, annotations: { 'deprecated.daemonset.template.generation': '2' } };
  const atRevision = (updateRevision) => ({ ...shop, status: { updateRevision } });
  const hash = (value) => ({ 'controller-revision-hash': value });
  test.for([
    ["by a StatefulSet's revision", [shop, revision('shop-1')], hash('shop-1'), 'mesh', ['mesh']],
    ["by a DaemonSet's revision", [agent, revision('shop-1')], hash('1'), 'mesh', ['mesh']],
    ["by a StatefulSet's status", [atRevision('shop-2')], hash('shop-1'), 'istio-proxy', ['istio-proxy']],
    ["by a DaemonSet's generation", [{ ...agent, metadata }], { 'pod-template-generation': '1' }, 'mesh', []],
    ['unless the pod is up to date', [atRevision('shop-1')], hash('shop-1'), 'mesh', ['exporter', 'mesh']],
  ])('%s', async ([, objects, labels, sidecar, injected]) => {
    const pod = withLabels(sizedPod(objects[0], 'shop-0', [...old, container(sidecar)]), { app: 'shop', ...labels });
    const { containers } = await json([...objects, vpaFor(objects[0]), pod], 'explain', `${objects[0].kind}/shop`);
    expect(containers.map(({ name }) => name)).toEqual(['app', ...injected]);
  });
});

test('a run of a CronJob has no more pods than completions', async () => {
  const { spec } = app({ replicas: undefined, parallelism: 8, completions: 2 }, 'Job');
  const cronJob = { apiVersion: 'batch/v1', kind: 'CronJob', metadata: shop.metadata, spec: { jobTemplate: { spec } } };
  expect((await rowOf([cronJob])).replicas).toBe(2);
});

test('a ready pod is not failing because a file leaves its containerStatuses out', async () => {
  expect((await rowOf([shop, vpa, sizedPod(shop, 'shop-0', smaller)])).failing).toBeUndefined();
});

test.for([
  ['Unschedulable', '0/3 nodes are available: 3 Insufficient cpu.', 1],
  ['Unschedulable', '0/3 nodes are available: 3 Insufficient memory-optimized.example/slot.', undefined],
  ['SchedulingGated', 'Scheduling is blocked due to non-empty scheduling gates', undefined],
])(
  'a pod with no node is left by the updater, and fails only for lack of CPU or memory: %s, %s',
  async ([reason, message, failing]) => {
    const bare = app({ containers: [container('app')] });
    const conditions = [{ type: 'PodScheduled', status: 'False', reason, message }];
    const pod = sizedPod(bare, 'shop-0', [container('app', { cpu: '9' })], { phase: 'Pending', conditions });
    const objects = [bare, withPolicies(vpa, { fallback: 'off' }), pod];
    const { updater, causes } = await json(objects, 'explain', 'pod/shop-0');
    expect([updater.forecast.reason, causes.length || undefined]).toEqual(['not-scheduled', failing]);
    expect((await rowOf(objects)).failing?.unschedulable).toBe(failing);
  },
);

test('the table names a VPA that is Off, and its size, even if a startup boost makes it apply', async () => {
  for (const startupBoost of [undefined, {}]) {
    const { stdout } = await run(
      [shop, vpaFor(shop, TARGET, { ...updating({ updateMode: 'Off' }), startupBoost })],
      'explain',
    );
    expect(stdout).toMatch(/StatefulSet\/shop +shop .*updateMode Off; would be: app: cpu 1 → 400m/);
  }
});

test.for([
  ['on the VPA, for one container', [shop, withPolicies(vpa, { 'cpu-request.app': 'min=900m' })], []],
  [
    'on a Namespace, and locked',
    [shop, vpa, namespaceWith('test', { 'cpu-request': 'min=900m' })],
    ['--locked-policies=cpu-request'],
  ],
])('--what-if outranks a key %s', async ([, objects, flags]) => {
  expect((await rowOf(objects, '--what-if', 'cpu-request=min=500m', ...flags)).after.cpuMillicores).toBe(1500);
});

test("--what-if mode=enforce lifts a running pod's own mode for the updater too", async () => {
  const off = app({ podAnnotations: { 'vpa-webhook.io/mode': 'off' } });
  const { metadata, ...rest } = podOf(off);
  const pod = { ...rest, metadata: { ...metadata, name: 'shop-0' }, status: sizedPod(off, '', []).status };
  const { updater } = await json([off, vpa, pod], 'explain', 'pod/shop-0', '--what-if', 'mode=enforce');
  expect(updater.forecast.outcome).toBe('evicted');
});

describe('the one-screen report', () => {
  test('says that the gain is unknown where no VPA has a recommendation', async () => {
    const { stdout } = await run([shop, { ...vpa, status: undefined }], 'report');
    expect(stdout).toMatch(/^CPU requests .* unknown\n.*^No VPA has a recommendation/ms);
    expect(stdout).toMatch(/^StatefulSet\/shop .* unknown$/m);
    expect(stdout).not.toMatch(/LARGEST GAINS|replace or resize/);
  });

  test('says so where there is no VPA either', async () => {
    expect((await run([shop], 'report')).stdout).toMatch(
      /^CPU requests .* unknown\n.*^No workload has a recommendation/ms,
    );
  });

  test('says so on the row that waits, and not of a VPA in mode off that has one', async () => {
    const other = workload('Deployment', 'test', 'other');
    const waiting = [shop, { ...vpa, status: undefined }, other];
    expect((await run([...waiting, vpaFor(other)], 'report')).stdout).toMatch(/^StatefulSet\/shop .* unknown$/m);
    const { stdout } = await run([...waiting, withPolicies(vpaFor(other), { mode: 'off' })], 'report');
    expect(stdout).toContain('No VPA outside mode off has a recommendation');
  });

  test('does not call a Job of unknown length free', async () => {
    const job = app({ replicas: undefined }, 'Job');
    const args = ['report', '--cpu-price', '1', '--memory-price', '0'];
    const { stdout } = await run([job, vpaFor(job, TARGET)], ...args);
    expect(stdout).toMatch(/^Cost a month +unknown +unknown +unknown +0.00 +unknown\n.*^Job\/shop [^\n]* unknown$/ms);
    const beside = await run([job, vpaFor(job, TARGET), workload('Deployment', 'test', 'other')], ...args);
    expect(beside.stdout).toMatch(/^Cost a month +73.00 .*how long Job\/shop runs, so no cost counts that/ms);
  });

  test('marks a sum of limits that leaves a container out', async () => {
    const other = workload('Deployment', 'test', 'other', {
      containers: [container('app', {}, { cpu: 2, memory: '1Gi' })],
    });
    const { stdout } = await run([shop, other], 'report');
    expect(stdout).toMatch(/^CPU limits +2\+ +2\+ +2\+\nMemory limits +4Gi +4Gi +4Gi$.*^Note: +a sum of limits/ms);
    expect((await json([shop, other], 'report')).total.unlimitedPods.after).toEqual({ cpu: 3, memory: 0 });
    expect((await run([other], 'report')).stdout).not.toContain('+');
  });

  test('gives the line of a finding to its message, and not to its file', async () => {
    const lost = Array.from({ length: 25 }, (_, at) =>
      vpaFor({ ...shop, metadata: { name: `gone-${at}`, namespace: 'test' } }),
    );
    const { stdout } = await run([shop, ...lost], 'report');
    expect(stdout).toMatch(/^target-missing \(25\), such as in test, VPA gone-0 targets StatefulSet\/gone-0, which/m);
  });

  test('puts a fault before risks, and marks those that need sizing to be on', async () => {
    const lost = vpaFor({ ...shop, metadata: { name: 'gone', namespace: 'test' } });
    const { stdout } = await run(
      [shop, vpaFor(shop, { app: { memory: '20Mi' } }, updating({ updateMode: 'Off' })), lost],
      'report',
    );
    expect(stdout).toMatch(/^target-missing.*^memory-limit-low.*StatefulSet\/shop \(if on\)/ms);
  });
});
