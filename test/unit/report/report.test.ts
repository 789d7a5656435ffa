import { describe, expect, test } from 'vitest';
import { asHtml } from '../../../src/cli/report/html/page.ts';
import { toPrinted } from '../../../src/cli/report/printed.ts';
import { toView } from '../../../src/cli/report/view.ts';
import { MalformedError } from '../../../src/errors.ts';

import { fleetReport, report } from '../../../src/report/report.ts';
import { sourceIn } from '../../support/explain.ts';
import { container, limitRange, podOf, quota, vpaFor, withPolicies, workload } from '../../support/objects.ts';
import { NO_GATES, WITH_GATES } from '../../support/offline.ts';
import { crashLooping, ended, minutesAgo, NOW, sizedPod, unreadyFor, withLabels } from './estate.ts';

const MI = 2 ** 20;
const SMALL = container('app', { cpu: '100m', memory: '100Mi' });
const app = (name, more, namespace = 'test', kind = 'StatefulSet') =>
  workload(kind, namespace, name, { replicas: 3, containers: [SMALL], ...more });
const sizing = (target, cpu = '300m', spec) => vpaFor(target, { app: { cpu } }, spec);
const annotated = (object, mode) => ({
  ...object,
  metadata: { ...object.metadata, annotations: { 'vpa-webhook.io/mode': mode } },
});
const reportOn = (objects, options, more) => report([sourceIn(objects, options)], { now: NOW, ...more });
const cpuOf = ({ now, after }) => [now.cpuMillicores, after.cpuMillicores];
const shop = app('shop');
const OFF = { updatePolicy: { updateMode: 'Off' } };

test('it sums each workload, each namespace and all, with the largest change first and a price', async () => {
  const [cache, idle] = [app('cache', { replicas: 2 }, 'other'), app('idle')];
  const objects = [shop, sizing(shop), idle, cache, vpaFor(cache, { app: { cpu: '50m', memory: '2148Mi' } })];
  const { workloads, namespaces, total } = await reportOn(objects, NO_GATES, { prices: { cpu: 0.04, gib: 0.01 } });
  expect(workloads.map(({ workload, change, monthlyChange }) => [workload, change, monthlyChange])).toEqual([
    ['StatefulSet/cache', { cpuMillicores: -100, memoryBytes: 4096 * MI }, 26.28],
    ['StatefulSet/shop', { cpuMillicores: 600, memoryBytes: 0 }, 17.52],
    ['StatefulSet/idle', { cpuMillicores: 0, memoryBytes: 0 }, 0],
  ]);
  expect(namespaces.map((each) => [each.namespace, ...cpuOf(each)])).toEqual([
    ['other', 200, 100],
    ['test', 600, 1200],
  ]);
  expect(total).toMatchObject({
    replicas: 8,
    now: { cpuMillicores: 800, memoryBytes: 800 * MI },
    after: { cpuMillicores: 1300, memoryBytes: 4896 * MI },
    change: { cpuMillicores: 500, memoryBytes: 4096 * MI },
    monthlyChange: 43.8,
  });
});

test.for([
  ['in mode Off', [sizing(shop, '300m', OFF)], {}, 'off', 900],
  ['in preview', [annotated(sizing(shop), 'preview')], {}, 'preview', 900],
  ['under an installation in preview', [sizing(shop)], { mode: 'preview' }, 'preview', 900],
  ['that a policy turns off', [annotated(sizing(shop), 'off')], { mode: 'preview' }, undefined, 300],
  [
    'in mode Off beside one that is on',
    [{ ...sizing(shop, '1', OFF), metadata: { name: 'a', namespace: 'test' } }, sizing(shop)],
    {},
    undefined,
    900,
  ],
])('a VPA %s', async ([, vpas, policies, asIfOn, after]) => {
  const [row] = (await reportOn([shop, ...vpas], { ...NO_GATES, policies })).workloads;
  expect([row.asIfOn, ...cpuOf(row)]).toEqual([asIfOn, 300, after]);
});

