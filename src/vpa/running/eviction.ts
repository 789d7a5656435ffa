import { constraintsOn, satisfies } from '../../kube/constraints.ts';
import { type Pod, withSizes } from '../../kube/pod.ts';
import type { Quota } from '../../kube/quota.ts';
import { asCharged, fitsQuota, withoutPod } from '../../kube/quota-use.ts';
import { perResource } from '../../kube/resources.ts';
import type { RunningPod } from '../../kube/running-pod.ts';
import { departuresOf } from '../annotations/annotations.ts';
import { recordOf } from '../annotations/record.ts';
import type { SizingInputs } from '../sizing/propose.ts';
import { sizePod, withResults } from '../sizing/size.ts';
import type { NextSize, PodChange } from './next-size.ts';
import { asOnNode, differInSize, requestMoves, someChange, worthOf } from './worthwhile.ts';

/** The pod that would replace an evicted pod, with any startup boost. */
export function replacementOf(inputs: SizingInputs): Pod {
  return withResults(inputs.pod, sizePod(inputs));
}

export function changeByEviction(
  inputs: SizingInputs,
  running: RunningPod,
  next: NextSize,
  replacement: Pod,
): PodChange {
  const seen = recordOf(running)?.results;
  const to = withSizes(next.pod, ({ name, sizes: { cpu, memory } }, index) => {
    // A later webhook injected this container, and will inject it at the same size into the replacement.
    if (seen && !seen.has(name)) return running.inEffect[index];
    // The resize that ends a boost cannot remove an amount that the boost added.
    const boosted = replacement.containers[index]?.sizes.cpu;
    return { cpu: { request: cpu.request ?? boosted?.request, limit: cpu.limit ?? boosted?.limit }, memory };
  });
  const worth = worthOf(asOnNode(running, inputs.now), to, next.isUpstreams, inputs);
  return { to, worth, restarts: true, departures: departuresOf(next.sizing) };
}

/** Whether LimitRanges and quotas would accept the replacement. `quotas` still count the running pod. */
export function wouldBeAdmitted(
  replacement: Pod,
  running: RunningPod,
  { namespaceLimits }: SizingInputs,
  quotas: readonly Quota[],
): boolean {
  const constraints = perResource((resource) => constraintsOn(replacement, resource, namespaceLimits.limitRanges));
  const fitsQuotas = quotas.every((quota) => fitsQuota(withoutPod(quota, asCharged(running)), replacement));
  return fitsQuotas && satisfies(replacement, constraints);
}

/** A later webhook overrode the sizes that we gave this pod, and we would give its replacement the same ones. */
export function wouldBeUndoneAgain(running: RunningPod, replacement: Pod): boolean {
  const results = running.resizedInPlace ? undefined : recordOf(running)?.results;
  if (!results) return false;
  const intended = withSizes(running, ({ name }) => results.get(name));
  return differInSize(running, intended) && !someChange(intended, replacement, requestMoves);
}
