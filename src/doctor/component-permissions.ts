import type { V1PolicyRule } from '@kubernetes/client-node';
import { discoverKind } from '../cluster/client/discovery.ts';
import type { Component, Role } from '../installation/component.ts';
import { type LeaseRef, readLease } from '../installation/lease.ts';
import type { Updater } from '../installation/updater.ts';
import { groupsOf } from '../kube/groups.ts';
import type { Manifest } from '../kube/manifest.ts';
import { groupOf } from '../kube/names.ts';
import { BUILT_IN_OWNERS, builtInOwner } from '../kube/owner.ts';
import { allow, onLeases } from '../manifests/rbac.ts';
import { recommendsFor, usesExternalMetrics } from '../survey/recommender.ts';
import { readsLease, serves } from '../survey/updater.ts';
import type { Workload } from '../survey/workload.ts';
import { asksForBoost } from '../vpa/upstream/boost.ts';
import { VPA_GROUP, VPA_PLURAL, type Vpa } from '../vpa/vpa.ts';
import {
  describePermissions,
  EXTERNAL_METRICS_GROUP,
  METRICS_GROUP,
  permissionsIn,
  selectPermissions,
} from './access.ts';
import { CHECKPOINTS, IF_DOWN, titleOf, worksHere } from './components.ts';
import type { CheckContext } from './facts.ts';
import { electionOf } from './leaders.ts';
import { NO_USAGE } from './metrics.ts';
import { type CheckOutcome, type Findings, fail, warn } from './outcome.ts';

/** Permissions that serve one purpose. */
interface Need {
  readonly rules: readonly V1PolicyRule[];
  /** What goes wrong if the component lacks these permissions. */
  readonly harm: string;
  /** Only warn: the component works without these permissions, or has no work for them yet. */
  readonly isMinor?: boolean;
  /** Where the permissions are needed. Defaults to the component's --vpa-object-namespace, or the whole cluster. */
  readonly namespace?: string;
  /** The permissions are needed only for these workloads, so RoleBindings in their namespaces are enough. */
  readonly onlyFor?: readonly Workload[];
}

/** The most missing permissions to name. Each costs an access review, and this many show the fault. */
const MAX_NAMED = 12;

/** Checks RBAC, because a component that lacks a permission stays ready, and only logs the refusals. */
export async function checkComponentPermissions(context: CheckContext<'upstream'>, role: Role): Promise<Findings> {
  const { upstream, workloads = [] } = context;
  const checkOne = async (component: Component | Updater): Promise<Findings> => {
    const served = workloads.filter(({ namespace, vpas }) => vpas.some((vpa) => isServed(component, vpa, namespace)));
    const needs = [
      ...commonNeeds(component),
      ...(await electionNeeds(context, component)),
      ...(await scaleNeeds(context, served)),
      ...('lease' in component ? updaterNeeds(component, served) : recommenderNeeds(component, served)),
    ];
    const findings: CheckOutcome[] = [];
    for (const need of needs) findings.push(...(await checkNeed(context, component, need)));
    // Drop the warnings if there is a failure, because they would imply that the component still works.
    const failures = findings.filter(({ status }) => status === 'fail');
    return failures.length > 0 ? failures : findings;
  };
  return (await Promise.all(upstream[`${role}s`].filter(worksHere).map(checkOne))).flat();
}

function isServed(component: Component, vpa: Manifest, namespace: string): boolean {
  return component.role === 'updater' ? serves(component, namespace) : recommendsFor(component, vpa);
}

async function checkNeed({ writer }: CheckContext, component: Component, need: Need): Promise<CheckOutcome[]> {
  const { user, flags } = component;
  const { rules, harm, isMinor, namespace = flags.get('vpa-object-namespace') || undefined, onlyFor } = need;
  if (onlyFor?.length === 0) return [];
  const identity = { user, groups: ['system:serviceaccounts', `system:serviceaccounts:${component.namespace}`] };
  const lacking = await selectPermissions(writer, identity, permissionsIn(rules, namespace), false);
  const namespaces = new Set(onlyFor?.map((each) => each.namespace));
  const inEach = [...namespaces].flatMap((each) => lacking.map((permission) => ({ ...permission, namespace: each })));
  const missing = onlyFor ? await selectPermissions(writer, identity, inEach, false, MAX_NAMED) : lacking;
  if (missing.length === 0) return [];
  const isEverywhere = inEach.slice(0, MAX_NAMED).every((permission) => missing.includes(permission));
  const message = `${titleOf(component)} may not ${describePermissions(isEverywhere ? lacking : missing)}, so ${harm}`;
  return [(isMinor ? warn : fail)(message, `grant that to ${user}`)];
}

const onLease = ({ name, namespace }: LeaseRef, ...verbs: string[]): Pick<Need, 'rules' | 'namespace'> => ({
  rules: [onLeases(verbs, [name])],
  namespace,
});

