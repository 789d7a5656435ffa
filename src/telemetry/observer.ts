import type { AdmissionRequest } from '../admission/review.ts';
import type { Verdict } from '../admission/verdict.ts';
import { formatSizes } from '../vpa/annotations/record.ts';
import type { Level } from './log.ts';
import { readableStack } from './stack.ts';

/** The value of `performance.now()` at each stage of one request. */
export interface Timing {
  readonly started: number;
  readonly read: number;
  readonly decided: number;
  readonly answered: number;
}

/** Why an HTTP request was rejected as not being an AdmissionReview from the API server. */
export interface Refusal {
  readonly status: 400 | 404 | 413 | 415;
  readonly reason: string;
  readonly message: string;
}

/** Receives exactly one call for each HTTP request, for logs and metrics. */
export interface Observer {
  admitted(request: AdmissionRequest, verdict: Verdict, timing: Timing): void;
  refused(refusal: Refusal): void;
  /** An unexpected error outside any verdict. */
  crashed(error: unknown): void;
}

/** A closed set, because the values are metric labels. */
export const FALLBACK_ACTIONS = ['recorded', 'evicted', 'resized', 'left', 'not-the-cause', 'failed'] as const;
export type FallbackAction = (typeof FALLBACK_ACTIONS)[number];

/** Receives the fallback's actions and the failing workloads that it finds, for metrics. */
export interface FallbackObserver {
  readonly acted: (action: FallbackAction) => void;
  /** Called in each pass for each workload that has a pod failing because of its size. */
  readonly isFailing: (namespace: string, workload: string) => void;
}

/** Whether the verdict refuses an eviction or a resize by the updater. */
export function isRefusedDisruption({ subject, outcome }: Verdict): boolean {
  return outcome === 'denied' && (subject === 'eviction' || subject === 'resize');
}

export function levelOf({ failure }: Verdict): Level {
  return failure ? 'error' : 'info';
}

/** The fields of an admission's log line. Some come from the caller, so each is truncated. */
export function admissionFields(request: AdmissionRequest, verdict: Verdict, timing: Timing): object {
  return {
    uid: request.uid,
    kind: verdict.subject,
    namespace: cut(request.namespace),
    workload: cut(verdict.workload),
    pod: cut(verdict.pod),
    vpa: cut(verdict.vpa),
    outcome: verdict.outcome,
    reason: verdict.reason,
    detail: cut(verdict.message),
    overdueSeconds: verdict.overdueMs && Math.round(verdict.overdueMs / 1000),
    sizes: verdict.sizes?.map(({ container, before, after }) => ({
      container: cut(container, 63),
      before: cut(formatSizes(before), 128),
      after: cut(formatSizes(after), 128),
    })),
    cause: verdict.failure?.reason,
    error: cut(verdict.failure?.message),
    stack: readableStack(verdict.failure?.stack),
    warnings: verdict.warnings?.length ? verdict.warnings.slice(0, 8).map((warning) => cut(warning)) : undefined,
    dryRun: request.dryRun || undefined,
    ms: Math.round((timing.answered - timing.started) * 100) / 100,
  };
}

function cut(text: string | undefined, length = 512): string | undefined {
  return text?.slice(0, length);
}
