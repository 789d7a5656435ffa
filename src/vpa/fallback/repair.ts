import { isCrashLooping } from '../../kube/container-health.ts';
import { indexOfContainer, isOfJob, type Pod, withSizes } from '../../kube/pod.ts';
import { qosClassOf } from '../../kube/qos.ts';
import { nanosOf, type Quantity } from '../../kube/quantity.ts';
import { perResource, type Side, type Sizes, sameSize } from '../../kube/resources.ts';
import { asReported, type RunningPod } from '../../kube/running-pod.ts';
import { MINUTE_MS } from '../../kube/time.ts';
import { isBoosted } from '../annotations/annotations.ts';
import { recordOf } from '../annotations/record.ts';
import { constraintsFor } from '../fit/constraints.ts';
import type { Resolved } from '../policy/resolve.ts';
import { reachable } from '../running/reachable.ts';
import { restartsContainer } from '../running/resize.ts';
import type { SizingInputs } from '../sizing/propose.ts';
import { appliesTo, boundedAmount, isRiskier, type SizeBound, sideOf } from './bound.ts';
import type { SizedPod, WorkloadFailures } from './failures.ts';
import { isLimitUncertain, sizesOnNode } from './symptoms.ts';

/** Why a pod that is down at a failed size is not replaced. */
export const REASONS_TO_LEAVE = {
  job: "evicting a Job's pod would count against its backoffLimit",
  'never-evict': 'never-evict is all',
  'disruption-budget': 'a PodDisruptionBudget does not allow its eviction',
  'no-better': 'a new pod would get no better size, because of a policy, a LimitRange, a quota or another webhook',
} as const;

export type ReasonToLeave = keyof typeof REASONS_TO_LEAVE;

/** The bounds that a pod breaks, and the call that can repair the pod. */
export interface Breach {
  readonly pod: RunningPod;
  readonly call: 'eviction' | 'resize';
  readonly bounds: readonly SizeBound[];
}

/** The sizes that the pod's spec gives to the bound's container. */
export const specOf = (pod: Pod, { container, good }: SizeBound): Sizes =>
  pod.containers[indexOfContainer(pod, container)]?.sizes ?? good;

/** The sizes to compare with a bound. A resized pod that is still OOM-killed is assumed to have the failed limit. */
function sizesAgainst(pod: RunningPod, bound: SizeBound, now: number): Sizes {
  const sizes = sizesOnNode(pod, indexOfContainer(pod, bound.container), now);
  const isInDoubt = bound.resource === 'memory' && sideOf(bound) === 'limit' && (pod.createdAt ?? 0) <= bound.since;
  const isStuck = isInDoubt && isLimitUncertain(pod, bound.container, now) && !isRiskier(bound, sizes, bound.good);
  return isStuck ? bound.failed : sizes;
}

/** The bounds that a pod violates. Undefined if it violates none, or cannot be repaired at the moment. */
export function breachOf(
  { running: pod, written }: SizedPod,
  recorded: readonly SizeBound[],
  { failsAtGoodSize }: WorkloadFailures,
  now: number,
): Breach | undefined {
  if (pod.beingDeleted || pod.isFinished || pod.isOnLostNode) return undefined;
  const own = recorded.filter(
    (bound) => appliesTo(bound, bound.container, specOf(written, bound), now) && !failsAtGoodSize(pod, bound),
  );
  // A scheduled pod cannot be down because its requests are too high.
  const downFor = own.filter(
    (bound) =>
      (sideOf(bound) === 'limit' || !!pod.unschedulable) && isRiskier(bound, sizesAgainst(pod, bound, now), bound.good),
  );
  if (!pod.isReady && downFor.length > 0) return { pod, call: 'eviction', bounds: downFor };
  // A resize cannot give a crash-looping container more memory. Its pod is evicted when it is next seen not ready.
  const runs = pod.health.every((each) => each.state === 'running' && !isCrashLooping(each, now, pod.resizedAt));
  const bounds = own.filter((bound) => isRiskier(bound, specOf(pod, bound), bound.good));
  return runs && bounds.length > 0 ? { pod, call: 'resize', bounds } : undefined;
}

