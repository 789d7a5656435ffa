import type { Prices } from '../../report/amounts.ts';
import { assess } from '../../report/assess.ts';
import { fleetReport, type Report, report } from '../../report/report.ts';
import type { ReportOptions } from '../../report/row.ts';
import { findingsAsText } from '../explain/findings.ts';
import { openConnected, openSources } from '../explain/input.ts';
import type { InputFlags } from '../explain/input-flags.ts';
import { labelled, print, printError, printJson, type Show, withProgress } from '../terminal.ts';
import { asCsv } from './csv.ts';
import type { ReportFlags } from './flags.ts';
import { type Printed, toPrinted } from './printed.ts';
import { reportAsText } from './text.ts';
import { toView } from './view.ts';

async function printAs({ output, full = false }: ReportFlags, printed: Printed): Promise<unknown> {
  if (output === 'json') return printJson(printed);
  if (output === 'html') return process.stdout.write(await (await import('./html/page.ts')).asHtml(toView(printed)));
  if (output !== 'csv') return print(reportAsText(toView(printed), full));
  process.stdout.write(asCsv(printed));
  return printError([
    ...printed.notes.map(({ message }) => labelled('Note', message)),
    ...findingsAsText(printed.findings).slice(1),
    ...unreadIn(printed).map((message) => labelled('Error', message)),
  ]);
}

/** Resolves with the exit status. */
export async function runReport(flags: ReportFlags & InputFlags): Promise<number> {
  const options: ReportOptions = {
    now: Date.now(),
    prices: pricesOf(flags),
    selector: flags.selector,
    groupLabel: flags.groupBy?.split('label:')[1],
  };
  const printed = toPrinted(await withProgress((show) => reportOn(flags, options, show)), options.prices);
  await printAs(flags, printed);
  return unreadIn(printed).length > 0 || printed.findings.some(({ severity }) => severity === 'error') ? 1 : 0;
}

async function reportOn(flags: ReportFlags & InputFlags, options: ReportOptions, show: Show): Promise<Report> {
  const { fleet, namespace } = flags;
  if (fleet === undefined) {
    const onProgress = (done: number, total: number): void => show(`Sizing: ${done} of ${total} workloads`);
    return report(await openSources(flags, show, { withPods: true }), { ...options, onProgress });
  }
  const { onFleet } = await import('../fleet.ts');
  const members = await onFleet({ fleet }, async (cluster, name) => {
    const progress = (): void => show(`Reading ${name}`);
    // A fleet has no kubeconfig context to give a default namespace, so without -n all namespaces are read.
    const scoped = { ...flags, allNamespaces: flags.allNamespaces || !namespace };
    return assess(await openConnected(cluster, scoped, progress, { withPods: true }), options);
  });
  return fleetReport(members, options);
}

function unreadIn({ clusters = [] }: Printed): string[] {
  return clusters.flatMap((each) => ('error' in each ? [`${each.cluster} was not read: ${each.error}`] : []));
}

function pricesOf({ cpuPrice: cpu, memoryPrice: gib, currency }: ReportFlags): Prices | undefined {
  if (cpu !== undefined && gib !== undefined) return { cpu, gib, currency };
  if (cpu !== gib) throw new Error('--cpu-price and --memory-price go together: give 0 for one that is not to count');
  if (currency) throw new Error('--currency names the currency of --cpu-price and --memory-price: give those too');
  return undefined;
}
