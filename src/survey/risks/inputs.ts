import type { Matched } from '../../admission/decide.ts';
import type { Link } from '../../admission/owners.ts';
import type { Manifest } from '../../kube/manifest.ts';
import type { Pod } from '../../kube/pod.ts';
import { POLICY_PREFIX } from '../../vpa/policy/annotations.ts';
import type { Survey } from '../survey.ts';

/** A pod that a VPA sizes, and its context. Every check for a risk takes this as its input. */
export interface RiskInputs extends Pick<Matched, 'vpa' | 'policies' | 'sizing'> {
  readonly namespace: string;
  readonly target: Link;
  /** The owner that sets the replicas and their placement: the topmost of a built-in kind, or else the target. */
  readonly owner: Link;
  /** The target's own object, if it was read. */
  readonly workload?: Manifest;
  readonly vpaObject?: Manifest;
  readonly written: Pod;
  readonly sized: Pod;
  readonly survey: Survey;
}

/** The setting behind a risk, and how to change it. */
export interface RiskCause {
  readonly why: string;
  readonly fix: string;
}

/** The advice to set a policy on the VPA. */
export function annotate(key: string, value: string): string {
  return `annotate the VPA with ${POLICY_PREFIX}${key}: ${value}`;
}
