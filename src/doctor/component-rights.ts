import type { V1PolicyRule } from '@kubernetes/client-node';
import type { Component, Role } from '../installation/component.ts';
import type { Updater } from '../installation/updater.ts';
import { groupOf } from '../kube/names.ts';
import { BUILT_IN_OWNERS } from '../kube/owner.ts';
import { isTrue, serves } from '../survey/updater.ts';
import type { Workload } from '../survey/workload.ts';
import { VPA_GROUP, VPA_PLURAL, type Vpa } from '../vpa/vpa.ts';
import { describeRights, type Right, rightsIn, selectRights } from './access.ts';
import { boosts, titleOf, WITHOUT, worksHere } from './components.ts';
import type { Knowing } from './facts.ts';
import { electionOf } from './leaders.ts';
import { type CheckOutcome, type Findings, fail } from './outcome.ts';

/** Rights that serve one purpose. */
interface Need {
  readonly rights: readonly Right[];
  /** What happens without them. */
  readonly harm: string;
  /** RoleBindings in these namespaces would do as well. */
  readonly onlyIn?: readonly string[];
}

const rule = (group: string, resource: string, ...verbs: string[]): V1PolicyRule => ({
  apiGroups: [group],
  resources: [resource],
  verbs,
});
const LEASES = 'coordination.k8s.io';

/** Each component waits for its caches of these to fill before it does anything. */
const CACHED = [
  rule('', 'pods', 'list', 'watch'),
  rule(VPA_GROUP, VPA_PLURAL, 'list', 'watch'),
  ...BUILT_IN_OWNERS.map(({ apiVersion, plural }) => rule(groupOf(apiVersion), plural, 'list')),
];

/** Each further namespace costs access reviews, and a few show the fault. */
const MAX_NAMESPACES = 10;

/** A component that lacks a right keeps a ready pod, and only logs that it is refused. */
export async function checkComponentRights(
  { writer, upstream, workloads = [] }: Knowing<'upstream'>,
  role: Role,
): Promise<Findings> {
  const checkOne = async (component: Component, own: readonly Need[]): Promise<CheckOutcome[]> => {
    const { user, namespace } = component;
    const identity = { user, groups: ['system:serviceaccounts', `system:serviceaccounts:${namespace}`] };
    const lacking = (rights: readonly Right[]): Promise<Right[]> => selectRights(writer, identity, rights, false);
    const findings: CheckOutcome[] = [];
    for (const { rights, harm, onlyIn } of [...commonNeeds(component), ...own]) {
      const everywhere = await lacking(rights);
      const inEach = onlyIn
        ?.slice(0, MAX_NAMESPACES)
        .flatMap((each) => everywhere.map((right) => ({ ...right, namespace: each })));
      const missing = inEach ? await lacking(inEach) : everywhere;
      if (missing.length === 0) continue;
      const named = describeRights(missing.length === inEach?.length ? everywhere : missing);
      findings.push(
        fail(`${titleOf(component)} may not ${named}, so ${harm}`, `grant that to ${user}, as upstream's chart does`),
      );
    }
    return findings;
  };
  const checks =
    role === 'updater'
      ? upstream.updaters.filter(worksHere).map((each) => checkOne(each, updaterNeeds(each, workloads)))
      : upstream.recommenders.filter(worksHere).map((each) => checkOne(each, recommenderNeeds(each)));
  return (await Promise.all(checks)).flat();
}

const scopeOf = ({ flags }: Component): string | undefined => flags.get('vpa-object-namespace') || undefined;

function commonNeeds(component: Component): Need[] {
  const lease = electionOf(component);
  const toLead =
    lease && rightsIn([{ ...rule(LEASES, 'leases', 'get', 'update'), resourceNames: [lease.name] }], lease.namespace);
  return [
    { rights: rightsIn(CACHED, scopeOf(component)), harm: WITHOUT[component.role] },
    { rights: toLead ?? [], harm: `it cannot be elected leader through the Lease ${lease?.name}` },
  ];
}

function recommenderNeeds(recommender: Component): Need[] {
  const { flags } = recommender;
  const need = (harm: string, ...rules: V1PolicyRule[]): Need => ({
    rights: rightsIn(rules, scopeOf(recommender)),
    harm,
  });
  return [
    need('it cannot store a recommendation', rule(VPA_GROUP, `${VPA_PLURAL}/status`, 'patch')),
    ...(isTrue(flags.get('use-external-metrics'))
      ? []
      : [need('it sees no usage', rule('metrics.k8s.io', 'pods', 'list'))]),
    ...(flags.get('storage') === 'prometheus'
      ? []
      : [
          need(
            'it loses its history when it restarts',
            rule(VPA_GROUP, 'verticalpodautoscalercheckpoints', 'list', 'create', 'patch'),
          ),
        ]),
  ];
}

/** It needs the right to evict or to resize only where a VPA asks for that. */
function updaterNeeds(updater: Updater, workloads: readonly Workload[]): Need[] {
  const { flags, lease } = updater;
  const where = (harm: string, holds: (vpa: Vpa) => boolean, ...rules: V1PolicyRule[]): Need[] => {
    const served = workloads.filter(({ namespace, vpa }) => vpa && holds(vpa) && serves(updater, namespace));
    const onlyIn = [...new Set(served.map(({ namespace }) => namespace))];
    return onlyIn.length > 0 ? [{ rights: rightsIn(rules), harm, onlyIn }] : [];
  };
  const toReadLease = rightsIn([{ ...rule(LEASES, 'leases', 'get'), resourceNames: [lease.name] }], lease.namespace);
  const readsLease = isTrue(flags.get('use-admission-controller-status') ?? 'true');
  const resize = rule('', 'pods/resize', 'patch');
  const inPlace = ({ mode }: Vpa): boolean => mode.startsWith('InPlace');
  return [
    { rights: rightsIn([rule('', 'limitranges', 'list')], scopeOf(updater)), harm: 'it ignores LimitRanges' },
    { rights: readsLease ? toReadLease : [], harm: 'it takes the webhook to be down, and does nothing' },
    ...where(
      WITHOUT.updater,
      ({ mode }) => !['Initial', 'InPlace'].includes(mode),
      rule('', 'pods/eviction', 'create'),
    ),
    ...where(
      'pods under InPlaceOrRecreate are evicted instead, and those under InPlace keep their sizes',
      inPlace,
      resize,
      rule('', 'pods', 'patch'),
    ),
    ...where('no startup boost ends', (vpa) => boosts(vpa) && !inPlace(vpa), resize, rule('', 'pods', 'patch')),
  ];
}
