import { styleText } from 'node:util';
import { printable, printableJson } from './escape.ts';

type Style = 'bold' | 'dim' | 'green' | 'red' | 'yellow';

function hasColour(): boolean {
  return process.stdout.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
}

export function paint(style: Style, text: string): string {
  return hasColour() ? styleText(style, printable(text)) : printable(text);
}

/** Rows of plain text, with each column as wide as its widest cell. */
export function columns(cells: readonly (readonly string[])[], gap = 3): string[] {
  const rows = cells.map((row) => row.map(printable));
  const widths: number[] = [];
  for (const row of rows)
    for (const [index, cell] of row.entries()) widths[index] = Math.max(widths[index] ?? 0, cell.length);
  return rows.map((row) =>
    row
      .map((cell, index) => cell.padEnd((widths[index] ?? 0) + gap))
      .join('')
      .trimEnd(),
  );
}

/** Columns under a heading, which is the first row. */
export function table(rows: readonly (readonly string[])[]): string[] {
  return columns(rows).map((line, index) => (index === 0 ? paint('bold', line) : line));
}

/** `Label:   text` */
export function labelled(label: string, text: string, style?: Style): string {
  const start = `${label}:`.padEnd(9);
  return (style ? paint(style, start) : start) + printable(text);
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the codes that `paint` writes
const PAINT = /(\x1b\[(?:1|2|22|31|32|33|39)m)/;

/** Makes one line of each item. Line breaks and escape codes are escaped, except for the colours of `paint`. */
function toText(lines: readonly string[]): string {
  const escaped = (line: string): string =>
    (hasColour() ? line.split(PAINT) : [line]).map((part, index) => (index % 2 ? part : printable(part))).join('');
  return lines.map((line) => `${escaped(line)}\n`).join('');
}

export function print(lines: readonly string[]): void {
  process.stdout.write(toText(lines));
}

export function printError(lines: readonly string[]): void {
  process.stderr.write(toText(lines));
}

export function printJson(value: unknown): void {
  process.stdout.write(`${printableJson(value)}\n`);
}

export type Show = (progress: string) => void;

const QUIET_MS = 1000;
const REDRAW_MS = 100;

/** Lets `work` show a progress line, if `stream` is a terminal and the work has taken more than a second. */
export async function withProgress<T>(
  work: (show: Show) => Promise<T>,
  stream: Pick<NodeJS.WriteStream, 'isTTY' | 'write'> = process.stderr,
): Promise<T> {
  let due = Date.now() + QUIET_MS;
  let shown = false;
  const draw = (text: string): boolean => stream.write(`\r\x1b[K${text}`);
  try {
    return await work((text) => {
      if (!stream.isTTY || process.env.TERM === 'dumb' || Date.now() < due) return;
      due = Date.now() + REDRAW_MS;
      shown = true;
      draw(printable(text));
    });
  } finally {
    if (shown) draw('');
  }
}
