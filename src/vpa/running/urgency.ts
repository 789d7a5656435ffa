import { isCrashLooping, wasRecentlyOomKilled } from '../../kube/container-health.ts';
import type { RunningPod } from '../../kube/running-pod.ts';
import { amountsOf, inSpecOf } from './amounts.ts';
import type { PodChange } from './next-size.ts';
import { isDown } from './wait.ts';
import { asOnNode, memoryGrowsAfterOom } from './worthwhile.ts';

// What a pod in trouble needs, which a window or a freeze does not hold back.

interface ChangeFacts {
  readonly now: number;
  readonly running: RunningPod;
  readonly change: PodChange;
}

export function isHealthy(running: RunningPod, now: number): boolean {
  return !isDown(running, now) && !running.health.some((each) => wasRecentlyOomKilled(each, now));
}

function rescuesFromOom({ now, running, change }: ChangeFacts): boolean {
  return memoryGrowsAfterOom(asOnNode(running, now), change.to, now);
}

export function restartCanWait(facts: ChangeFacts): boolean {
  return facts.change.restarts && !isDown(facts.running, facts.now) && !rescuesFromOom(facts);
}

/** A new pod comes with the whole next size, so an eviction that gives more memory may have to take something else. */
export function shrinksNeedlessly(facts: ChangeFacts, isEviction: boolean): boolean {
  const { running, change } = facts;
  const shrinks = amountsOf(running, change.to).some((each) => each.to < Math.min(each.from, inSpecOf(running, each)));
  return shrinks && !(isEviction && rescuesFromOom(facts));
}

/** The kubelet would report the new limit and leave the pod's cgroup at the old one (kubernetes/kubernetes#138760). */
export function growsMemoryOfCrashLoop({ now, running, change }: ChangeFacts): boolean {
  return amountsOf(running, change.to).some(({ index, resource, from, to }) => {
    const health = resource === 'memory' && to > from ? running.health[index] : undefined;
    return (
      !!health && (isCrashLooping(health, now, running.resizedAt) || (health.state === 'crashed' && !!health.oomKill))
    );
  });
}
