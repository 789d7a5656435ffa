import { expect, test } from 'vitest';
import { checkCoverage, checkRecommended } from '../../../src/doctor/components.ts';
import { checkLeaders, checkRivals } from '../../../src/doctor/leaders.ts';
import { toUpdater } from '../../../src/installation/updater.ts';
import { vpaFor, workload } from '../../support/objects.ts';

/** A component is its flags, with `replicas=N` among them if it has more or fewer than one. */
function upstreamOf(...lines) {
  const all = lines.map((line, at) => {
    const replicas = Number(/replicas=(\d)/.exec(line)?.[1] ?? 1);
    const containers = [{ name: 'main', image: 'vpa-updater:1.7.1', args: line.split(' ').map((each) => `--${each}`) }];
    return toUpdater({
      ...workload('Deployment', 'vpa', `vpa-${at}`, { containers, replicas }),
      status: { readyReplicas: replicas },
    });
  });
  return { updaters: all, recommenders: all };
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
])('recommenders with %j', ([flags, finding]) => {
  expect(lines(checkRivals(upstreamOf(...flags).recommenders))).toEqual(only(finding));
});

const ago = (seconds) => new Date(Date.now() - seconds * 1000).toISOString();
const pod = (spec) => ({ json: { metadata: { name: 'vpa-0-abc' }, spec } });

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
  ['is held by a pod that cannot be seen', { holderIdentity: 'managed_1', renewTime: ago(1) }, [], /^note/],
])("a leader's Lease that %s", async ([, spec, pods, finding]) => {
  const api = {
    get: async ({ namespace, name }) =>
      `${namespace}/${name}` === 'elect/mine' && spec ? { metadata: { namespace, name }, spec } : undefined,
  };
  const upstream = upstreamOf('leader-elect leader-elect-resource-namespace=elect leader-elect-resource-name=mine');
  const workloads = [{ namespace: 'vpa', name: 'Deployment/vpa-0', pods }];
  expect(lines(await checkLeaders({ api, upstream, workloads }, 'updater'))).toEqual(only(finding));
});

test.for([
  ['vpa-object-namespace=other', { mode: 'Recreate' }, /keep it out .*shop\/app/],
  ['vpa-object-namespace=other', { mode: 'Initial' }, undefined],
  ['v=4', { mode: 'InPlace' }, /gate InPlace/],
  ['feature-gates=InPlace=true', { mode: 'InPlace' }, undefined],
  ['v=4', { mode: 'Recreate', startupBoost: { cpu: {} } }, /never ends the boosts/],
])('an updater with %s, and a VPA with %j', ([flags, vpa, finding]) => {
  const workloads = [{ namespace: 'shop', vpa: { name: 'app', policies: [], ...vpa } }];
  const survey = { options: { gates: new Set(['CPUStartupBoost']) } };
  expect(lines(checkCoverage({ upstream: upstreamOf(flags), workloads, survey }))).toEqual(only(finding));
});

test.for([
  ['v=4', undefined],
  ['ignored-vpa-object-namespaces=shop', /^warn .*leave these VPAs out.*shop\/app/],
  ['recommender-name=frugal', /shop\/app/],
])('a recommender with %s', ([flags, finding]) => {
  const survey = { reader: { objects: [vpaFor(workload('Deployment', 'shop', 'app'))] } };
  expect(lines(checkRecommended({ upstream: upstreamOf(flags), survey }))).toEqual(only(finding));
});
