import type { Quantity } from '../../kube/quantity.ts';
import { describeOrigin, type PolicyOrigin } from '../policy/policy.ts';

// Annotations and JSON output hold these codes and words, so they must not change.

const UPSTREAM_STEPS = {
  recommendation: 'recommendation',
  'pod-limit-range-min': 'Pod LimitRange min',
  'pod-limit-range-max': 'Pod LimitRange max',
  'limit-range-min': 'LimitRange min',
  'limit-range-max': 'LimitRange max',
  'min-allowed': 'minAllowed',
  'max-allowed': 'maxAllowed',
  'own-limit': "the container's limit",
  boost: 'startup boost',
  'max-boost': '--max-allowed-cpu-boost',
} as const;

// A step that a policy causes has an `origin`, which describes it.
type RequestPolicyStep = 'request-min' | 'request-max' | 'learning-period' | 'freeze' | 'fallback-request';
const LIMIT_STEPS = ['limit-rule', 'limit-min', 'limit-max', 'heap', 'fallback-limit', 'freeze-limit'] as const;

const EXEMPTIONS = {
  'update-mode-off': 'updateMode is Off',
  'container-mode-off': 'container mode is Off',
  'not-controlled': 'not in controlledResources',
  'hpa-hold': 'an HPA scales on its utilization',
  'fallback-hold': 'a pod with a request fitted no node',
  'no-recommendation': 'no recommendation',
} as const;

export type StepCode = keyof typeof UPSTREAM_STEPS | RequestPolicyStep | (typeof LIMIT_STEPS)[number];

/** Why a container gets no recommendation for a resource. */
export type Exemption = keyof typeof EXEMPTIONS;

/** One stage on the way from a recommendation to a size. */
export interface Step {
  readonly code: StepCode;
  readonly request: Quantity;
  /** The limit after this step. Only the steps in `LIMIT_STEPS` set it. */
  readonly limit?: Quantity;
  /** The policy that caused the step. Absent for upstream's own steps. */
  readonly origin?: PolicyOrigin;
}

export function setsLimit({ code }: Step): boolean {
  return LIMIT_STEPS.some((each) => each === code);
}

export function describeStep({ code, origin }: Step): string {
  const names: Partial<Record<StepCode, string>> = UPSTREAM_STEPS;
  return origin ? describeOrigin(origin) : (names[code] ?? code);
}

export function describeExemption(exemption: Exemption): string {
  return EXEMPTIONS[exemption];
}
