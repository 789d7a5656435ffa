import type { Reading } from '../admission/namespace-limits.ts';
import { podPatch } from '../admission/pod-patch.ts';
import { sizeAgain } from '../admission/size-running.ts';
import type { Operation } from '../kube/json-patch.ts';
import type { Pod } from '../kube/pod.ts';
import { type Breach, breachOf, type ReasonToLeave, reasonToLeave, resizeToKeep } from '../vpa/fallback/repair.ts';
import type { Examined } from './examine.ts';

/** What to do about one pod that breaks a bound. */
export type PodRepair = { readonly breach: Breach } & (
  | { readonly action: 'evict'; readonly next: Pod }
  | { readonly action: 'resize'; readonly patch: readonly Operation[] }
  | { readonly action: 'leave'; readonly why: ReasonToLeave }
);

export type Eviction = Extract<PodRepair, { action: 'evict' }>;

/** Plans a repair for each pod that violates a bound. Pods that are down come first. */
export async function planRepairs(examined: Examined, reading: Reading): Promise<PodRepair[]> {
  const now = Date.now();
  const repairs: PodRepair[] = [];
  for (const pod of examined.pods) {
    const { running, governed } = pod;
    const breach = breachOf(pod, governed.policies.bounds, examined, now);
    if (!breach) continue;
    const { next, inputs } = await sizeAgain(running, breach.call, governed, reading);
    if (breach.call === 'eviction') {
      const why = reasonToLeave(breach, next.pod, governed.policies, now);
      repairs.push(why ? { breach, action: 'leave', why } : { breach, action: 'evict', next: next.pod });
      continue;
    }
    const resized = resizeToKeep(breach, next.pod, inputs);
    if (resized) repairs.push({ breach, action: 'resize', patch: podPatch(running, resized) });
  }
  return repairs.sort((a, b) => Number(a.action === 'resize') - Number(b.action === 'resize'));
}
