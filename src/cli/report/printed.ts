import { HOURS_A_MONTH, type Prices } from '../../report/amounts.ts';
import { notesFrom } from '../../report/assess.ts';
import type { Report } from '../../report/report.ts';
import { type Shown, toShownAll } from '../explain/findings.ts';
import { counted, limitsOf } from './figures.ts';

/** A report in the form that `-o json` prints. The other formats are made from it. */
export interface Printed extends Omit<Report, 'notes' | 'findings'> {
  readonly prices?: Prices;
  readonly notes: readonly { readonly code: string; readonly message: string }[];
  readonly findings: readonly Shown[];
}

/** Adds the notes that are about the totals. */
export function toPrinted(report: Report, prices: Prices | undefined): Printed {
  const { workloads } = report;
  const lacking = workloads.filter(({ needsVpa }) => needsVpa).length;
  const waiting = workloads.filter(({ reason }) => reason === 'no-recommendation').length;
  const trees = new Set(workloads.flatMap(({ kustomization }) => kustomization ?? [])).size;
  const jobs = prices ? workloads.filter(({ hoursAMonth, replicas }) => hoursAMonth !== undefined && replicas > 0) : [];
  const unpriced = jobs.filter(({ hoursAMonth }) => hoursAMonth === 0).map(({ workload }) => workload);
  const others = unpriced.length > 1 ? ` and ${unpriced.length - 1} more run` : ' runs';
  const ofWhole = notesFrom({
    'no-vpa': lacking > 0 && `there is no VPA for ${counted(lacking, 'workload')}: see \`vpa-webhook vpas\``,
    'no-recommendation':
      waiting > 0 && `there is no recommendation for ${counted(waiting, 'workload')} with a VPA, so no gain is known`,
    'kustomizations-summed': trees > 1 && `the totals add up ${trees} kustomizations: name one with -f to see it alone`,
    'jobs-not-priced':
      unpriced.length > 0 &&
      `nothing says how long ${unpriced[0]}${others}, so no cost counts that: activeDeadlineSeconds would give it a price`,
    'limits-partial':
      limitsOf(report.total).some((limit) => limit.endsWith('+')) &&
      'a sum of limits leaves out the containers that have none, and a table then marks it with +',
    'jobs-priced-by-run':
      jobs.length > unpriced.length &&
      'a Job or CronJob is priced for as long as its last runs took, or else its activeDeadlineSeconds',
    'prices-requests':
      prices &&
      `this prices requests and not nodes, for ${HOURS_A_MONTH} hours a month: a bill changes only when nodes come or go`,
  });
  const notes = [...report.notes, ...ofWhole];
  return { ...report, prices, notes, findings: toShownAll(report.findings) };
}
