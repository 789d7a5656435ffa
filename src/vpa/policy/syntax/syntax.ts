import { closest } from 'fastest-levenshtein';
import { parseDuration } from '../../../kube/time.ts';

/** The syntax of a policy's value. An annotation and a setting use the same one. */
export interface Syntax<Value = unknown> {
  /** Throws a RangeError that says what is allowed. */
  read(text: string): Value;
  format(value: Value): string;
  /** The placeholder for the value in `--help`. */
  readonly placeholder: string;
  /** A rough check, for editors and Terraform, which cannot call `read`. A pattern may accept a text that `read` refuses. */
  readonly schema:
    | { readonly choices: readonly string[] }
    | { readonly minimum: number; readonly maximum: number }
    | { readonly pattern: string };
}

export const quoted = (text: string): string => JSON.stringify(text.slice(0, 64));

export function didYouMean(text: string, valid: readonly string[]): string {
  return `did you mean ${closest(text.slice(0, 64).toLowerCase(), [...valid])}?`;
}

/** A pattern for items with commas between. */
export const commaSeparated = (item: string): string => String.raw`^\s*(${item})\s*(,\s*(${item})\s*)*$`;

/** Reads `a=1, b` as a map. */
export function pairsIn(text: string, allowed: readonly string[], syntax: string): Map<string, string | undefined> {
  const pairs = new Map<string, string | undefined>();
  for (const part of text.split(',', allowed.length + 1)) {
    const [name = '', value, ...rest] = part.split('=').map((word) => word.trim());
    if (!allowed.includes(name) || rest.length > 0) {
      const hint = name && rest.length === 0 ? `; ${didYouMean(name, allowed)}` : '';
      throw new RangeError(`${quoted(part.trim())} is not allowed: write ${syntax}${hint}`);
    }
    if (pairs.has(name)) throw new RangeError(`${name} is given twice: write ${syntax}`);
    pairs.set(name, value);
  }
  return pairs;
}

export function oneOf<const T extends string>(...choices: T[]): Syntax<T> {
  const read = (text: string): T => {
    const choice = choices.find((each) => each === text.trim());
    if (choice) return choice;
    const listed = `${choices.slice(0, -1).join(', ')} or ${choices.at(-1)}`;
    throw new RangeError(`${quoted(text)} is not ${listed}; ${didYouMean(text, choices)}`);
  };
  return { read, format: String, placeholder: choices.join('|'), schema: { choices } };
}

/** `none`, `all`, or a comma-separated list of `items`. `none` is parsed as an empty list. */
export function listOfChoices<const T extends string>(...items: T[]): Syntax<readonly T[] | 'all'> {
  const syntax = `none, all, or a list of ${items.join(' and ')}`;
  return {
    read: (text) => {
      if (text.trim() === 'none') return [];
      if (text.trim() === 'all') return 'all';
      return text.split(',').map((word) => {
        const item = items.find((each) => each === word.trim());
        if (item) return item;
        const valid = text.includes(',') ? items : [...items, 'none', 'all'];
        throw new RangeError(`${quoted(text)} is not ${syntax}; ${didYouMean(word.trim(), valid)}`);
      });
    },
    format: (value) => (value === 'all' ? value : [...new Set(value)].join() || 'none'),
    placeholder: `none|all|${items.join()}`,
    schema: { pattern: String.raw`^\s*(none|all)\s*$|${commaSeparated(items.join('|'))}` },
  };
}

/** Reads `80` or `80%`. */
export const percentage: Syntax<number> = {
  read: (text) => {
    const [, digits] = /^(\d{1,3}) ?%?$/.exec(text.trim()) ?? [];
    if (Number(digits) <= 100) return Number(digits);
    throw new RangeError(`${quoted(text)} is not a whole percentage from 0 to 100`);
  },
  format: String,
  placeholder: 'percent',
  schema: { minimum: 0, maximum: 100 },
};

export interface Duration {
  readonly ms: number;
  readonly text: string;
}

const DURATION = String.raw`0|(([0-9]{1,6}(?:\.[0-9]{1,3})?)(ms|s|m|h|d)){1,5}`;

/** A hint for an invalid duration, such as `did you mean 14d?` for `2 weeks`. */
function nearestTo(text: string): string {
  const [, count, unit = 'h'] = /^(\d{1,5}) ?([smhdw])?/.exec(text.toLowerCase()) ?? [];
  if (!count) return '';
  return `; did you mean ${unit === 'w' ? `${Number(count) * 7}d` : count + unit}?`;
}

function toDuration(given: string, alternative = ''): Duration {
  const text = given.trim();
  if (!new RegExp(`^(${DURATION})$`).test(text))
    throw new RangeError(`${quoted(given)} is not ${alternative}a duration such as 90m, 24h or 7d${nearestTo(text)}`);
  return { text, ms: parseDuration(text) ?? 0 };
}

export const duration: Syntax<Duration> = {
  read: toDuration,
  format: ({ text }) => text,
  placeholder: 'duration',
  schema: { pattern: String.raw`^\s*(${DURATION})\s*$` },
};

export const durationOrOff: Syntax<Duration | 'off'> = {
  read: (text) => (text.trim() === 'off' ? 'off' : toDuration(text, 'off or ')),
  format: (value) => (value === 'off' ? value : value.text),
  placeholder: 'duration|off',
  schema: { pattern: String.raw`^\s*(off|${DURATION})\s*$` },
};

const MAX_SPANS = 32;

/** One of `words`, or spans of time with commas between. `pattern` matches one span. */
export function wordOrSpans<const Word extends string, Span extends { readonly text: string }>(
  words: readonly Word[],
  toSpan: (text: string) => Span,
  placeholder: string,
  pattern: string,
): Syntax<Word | readonly Span[]> {
  const anyWord = words.length > 1 ? `(${words.join('|')})` : words[0];
  return {
    read: (text) => {
      const parts = text.split(',', MAX_SPANS + 1);
      if (parts.length > MAX_SPANS) throw new RangeError(`it has more than ${MAX_SPANS} spans`);
      return words.find((word) => word === text.trim()) ?? parts.map((part) => toSpan(part.trim()));
    },
    format: (value) => (typeof value === 'string' ? value : value.map(({ text }) => text).join(', ')),
    placeholder,
    schema: { pattern: String.raw`^\s*${anyWord}\s*$|${commaSeparated(pattern)}` },
  };
}
