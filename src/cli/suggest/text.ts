import { groupsOf } from '../../kube/groups.ts';
import type { Side } from '../../kube/resources.ts';
import { type Amounts, amountsFrom } from '../../report/amounts.ts';
import type { LeftOut } from '../../suggest/suggestion.ts';
import { printable } from '../escape.ts';
import { counted, cpu, memory } from '../report/figures.ts';
import { columns, labelled, paint } from '../terminal.ts';
import type { PrintedSize, PrintedSuggestions, PrintedTarget, PrintedWorkload } from './printed.ts';

const indented = (line: string): string => `  ${line}`;
const WARNINGS = ['Risk', 'Not written'];

export function suggestionsAsText(printed: PrintedSuggestions): string[] {
  const { workloads, files, diff } = printed;
  const edited = files?.length && `${counted(files.length, 'file')} ${diff === undefined ? 'edited' : 'to edit'}.`;
  const total = [describeTotal(printed), edited].filter(Boolean).join(' ');
  return [...workloads.flatMap(workloadAsText), ...leftOutAsText(printed), paint('bold', total)];
}

function workloadAsText(workload: PrintedWorkload): string[] {
  const [headings = '', ...rows] = columns([
    SIZE_HEADINGS.map((each) => each.toUpperCase()),
    ...workload.sizes.map(sizeCells),
  ]);
  const remarks = remarksOnSuggestion(workload).map(([label, text]) =>
    labelled(label, label.length < 8 ? text : ` ${text}`, WARNINGS.includes(label) ? 'yellow' : undefined),
  );
  const title = `${paint('bold', describeWorkload(workload))} ${describeSaving(workload.saving)}`;
  return [title, ...[paint('dim', headings), ...rows, ...remarks].map(indented), ''];
}

function leftOutAsText({ leftOut, notes }: PrintedSuggestions): string[] {
  const groups = leftOutByReason(leftOut).flatMap(([reason, workloads]) => [
    `Left out: ${reason}`,
    ...workloads.map(indented),
    '',
  ]);
  return [...groups, ...notes.map((note) => labelled('Note', note))];
}

/** The warnings and totals that go to standard error beside `-o patch`. */
export function remarksAsText(printed: PrintedSuggestions): string[] {
  const warnings = printed.workloads.flatMap((workload) =>
    remarksOnSuggestion(workload).flatMap(([label, text]) =>
      WARNINGS.includes(label) ? `${label}: ${describeWorkload(workload)}: ${text}` : [],
    ),
  );
  return [...warnings, ...leftOutAsText(printed), describeTotal(printed)];
}

/** Escapes a diff, but keeps tabs, line endings and a byte-order mark, so that `git apply` accepts it. */
export function printableDiff(diff: string): string {
  return diff.replace(/[^\t\n\r\ufeff]+|\r(?!\n)/g, printable);
}

// The Markdown uses the sentences below too.

/** `saves 1.2 CPU, and adds 512Mi of memory` */
export function describeSaving(saving: Amounts): string {
  const [saved, added] = [1, -1].map((sign) => {
    const part = amountsFrom((key) => Math.max(sign * saving[key], 0));
    return [part.cpuMillicores && `${cpu(part)} CPU`, part.memoryBytes && `${memory(part)} of memory`]
      .filter(Boolean)
      .join(' and ');
  });
  return (
    [saved && `saves ${saved}`, added && `adds ${added}`].filter(Boolean).join(', and ') ||
    'leaves the total requests as they are'
  );
}

export function describeTotal({ workloads, saving, leftOut, files }: PrintedSuggestions): string {
  const count = workloads.filter(({ write }) => write?.status !== 'not-written').length;
  const already = files?.length === 0 ? ' The files have this already.' : '';
  if (count > 0) return `Resizing ${counted(count, 'workload')} ${describeSaving(saving)}.${already}`;
  if (workloads.length > 0 && files) return 'No change could be written.';
  return leftOut.length > 0 ? 'There is nothing to change.' : 'No workload was found.';
}

export function describeWorkload({ namespace, workload, replicas }: PrintedWorkload): string {
  return `${workload} in ${namespace} (${counted(replicas, 'replica')})`;
}

export const SIZE_HEADINGS = ['Container', 'Resource', 'Request', 'Limit', 'Recommended'];

export function sizeCells({ container, resource, from, to, recommendation = '' }: PrintedSize): string[] {
  const change = (side: Side): string => [...new Set([from[side] ?? 'none', to[side] ?? 'none'])].join(' → ');
  return [container, resource, change('request'), change('limit'), recommendation];
}

function describeTarget({ autoscaler, resource, container, from, to }: PrintedTarget): string {
  const metric = container ? `${resource} of container ${container}` : resource;
  const change = `${from.averageUtilization}% of ${from.request} → AverageValue ${to.averageValue}`;
  return `${autoscaler}, ${metric}: ${change}, which scales at the same load`;
}

/** What goes under a workload's sizes, each with its label. */
export function remarksOnSuggestion({ sizes, targets, risks, write }: PrintedWorkload): [label: string, string][] {
  const explained = sizes.filter(({ reasons }) => reasons.length > 0);
  const byLabel = {
    Target: targets.map(describeTarget),
    Why: explained.map(({ container, resource, reasons }) => `${container} ${resource}: ${reasons.join('; ')}`),
    Risk: risks.map(({ message, fix }) => `${message}. To avoid it, ${fix}`),
    File: write?.status === 'already-there' ? ['the files have this already'] : (write?.files ?? []),
    'Not written': write?.reason ? [write.reason] : [],
  };
  return Object.entries(byLabel).flatMap(([label, texts]) => texts.map((text): [string, string] => [label, text]));
}

/** The workloads left out for each reason, such as `Deployment/shop in store (app cpu, app memory)`. */
export function leftOutByReason(leftOut: readonly LeftOut[]): [reason: string, workloads: string[]][] {
  const nameOf = ({ workload, namespace }: LeftOut): string => `${workload} in ${namespace}`;
  const describe = (parts: [LeftOut, ...LeftOut[]]): string => {
    const resources = parts.map(({ container, resource }) => `${container} ${resource}`).join(', ');
    return parts[0].container ? `${nameOf(parts[0])} (${resources})` : nameOf(parts[0]);
  };
  return groupsOf(leftOut, ({ message }) => message).map((all) => [
    all[0].message,
    groupsOf(all, nameOf).map(describe),
  ]);
}