test('a VPA that is off has its repairs and risks shown too', async () => {
  const lone = app('lone', { replicas: 1 });
  const ratio = limitRange('test', { type: 'Pod', max: { cpu: '250m' } });
  lone.spec.template.spec.containers = [container('app', { cpu: '100m' }, { cpu: '100m' })];
  const [row] = (
    await reportOn([
      lone,
      {
        ...sizing(lone, '300m', OFF),
        metadata: { ...lone.metadata, annotations: { 'vpa-webhook.io/pod-max': 'cpu=200m' } },
      },
      ratio,
    ])
  ).workloads;
  expect(row).toMatchObject({
    after: { cpuMillicores: 200 },
    repairs: [{ resource: 'cpu', codes: ['pod-max'] }],
    risks: [{ code: 'held-below-need' }, { code: 'too-few-replicas' }],
  });
});

test('a startup boost is left out, with a note', async () => {
  const { total, notes } = await reportOn(
    [shop, sizing(shop, '300m', { startupBoost: { cpu: { type: 'Factor', factor: 3 } } })],
    WITH_GATES,
  );
  expect([cpuOf(total), notes.map(({ code }) => code)]).toEqual([[300, 900], ['boost-left-out']]);
});

describe('under a quota', () => {
  const running = { ...shop, status: { replicas: 3 } };
  const second = app('second');

  test.for([
    ['replicas that are yet to be created share it', [shop, quota('test', { cpu: '700m' })], 700],
    ['replicas that run give their own use back', [running, quota('test', { cpu: '1' }, { cpu: '600m' })], 700],
    ['a neighbour with no VPA keeps its part', [shop, second, quota('test', { cpu: '1' })], 1000],
    ['two workloads cannot both have what is spare', [shop, second, sizing(second), quota('test', { cpu: '1' })], 1000],
    ['there may be room for all', [shop, quota('test', { cpu: '10' })], 900],
  ])('%s', async ([, objects, after]) => {
    expect((await reportOn([...objects, sizing(shop)])).total.after.cpuMillicores).toBe(after);
  });

  test('a billion replicas are not decided one by one', async () => {
    const { total } = await reportOn([app('shop', { replicas: 1e9 }), sizing(shop), quota('test', { cpu: '1G' })]);
    expect(cpuOf(total)).toEqual([1e11, 3e11]);
  });
});

test('now is what the live pods request, and their injected sidecars are no saving', async () => {
  const pod = (name, phase) => {
    const made = podOf(shop, { containers: [container('app', { cpu: '250m' }), container('proxy', { cpu: '10m' })] });
    return { ...made, metadata: { ...made.metadata, name }, status: { phase } };
  };
  const { workloads } = await reportOn([
    shop,
    sizing(shop),
    pod('a', 'Running'),
    pod('b', 'Pending'),
    pod('c', 'Failed'),
  ]);
  expect(workloads.map(cpuOf)).toEqual([[260 + 260 + 110, 3 * 310]]);
});

const cron = (spec) => ({
  apiVersion: 'batch/v1',
  kind: 'CronJob',
  metadata: shop.metadata,
  spec: { jobTemplate: { spec: { ...shop.spec, parallelism: 2 } }, ...spec },
});
const node = (name) => ({ apiVersion: 'v1', kind: 'Node', metadata: { name }, status: { allocatable: {} } });
const daemons = app('agent', { replicas: undefined }, 'test', 'DaemonSet');
const job = app('job', { parallelism: 4 }, 'test', 'Job');

test.for([
  ['a DaemonSet by its status', [{ ...daemons, status: { desiredNumberScheduled: 5 } }], 5, []],
  ['a DaemonSet by the Nodes', [daemons, node('a'), node('b')], 2, []],
  ['a DaemonSet by nothing', [daemons], 1, ['replicas-assumed']],
  ['a Job', [job], 4, []],
  ['a Job that has ended', [{ ...job, status: { conditions: [{ type: 'Failed', status: 'True' }] } }], 0, []],
  ['a CronJob', [cron({})], 2, ['cron-job-counted']],
  ['a suspended CronJob', [cron({ suspend: true })], 0, ['cron-job-counted']],
  ['a Rollout', [{ ...shop, apiVersion: 'example.com/v1', kind: 'Rollout' }], 3, ['assumed-scale']],
])('replicas are counted for %s', async ([, objects, replicas, codes]) => {
  const { total, notes } = await reportOn(objects);
  expect([total.replicas, total.now.cpuMillicores, notes.map(({ code }) => code)]).toEqual([
    replicas,
    replicas * 100,
    codes,
  ]);
});

