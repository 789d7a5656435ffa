import { stringify } from 'csv-stringify/sync';
import { STAGES, type Totals } from '../../report/amounts.ts';
import type { WorkloadReport } from '../../report/row.ts';
import { describeCut, describeSymptoms } from '../../survey/failing.ts';
import { printable } from '../escape.ts';
import type { Printed } from './printed.ts';

const MONTH = '(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*';
/** Valid names that a spreadsheet takes for a number, a date, a time or a truth value: `007`, `1e3`, `mar-1`. */
const NOT_TEXT = new RegExp(`^(?:\\d[\\d.e-]*(?:[ap]m)?|true|false|\\d+-?${MONTH}[\\d-]*|${MONTH}-?\\d[\\d-]*)$`, 'i');

/** One row for each workload, namespace, label's value and cluster of a fleet, and the total. `level` tells them apart. */
export function asCsv(report: Printed): string {
  const { cluster, time, groupBy, workloads, namespaces, groups, clusters = [], total } = report;
  const levels = {
    workload: workloads,
    namespace: namespaces,
    group: groupBy === 'namespace' ? [] : groups,
    cluster: clusters.flatMap((each) => ('error' in each ? [] : [each])),
    total: [total],
  };
  const rows = Object.entries(levels).flatMap(([level, all]) =>
    all.map((row) => toRow(level, time, { cluster, ...row })),
  );
  return stringify(rows, {
    header: true,
    escape_formulas: true,
    cast: {
      // A negative number starts with `-`, but must not be escaped as a formula.
      number: (value) => ({ value: String(value), escape_formulas: false }),
      string: (value) => (NOT_TEXT.test(value) ? `'${value}` : printable(value)),
    },
  });
}

function toRow(level: string, time: string, row: Totals & Partial<WorkloadReport>): object {
  const { written, now, after, saved, change, limits, guardsCost } = row;
  const { failing, repairs = [], risks = [], guarded = [] } = row;
  return {
    level,
    namespace: row.namespace,
    workload: row.workload,
    vpa: row.vpa,
    as_if_on: row.asIfOn,
    reason: row.reason,
    replicas: row.replicas,
    cpu_now_millicores: now.cpuMillicores,
    cpu_after_millicores: after.cpuMillicores,
    cpu_change_millicores: change.cpuMillicores,
    memory_now_bytes: now.memoryBytes,
    memory_after_bytes: after.memoryBytes,
    memory_change_bytes: change.memoryBytes,
    monthly_change: row.monthlyChange,
    repairs: repairs.map(({ message }) => message).join('; '),
    risks: risks.map(({ code, message }) => `${code}: ${message}`).join('; '),
    cluster: row.cluster,
    time,
    kustomization: row.kustomization,
    group: row.group,
    cpu_written_millicores: written.cpuMillicores,
    cpu_saved_millicores: saved.cpuMillicores,
    memory_written_bytes: written.memoryBytes,
    memory_saved_bytes: saved.memoryBytes,
    monthly_saved: row.monthlySaved,
    disturbed: row.disturbed,
    ...Object.fromEntries(STAGES.map((stage) => [`cpu_limit_${stage}_millicores`, limits[stage].cpuMillicores])),
    ...Object.fromEntries(STAGES.map((stage) => [`memory_limit_${stage}_bytes`, limits[stage].memoryBytes])),
    cpu_guards_cost_millicores: guardsCost.cpuMillicores,
    memory_guards_cost_bytes: guardsCost.memoryBytes,
    monthly_guards_cost: row.monthlyGuardsCost,
    guarded: guarded.map(({ code, message, fix }) => `${code}: ${message}: ${fix}`).join('; '),
    removed_by_guards: risks.flatMap(({ code, removedByGuards }) => (removedByGuards ? code : [])).join('; '),
    failing: failing && `${describeSymptoms(failing)}; ${describeCut(failing.cut)}`,
    left_alone: row.leftAlone,
    hours_a_month: row.hoursAMonth,
    currency: row.currency,
    undone: row.undone?.map(({ message }) => message).join('; '),
  };
}
