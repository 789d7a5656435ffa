import { type BoundExplanation, explainBounds } from '../explain/fallback.ts';
import { explainFreeze, type FreezeExplanation } from '../explain/steps.ts';
import { perResource } from '../kube/resources.ts';
import type { Selector } from '../kube/selector.ts';
import type { Failing } from '../survey/failing.ts';
import type { Risk } from '../survey/finding.ts';
import { guardedRisksOf, withoutGuards, withStandardGuards } from '../survey/guards.ts';
import { borrowerOf } from '../survey/lent-template.ts';
import type { Prediction } from '../survey/predict.ts';
import { risksOf } from '../survey/risks/risks.ts';
import type { Rollout } from '../survey/rollout.ts';
import type { TurnedOn } from '../survey/what-if.ts';
import type { Workload } from '../survey/workload.ts';
import { describeRepairs } from '../vpa/annotations/annotations.ts';
import type { Repair } from '../vpa/sizing/size.ts';
import {
  type Amounts,
  amountsFrom,
  amountsIn,
  type Prices,
  perStage,
  type Totals,
  totalOf,
  unlimitedIn,
} from './amounts.ts';
import { type Disruptions, disruptionsOf } from './disruptions.ts';
import { hoursAMonthOf } from './running-hours.ts';
import { teamLabelsOf } from './selection.ts';

export interface WorkloadReport extends Totals, Disruptions {
  readonly cluster?: string;
  readonly kustomization?: string;
  readonly namespace: string;
  readonly workload: string;
  /** The workload's namespace, or its value of `groupLabel`. Null if it lacks that label. */
  readonly group: string | null;
  readonly vpa?: string;
  /** The workload has no VPA, not even one with a misspelt target or in other files, and is not a one-off Job. */
  readonly needsVpa?: boolean;
  /** The setting that keeps pods from getting `after` today. */
  readonly asIfOn?: 'off' | 'preview';
  /** The decision's code, as in the webhook's log. */
  readonly reason: string;
  readonly repairs: readonly (Pick<Repair, 'resource' | 'codes'> & { readonly message: string })[];
  readonly risks: readonly (Risk & { readonly removedByGuards: boolean })[];
  /** The risks that a guard has removed. */
  readonly guarded: readonly Risk[];
  readonly failing?: Failing;
  readonly freeze?: FreezeExplanation;
  /** The sizes that failed, and that the fallback prevents new pods from getting. */
  readonly undone: readonly BoundExplanation[];
}

export interface ReportOptions {
  /** In milliseconds since the epoch. */
  readonly now: number;
  readonly prices?: Prices;
  readonly selector?: Selector;
  /** The label to group workloads by. If absent, they are grouped by namespace. */
  readonly groupLabel?: string;
  readonly onProgress?: (done: number, total: number) => void;
}

/** A workload's row: its written, running and next size, the reason for the next size, and its risks. */
export async function rowOf(
  workload: Workload,
  rollout: Rollout,
  survey: TurnedOn,
  options: ReportOptions,
): Promise<WorkloadReport> {
  const { namespace, name, object, failing, policies, replicas } = workload;
  const { groupLabel, prices, now } = options;
  const { before, after, prediction, isSized } = rollout;
  const batches = { written: before.map(({ written: pod, count }) => ({ pod, count })), now: before, after };
  const disruptions = await disruptionsOf(workload, rollout, survey);
  const counts = {
    ...disruptions,
    ...perStage((stage) => amountsIn(batches[stage], 'request')),
    limits: perStage((stage) => amountsIn(batches[stage], 'limit')),
    unlimitedPods: perStage((stage) => perResource((each) => unlimitedIn(batches[stage], each))),
    replicas: replicas.wanted,
    hoursAMonth: hoursAMonthOf(object, survey.reader),
    guardsCost: guardsCostOf(prediction, isSized ? replicas.wanted : 0),
  };
  return {
    cluster: survey.cluster,
    kustomization: survey.kustomization,
    namespace,
    workload: name,
    group: groupLabel ? teamLabelsOf(object, survey).get(groupLabel) || null : namespace,
    ...outcomeOf(workload, rollout, survey),
    failing,
    undone: explainBounds(workload),
    hoursAMonth: counts.hoursAMonth,
    leftAloneBecause: disruptions.leftAloneBecause,
    longWait: disruptions.longWait,
    freeze: policies && explainFreeze(policies, now),
    ...totalOf([counts], prices),
  };
}

type Outcome = Pick<WorkloadReport, 'vpa' | 'needsVpa' | 'asIfOn' | 'reason' | 'repairs' | 'risks' | 'guarded'>;

function outcomeOf(workload: Workload, { prediction, repaired }: Rollout, survey: TurnedOn): Outcome {
  const { namespace, matched, sized, verdict } = repaired ?? prediction;
  const { vpa, reason, outcome } = verdict;
  const unsized = { vpa, reason, repairs: [], risks: [], guarded: [] };
  if (vpa && survey.ignores(namespace)) return { ...unsized, reason: 'namespace-not-selected' };
  const { object, findings } = workload;
  const needsVpa =
    reason === 'no-vpa' && findings.length === 0 && object.kind !== 'Job' && !borrowerOf(object, survey.reader);
  if (!matched || !sized) return { ...unsized, needsVpa };
  const messages = describeRepairs(matched.sizing);
  const repairs = matched.sizing.repairs.map(({ resource, codes }, at) => ({
    resource,
    codes,
    message: messages[at] ?? '',
  }));
  const risks = risksOf(prediction, survey);
  const remaining = risks.length > 0 ? risksOf(withStandardGuards(prediction, workload), survey) : [];
  return {
    vpa,
    asIfOn: survey.whyNotOn(namespace, matched.vpa.name) ?? (outcome === 'previewed' ? 'preview' : undefined),
    reason,
    repairs,
    risks: risks.map((risk) => ({ ...risk, removedByGuards: !remaining.some(({ code }) => code === risk.code) })),
    guarded: guardedRisksOf(prediction, survey),
  };
}

/** How much more `count` such pods request because of guards. A guard that lowers a request counts as zero. */
function guardsCostOf(prediction: Prediction, count: number): Amounts {
  const requests = ({ sized }: Prediction): Amounts => amountsIn(sized ? [{ pod: sized, count }] : [], 'request');
  const [kept, bare] = [requests(prediction), requests(withoutGuards(prediction))];
  return amountsFrom((key) => Math.max(0, kept[key] - bare[key]));
}
