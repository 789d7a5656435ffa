import { type Column, columnOf, podTotal } from './constraints.ts';
import { type Pod, withSizes } from './pod.ts';
import { qosClassOf } from './qos.ts';
import { greater, nanosOf, sumBy } from './quantity.ts';
import { countedBy, exhaustedKey, otherUseOf, type Quota, quotaApplies } from './quota.ts';
import { type PerResource, perResource, type Resource, type Side, type Sizes } from './resources.ts';
import type { RunningPod } from './running-pod.ts';

/** Requests and limits of CPU and memory, as a quota counts them, in billionths. */
export type Usage = PerResource<Readonly<Record<Side, bigint>>>;

export function usageFrom(amount: (resource: Resource, side: Side) => bigint): Usage {
  return perResource((resource) => ({ request: amount(resource, 'request'), limit: amount(resource, 'limit') }));
}

export const NO_USAGE: Usage = usageFrom(() => 0n);

/** How much the containers in `now` have grown. Others in `before`, such as init containers, are ignored. */
export function growthBetween(before: ReadonlyMap<string, Sizes>, now: ReadonlyMap<string, Sizes>): Usage {
  return usageFrom((resource, side) =>
    sumBy([...now], ([name, sizes]) => nanosOf(sizes[resource][side]) - nanosOf(before.get(name)?.[resource][side])),
  );
}

/** A pod's quota usage, at its own sizes or those in `column`. Overhead is added to a limit only if one is set. */
export function quotaUse(pod: Pod, resource: Resource, side: Side, column: Column = columnOf(pod, resource)): bigint {
  const total = podTotal(pod, resource, side, column) ?? 0n;
  return side === 'limit' && total === 0n ? 0n : total + nanosOf(pod.overhead[resource]);
}

/**
 * A running pod at the size that a quota counts. In the middle of a resize that is the greater of its spec and its
 * status, or its status alone once the kubelet has called the resize infeasible.
 */
export function asCharged(pod: RunningPod): Pod {
  if (!pod.resize) return pod;
  return withSizes(pod, ({ sizes }, index) => {
    const status = pod.inEffect[index] ?? sizes;
    if (pod.resize?.state === 'infeasible') return status;
    return perResource((resource) => ({
      request: greater(sizes[resource].request, status[resource].request),
      limit: greater(sizes[resource].limit, status[resource].limit),
    }));
  });
}

/** Whether the pod, in its present QoS class, is within the quota's scopes. */
export function isCharged(quota: Quota, pod: Pod): boolean {
  return quotaApplies(quota, pod, qosClassOf(pod) === 'BestEffort');
}

/** The quota as it will be once the pod is deleted and its usage is released. */
export function withoutPod(quota: Quota, pod: Pod): Quota {
  if (!isCharged(quota, pod)) return quota;
  const otherUse = otherUseOf(pod);
  const freed = (key: string): bigint => {
    const counted = countedBy(key);
    return counted ? quotaUse(pod, counted.resource, counted.side) : otherUse(key);
  };
  return { ...quota, left: new Map([...quota.left].map(([key, left]) => [key, left + freed(key)])) };
}

/** Whether the remaining quota covers the pod's CPU and memory. */
export function fitsQuota(quota: Quota, pod: Pod): boolean {
  if (!isCharged(quota, pod)) return true;
  return [...quota.left].every(([key, left]) => {
    const counted = countedBy(key);
    const use = counted ? quotaUse(pod, counted.resource, counted.side) : 0n;
    return use === 0n || use <= left;
  });
}

/** Whether the quota would refuse one more such pod, for any key: CPU, memory, the number of pods or another. */
export function refusesAnother(quota: Quota, pod: Pod): boolean {
  return !fitsQuota(quota, pod) || (isCharged(quota, pod) && exhaustedKey(quota, pod) !== undefined);
}
