import type { RunningPod } from '../../kube/running-pod.ts';

/** Why a pod may not take a size that is still on trial. */
export interface Wait {
  readonly for: 'peer-proving' | 'peer-not-ready' | 'peer-stopping' | 'missing-pod';
  readonly peer?: RunningPod;
  /** The peer has had its chance, so waiting will not help. */
  readonly isStuck: boolean;
}

/** The refusal for a wait that is stuck. Alarms, `explain` and `doctor` look for it. */
export const SIZE_FAILING = 'size-failing';
