import type { Manifest } from '../kube/manifest.ts';
import { INPUT_FAULTS, type Location, NO_OBJECT } from '../offline/input.ts';

/** The API server accepts the pod, but its size may harm the application. */
const RISKS = [
  'fits-no-node',
  'node-full',
  'hpa-conflict',
  'jvm-heap',
  'go-heap',
  'node-heap',
  'memory-limit-low',
  'cpu-limit-low',
  'limit-inflated',
  'gomaxprocs-fixed',
  'qos-falls',
  'too-few-replicas',
  'only-replica',
  'held-below-need',
  'exclusive-cpus-lost',
  'budget-allows-none',
  'budget-traps-pods',
] as const;

/** The risks that come from a VPA evicting or resizing running pods, whatever size it gives them. */
export const RISKS_OF_UPDATING: readonly FindingCode[] = [
  'hpa-conflict',
  'too-few-replicas',
  'only-replica',
  'budget-allows-none',
  'budget-traps-pods',
];

/** The VPA is valid, and does something other than its author would expect. */
export const MISLEADING = ['policy-hidden', 'capped-below-need', 'container-gone', 'selector-overlap'] as const;

/** Every code, by severity: `invalid` fails a run, `fault` fails it under `--strict`, and the rest never do. */
export const CODES = {
  invalid: ['vpa-denied', 'no-decision'],
  fault: [
    ...INPUT_FAULTS,
    ...(['nothing-checked', 'unknown-field', 'outside-schema', 'unreadable', 'bad-policy'] as const),
    ...(['target-missing', 'target-unscalable', 'target-unreadable', 'not-topmost', 'no-selector'] as const),
    ...(['target-api-version', 'target-letter-case', 'target-namespace', 'target-misspelt', 'target-renamed'] as const),
    ...(['two-vpas', 'no-such-container', 'config-unsupported'] as const),
  ],
  warning: [
    ...RISKS,
    ...MISLEADING,
    ...(['vpa-warning', 'memory-in-milli', 'target-old-version', 'target-not-rendered'] as const),
    ...(['init-container', 'injection-unconfirmed', 'policy-without-effect'] as const),
    ...(['no-recommendation', 'no-pods-matched', 'other-recommender', 'recommender-says'] as const),
    ...(['size-failing', 'oom-killed', 'unschedulable', 'resize-stuck', 'no-recommender', 'no-metrics'] as const),
  ],
  note: [...NO_OBJECT, 'target-left-out', 'vpa-elsewhere', 'guarded', 'hpa-held'],
} as const;

export type Weight = keyof typeof CODES;
export type FindingCode = (typeof CODES)[Weight][number];

/** A fault, a warning or a note about a file, an object, a VPA or a pod's size. */
export interface Finding {
  readonly code: FindingCode;
  readonly message: string;
  readonly fix?: string;
  readonly object?: Manifest;
  readonly field?: string;
  readonly location?: Location;
  /** The workload that a VPA was probably meant for. */
  readonly meant?: { readonly namespace: string; readonly kind: string; readonly name: string };
  /** Overrides the weight of its code. */
  readonly weight?: Weight;
}

/** What will happen to a pod, or what prevents that, as a code and in words. */
export interface Statement {
  readonly code: string;
  readonly text: string;
}

/** A finding that has a fix. */
export type Fixable = Finding & { readonly fix: string };

/** A finding about what a size does to the application. */
export type Risk = Pick<Fixable, 'code' | 'message' | 'fix'>;

const WEIGHTS = new Map(
  Object.entries(CODES).flatMap(([weight, codes]) => codes.map((code) => [code, weight as Weight])),
);

export function weightOf({ code, weight }: Pick<Finding, 'code' | 'weight'>): Weight {
  return weight ?? WEIGHTS.get(code) ?? 'warning';
}
