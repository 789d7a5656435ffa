import { type Failure, toFailure } from '../errors.ts';
import type { Pod } from '../kube/pod.ts';
import { perResource, type Sizes } from '../kube/resources.ts';
import type { Sizing } from '../vpa/sizing/size.ts';
import type { AdmissionRequest, ReviewResponse } from './review.ts';

export type Outcome =
  /** A pod's resources were changed. */
  | 'sized'
  /** A VPA applies to the pod, and changes none of its resources. */
  | 'unchanged'
  /** A pod's sizes were computed and reported in an annotation, but not applied. */
  | 'previewed'
  /** The updater's resize was patched to other sizes. */
  | 'repaired'
  /** No VPA applies, or the request is not one that we handle. */
  | 'skipped'
  /** An error occurred, so the object was admitted unchanged. */
  | 'failed'
  /** A valid VPA, a successful probe, or an eviction or a resize that may go ahead unchanged. */
  | 'allowed'
  /** An invalid VPA, or an eviction or a resize that was refused. */
  | 'denied';

export interface SizeChange {
  readonly container: string;
  readonly before: Sizes;
  readonly after: Sizes;
}

/** The answer to one review, and what the log and the metrics say of it. */
export interface Verdict extends ReviewResponse {
  readonly subject: 'Pod' | 'VPA' | 'eviction' | 'resize' | 'probe' | 'unknown';
  readonly outcome: Outcome;
  /** A short, stable code. */
  readonly reason: string;
  readonly message?: string;
  readonly workload?: string;
  readonly vpa?: string;
  /** The name of the pod to be evicted or resized. */
  readonly pod?: string;
  readonly sizes?: readonly SizeChange[];
  /** A new pod as received. On a reinvocation it already has our sizes, while `sizes` starts from the originals. */
  readonly received?: Pod;
  /** How long a refused pod has been waiting, once that is five proving periods or more. */
  readonly overdueMs?: number;
  /** The read that failed, even if a cached answer was used in its place. */
  readonly failure?: Failure;
}

/** Answers by `deadline`, a wall-clock time in milliseconds, and never rejects. */
export type Admit = (request: AdmissionRequest, deadline: number) => Promise<Verdict>;

export function failOpen(subject: Verdict['subject'], error: unknown): Verdict {
  const failure = toFailure(error);
  const warnings = [`admitted unchanged (${failure.reason}): ${failure.message}`];
  return { subject, outcome: 'failed', reason: failure.reason, failure, warnings };
}

/** The Status that refuses the updater's call: a 429 with no Retry-After, as for a PodDisruptionBudget. */
export function denialOf(call: 'eviction' | 'resize', reason: string, sentence: string): object {
  const message = `not ${call === 'eviction' ? 'evicted' : 'resized'} (${reason}): ${sentence}`;
  return { status: 'Failure', code: 429, reason: 'TooManyRequests', message };
}

/** The updater acts only with our approval, so a call that could not be reviewed is refused. */
export function failClosed(call: 'eviction' | 'resize', error: unknown): Verdict {
  const failure = toFailure(error);
  const denial = denialOf(call, failure.reason, `the webhook could not review it: ${failure.message}`);
  return { subject: call, outcome: 'denied', reason: failure.reason, failure, denial };
}

export function sizeChangesOf({ containers }: Sizing): SizeChange[] {
  return containers.map((each) => ({
    container: each.name,
    before: perResource((resource) => each[resource].original),
    after: perResource((resource) => each[resource].result),
  }));
}

export function sizeChangesBetween(before: Pod, after: Pod): SizeChange[] {
  return before.containers.map(({ name, sizes }, index) => ({
    container: name,
    before: sizes,
    after: after.containers[index]?.sizes ?? sizes,
  }));
}
