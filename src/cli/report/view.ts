import { groupsOf } from '../../kube/groups.ts';
import { isNothing } from '../../report/amounts.ts';
import type { Sum } from '../../report/report.ts';
import type { WorkloadReport } from '../../report/row.ts';
import type { Failing } from '../../survey/failing.ts';
import { located, sentenceOf } from '../explain/findings.ts';
import { counted, cpu, gainOf, largestGainFirst, memory, money } from './figures.ts';
import { type Kind, kindsOf } from './kinds.ts';
import type { Printed } from './printed.ts';

/** The totals of each cluster, namespace or value of a label. */
export interface Breakdown {
  readonly kind: 'cluster' | 'namespace' | 'label';
  /** What the parts are grouped by: `cluster`, `namespace` or the label's key. */
  readonly by: string;
  readonly parts: readonly ({ readonly name: string } & (Sum | { readonly error: string }))[];
}

/** `marks` has the workload's reason code, unless that is `recommended`, and then the codes of its risks. */
type Named = WorkloadReport & { readonly name: string; readonly marks: readonly string[] };

/** A report as people read it, on a screen or a page. */
export interface View extends Pick<Printed, 'time' | 'total' | 'notes'> {
  readonly title: string;
  /** The report was read from a cluster at `time`, and not from files. */
  readonly isLive: boolean;
  readonly isFleet: boolean;
  /** False if no workload has a next size from a recommendation, unless all of them are in mode `off`. */
  readonly isGainKnown: boolean;
  /** Sentences that explain the totals. */
  readonly sentences: readonly string[];
  readonly failing: readonly (Named & { readonly failing: Failing })[];
  readonly breakdowns: readonly Breakdown[];
  readonly workloads: readonly Named[];
  readonly kinds: readonly Kind[];
  readonly errors: readonly string[];
}

export const REVERT_ADVICE = '`vpa-webhook revert KIND/NAME -n NAMESPACE` gives a workload its written sizes back.';

export const isOff = ({ reason }: WorkloadReport): boolean => reason === 'mode-off';

export function toView(report: Printed): View {
  const { cluster, clusters, time, total, notes, findings, prices } = report;
  const workloads = largestGainFirst(withNames(report), prices);
  const failing = workloads.flatMap(({ failing, ...row }) => (failing ? [{ ...row, failing }] : []));
  const waits = ({ reason }: WorkloadReport): boolean => reason === 'no-recommendation';
  const isGainKnown =
    workloads.every(isOff) ||
    workloads.some((row) => (row.vpa && !waits(row) && !isOff(row)) || !isNothing(row.change));
  return {
    title: titleOf(report),
    isLive: !!(cluster ?? clusters),
    isFleet: !!clusters,
    time,
    total,
    isGainKnown,
    sentences: sentencesOn(report, isGainKnown),
    failing: failing.sort(({ failing: a }, { failing: b }) => b.oomKilled - a.oomKilled || b.pods - a.pods),
    breakdowns: breakdownsOf(report),
    workloads,
    kinds: kindsOf(workloads, findings),
    errors: findings.filter(({ severity }) => severity === 'error').map((each) => sentenceOf(located(each))),
    notes,
  };
}

function titleOf({ cluster, clusters, workloads, total }: Printed): string {
  const read = clusters?.filter((each) => !('error' in each)).length;
  const fleet = clusters && `${read === clusters.length ? '' : `${read} of `}${counted(clusters.length, 'cluster')}`;
  const [only, another] = new Set(workloads.map(({ namespace }) => namespace));
  const where = `${only && !another ? `namespace ${only} of ` : ''}${cluster ?? fleet ?? 'the files'}`;
  return `${counted(workloads.length, 'workload')} and ${counted(total.replicas, 'pod')} in ${where}`;
}

