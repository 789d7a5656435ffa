import type { Pod } from '../../kube/pod.ts';
import { asCharged } from '../../kube/quota-use.ts';
import type { RunningPod } from '../../kube/running-pod.ts';
import type { SizingInputs } from '../sizing/propose.ts';
import { appliedPolicies, type Sizing, sizePod, withoutBoost, withResults } from '../sizing/size.ts';
import { isScaledByPodRange } from '../upstream/updater-view.ts';
import type { Worth } from './worthwhile.ts';

/** The size that a running pod would get if it were created now from its original sizes, with no boost. */
export interface NextSize {
  readonly sizing: Sizing;
  readonly pod: Pod;
  /** The size is the same as upstream's: no repair, policy or Pod LimitRange changed it. */
  readonly isUpstreams: boolean;
}

export function nextSize(inputs: SizingInputs, running: RunningPod): NextSize {
  const { pod, vpa, namespaceLimits, options } = inputs;
  const sizing = sizePod({ ...inputs, running: asCharged(running), options: withoutBoost(options) });
  const scaled = [pod, running].some((each) => isScaledByPodRange(each, vpa, namespaceLimits.limitRanges));
  return {
    sizing,
    pod: withResults(pod, sizing),
    isUpstreams: sizing.repairs.length === 0 && appliedPolicies(sizing).length === 0 && !scaled,
  };
}

/** What an eviction or a resize would do to a pod. */
export interface PodChange {
  /** The pod, or its replacement, with the sizes that it would have once any boost has ended. */
  readonly to: Pod;
  /** Why the change is worth a disruption. Absent if it is not. */
  readonly worth?: Worth;
  /** An eviction always restarts the application, and a resize does if a container's `resizePolicy` says so. */
  readonly restarts: boolean;
  /** A line for each policy and each repair that made the next size differ from upstream's. */
  readonly departures: readonly string[];
}
