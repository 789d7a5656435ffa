import { groupsOf } from '../../kube/groups.ts';
import { describeCut, describeSymptoms } from '../../survey/failing.ts';
import { paint } from '../terminal.ts';
import { limitsOf, savingsOf, sizesOf, totalsTable } from './figures.ts';
import { headingOf } from './kinds.ts';
import { clipped, type Extent, fitted, wrapped } from './layout.ts';
import { type Breakdown, isOff, REVERT_ADVICE, type View } from './view.ts';

const SCREEN = { columns: 120, lines: 40 };
const ALL: Extent = { width: Number.POSITIVE_INFINITY, most: Number.POSITIVE_INFINITY };
const SIZES = ['CPU WRITTEN', 'RUNNING', 'NEXT', 'MEM WRITTEN', 'RUNNING', 'NEXT'];
const LIMITS = ['CPU LIMIT WRITTEN', 'RUNNING', 'NEXT', 'MEM LIMIT WRITTEN', 'RUNNING', 'NEXT'];
const THE_REST = '--full shows every workload, risk and note. -o html makes a page with charts.';

const NOTES_ON_METHOD = [
  'assumed-scale',
  'cron-job-counted',
  'jobs-priced-by-run',
  'boost-left-out',
  'prices-requests',
];

/** The whole report with `full`. Otherwise its lists are cut until it fits one screen. */
export function reportAsText(view: View, full: boolean): string[] {
  if (full) return render(view, ALL);
  // The lines of a fleet's clusters are not counted, so that a large fleet does not crowd out the rest.
  const clusters = view.breakdowns.find(({ kind }) => kind === 'cluster')?.parts.length ?? 0;
  let lines: string[] = [];
  for (const most of [20, 12, 8, 6, 5, 4, 3, 2, 1]) {
    lines = render(view, { width: SCREEN.columns, most });
    if (lines.length - clusters <= SCREEN.lines) break;
  }
  return lines;
}

function render(view: View, extent: Extent): string[] {
  const isEmpty = view.workloads.length === 0;
  return [
    isEmpty ? ['No workloads found.'] : totals(view, extent),
    failing(view, extent),
    ...view.breakdowns.map((each) => breakdown(each, view, extent)),
    gains(view, extent),
    kinds(view, extent),
    [...(extent === ALL || isEmpty ? [] : [paint('dim', THE_REST)]), ...closing(view, extent)],
  ]
    .filter((section) => section.length > 0)
    .flatMap((section, index) => (index === 0 ? section : ['', ...section]));
}

/** A list's heading says when it is cut short. */
function titled(title: string, { length }: readonly unknown[], most: number): string {
  return length > most ? `${title} (${most} of ${length})` : title;
}

function totals({ title, isLive, time, total, sentences, isGainKnown }: View, { width }: Extent): string[] {
  const titles = ['IN ALL', 'WRITTEN', 'RUNNING', 'NEXT', 'SAVED ALREADY', 'STILL TO GAIN'];
  return [
    ...wrapped('', isLive ? `${title}, at ${time}` : title, width),
    '',
    ...fitted([titles, ...totalsTable(total, isGainKnown)], width),
    ...sentences.flatMap((sentence) => wrapped('', sentence, width)),
  ];
}

function failing({ failing: all }: View, { width, most }: Extent): string[] {
  if (all.length === 0) return [];
  const shown = Math.max(most, 3);
  const rows = all
    .slice(0, shown)
    .map(({ name, failing: how }) => [name, String(how.pods), describeSymptoms(how), describeCut(how.cut)]);
  const titles = [titled('RESIZED AND FAILING', all, shown), 'PODS', 'HOW', 'CHANGE'];
  const [heading = '', ...lines] = fitted([titles, ...rows], width);
  return [heading, ...lines.map((line) => paint('red', line)), REVERT_ADVICE];
}