async function electionNeeds({ api, deadline }: CheckContext, component: Component): Promise<Need[]> {
  const lease = electionOf(component);
  if (!lease) return [];
  const { rules, namespace } = onLease(lease, 'get', 'update');
  const isMissing = !(await readLease(api, lease, deadline).catch(() => true));
  const create = isMissing ? [onLeases(['create'])] : [];
  return [
    { rules: [...rules, ...create], namespace, harm: `it cannot be elected leader through the Lease ${lease.name}` },
  ];
}

function commonNeeds({ role }: Component): Need[] {
  // A component does nothing until its informer caches of these resources have synced.
  const cached = (verb: string): V1PolicyRule[] => [
    allow([verb], '', ['pods']),
    allow([verb], VPA_GROUP, [VPA_PLURAL]),
    role === 'updater' ? allow([verb], '', ['limitranges']) : allow([verb], VPA_GROUP, [CHECKPOINTS]),
    ...BUILT_IN_OWNERS.map(({ apiVersion, plural }) => allow([verb], groupOf(apiVersion), [plural])),
  ];
  return [
    { rules: cached('list'), harm: IF_DOWN[role] },
    { rules: cached('watch'), harm: 'it sees changes late, and only by listing those again and again', isMinor: true },
  ];
}

/** The pods of a custom workload are found through its /scale. */
async function scaleNeeds({ api, deadline }: CheckContext, served: readonly Workload[]): Promise<Need[]> {
  const custom = served.filter(({ target }) => target && !builtInOwner(target));
  const needs = groupsOf(custom, ({ target }) => `${target?.apiVersion}/${target?.kind}`).map(async (onlyFor) => {
    const [{ target }] = onlyFor;
    const kind = target && (await discoverKind(api, target, deadline).catch(() => undefined));
    if (!kind?.scalable) return [];
    const rules = [allow(['get'], groupOf(kind.apiVersion), [`${kind.plural}/scale`])];
    return { rules, harm: `it ignores the VPAs that target a ${kind.kind}`, onlyFor };
  });
  return (await Promise.all(needs)).flat();
}

function recommenderNeeds(recommender: Component, served: readonly Workload[]): Need[] {
  const { flags } = recommender;
  const external = ['cpu', 'memory'].flatMap((each) => flags.get(`external-metrics-${each}-metric`) || []);
  // With no VPA yet, only warn: RoleBindings may exist in the namespaces that will get VPAs.
  const where = served.length > 0 ? { onlyFor: served } : { isMinor: true };
  const needs = [
    {
      rules: [allow(['patch'], VPA_GROUP, [`${VPA_PLURAL}/status`])],
      harm: 'it cannot store a recommendation',
      ...where,
    },
    {
      harm: `it ${NO_USAGE}`,
      ...(usesExternalMetrics(recommender)
        ? { rules: external.map((metric) => allow(['list'], EXTERNAL_METRICS_GROUP, [metric.toLowerCase()])), ...where }
        : { rules: [allow(['list'], METRICS_GROUP, ['pods'])] }),
    },
    flags.get('storage') !== 'prometheus' && {
      rules: [allow(['create', 'patch'], VPA_GROUP, [CHECKPOINTS])],
      harm: 'it loses its history when it restarts',
      ...where,
    },
  ];
  return needs.filter((need) => need !== false);
}

/** The updater needs to evict or to resize only where a VPA asks for that. */
function updaterNeeds({ flags, lease }: Updater, served: readonly Workload[]): Need[] {
  const where = (holds: (vpa: Vpa) => boolean): Workload[] => served.filter(({ vpa }) => vpa && holds(vpa));
  const inPlace = ({ mode }: Vpa): boolean => mode.startsWith('InPlace');
  const [evict, resize] = [[allow(['create'], '', ['pods/eviction'])], [allow(['patch'], '', ['pods/resize'])]];
  const needs = [
    readsLease(flags) && {
      ...onLease(lease, 'get'),
      harm: 'it takes the webhook to be down, and does nothing',
    },
    served.length === 0 && { rules: evict, harm: 'the running pods of a new VPA will keep their sizes', isMinor: true },
    {
      rules: evict,
      harm: IF_DOWN.updater,
      onlyFor: where(({ mode }) => mode !== 'Initial' && !mode.startsWith('InPlace')),
    },
    {
      rules: evict,
      harm: 'a pod under InPlaceOrRecreate that cannot be resized keeps its size',
      onlyFor: where(({ mode }) => mode === 'InPlaceOrRecreate'),
    },
    {
      rules: resize,
      harm: 'pods under InPlaceOrRecreate are evicted instead, and those under InPlace keep their sizes',
      onlyFor: where(inPlace),
    },
    { rules: resize, harm: 'no startup boost ends', onlyFor: where((vpa) => asksForBoost(vpa) && !inPlace(vpa)) },
    {
      rules: [allow(['patch'], '', ['pods'])],
      harm: "it cannot record a resize, or the end of a boost, in the pod's annotations",
      isMinor: true,
      onlyFor: where((vpa) => asksForBoost(vpa) || inPlace(vpa)),
    },
  ];
  return needs.filter((need) => need !== false);
}
