import { expect, test } from 'vitest';
import { checkPods } from '../../../src/doctor/component-pods.ts';
import { checkCoverage, checkRecommended, checkRunning } from '../../../src/doctor/components.ts';
import { checkLeaders, checkRivals, electionOf } from '../../../src/doctor/leaders.ts';
import { upstreamAmong } from '../../../src/installation/updater.ts';
import { vpaFor, workload } from '../../support/objects.ts';

/** A component is its flags, with `replicas=N` among them if it has more or fewer than one, and perhaps `ready=N` and `only=ROLE:TAG`. */
function upstreamOf(...lines) {
  return upstreamAmong(
    lines.flatMap((line, at) => {
      const replicas = Number(/replicas=(\d)/.exec(line)?.[1] ?? 1);
      const args = line.split(' ').map((each) => `--${each}`);
      const [, only, tag = '1.7.1'] = /only=(\w+)(?::(\S+))?/.exec(line) ?? [];
      const containers = (only ? [only] : ['updater', 'recommender']).map((name) => ({
        name,
        image: `vpa-${name}:${tag}`,
        args,
      }));
      const readyReplicas = Number(/ready=(\d)/.exec(line)?.[1] ?? replicas);
      return { ...workload('Deployment', 'vpa', `vpa-${at}`, { containers, replicas }), status: { readyReplicas } };
    }),
  );
}
const lines = (outcomes) => outcomes.filter(Boolean).map(({ status, message }) => `${status} ${message}`);
const only = (pattern) => (pattern ? [expect.stringMatching(pattern)] : []);
const AT_ONCE = /^fail both .*vpa-0 and vpa\/vpa-1 act on the same VPAs/;

test.for([
  [['replicas=2'], /^fail .*2 replicas and no leader election/],
  [['replicas=2 leader-elect=false'], /no leader election/],
  [['replicas=2 leader-elect'], undefined],
  [['v=4', 'v=4'], AT_ONCE],
  [['v=4', 'replicas=0'], undefined],
  [['v=4', 'kubeconfig=/other'], undefined],
  [['leader-elect', 'v=4'], AT_ONCE],
  [['leader-elect', 'leader-elect'], undefined],
  [['leader-elect', 'leader-elect leader-elect-resource-namespace=vpa'], AT_ONCE],
  [['v=4', 'vpa-object-namespace=a'], AT_ONCE],
  [['vpa-object-namespace=a', 'vpa-object-namespace=b'], undefined],
  [['ignored-vpa-object-namespaces=a,b', 'vpa-object-namespace=b'], undefined],
  [['v=4', 'recommender-name=frugal'], undefined],
  [['recommender-name=default', 'v=4'], AT_ONCE],
  [['leader-elect', 'leader-elect recommender-name=frugal'], /only one of them works/],
  [['leader-elect', 'leader-elect vpa-object-namespace=a'], /only one of them works/],
  [['ready=2'], /^warn .*2 pods ready in a rollout/],
  [['replicas=2 leader-elect=$(FROM_A_SECRET)'], undefined],
])('recommenders with %j', ([flags, finding]) => {
  expect(lines(checkRivals(upstreamOf(...flags), 'recommender'))).toEqual(only(finding));
});

test('an updater and a recommender must not share a Lease', () => {
  const upstream = upstreamOf('leader-elect leader-elect-resource-name=vpa');
  expect(lines(checkRivals(upstream, 'updater'))).toEqual(only(/updater vpa\/vpa-0 and the recommender .*only one/));
});

test.for([
  ['replicas=0', /^note .*scaled to 0, and vpa\/vpa-0 does its work/],
  ['ready=0', /^warn .*no ready pod, and vpa\/vpa-0 does its work/],
  ['ready=0 vpa-object-namespace=a', /^fail .*so running pods keep their sizes/],
])('a second updater with %s', ([flags, finding]) => {
  expect(lines(checkRunning({ upstream: upstreamOf('v=4', flags) }, 'updater')).slice(1)).toEqual(only(finding));
});

test.for([
  ['1.2.1', 'vpa-recommender'],
  ['1.3.0', 'vpa-recommender-lease'],
])('the recommender %s elects its leader through %s', ([tag, name]) => {
  expect(electionOf(upstreamOf(`leader-elect only=recommender:${tag}`).recommenders[0]).name).toBe(name);
});

const ago = (seconds) => new Date(Date.now() - seconds * 1000).toISOString();
const pod = (spec) => ({ metadata: { name: 'vpa-0-abc' }, spec });

