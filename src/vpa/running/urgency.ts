import { isCrashLooping, wasRecentlyOomKilled } from '../../kube/container-health.ts';
import type { RunningPod } from '../../kube/running-pod.ts';
import { amountsOf, inSpecOf } from './amounts.ts';
import type { PodChange } from './next-size.ts';
import { isDown, rescuesFromOom } from './wait.ts';

// A window or a freeze does not hold back a change that a failing pod needs. These tests tell which changes those are.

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

/** A new pod gets the whole next size, so an eviction for more memory after an OOM kill may lower other amounts. */
export function shrinksNeedlessly({ now, running, change }: ChangeFacts, isEviction: boolean): boolean {
  const shrinks = amountsOf(running, change.to).some((each) => each.to < Math.min(each.from, inSpecOf(running, each)));
  return shrinks && !(isEviction && rescuesFromOom(running, change.to, now));
}

/** The kubelet would report the new limit and leave the pod's cgroup at the old one (kubernetes/kubernetes#138760). */
export function growsMemoryOfCrashLoop({ now, running, change }: ChangeFacts): boolean {
  return amountsOf(running, change.to).some(({ index, resource, from, to }) => {
    const health = running.health[index];
    if (!health || resource !== 'memory' || to <= from) return false;
    return isCrashLooping(health, now, running.resizedAt) || (health.state === 'crashed' && !!health.oomKill);
  });
}
