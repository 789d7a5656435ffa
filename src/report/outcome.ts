import type { Risk } from '../survey/finding.ts';
import { guardedRisksOf, withStandardGuards } from '../survey/guards.ts';
import { borrowerOf } from '../survey/lent-template.ts';
import { risksOf } from '../survey/risks/risks.ts';
import type { Rollout } from '../survey/rollout.ts';
import type { TurnedOn } from '../survey/what-if.ts';
import type { Workload } from '../survey/workload.ts';
import { describeRepairs } from '../vpa/annotations/annotations.ts';
import type { Repair } from '../vpa/sizing/size.ts';

/** Why a workload gets its next size, and the risks of that size. */
export interface WorkloadOutcome {
  readonly vpa?: string;
  /** It has no VPA, not even a misspelt one or one in other files, and is no one-off Job. */
  readonly needsVpa?: boolean;
  /** What keeps `after` from happening today. */
  readonly asIfOn?: 'off' | 'preview';
  /** The decision's code, as in the webhook's log. */
  readonly reason: string;
  readonly repairs: readonly (Pick<Repair, 'resource' | 'codes'> & { readonly message: string })[];
  readonly risks: readonly (Risk & { readonly removedByGuards: boolean })[];
  /** The risks that a guard has removed. */
  readonly guarded: readonly Risk[];
}

export function outcomeOf(workload: Workload, { prediction, repaired }: Rollout, survey: TurnedOn): WorkloadOutcome {
  const { namespace, matched, sized, verdict } = repaired ?? prediction;
  const { vpa, reason, outcome } = verdict;
  const unsized = { vpa, reason, repairs: [], risks: [], guarded: [] };
  if (vpa && survey.ignores(namespace)) return { ...unsized, reason: 'namespace-not-selected' };
  const { object, findings } = workload;
  const needsVpa =
    reason === 'no-vpa' && findings.length === 0 && object.kind !== 'Job' && !borrowerOf(object, survey.reader);
  if (!matched || !sized) return { ...unsized, needsVpa };
  const messages = describeRepairs(matched.sizing);
  const risks = risksOf(prediction, survey);
  const remaining = risks.length > 0 ? risksOf(withStandardGuards(prediction, workload), survey) : [];
  return {
    vpa,
    asIfOn: survey.whyNotOn(namespace, matched.vpa.name) ?? (outcome === 'previewed' ? 'preview' : undefined),
    reason,
    repairs: matched.sizing.repairs.map(({ resource, codes }, at) => ({
      resource,
      codes,
      message: messages[at] ?? '',
    })),
    risks: risks.map((risk) => ({ ...risk, removedByGuards: !remaining.some(({ code }) => code === risk.code) })),
    guarded: guardedRisksOf(prediction, survey),
  };
}