test.for([
  ['is missing', undefined, [], /^fail .*no leader.*Lease elect\/mine does not exist/],
  ['was released', { holderIdentity: '', renewTime: ago(1) }, [], /has no holder/],
  ['has expired', { holderIdentity: 'vpa-0-abc_1', renewTime: ago(7200) }, [], /last renewed 2h ago/],
  ['is held', { holderIdentity: 'vpa-0-abc_1', renewTime: ago(1) }, [], undefined],
  [
    "is held from the host's network",
    { holderIdentity: 'ip-1_1', renewTime: ago(1) },
    [pod({ hostNetwork: true, nodeName: 'ip-1.internal' })],
    undefined,
  ],
  [
    'is held by another',
    { holderIdentity: 'managed_1', renewTime: ago(1) },
    [pod({})],
    /^fail .*held by managed_1, which is none of its pods/,
  ],
  ['is held by one of its pods', { holderIdentity: 'vpa-0-abc_1', renewTime: ago(1) }, [pod({})], undefined],
  [
    'is held by a pod that has gone',
    { holderIdentity: 'vpa-0-ab_1', renewTime: ago(1) },
    [pod({})],
    /^warn .*takes over within 15s/,
  ],
  [
    'is held for long by a pod that has gone',
    { holderIdentity: 'vpa-0-abcd_1', renewTime: ago(1), leaseDurationSeconds: 3600 },
    [pod({})],
    /^fail .*within 1h/,
  ],
  [
    'is held from a node with another host name',
    { holderIdentity: 'ip-1_1', renewTime: ago(1) },
    [pod({ hostNetwork: true, nodeName: 'i-0abc' })],
    /^note/,
  ],
  ['is held by a pod that cannot be seen', { holderIdentity: 'managed_1', renewTime: ago(1) }, [], /^note/],
])("a leader's Lease that %s", async ([, spec, pods, finding]) => {
  const api = {
    list: async () => ({ items: pods }),
    get: async ({ namespace, name }) =>
      `${namespace}/${name}` === 'elect/mine' && spec ? { metadata: { namespace, name }, spec } : undefined,
  };
  const upstream = upstreamOf('leader-elect leader-elect-resource-namespace=elect leader-elect-resource-name=mine');
  expect(lines(await checkLeaders({ api, upstream }, 'updater'))).toEqual(only(finding));
});

test.for([
  ['vpa-object-namespace=other', { mode: 'Recreate' }, /^fail .*keep it out .*shop\/app/],
  ['vpa-object-namespace=other', { mode: 'Initial' }, undefined],
  ['v=4', { mode: 'InPlace' }, /gate InPlace/],
  ['feature-gates=InPlace=true', { mode: 'InPlace' }, undefined],
  ['v=4', { mode: 'Recreate', startupBoost: { cpu: {} } }, /never ends the boosts/],
])('an updater with %s, and a VPA with %j', ([flags, vpa, finding]) => {
  const workloads = [{ namespace: 'shop', vpa: { name: 'app', policies: [], ...vpa } }];
  const survey = { options: { gates: new Set(['CPUStartupBoost']) } };
  expect(lines(checkCoverage({ upstream: upstreamOf(flags), workloads, survey }))).toEqual(only(finding));
});

const vpaIn = (namespace, spec?) => vpaFor(workload('Deployment', namespace, 'app'), undefined, spec);
const FRUGAL = vpaIn('shop', { recommenders: [{ name: 'frugal' }] });

test.for([
  [['v=4'], [vpaIn('shop')], undefined],
  [['ignored-vpa-object-namespaces=shop'], [vpaIn('shop'), vpaIn('blog')], /^warn .*leave these VPAs out.*shop\/app$/],
  [['vpa-object-namespace=shop,blog'], [vpaIn('shop'), vpaIn('blog')], /^fail .*shop\/app, blog\/app/],
  [['recommender-name=frugal'], [vpaIn('shop')], /^fail .*shop\/app/],
  [['recommender-name='], [vpaIn('shop')], /^fail .*shop\/app/],
  [['recommender-name=frugal', 'recommender-name=$(FROM_A_SECRET)'], [vpaIn('shop')], undefined],
  [['v=4', 'recommender-name=frugal'], [FRUGAL], undefined],
  [['v=4'], [FRUGAL], /^warn no recommender named frugal .*shop\/app/],
  [['v=4'], [FRUGAL, workload('Deployment', 'vpa', 'frugal-sizer')], /^note .*frugal-sizer/],
])('recommenders with %j, and their VPAs (%#)', ([flags, objects, finding]) => {
  const survey = { reader: { objects } };
  expect(lines(checkRecommended({ upstream: upstreamOf(...flags), survey }))).toEqual(only(finding));
});

const inMode = (updateMode, more?) => vpaIn('shop', { updatePolicy: { updateMode }, ...more });

test.for([
  ['Off and Initial', [inMode('Off'), inMode('Initial')], /^note .*none is needed/],
  ['Off and in the default mode', [inMode('Off'), vpaIn('blog')], /^warn no Deployment/],
  ['Off, with a boost', [inMode('Off', { startupBoost: { cpu: {} } })], /^warn no Deployment/],
  ['still to come', [], /^warn no Deployment/],
])('no updater, and VPAs that are %s', ([, objects, finding]) => {
  const context = { upstream: upstreamOf(), survey: { reader: { objects } } };
  expect(lines(checkRunning(context, 'updater'))).toEqual(only(finding));
});

const crashed = (restartCount, began, ended) => ({
  restartCount,
  lastState: { terminated: { reason: 'OOMKilled', startedAt: ago(began), finishedAt: ago(ended) } },
});

test.for([
  ['is between crashes', [crashed(40, 90, 30)], /^fail the pod vpa-0-0 .*restarted 40 times \(OOMKilled\)/],
  ['crashed once', [crashed(1, 90, 30)], undefined],
  ['stopped crashing', [crashed(40, 3660, 3600)], undefined],
  ['restarted after a long run', [crashed(40, 86_400, 30)], undefined],
  ['is starting', [{}, { state: { waiting: { reason: 'ContainerCreating' } } }], undefined],
  ['cannot roll out', [{}, { state: { waiting: { reason: 'ImagePullBackOff' } } }], /^warn the pod vpa-0-1 .*rollout/],
])('a ready recommender that %s', async ([, statuses, finding]) => {
  const items = statuses.map((status, at) => ({
    metadata: { name: `vpa-0-${at}` },
    spec: {},
    status: { containerStatuses: [status] },
  }));
  const context = { api: { list: async () => ({ items }) }, upstream: upstreamOf('v=4') };
  expect(lines(await checkPods(context, 'recommender'))).toEqual(only(finding));
});
