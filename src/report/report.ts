import { groupsOf } from '../kube/groups.ts';
import { formatTime } from '../kube/time.ts';
import type { Note, Source } from '../survey/source.ts';
import { largestChangeFirst, type Prices, type Totals, totalOf } from './amounts.ts';
import { type Assessment, assess } from './assess.ts';
import type { ReportOptions, WorkloadReport } from './row.ts';

/** The totals of some workloads. */
export interface Sum extends Totals {
  readonly failingWorkloads: number;
}

export interface Report extends Assessment {
  /** The cluster's name. Absent for files and for a fleet. */
  readonly cluster?: string;
  /** RFC 3339, in UTC. */
  readonly time: string;
  /** `namespace` or `label:KEY`. */
  readonly groupBy: string;
  readonly total: Sum;
  readonly groups: readonly (Sum & Pick<WorkloadReport, 'group'>)[];
  readonly namespaces: readonly (Sum & Pick<WorkloadReport, 'cluster' | 'namespace'>)[];
  /** Only for a fleet, in the order of the fleet's file. */
  readonly clusters?: readonly ({ readonly cluster: string } & (Sum | { readonly error: string }))[];
}

/** What sizing has changed and will change, for each workload and in all. */
export async function report(sources: readonly Source[], options: ReportOptions): Promise<Report> {
  const parts: Assessment[] = [];
  for (const source of sources) parts.push(await assess(source, options));
  return { cluster: sources[0]?.cluster, ...sumUp(parts, options) };
}

function sumUp(parts: readonly Assessment[], { now, prices, groupLabel }: ReportOptions): Report {
  const workloads = parts.flatMap((part) => part.workloads);
  const sumsBy = <Key extends object>(keyOf: (row: WorkloadReport) => Key): (Key & Sum)[] => {
    const groups = groupsOf(workloads, (row) => JSON.stringify(keyOf(row)));
    return largestChangeFirst(
      groups.map((rows) => ({ ...keyOf(rows[0]), ...sumOf(rows, prices) })),
      prices,
    );
  };
  return {
    time: formatTime(now),
    groupBy: groupLabel ? `label:${groupLabel}` : 'namespace',
    total: sumOf(workloads, prices),
    groups: sumsBy(({ group }) => ({ group })),
    namespaces: sumsBy(({ cluster, namespace }) => ({ cluster, namespace })),
    workloads: largestChangeFirst(workloads, prices),
    notes: [...new Map(parts.flatMap(({ notes }) => notes.map((note) => [note.message, note]))).values()],
    findings: parts.flatMap(({ findings }) => findings),
  };
}

function sumOf(rows: readonly WorkloadReport[], prices: Prices | undefined): Sum {
  return { ...totalOf(rows, prices), failingWorkloads: rows.filter(({ failing }) => failing).length };
}

type Member = { readonly name: string } & ({ readonly value: Assessment } | { readonly error: string });

/** One report on many clusters. A cluster that could not be read is listed with its error, and is in no total. */
export function fleetReport(members: readonly Member[], options: ReportOptions): Report {
  const read = members.flatMap((member) => ('value' in member ? [member] : []));
  const parts = read.map(({ name, value: { workloads, findings } }) => ({
    workloads: workloads.map((row) => ({ ...row, cluster: name })),
    findings: findings.map((finding) => ({ ...finding, message: `${name}: ${finding.message}` })),
    notes: [],
  }));
  const noted = read.flatMap(({ name, value }) => value.notes.map((note) => ({ name, note })));
  const notes = groupsOf(noted, ({ note }) => note.message).map((same): Note => {
    const { note } = same[0];
    const names = same.map(({ name }) => name).join(', ');
    return same.length === members.length ? note : { ...note, message: `${names}: ${note.message}` };
  });
  return {
    ...sumUp(parts, options),
    notes,
    clusters: members.map((member) => ({
      cluster: member.name,
      ...('value' in member ? sumOf(member.value.workloads, options.prices) : { error: member.error }),
    })),
  };
}