test('a workload that cannot be sized is named, and hides no other', async () => {
  const broken = { ...app('broken', { replicas: 'two' }), apiVersion: 'example.com/v1', kind: 'Rollout' };
  const { total, findings } = await reportOn([broken, shop, sizing(shop)]);
  expect([cpuOf(total), findings]).toMatchObject([
    [300, 900],
    [{ code: 'no-decision', message: expect.stringContaining('Rollout/broken') }],
  ]);
});

describe('written, running and next', () => {
  const big = app('big', { replicas: 2, containers: [container('app', { cpu: '1' }, { cpu: '2' })] });
  const at = (cpu, limit) => [container('app', { cpu }, { cpu: limit })];
  const both = (containers) => ['a', 'b'].map((name) => sizedPod(big, name, containers));
  const marked = (annotations) =>
    both(at('400m', '800m')).map((pod) => ({ ...pod, metadata: { ...pod.metadata, annotations } }));
  const threeOf = ({ written, now, after }) => [written, now, after].map(({ cpuMillicores }) => cpuMillicores);

  test('what is saved already stays in sight, beside what is to gain, limits too', async () => {
    const pods = [sizedPod(big, 'a', at('400m', '800m')), sizedPod(big, 'b', at('1', '2'))];
    const { total } = await reportOn([big, sizing(big, '400m'), ...pods], NO_GATES, { prices: { cpu: 0.1, gib: 0 } });
    expect([threeOf(total), threeOf(total.limits)]).toEqual([
      [2000, 1400, 800],
      [4000, 2800, 1600],
    ]);
    expect(total).toMatchObject({
      saved: { cpuMillicores: 600 },
      disturbed: 1,
      monthly: { written: 146, now: 102.2, after: 58.4 },
      monthlySaved: 43.8,
      monthlyChange: -43.8,
    });
  });

  test.for([
    ['a drift of 5% disturbs no pod', [sizing(big, '420m'), ...both(at('400m', '800m'))], [2000, 800, 840], 0],
    ['under a quota', [sizing(big), quota('test', { cpu: '9' }), ...both(at('400m', '800m'))], [2000, 800, 600], 2],
    [
      'off, the next size is the written one',
      [annotated(sizing(big), 'off'), ...both(at('400m', '800m'))],
      [2000, 800, 2000],
      0,
    ],
    [
      "upstream's webhook left no record",
      [sizing(big, '400m'), ...marked({ vpaUpdates: 'cpu request' })],
      [2000, 800, 800],
      0,
    ],
    ['nor did a resize', [sizing(big, '400m'), ...marked({ vpaInPlaceUpdated: 'true' })], [2000, 800, 800], 0],
    ['an older revision is no saving', marked({}), [800, 800, 800], 0],
    ["a Job's pods are not disturbed", [job, sizing(job)], [400, 400, 1200], 0],
  ])('%s', async ([, objects, sizes, disturbed]) => {
    const { total } = await reportOn(objects.includes(job) ? objects : [big, ...objects]);
    expect([threeOf(total), total.disturbed]).toEqual([sizes, disturbed]);
  });

  test('an injected sidecar starts again from its own written size', async () => {
    const proxy = (cpu, limit) => container('proxy', { cpu }, { cpu: limit });
    const written = [...at('1', '2'), proxy('500m', '1')];
    const pods = ['a', 'b'].map((name) => sizedPod(big, name, [...at('1', '2'), proxy('50m', '100m')], {}, written));
    const { total } = await reportOn([big, sizing(big, '1'), ...pods]);
    expect(threeOf(total)).toEqual([3000, 2100, 3000]);
  });
});

