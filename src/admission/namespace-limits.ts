import { REVISION_LABEL } from '../kube/owner.ts';
import type { Pod } from '../kube/pod.ts';
import { qosClassOf } from '../kube/qos.ts';
import { countedBy, quotaApplies } from '../kube/quota.ts';
import { quotaUse } from '../kube/quota-use.ts';
import type { Selector } from '../kube/selector.ts';
import type { NamespaceLimits } from '../vpa/fit/constraints.ts';
import { type PodOwners, reserveByReplicas, reserveBySamples, reserveByStatus } from '../vpa/fit/quota-reserve.ts';
import type { Replica, ReplicaSample } from '../vpa/fit/replica.ts';
import type { SizingInputs } from '../vpa/sizing/propose.ts';
import { isResized, type Sizing } from '../vpa/sizing/size.ts';
import type { Found } from './lookup.ts';
import type { Link } from './owners.ts';
import type { ClusterReader, ReadContext, ReplicasRead } from './reader.ts';

/** The namespace, reader and deadline of one decision's reads. */
export interface Reading {
  readonly namespace: string;
  readonly reader: ClusterReader;
  readonly context: ReadContext;
}

export function ownersOf(links: readonly Link[]): PodOwners {
  const [{ ref, owner }, above] = links as [Link, Link?];
  return { ref, owner, rolloutOwner: above?.ref.kind === 'Deployment' ? above.owner : owner };
}

/** The namespace's limits, from reads that may be cached. `existing` is the pod's name, if the pod already exists. */
export function cachedLimits(
  { chain, limitRanges, quotas }: Found,
  { context }: Reading,
  existing?: string,
): NamespaceLimits {
  const reserve = reserveByStatus(ownersOf(chain.links), existing !== undefined);
  return { limitRanges, quotas, reserve, outOfDate: context.stale.length > 0 };
}

// About how many pods a controller can create, at its default rate limit, before a cached quota expires.
const PODS_PER_CACHE_PERIOD = 100;

/** Whether other pods could have filled a quota since it was read. For a new pod, that matters only if its size grows. */
export function isNearQuota(
  { chain }: Found,
  { pod, namespaceLimits, policies }: SizingInputs,
  sizing: Sizing,
  isStored = false,
): boolean {
  const { rolloutOwner } = ownersOf(chain.links);
  const pods = BigInt(
    Math.max(0, Math.trunc(rolloutOwner.replicas.wanted)) + (rolloutOwner.maxSurge ?? 0) + PODS_PER_CACHE_PERIOD,
  );
  const unfillable = BigInt(100 - (policies.quotaShare?.value ?? 100));
  return namespaceLimits.quotas.some((quota) => {
    if (!quotaApplies(quota, pod, false)) return false;
    if (qosClassOf(pod) === 'BestEffort' && !quotaApplies(quota, pod, true) && isResized(sizing)) return true;
    return [...quota.left].some(([key, left]) => {
      const { resource, side } = countedBy(key) ?? {};
      if (!resource || !side) return false;
      const column = sizing.containers.map((container) => container[resource].wanted);
      const wanted = quotaUse(pod, resource, side, column);
      const fillable = left - ((quota.hard.get(key) ?? 0n) * unfillable) / 100n;
      return (isStored || wanted > quotaUse(pod, resource, side)) && fillable < wanted * pods;
    });
  });
}

const fromNow = (context: ReadContext): ReadContext => ({ ...context, notBefore: Date.now() });

/** Reads the owners again while `readPods` runs, and then reads the quotas. */
async function reread<T>(
  found: Found,
  { namespace, reader, context }: Reading,
  readPods: Promise<T>,
): Promise<[Found, T]> {
  const again = async (link: Link): Promise<Link> => {
    const owner = await reader.owner(namespace, link.ref, fromNow(context));
    return typeof owner === 'string' ? link : { ...link, owner };
  };
  const [links, pods] = await Promise.all([Promise.all(found.chain.links.slice(0, 2).map(again)), readPods]);
  // Quotas are read after the pods, so that every pod that was counted is also in the quota's usage.
  const quotas = await reader.quotas(namespace, fromNow(context));
  return [{ ...found, chain: { links }, quotas }, pods];
}

/** The namespace's limits, from fresh reads. It lists pods, because a workload's status still counts deleted ones. */
export async function currentLimits(
  found: Found,
  pod: Pod,
  reading: Reading,
  existing?: string,
): Promise<NamespaceLimits> {
  const { namespace, reader, context } = reading;
  const { selector } = ownersOf(found.chain.links).rolloutOwner;
  const listing = selector?.length ? reader.replicas(namespace, selector, fromNow(context)) : undefined;
  const [current, replicas] = await reread(found, reading, listing ?? Promise.resolve('unknown' as const));
  return countedLimits(current, pod, replicas, context, existing);
}

/** A workload of up to this many replicas is as cheap to list as to sample. */
const FEW_REPLICAS = 16;

/** Like `currentLimits`, but counts the pods and reads only a sample. Undefined if sampling would save nothing. */
export async function sampledLimits(found: Found, pod: Pod, reading: Reading): Promise<NamespaceLimits | undefined> {
  const { namespace, reader, context } = reading;
  const { owner, rolloutOwner } = ownersOf(found.chain.links);
  const { selector = [], replicas } = rolloutOwner;
  const sample = reader.sampleReplicas?.bind(reader, namespace);
  if (!sample || selector.length === 0 || replicas.wanted <= FEW_REPLICAS) return undefined;

  // A count cannot filter by owner. Requiring the revision label excludes Job pods that share the workload's labels.
  const [key, hash = ''] = [...pod.labels].find(([label]) => REVISION_LABEL.test(label)) ?? [];
  const all: Selector = key ? [...selector, { key, operator: 'Exists', values: [] }] : selector;
  const isSplit = key && owner !== rolloutOwner;
  const part = (operator: 'In' | 'NotIn'): Promise<ReplicaSample> =>
    sample(isSplit ? [...all, { key, operator, values: [hash] }] : all, fromNow(context));
  const sampling = Promise.all([part('In'), isSplit ? part('NotIn') : { live: 0, sample: [] }]);
  const [{ chain, limitRanges, quotas }, [own, others]] = await reread(found, reading, sampling);
  const reserve = reserveBySamples(ownersOf(chain.links), pod, own, others);
  return { limitRanges, quotas, reserve, outOfDate: context.stale.length > 0 };
}

/** The namespace's limits, with the reserve computed from the workload's pods, or from its status if unknown. */
export function countedLimits(
  { chain, limitRanges, quotas }: Found,
  pod: Pod,
  replicas: ReplicasRead,
  context: ReadContext,
  existing?: string,
): NamespaceLimits {
  const workload = ownersOf(chain.links);
  // A quota stops counting a terminating pod once its grace period has ended.
  const isCounted = ({ name, goneBy }: Replica): boolean => name !== existing && !(goneBy && goneBy < Date.now());
  const reserve =
    replicas === 'unknown'
      ? reserveByStatus(workload, existing !== undefined)
      : reserveByReplicas(workload, pod, replicas.filter(isCounted));
  return { limitRanges, quotas, reserve, outOfDate: context.stale.length > 0 };
}
