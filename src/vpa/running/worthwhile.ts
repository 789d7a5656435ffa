import { wasRecentlyOomKilled } from '../../kube/container-health.ts';
import { type Pod, withSizes } from '../../kube/pod.ts';
import { nanosOf } from '../../kube/quantity.ts';
import { RESOURCES, type Resource, type Sizes, sameSizes, UNIT } from '../../kube/resources.ts';
import type { RunningPod } from '../../kube/running-pod.ts';
import { sizesOnNode } from '../fallback/symptoms.ts';
import type { SizingInputs } from '../sizing/propose.ts';
import { meetsRequirements, OLD_POD_MS, requestsOutsideBounds } from '../upstream/updater-view.ts';

/** Why a change is worth disturbing a pod for. */
export type Worth = 'request-moves' | 'memory-after-oom' | 'upstream-size';

const WORTHWHILE_PERCENT = 10n;

// In millicores or bytes. Rounding alone can move a tiny request by more than a tenth when containers share a total.
const ROUNDING = 2n;

function moves(from: Sizes, to: Sizes, resource: Resource): boolean {
  const [before, after] = [nanosOf(from[resource].request), nanosOf(to[resource].request)];
  const distance = after > before ? after - before : before - after;
  return distance > ROUNDING * UNIT[resource] && distance * 100n >= before * WORTHWHILE_PERCENT;
}

export function requestMoves(from: Sizes, to: Sizes): boolean {
  return RESOURCES.some((resource) => moves(from, to, resource));
}

/** Whether `test` holds for some container's sizes in `from` and in `to`. */
export function someChange(from: Pod, to: Pod, test: (from: Sizes, to: Sizes, index: number) => boolean): boolean {
  return from.containers.some(({ sizes }, index) => test(sizes, to.containers[index]?.sizes ?? sizes, index));
}

export function differInSize(a: Pod, b: Pod): boolean {
  return someChange(a, b, (from, to) => !sameSizes(from, to));
}

export function memoryGrowsAfterOom(running: RunningPod, next: Pod, now: number): boolean {
  return someChange(running, next, ({ memory: from }, { memory: to }, index) => {
    const limitGrows = nanosOf(from.limit) > 0n && (!to.limit || to.limit.nanos > nanosOf(from.limit));
    const grows = limitGrows || nanosOf(to.request) > nanosOf(from.request);
    return grows && wasRecentlyOomKilled(running.health[index], now);
  });
}

/**
 * The updater may be asking because of a request that a policy keeps from changing. A change to another request counts
 * only if the updater would act on that request too.
 */
function updaterWouldAct(running: RunningPod, next: Pod, { vpa, namespaceLimits, now }: SizingInputs): boolean {
  const isOld = now - (running.startedAt ?? now) >= OLD_POD_MS;
  const isDue = RESOURCES.some((resource) => {
    const outside = requestsOutsideBounds(running, vpa, namespaceLimits.limitRanges, resource);
    return someChange(running, next, (from, to, index) => moves(from, to, resource) && (isOld || !!outside[index]));
  });
  return isDue && (vpa.evictionRequirements.length === 0 || meetsRequirements(running, next, vpa));
}

/** Undefined if going from the pod's sizes to those of `next` is not worthwhile. */
export function worthOf(running: RunningPod, next: Pod, isUpstreams: boolean, inputs: SizingInputs): Worth | undefined {
  if (updaterWouldAct(running, next, inputs)) return 'request-moves';
  if (memoryGrowsAfterOom(running, next, inputs.now)) return 'memory-after-oom';
  return isUpstreams && differInSize(running, next) ? 'upstream-size' : undefined;
}

/** The pod with the sizes that its cgroups really have, which may lag both its spec and its status. */
export function asOnNode(running: RunningPod, now: number): RunningPod {
  return withSizes(running, (_, index) => sizesOnNode(running, index, now));
}