describe('shrunk and failing', () => {
  const sized = (cpu, memory) => [container('app', { cpu, memory }, { memory })];
  const web = app('web', { replicas: 2, containers: sized('1', '1Gi') });
  const SHRUNK = sized('1', '200Mi');
  const status = (more, conditions) => ({
    conditions,
    containerStatuses: [{ name: 'app', ready: !conditions, ...more }],
  });
  const failed = (minutes) => ({ phase: 'Failed', ...status({ state: ended('OOMKilled', minutes) }) });
  const BACKING_OFF = {
    restartCount: 5,
    state: { waiting: { reason: 'CrashLoopBackOff' } },
    lastState: ended('Error'),
  };
  const pending = (message) => ({
    phase: 'Pending',
    conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message }],
  });
  const failingIn = async (...pods) => (await reportOn([web, sizing(web), ...pods])).workloads[0].failing;

  test('its pods are counted, and the cut is named', async () => {
    expect(
      await failingIn(sizedPod(web, 'a', SHRUNK, crashLooping(20)), sizedPod(web, 'b', SHRUNK, crashLooping(21))),
    ).toEqual({
      pods: 2,
      oomKilled: 2,
      notReady: 2,
      unschedulable: 0,
      restarts: 41,
      cut: { container: 'app', resource: 'memory', side: 'limit', written: '1Gi', running: '200Mi' },
    });
  });

  test.for([
    ['an OOM kill', SHRUNK, status({ restartCount: 1, lastState: ended('OOMKilled', 20) }), true],
    ['an OOM kill, long ago', SHRUNK, status({ restartCount: 1, lastState: ended('OOMKilled', 9000) }), true],
    ['still down after it', SHRUNK, status({ lastState: ended('OOMKilled', 9000) }, unreadyFor(9000)), true],
    ['an OOM kill with a lower request and no limit', [container('app', { memory: '9Mi' })], crashLooping(1), true],
    ['a crash loop with a lower limit', SHRUNK, status(BACKING_OFF, unreadyFor(1)), true],
    ['a crash loop with only a lower request', sized('10m', '1Gi'), status(BACKING_OFF, unreadyFor(1)), false],
    ['not ready for three minutes', SHRUNK, status({ state: { running: {} } }, unreadyFor(3)), true],
    ['Pending at a larger size', sized('48', '1Gi'), pending('3 Insufficient cpu.'), true],
    ['Pending for a taint', sized('48', '1Gi'), pending('3 had untolerated taint.'), false],
    ['Pending at the written size', sized('1', '1Gi'), pending('3 Insufficient cpu.'), false],
    ['a pod that has failed today', SHRUNK, failed(600), true],
    ['a pod that failed last week', SHRUNK, failed(9000), false],
    ['a pod that is starting', SHRUNK, status({}, unreadyFor(1)), false],
    ['a pod that waits for a node', SHRUNK, { phase: 'Pending', conditions: unreadyFor(10) }, false],
    ['one restart', SHRUNK, status({ restartCount: 1, lastState: ended('Error') }), false],
    ['restarts last week', SHRUNK, status({ restartCount: 5, lastState: ended('Error', 9000) }), false],
    ['a crash loop at the written size', sized('1', '1Gi'), crashLooping(9), false],
    ['an OOM kill with less CPU and more memory', sized('10m', '2Gi'), crashLooping(9), false],
  ])('%s', async ([, containers, how, counts]) => {
    expect((await failingIn(sizedPod(web, 'a', containers, how)))?.pods).toBe(counts ? 1 : undefined);
  });
});

describe('the pods that the updater disturbs', () => {
  const updating = (updatePolicy) =>
    sizing(shop, '300m', { updatePolicy: { updateMode: 'Recreate', ...updatePolicy } });
  const pods = (status) => ['a', 'b', 'c'].map((name) => sizedPod(shop, name, [SMALL], status));
  const requirement = { resources: ['cpu'], changeRequirement: 'TargetLowerThanRequests' };
  const budget = {
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: shop.metadata,
    spec: { selector: shop.spec.selector },
    status: { disruptionsAllowed: 0, currentHealthy: 3, desiredHealthy: 3 },
  };

  test.for([
    [undefined, [updating()]],
    [undefined, [updating({ updateMode: 'InPlaceOrRecreate' }), ...pods()]],
    [undefined, [annotated(updating(), 'preview'), ...pods()]],
    ['update-mode', [updating({ updateMode: 'Initial' })]],
    ['too-few-replicas', [updating({ minReplicas: 4 })]],
    ['too-few-replicas', [updating({ minReplicas: 4 }), ...pods()]],
    ['eviction-requirements', [updating({ evictionRequirements: [requirement] })]],
    ['never-evict', [withPolicies(updating(), { 'never-evict': 'all' })]],
    ['young-and-off-target', [updating(), ...pods({ startTime: new Date().toISOString() })]],
    ['not-scheduled', [updating(), ...pods({ phase: 'Pending', conditions: [] })]],
    ['disruption-budget', [updating(), budget, ...pods()]],
  ])('%s (%#)', async ([reason, objects]) => {
    const [{ disturbed, leftAlone, leftAloneBecause }] = (await reportOn([shop, ...objects])).workloads;
    expect([disturbed, leftAlone, leftAloneBecause]).toEqual(reason ? [0, 3, [reason]] : [3, 0, []]);
  });
});

