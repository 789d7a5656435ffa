import { type Constraint, constraintsOn, satisfies } from '../../kube/constraints.ts';
import type { LimitRangeItem } from '../../kube/limit-range.ts';
import { hasPodLevel, type Pod, withSizes } from '../../kube/pod.ts';
import { qosClassOf } from '../../kube/qos.ts';
import { formatAsWritten, formatQuantity, larger, nanosOf } from '../../kube/quantity.ts';
import { countedBy, type Quota, quotaApplies } from '../../kube/quota.ts';
import { isCharged, quotaUse } from '../../kube/quota-use.ts';
import { type PerResource, RESOURCES, type Resource, type Side, UNIT, USUAL_FORMAT } from '../../kube/resources.ts';
import { describeOrigin } from '../policy/policy.ts';
import type { PodPolicies } from '../policy/resolve.ts';
import type { QuotaReserve } from './quota-reserve.ts';

/** The namespace's LimitRanges and quotas, and the quota that the pod's workload needs for its other pods. */
export interface NamespaceLimits {
  readonly limitRanges: readonly LimitRangeItem[];
  readonly quotas: readonly Quota[];
  readonly reserve: QuotaReserve;
  /** A read failed and stale data was used, so no pod may grow under a quota. */
  readonly outOfDate: boolean;
}

export interface FitInputs {
  /** The pod with its original sizes. */
  readonly pod: Pod;
  readonly namespaceLimits: NamespaceLimits;
  readonly policies: PodPolicies;
  /** The running pod, if there is one. A quota can stop it from growing, but never makes it shrink. */
  readonly running?: Pod;
}

/**
 * Every constraint on one resource of a sized pod, which is never BestEffort. `held` has the original or the running
 * sizes. Quotas and `pod-max` only restrict growth, so they allow the sizes in `held` even when they are exceeded.
 */
export function constraintsFor(inputs: FitInputs, resource: Resource, held: Pod = inputs.pod): Constraint[] {
  const { namespaceLimits } = inputs;
  return [
    ...constraintsOn(held, resource, namespaceLimits.limitRanges),
    ...namespaceLimits.quotas.flatMap((quota) => ofQuota(inputs, resource, quota, held)),
    ...ofPodMax(inputs, resource, held),
  ];
}

function ofPodMax({ pod, policies: { podMax } }: FitInputs, resource: Resource, held: Pod): Constraint[] {
  const max = podMax?.value[resource];
  if (!podMax || !max) return [];
  const allowed = larger(max.nanos, larger(quotaUse(pod, resource, 'request'), quotaUse(held, resource, 'request')));
  return [
    {
      code: 'pod-max',
      name: () => describeOrigin({ ...podMax.origin, text: `${resource}=${formatAsWritten(max)}` }),
      eases: { request: 'down' },
      holds: (column) => quotaUse(pod, resource, 'request', column) <= allowed,
    },
  ];
}

function ofQuota(inputs: FitInputs, resource: Resource, quota: Quota, held: Pod): Constraint[] {
  const { pod, running = held } = inputs;
  if (!quotaApplies(quota, pod, false)) return [];
  return [...quota.left.keys()].flatMap((key): Constraint[] => {
    const counted = countedBy(key);
    if (counted?.resource !== resource) return [];
    const { side } = counted;
    const has = larger(chargeFor(held, quota, resource, side), chargeFor(running, quota, resource, side));
    const allowed = larger(fairShare(inputs, quota, key, resource, side), has);
    return [
      {
        code: 'quota',
        name: () => describeQuota(inputs, quota, key, resource),
        eases: { [side]: 'down' },
        holds: (column) => quotaUse(held, resource, side, column) <= allowed,
      },
      {
        code: 'quota',
        name: () => `ResourceQuota/${quota.name}, which needs every container to state ${key}`,
        eases: {},
        holds: (column) =>
          hasPodLevel(pod) ||
          (column.every((size) => size[side]) && pod.initContainers.every(({ sizes }) => sizes[resource][side])),
      },
    ];
  });
}

function chargeFor(pod: Pod, quota: Quota, resource: Resource, side: Side): bigint {
  return isCharged(quota, pod) ? quotaUse(pod, resource, side) : 0n;
}

/**
 * The most quota that one pod may use. A controller creates missing replicas in concurrent batches that all read the
 * same usage. So each replica gets an equal share of the remaining quota, minus what must stay free once they exist.
 */
function fairShare(inputs: FitInputs, quota: Quota, key: string, resource: Resource, side: Side): bigint {
  const { pod, namespaceLimits, policies } = inputs;
  if (namespaceLimits.outOfDate) return 0n;
  const { lackingReplicas, surgePods, owed, returning } = namespaceLimits.reserve;
  const forWorkload = chargeFor(pod, quota, resource, side) * BigInt(surgePods) + owed[resource][side];
  const forOthers = ((quota.hard.get(key) ?? 0n) * BigInt(100 - (policies.quotaShare?.value ?? 100))) / 100n;
  // Quota that terminating pods will release counts towards the reserve, but cannot be taken yet.
  const keptFree = larger(0n, larger(forWorkload, forOthers) - returning[resource][side]);
  return ((quota.left.get(key) ?? 0n) - keptFree) / BigInt(lackingReplicas + 1);
}

function describeQuota(
  { namespaceLimits, policies }: FitInputs,
  quota: Quota,
  key: string,
  resource: Resource,
): string {
  const { quotaShare } = policies;
  if (namespaceLimits.outOfDate) return `${key} in ResourceQuota/${quota.name}, whose use could not be read`;
  const left = formatQuantity({ nanos: larger(0n, quota.left.get(key) ?? 0n), format: USUAL_FORMAT[resource] });
  const { lackingReplicas, surgePods, owed } = namespaceLimits.reserve;
  const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;
  const reserves = [
    lackingReplicas > 0 && `shared with ${plural(lackingReplicas, 'more replica')}`,
    surgePods > 0 && `less the reserve for ${plural(surgePods, 'surge pod')}`,
    owed[resource][countedBy(key)?.side ?? 'request'] > 0n && 'less what shrunk replicas may need back',
    quotaShare && quotaShare.value < 100 && `within ${describeOrigin(quotaShare.origin)}`,
  ].filter(Boolean);
  const remaining = `the ${left} of ${key} left in ResourceQuota/${quota.name}`;
  return reserves.length > 0 ? `${remaining} (${reserves.join(', ')})` : remaining;
}

/** Makes a Guaranteed pod Burstable by taking one millicore or byte off one request that `mayMove` allows. */
export function justBurstable(
  pod: Pod,
  constraints: PerResource<readonly Constraint[]>,
  mayMove: (container: number, resource: Resource) => boolean,
): Pod | undefined {
  if (qosClassOf(pod) !== 'Guaranteed') return undefined;
  for (const resource of RESOURCES) {
    for (const [index, { sizes }] of pod.containers.entries()) {
      const nanos = nanosOf(sizes[resource].request) - UNIT[resource];
      if (!mayMove(index, resource) || nanos <= 0n) continue;
      const lowered = { ...sizes, [resource]: { ...sizes[resource], request: { nanos, format: 'DecimalSI' } } };
      const candidate = withSizes(pod, (_, each) => (each === index ? lowered : undefined));
      if (satisfies(candidate, constraints)) return candidate;
    }
  }
  return undefined;
}