/** Undefined if the pod may be evicted. `next` has the sizes that its replacement would get. */
export function reasonToLeave(
  { pod, bounds }: Breach,
  next: Pod,
  { neverEvict }: Pick<Resolved, 'neverEvict'>,
  now: number,
): ReasonToLeave | undefined {
  if (isOfJob(pod)) return 'job';
  if (neverEvict.value === 'all') return 'never-evict';
  const given = pod.resizedInPlace ? undefined : recordOf(pod)?.results;
  const improves = (bound: SizeBound): boolean => {
    const has = sizesAgainst(pod, bound, now);
    const wasOverridden = !sameSize((given?.get(bound.container) ?? has)[bound.resource], has[bound.resource]);
    return !wasOverridden && isRiskier(bound, has, specOf(next, bound));
  };
  return bounds.some(improves) ? undefined : 'no-better';
}

const RETRY_AFTER_MS = 5 * MINUTE_MS;

/**
 * A pod is evicted only once every webhook process has read the bound, which takes `settleMs`. A pod that was created
 * after that and still breaks the bound waits 5 minutes, so a webhook that ignores bounds cannot cause a quick loop.
 */
export function evictableAt({ pod: { createdAt = 0 }, bounds }: Breach, settleMs: number): number {
  const inForceAt = Math.max(...bounds.map(({ since }) => since)) + settleMs;
  return createdAt < inForceAt ? inForceAt : createdAt + RETRY_AFTER_MS;
}

/**
 * The pod resized to satisfy its bounds. Only bounded amounts change, and no further than `next`, which obeys policies.
 * Undefined if the resize would change nothing, restart a container, or lower a memory limit that is in effect.
 */
export function resizeToKeep({ pod, bounds }: Breach, next: Pod, inputs: SizingInputs): Pod | undefined {
  const moves = bounds.flatMap((bound) => {
    const allowed = specOf(next, bound);
    const goal = isRiskier(bound, allowed, bound.good) || !boundedAmount(bound, bound.good) ? allowed : bound.good;
    const amount = boundedAmount(bound, goal);
    const endsByItself = sideOf(bound) === 'request' && isBoosted(pod, bound.container, inputs.vpa);
    return amount && !endsByItself && isRiskier(bound, specOf(pod, bound), goal) ? { bound, amount } : [];
  });
  const movesOf = (index: number, resource: string): typeof moves =>
    moves.filter(({ bound }) => bound.resource === resource && indexOfContainer(pod, bound.container) === index);
  const isGuaranteed = qosClassOf(pod) === 'Guaranteed';
  const goal = withSizes(pod, ({ sizes }, index) =>
    perResource((resource) => {
      const own = movesOf(index, resource);
      const amountOn = (side: Side): Quantity | undefined =>
        own.find(({ bound }) => isGuaranteed || sideOf(bound) === side)?.amount ?? sizes[resource][side];
      return { request: amountOn('request'), limit: amountOn('limit') };
    }),
  );
  const constraints = perResource((resource) => constraintsFor(inputs, resource, pod));
  const to = reachable(pod, goal, constraints, (index, resource) => {
    const own = movesOf(index, resource);
    const floor = own.find(({ bound }) => sideOf(bound) === 'limit')?.amount;
    return own.length > 0 ? { may: 'request and limit', floor } : { may: 'nothing' };
  });
  const helps = to && moves.some(({ bound }) => isRiskier(bound, specOf(pod, bound), specOf(to, bound)));
  return helps && !disturbs(pod, to) ? to : undefined;
}

function disturbs(pod: RunningPod, to: Pod): boolean {
  const lowersLimit = to.containers.some(({ sizes }, index) => {
    const [asked, has] = [pod.containers[index]?.sizes ?? sizes, pod.inEffect[index] ?? sizes];
    return [asked, has].every(({ memory }) => nanosOf(sizes.memory.limit) < nanosOf(memory.limit));
  });
  return lowersLimit || restartsContainer(asReported(pod), to);
}
