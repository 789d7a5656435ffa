import { counted } from '../report/figures.ts';
import type { PrintedSuggestions, PrintedWorkload } from './printed.ts';
import {
  describeSaving,
  describeTotal,
  describeWorkload,
  leftOutByReason,
  remarksOnSuggestion,
  SIZE_HEADINGS,
  sizeCells,
} from './text.ts';

/** GitHub refuses a pull request whose description has more than 65,536 characters. */
const MAX_LENGTH = 60_000;

/** Escapes text so that GitHub cannot render it as markup, an issue link or an @mention. */
function escaped(text: string): string {
  return text.replace(/[\\`*_[\]<>|&~$]/g, '\\$&').replace(/[@#!](?=\w)/g, '$&<!---->');
}

const row = (cells: readonly string[]): string => `| ${cells.map(escaped).join(' | ')} |`;

/** A pull request's description. */
export function asMarkdown(printed: PrintedSuggestions): string[] {
  const { workloads, leftOut, notes } = printed;
  const unwritten = workloads.filter(({ write }) => write?.status === 'not-written');
  const written = workloads.filter(({ write }) => write?.status !== 'not-written');
  const groups = leftOutByReason(leftOut).flatMap(([reason, names]) => [
    `- ${reason}`,
    ...names.map((each) => `  - ${each}`),
  ]);
  const blocks = [
    [describeTotal(printed), ''],
    ...notes.map((note) => [`Note: ${escaped(note)}`, '']),
    ...section('Changes', written.map(workloadAsMarkdown)),
    ...section('To change by hand', unwritten.map(workloadAsMarkdown)),
    ...section(
      'Left out',
      groups.map((line) => [escaped(line)]),
    ),
  ];
  let length = 0;
  const shown = blocks.filter((lines) => {
    length += lines.join('\n').length + 1;
    return length <= MAX_LENGTH;
  });
  const rest = `${counted(blocks.length - shown.length, 'more item')} did not fit here. \`vpa-webhook suggest\` lists them all.`;
  return [...shown.flat(), ...(shown.length < blocks.length ? ['', rest] : [])];
}

function section(heading: string, blocks: readonly string[][]): string[][] {
  return blocks.map((lines, index) => (index === 0 ? [`## ${heading}`, '', ...lines] : lines));
}

function workloadAsMarkdown(workload: PrintedWorkload): string[] {
  return [
    `**${escaped(describeWorkload(workload))}** ${describeSaving(workload.saving)}`,
    '',
    row(SIZE_HEADINGS),
    row(SIZE_HEADINGS.map(() => '---')),
    ...workload.sizes.map(sizeCells).map(row),
    '',
    ...remarksOnSuggestion(workload).map(([label, text]) => `- ${label}: ${escaped(text)}`),
    '',
  ];
}