describe('a Job is priced for as long as it runs', () => {
  const timed = (schedule, activeDeadlineSeconds) =>
    cron({ schedule, jobTemplate: { spec: { ...shop.spec, activeDeadlineSeconds } } });
  const run = (name, minutes) => ({
    ...app(name, { owner: cron({}) }, 'test', 'Job'),
    status: { startTime: minutesAgo(100 + minutes), completionTime: minutesAgo(100) },
  });

  test.for([
    ['nightly, by its deadline', [timed('0 2 * * *', 3600)], 730 / 24],
    ['by its last runs', [timed('@hourly', 3600), run('a', 2), run('b', 10)], 73],
    ['on working days', [timed('CRON_TZ=UTC */30 9-16 * * MON-FRI', 900)], ((730 / 24) * 4 * 5) / 7],
    ['at an interval', [timed('@every 2h', 720)], 73],
    ['never for more than the month', [timed('* * * * *', 3600)], 730],
    ['once', [app('job', { activeDeadlineSeconds: 7200 }, 'test', 'Job')], 2],
    ['not at all, with nothing to go by', [timed('0 2 * * *')], 0],
    ['not at all, with a bad schedule', [timed('nightly', 60)], 0],
  ])('%s', async ([, objects, hours]) => {
    const prices = { cpu: 10, gib: 0 };
    const result = await reportOn(objects, NO_GATES, { prices });
    expect(result.total.monthly.written).toBeCloseTo(hours, 1);
    expect(toPrinted(result, prices).notes.some(({ code }) => code === 'jobs-not-priced')).toBe(hours === 0);
  });
});

test('a custom resource that creates pods itself is one workload, sized from its pods', async () => {
  const owner = { ...shop, apiVersion: 'example.com/v1', kind: 'Database' };
  const pods = ['a', 'b'].map((name) => sizedPod(owner, name, [container('app', { cpu: '70m', memory: '100Mi' })]));
  const { workloads } = await reportOn([sizing(owner), ...pods]);
  expect(workloads.map((row) => [row.workload, row.written.cpuMillicores, ...cpuOf(row)])).toEqual([
    ['Database/shop', 200, 140, 600],
  ]);
});

describe('guards', () => {
  const sizes = (request, limit) => [
    container('app', { cpu: '400m', memory: request }, { cpu: '400m', memory: limit }),
  ];
  const api = app('api', { containers: sizes('800Mi', '1600Mi') });
  const hpa = {
    apiVersion: 'autoscaling/v2',
    kind: 'HorizontalPodAutoscaler',
    metadata: api.metadata,
    spec: {
      scaleTargetRef: { apiVersion: 'apps/v1', kind: 'StatefulSet', name: 'api' },
      metrics: [
        { type: 'Resource', resource: { name: 'cpu', target: { type: 'Utilization', averageUtilization: 50 } } },
      ],
    },
  };
  const vpaWith = (keys, target = { cpu: '100m', memory: '200Mi' }) => withPolicies(vpaFor(api, { app: target }), keys);
  const young = (vpa) => ({ ...vpa, metadata: { ...vpa.metadata, creationTimestamp: new Date().toISOString() } });
  const STANDARD = { guards: 'standard' };

  test.for([
    ['none', [api, hpa, vpaWith({})], [0, 0]],
    ['limits that are kept', [api, vpaWith(STANDARD)], [0, 0]],
    ['a held HPA', [api, hpa, vpaWith(STANDARD)], [900, 0]],
    ['a learning period', [api, young(vpaWith(STANDARD))], [900, 1800]],
    ['a bound', [api, vpaWith({ 'cpu-request': 'min=50%' })], [300, 0]],
    [
      'a Guaranteed pod',
      [
        app('api', { containers: sizes('800Mi', '800Mi') }),
        withPolicies({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'test' } }, STANDARD),
        vpaWith({}),
      ],
      [900, 1800],
    ],
    ['growth that is held back', [api, hpa, vpaWith(STANDARD, { cpu: '2' })], [0, 0]],
    ['a workload that is off', [api, hpa, vpaWith({ ...STANDARD, mode: 'off' })], [0, 0]],
  ])('the cost of %s', async ([, objects, [cpuMillicores, mebibytes]]) => {
    expect((await reportOn(objects)).total.guardsCost).toEqual({ cpuMillicores, memoryBytes: mebibytes * MI });
  });

  test('a risk says whether standard guards would remove it, and once they have, the HPA gets a target', async () => {
    const objects = [{ ...api, spec: { ...api.spec, replicas: 1 } }, hpa];
    const risksWith = async (keys) => {
      const [{ risks, guarded }] = (await reportOn([...objects, young(vpaWith(keys, { cpu: '300m' }))])).workloads;
      return [Object.fromEntries(risks.map(({ code, removedByGuards }) => [code, removedByGuards])), guarded];
    };
    expect(await risksWith({})).toEqual([{ 'hpa-conflict': true, 'too-few-replicas': false }, []]);
    const [left, guarded] = await risksWith(STANDARD);
    expect(left).toEqual({ 'too-few-replicas': false });
    expect(JSON.stringify(guarded)).toMatch(/hpa-held.*AverageValue.*200m/);
  });
});

