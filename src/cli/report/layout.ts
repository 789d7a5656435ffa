import { printable } from '../escape.ts';
import { columns, paint } from '../terminal.ts';

/** How much of a report is shown. */
export interface Extent {
  readonly width: number;
  /** The most rows to show of each list. */
  readonly most: number;
}

const GAP = 2;
const SHORTEST_NAME = 16;

/** Cuts out the middle of a long name, because names differ most at their ends. */
export function shortened(name: string, width: number): string {
  if (name.length <= width) return name;
  const head = Math.floor((width - 1) / 3);
  return `${name.slice(0, head)}…${name.slice(head + 1 - width)}`;
}

export function clipped(text: string, width: number): string {
  const line = printable(text);
  return line.length <= width ? line : `${line.slice(0, width - 1)}…`;
}

/** A table whose first column is shortened to fit. In a row of only two cells, the second spans the other columns. */
export function fitted(rows: readonly (readonly string[])[], width: number): string[] {
  const spans = (row: readonly string[]): boolean => row.length === 2;
  const rest = columns(
    rows.map((row) => (spans(row) ? [] : row.slice(1))),
    GAP,
  );
  const widest = rest.reduce((most, { length }) => Math.max(most, length), 0);
  const available = Math.max(width - widest - GAP, SHORTEST_NAME);
  const lines = columns(
    rows.map((row, index) => [
      shortened(printable(row[0] ?? ''), available),
      (spans(row) ? row[1] : rest[index]) ?? '',
    ]),
    GAP,
  );
  return lines.map((line, index) => (index === 0 ? paint('bold', clipped(line, width)) : clipped(line, width)));
}

/** Word-wraps `text` after the prefix `lead`, and indents the later lines by the prefix's width. */
export function wrapped(lead: string, text: string, width: number): string[] {
  const whole = printable(text);
  const available = width - lead.length;
  const lines =
    whole.length <= available
      ? [whole]
      : (whole.match(new RegExp(`\\S.{0,${available - 1}}(?= |$)|\\S{${available}}`, 'g')) ?? []);
  return lines.map((line, index) => (index === 0 ? lead : ' '.repeat(lead.length)) + line.trimEnd());
}
