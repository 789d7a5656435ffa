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
 * The net change that one admission made to a pod's requests, at creation or by a resize. A new pod is compared with
 * the pod as received, not with its original sizes, so that a reinvocation is not counted twice.
 */
export function requestChanges(
  { dryRun }: AdmissionRequest,
  { subject, outcome, sizes = [], received }: Verdict,
): RequestChange[] {
  const isResized = subject === 'resize' && (outcome === 'allowed' || outcome === 'repaired');
  if (dryRun || !(isResized || (outcome === 'sized' && received))) return [];
  const before = received?.containers.map((each) => each.sizes) ?? sizes.map((each) => each.before);
  return RESOURCES.flatMap((resource) => {
    let nanos = 0n;
    for (const { after } of sizes) nanos += nanosOf(after[resource].request);
    for (const each of before) nanos -= nanosOf(each[resource].request);
    const amount = Math.abs(Number(nanos)) / Number(WHOLE);
    return nanos === 0n ? [] : [{ resource, direction: nanos > 0n ? 'added' : 'removed', amount }];
  });
}