describe('by team', () => {
  const onPods = app('on-pods');
  onPods.spec.template.metadata.labels.team = 'b';
  const teams = [
    withLabels({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'test' } }, { team: 'c' }),
    ...[withLabels(shop, { team: 'a' }), sizing(shop), onPods, app('on-namespace'), app('nobody', {}, 'other')],
  ];

  test("a label is the workload's, else its pods', else its Namespace's", async () => {
    const { groupBy, groups, workloads } = await reportOn(teams, NO_GATES, { groupLabel: 'team' });
    expect(Object.fromEntries(workloads.map(({ workload, group }) => [workload, group]))).toEqual({
      'StatefulSet/shop': 'a',
      'StatefulSet/on-pods': 'b',
      'StatefulSet/on-namespace': 'c',
      'StatefulSet/nobody': null,
    });
    expect([groupBy, groups.length, groups[0].group, cpuOf(groups[0])]).toEqual(['label:team', 4, 'a', [300, 900]]);
  });

  test("a selector hides others' workloads and findings, and they still take their part of a quota", async () => {
    const objects = [...teams, quota('test', { cpu: '1200m' }), sizing(app('gone'))];
    const some = await reportOn(objects, NO_GATES, { selector: [{ key: 'team', operator: 'In', values: ['a'] }] });
    expect([some.workloads.length, cpuOf(some.total), some.findings]).toEqual([1, [300, 600], []]);
    expect((await reportOn(objects)).findings).toHaveLength(1);
  });
});

test('a fleet is summed, and a cluster that was not read is in no total', async () => {
  const value = await reportOn([shop, sizing(shop), daemons]);
  const members = [
    { name: 'east', value },
    { name: 'down', error: 'no route' },
    { name: 'west', value },
  ];
  const fleet = fleetReport(members, { now: NOW });
  const { clusters, total, namespaces, notes } = fleet;
  expect(await asHtml(toView(toPrinted(fleet, undefined)))).toMatch(/2 of 3 clusters.*By cluster.*Not read: no route/s);
  expect(clusters).toMatchObject([
    { cluster: 'east', replicas: 4 },
    { cluster: 'down', error: 'no route' },
    { cluster: 'west' },
  ]);
  expect([cpuOf(total), namespaces.map(({ cluster }) => cluster)]).toEqual([
    [800, 2000],
    ['east', 'west'],
  ]);
  expect(notes).toMatchObject([{ code: 'replicas-assumed', message: expect.stringMatching(/^east, west: /) }]);
});

test('a read that fails for one workload leaves the rows of the others', async () => {
  const source = sourceIn([shop, sizing(shop), app('far', {}, 'other')]);
  const quotas = source.reader.quotas.bind(source.reader);
  source.reader.quotas = async (namespace) => {
    if (namespace === 'test') throw new MalformedError('ResourceQuota/quota: spec.hard: not a quantity');
    return quotas(namespace);
  };
  const { workloads, findings } = await report([source], { now: NOW });
  expect(workloads.map(({ workload, reason }) => [workload, reason])).toContainEqual(['StatefulSet/far', 'no-vpa']);
  expect(findings).toMatchObject([{ code: 'no-decision', message: expect.stringMatching(/shop.*not a quantity/) }]);
});