function breakdown({ kind, by, parts }: Breakdown, { isGainKnown }: View, { width, most }: Extent): string[] {
  // A single namespace would only repeat the totals. A fleet's clusters are never cut short.
  if (kind === 'namespace' && parts.length < 2) return [];
  const shown = kind === 'cluster' ? parts.length : 3 * most;
  const rows = parts
    .slice(0, shown)
    .map((part) =>
      'error' in part
        ? [part.name, `not read: ${part.error}`]
        : [
            part.name,
            String(part.replicas),
            ...sizesOf(part),
            ...savingsOf(part, isGainKnown),
            String(part.failingWorkloads),
          ],
    );
  const titles = [titled(by.toUpperCase(), parts, shown), 'PODS', ...SIZES, 'SAVED', 'TO GAIN', 'FAILING'];
  return fitted([titles, ...rows], width);
}

function gains({ workloads, isGainKnown }: View, extent: Extent): string[] {
  if (workloads.length === 0) return [];
  const { width, most } = extent;
  const isFull = extent === ALL;
  const rows = workloads.slice(0, most).map((row) => {
    const name = `${row.name}${row.asIfOn ? ' *' : ''}${isOff(row) ? ' (off)' : ''}`;
    const [saved, toGain] = savingsOf(row, isGainKnown);
    const rest = isFull ? [saved, toGain, ...limitsOf(row), row.marks.join(', ')] : [toGain];
    return [name, String(row.replicas), ...sizesOf(row), ...rest];
  });
  const rest = isFull ? ['SAVED', 'TO GAIN', ...LIMITS, 'REMARKS'] : ['TO GAIN'];
  return fitted(
    [[titled(isGainKnown ? 'LARGEST GAINS' : 'WORKLOADS', workloads, most), 'PODS', ...SIZES, ...rest], ...rows],
    width,
  );
}

/** A few risks are printed in full. If there are many, each code has one line, and codes that need no action share one. */
function kinds({ kinds: all }: View, extent: Extent): string[] {
  if (all.length === 0) return [];
  const { width, most } = extent;
  const handled =
    extent === ALL || all.every(({ isHandled }) => isHandled) ? [] : all.filter(({ isHandled }) => isHandled);
  const listed = all.filter((kind) => !handled.includes(kind));
  const isFew = listed.reduce((sum, { sentences }) => sum + sentences.length, 0) <= most;
  const rows = Math.max(2 * most, 4);
  const lines = listed
    .slice(0, rows)
    .flatMap((kind) =>
      isFew
        ? [paint('yellow', headingOf(kind)), ...kind.sentences.flatMap((each) => wrapped('  ', each, width))]
        : [clipped(`${headingOf(kind)}, such as ${kind.example}`, width)],
    );
  const rest = groupsOf(handled, ({ isNote }) => isNote).map((kinds) =>
    clipped(`${kinds[0].isNote ? 'About the input' : 'Taken care of'}: ${kinds.map(headingOf).join(', ')}`, width),
  );
  return [paint('bold', titled('RISKS AND REMARKS, BY KIND', listed, rows)), ...lines, ...rest];
}

/** The errors come last, where the end of a log shows them. */
function closing({ notes, errors }: View, { width, most }: Extent): string[] {
  const listed = (label: string, texts: readonly string[], shown: number): string[] =>
    [...texts.slice(0, shown), ...(texts.length > shown ? [`and ${texts.length - shown} more`] : [])].flatMap((text) =>
      wrapped(`${label}:`.padEnd(9), text, width),
    );
  // The first note of each code goes before any repeat, and notes on the totals go before notes on the method.
  const isOnMethod = ({ code }: View['notes'][number]): number => Number(NOTES_ON_METHOD.includes(code));
  const byCode = groupsOf(notes, ({ code }) => code).sort(([a], [b]) => isOnMethod(a) - isOnMethod(b));
  const ordered = [...byCode.map(([first]) => first), ...byCode.flatMap((same) => same.slice(1))];
  const messages = ordered.map(({ message }) => message);
  return [...listed('Note', messages, most + 2), ...listed('Invalid', errors, most)];
}