/** A workload's name leaves out the kustomization or the namespace if all workloads share it. */
function withNames({ workloads, clusters }: Printed): Named[] {
  const differs = (key: 'kustomization' | 'namespace'): boolean =>
    workloads.some((row) => row[key] !== workloads[0]?.[key]);
  const [byTree, byNamespace] = [differs('kustomization'), differs('namespace')];
  return workloads.map((row) => {
    const place = clusters ? row.cluster : byTree && row.kustomization;
    const name = `${place ? `${place}: ` : ''}${byNamespace ? `${row.namespace}/` : ''}${row.workload}`;
    const marks = [row.reason, ...row.risks.map(({ code }) => code)].filter((code) => code !== 'recommended');
    return { ...row, name, marks };
  });
}

function breakdownsOf({ clusters, groups, groupBy, prices }: Printed): Breakdown[] {
  const label = /^label:(.*)/.exec(groupBy)?.[1];
  const parts = largestGainFirst(groups, prices).map((each) => ({ ...each, name: each.group ?? '(none)' }));
  const byGroup: Breakdown = { kind: label ? 'label' : 'namespace', by: label ?? 'namespace', parts };
  if (!clusters) return [byGroup];
  const members = clusters.map((each) => ({ ...each, name: each.cluster }));
  return [{ kind: 'cluster', by: 'cluster', parts: members }, ...(label ? [byGroup] : [])];
}

function sentencesOn({ total, workloads }: Printed, isGainKnown: boolean): string[] {
  const { disturbed, leftAlone, replicas, guardsCost, monthlyGuardsCost } = total;
  const asIfOn = workloads.filter((row) => row.asIfOn).length;
  const off = workloads.filter(isOff).length;
  const hasVpa = workloads.some((row) => row.vpa && !isOff(row));
  const reasons = [...new Set(workloads.flatMap(({ leftAloneBecause }) => leftAloneBecause))].slice(0, 2).join(', ');
  const grows = (row: WorkloadReport): boolean => [row.saved, gainOf(row)].flatMap(Object.values).some((n) => n < 0);
  const pods = `${disturbed.toLocaleString('en')} of ${counted(replicas, 'pod')}`;
  const kept = [
    guardsCost.cpuMillicores && `${cpu(guardsCost)} CPU`,
    guardsCost.memoryBytes && `${memory(guardsCost)} of memory`,
  ];
  const priced = monthlyGuardsCost ? `, or ${money(monthlyGuardsCost, total.currency)} a month,` : '';
  return [
    !isGainKnown &&
      `No ${hasVpa ? 'VPA' : 'workload'}${off > 0 ? ' outside mode off' : ''} has a recommendation, so the gain is unknown. Only a recommender in a cluster writes them.`,
    isGainKnown &&
      `The next sizes replace or resize ${pods}.${workloads.some(grows) ? ' A negative saving or gain is growth.' : ''}`,
    leftAlone > 0 &&
      `The updater leaves ${counted(leftAlone, 'pod')} alone for now (${reasons}). New pods get the next size.`,
    off > 0 &&
      `In mode off, and so at the written size: ${counted(off, 'workload')}. \`--what-if mode=enforce\` shows the gain.`,
    ...freezesIn(workloads),
    asIfOn > 0 && `Shown as if sizing were on (*): ${counted(asIfOn, 'workload')} whose VPA is Off or in preview.`,
    !isNothing(guardsCost) &&
      `Guards keep ${kept.filter(Boolean).join(' and ')}${priced} that could be gained without them.`,
  ].filter((sentence) => sentence !== false);
}

/** One sentence for the freezes that are in force, and one for the next to come. */
function freezesIn(workloads: readonly WorkloadReport[]): string[] {
  return [true, false].flatMap((isInForce) => {
    const all = workloads.flatMap(({ freeze }) => (freeze?.isInForce === isInForce ? [freeze] : []));
    const [first, ...others] = groupsOf(
      all.sort((a, b) => (String(a.from) < String(b.from) ? -1 : 1)),
      ({ message }) => message,
    );
    if (!first) return [];
    const more = others.length > 0 ? `, and other dates hold for ${all.length - first.length} more` : '';
    return `For ${counted(first.length, 'workload')} ${first[0].message}${more}.${isInForce ? ' No pod gets less than it was written with.' : ''}`;
  });
}
