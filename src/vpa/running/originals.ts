import { type LimitRangeItem, withDefaultSizes } from '../../kube/limit-range.ts';
import type { Owner } from '../../kube/owner.ts';
import { type Pod, withSizes } from '../../kube/pod.ts';
import type { RunningPod } from '../../kube/running-pod.ts';
import { claimsToBeSized, sizesBeforeBoost } from '../annotations/annotations.ts';
import { POD_LEVEL_NAME, recordOf } from '../annotations/record.ts';
import type { SetPolicy } from '../policy/policy.ts';
import type { PodPolicies, Resolved } from '../policy/resolve.ts';
import type { Bounds } from '../policy/syntax/amounts.ts';

/** The updater puts this annotation on a pod that it has resized. */
export const RESIZED_IN_PLACE = 'vpaInPlaceUpdated';

/** `kubectl get` hides `managedFields`, so a pod from a file shows its resize only by the updater's annotation. */
export function wasResized(pod: Pod & Partial<RunningPod>): boolean {
  return !!(pod.resizedInPlace || pod.annotations?.has(RESIZED_IN_PLACE));
}

/** Whether a VPA's webhook or the updater may have changed the pod's sizes. */
export function mayHaveBeenSized(pod: Pod & Partial<RunningPod>): boolean {
  return claimsToBeSized(pod) || wasResized(pod);
}

/**
 * The pod as it would reach the webhook if it were created now, with the original sizes from our record. Upstream's
 * webhook and the updater write no record, so the owner's `template` is used for a pod that they sized.
 */
export function asCreatedNow(
  pod: Pod & Partial<RunningPod>,
  limitRanges: readonly LimitRangeItem[],
  template?: Owner['template'],
): Pod {
  const originals = recordOf(pod)?.originals;
  const written = mayHaveBeenSized(pod) ? template : undefined;
  const original = withSizes(pod, ({ name, sizes }) =>
    withDefaultSizes(originals?.get(name) ?? sizesBeforeBoost(pod, name) ?? written?.get(name) ?? sizes, limitRanges),
  );
  return { ...original, podLevel: originals?.get(POD_LEVEL_NAME) ?? pod.writtenPodLevel ?? pod.podLevel };
}

const HUNDRED_PERCENT = { percent: 100n };

/**
 * A container that was resized, and is in no record or template, has lost its original size. `min=50%` would then
 * allow it to halve again at each resize, so a percentage bound is read as 100% for that container.
 */
export function withoutRatchet(policies: PodPolicies, running: RunningPod, template: Owner['template']): PodPolicies {
  if (!running.resizedInPlace) return policies;
  const originals = recordOf(running)?.originals;
  const held = <Value extends Bounds>({ value, origin }: SetPolicy<Value>): SetPolicy<Value> => {
    const [min, max] = [value.min, value.max].map((bound) => (bound && 'percent' in bound ? HUNDRED_PERCENT : bound));
    return { value: { ...value, min, max }, origin };
  };
  const ofContainer = (name: string): Resolved => {
    const own = policies.ofContainer(name);
    if (originals?.has(name) || template?.has(name)) return own;
    const [cpuRequest, memoryRequest] = [own.cpuRequest, own.memoryRequest].map((each) => each && held(each));
    return { ...own, cpuRequest, memoryRequest, cpuLimit: held(own.cpuLimit), memoryLimit: held(own.memoryLimit) };
  };
  return { ...policies, ofContainer };
}
