import { isCrashLooping, wasRecentlyOomKilled } from '../../kube/container-health.ts';
import type { Pod } from '../../kube/pod.ts';
import type { RunningPod } from '../../kube/running-pod.ts';
import { HOUR_MS } from '../../kube/time.ts';
import { type Amount, amountsOf, falls, inSpecOf, isMemoryLimit } from './amounts.ts';
import type { PodChange } from './next-size.ts';
import { asOnNode, memoryGrowsAfterOom } from './worthwhile.ts';

/** Why a pod may not take its next size yet. */
export interface Wait {
  readonly for:
    | 'resize-unanswered'
    | 'memory-in-use'
    | 'pod-not-ready'
    | 'peer-failing'
    | 'peer-changing'
    | 'peer-stopping'
    | 'peer-missing'
    | 'peer-further-behind';
  readonly peer?: RunningPod;
  /** In milliseconds since the epoch. */
  readonly since: number;
}

/** The refusal code used when a peer fails at its new size. Alarms, `explain` and `doctor` look for this code. */
export const SIZE_FAILING = 'size-failing';

/** After this many proving periods a wait is reported as overdue, and a peer that is not ready counts as failed. */
export const OVERDUE_PERIODS = 5;

/** Readiness alone does not show a crash loop: with no probe, the pod is ready whenever its container runs. */
export function isCrashLoopingPod({ health, resizedAt }: RunningPod, now: number): boolean {
  return health.some((each) => isCrashLooping(each, now, resizedAt));
}

export function isDown(pod: RunningPod, now: number): boolean {
  return !pod.isReady || isCrashLoopingPod(pod, now);
}

function rescuesFromOom(running: RunningPod, next: Pod, now: number): boolean {
  return memoryGrowsAfterOom(asOnNode(running, now), next, now);
}

/** After this long the updater gives up on a resize that is in progress. */
const RESIZE_TIMEOUT_MS = HOUR_MS;

/** Until the kubelet reports on a resize, the updater sees the old sizes and may ask to evict the pod. */
export function waitForKubelet({ resize }: RunningPod, now: number): Wait | undefined {
  const { state, since = now } = resize ?? {};
  const isAwaited = state === 'unanswered' || (state === 'in-progress' && now - since < RESIZE_TIMEOUT_MS);
  return isAwaited ? { for: 'resize-unanswered', since } : undefined;
}

/** The kubelet has refused a memory limit that is below the usage, and the next limit may be below it too. */
export function waitForUsage(running: RunningPod, next: Pod, now: number): Wait | undefined {
  if (running.resize?.state !== 'below-usage') return undefined;
  const { overLimit = [], since = now } = running.resize;
  const limits = amountsOf(running, next).filter((each) => isMemoryLimit(each) && falls(each));
  const isTooLow = (limit: Amount): boolean =>
    overLimit.length > 0
      ? overLimit.some(
          ({ container, usageBytes }) => container === limit.container && limit.to <= (usageBytes ?? limit.from),
        )
      : limit.to <= inSpecOf(running, limit);
  return limits.some(isTooLow) ? { for: 'memory-in-use', since } : undefined;
}

/** The requests and limits that would fall, if the pod is down. Empty for a pod that is up. */
export function cutsWhileDown(running: RunningPod, next: Pod, now: number): Amount[] {
  return running.hasStatus && isDown(running, now) ? amountsOf(running, next).filter(falls) : [];
}

/**
 * A pod that is down does not wait for its peers to prove a size, so it is never shrunk. The exception is a pod that
 * keeps being OOM-killed: only a new pod can get more memory, and a new pod gets the whole next size.
 */
export function waitForReadiness(running: RunningPod, next: Pod, now: number): Wait | undefined {
  const falling = cutsWhileDown(running, next, now);
  if (falling.length === 0) return undefined;
  const isRescue =
    (running.isCrashing || isCrashLoopingPod(running, now)) &&
    rescuesFromOom(running, next, now) &&
    !falling.some((each) => isMemoryLimit(each) && wasRecentlyOomKilled(running.health[each.index], now));
  return isRescue ? undefined : { for: 'pod-not-ready', since: running.readinessSince ?? now };
}

// `window` and `freeze` do not delay a change that a failing pod needs. The rest of this file finds such changes.

interface ChangeFacts {
  readonly now: number;
  readonly running: RunningPod;
  readonly change: PodChange;
}

export function isHealthy(running: RunningPod, now: number): boolean {
  return !isDown(running, now) && !running.health.some((each) => wasRecentlyOomKilled(each, now));
}

export function restartCanWait({ now, running, change }: ChangeFacts): boolean {
  return change.restarts && !isDown(running, now) && !rescuesFromOom(running, change.to, now);
}

/**
 * Whether a request or limit is lowered. An eviction for more memory after an OOM kill is exempt, because the new pod
 * gets the whole next size.
 */
export function shrinksNeedlessly({ now, running, change }: ChangeFacts, isEviction: boolean): boolean {
  const shrinks = amountsOf(running, change.to).some((each) => each.to < Math.min(each.from, inSpecOf(running, each)));
  return shrinks && !(isEviction && rescuesFromOom(running, change.to, now));
}

/** The kubelet reports such a resize as done, but does not update the pod's cgroup (kubernetes/kubernetes#138760). */
export function growsMemoryOfCrashLoop({ now, running, change }: ChangeFacts): boolean {
  return amountsOf(running, change.to).some(({ index, resource, from, to }) => {
    const health = running.health[index];
    if (!health || resource !== 'memory' || to <= from) return false;
    return isCrashLooping(health, now, running.resizedAt) || (health.state === 'crashed' && !!health.oomKill);
  });
}
