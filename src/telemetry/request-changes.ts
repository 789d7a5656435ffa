import type { AdmissionRequest } from '../admission/review.ts';
import type { Verdict } from '../admission/verdict.ts';
import { nanosOf, WHOLE } from '../kube/quantity.ts';
import { RESOURCES, type Resource } from '../kube/resources.ts';

export interface RequestChange {
  readonly resource: Resource;
  readonly direction: 'added' | 'removed';
  /** In cores or bytes. */
  readonly amount: number;
}

/**
 * What one call did to a new pod's requests in all. It is measured from the pod as it came, and not from its record, so
 * that a pod that the API server sends again is not counted twice.
 */
export function requestChanges(
  { dryRun }: AdmissionRequest,
  { outcome, sizes = [], received }: Verdict,
): RequestChange[] {
  if (outcome !== 'sized' || dryRun || !received) return [];
  return RESOURCES.flatMap((resource) => {
    let nanos = 0n;
    for (const { after } of sizes) nanos += nanosOf(after[resource].request);
    for (const container of received.containers) nanos -= nanosOf(container.sizes[resource].request);
    const amount = Math.abs(Number(nanos)) / Number(WHOLE);
    return nanos === 0n ? [] : [{ resource, direction: nanos > 0n ? 'added' : 'removed', amount }];
  });
}
