import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { FAILSAFE_SCHEMA, type LoadOptions, loadAll, Type, YAMLException } from 'js-yaml';
import { FileError } from '../errors.ts';

// kubectl reads YAML 1.1: a bare Off is false, 0644 is octal, 1_000 is a number, and a date stays text.
// Manifests are read with js-yaml, because the `yaml` package is several times slower and refuses some that kubectl takes.

function scalar(tag: string, resolve: (text: string) => boolean, construct?: (text: string) => unknown): Type {
  return new Type(`tag:yaml.org,2002:${tag}`, { kind: 'scalar', resolve: (text) => resolve(text ?? ''), construct });
}

const TRUE = /^(?:[yY]|[yY]es|YES|[tT]rue|TRUE|[oO]n|ON)$/;
const FALSE = /^(?:[nN]|[nN]o|NO|[fF]alse|FALSE|[oO]ff|OFF)$/;
const NUMBER = /^([-+]?)(0x[\da-f]+|0b[01]+|0o[0-7]+|(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?)$/i;

/** Parses a YAML 1.1 number. NaN if the text is not a number. */
function toNumber(text: string): number {
  const [, sign, digits = 'none'] = NUMBER.exec(/^[-+\d]/.test(text) ? text.replaceAll('_', '') : text) ?? [];
  return (sign === '-' ? -1 : 1) * Number(digits.replace(/^0(?=[0-7]+$)/, '0o'));
}
const isNumber = (text: string): boolean => Number.isFinite(toNumber(text));

const WITHOUT_MERGES = FAILSAFE_SCHEMA.extend({
  implicit: [
    scalar(
      'null',
      (text) => /^(?:~|[nN]ull|NULL|)$/.test(text),
      () => null,
    ),
    scalar(
      'bool',
      (text) => TRUE.test(text) || FALSE.test(text),
      (text) => TRUE.test(text),
    ),
    scalar('int', isNumber, toNumber),
  ],
  explicit: [
    scalar('float', isNumber, toNumber),
    // Any other tag is ignored.
    ...(['scalar', 'sequence', 'mapping'] as const).map((kind) => new Type('', { kind, multi: true })),
  ],
});

const SCHEMA = WITHOUT_MERGES.extend({ implicit: [scalar('merge', (text) => text === '<<')] });

const MAX_NESTING = 100;
const MAX_MERGED_KEYS = 10_000;

/** `json: true` allows duplicate keys, and the last one wins. */
const OPTIONS = { schema: SCHEMA, json: true, maxDepth: MAX_NESTING, maxTotalMergeKeys: MAX_MERGED_KEYS };

/** js-yaml's errors have no code. A text exceeds a limit if parsing gets further once that limit is relaxed. */
const LIMITS = [
  { relaxed: { maxDepth: 2 * MAX_NESTING }, message: `it is nested more than ${MAX_NESTING} levels deep` },
  {
    relaxed: { maxTotalMergeKeys: 2 * MAX_MERGED_KEYS },
    message: `its merges (<<) copy more than ${MAX_MERGED_KEYS} keys in one document`,
  },
  {
    relaxed: { schema: WITHOUT_MERGES },
    message: 'one merge (<<) lists more than 100 mappings, or something that is not a mapping',
  },
];

/** A text that is not valid YAML, or that exceeds one of our limits. */
export class YamlError extends Error {
  override readonly name = 'YamlError';
  /** The line in the file, counted from 1. */
  readonly line: number;
  /** The message without anything that it quotes from the text, for a file that holds secrets. */
  readonly redacted: string;

  constructor({ text, firstLine }: Document, { reason, mark }: YAMLException) {
    const limit = LIMITS.find(({ relaxed }) => failurePosition(text, relaxed) !== mark.position)?.message;
    const hint = text.includes('\u00a0') ? ', perhaps for a no-break space, which looks like a plain one' : '';
    const describe = (cause: string): string => limit ?? `it is not valid YAML or JSON (${cause})${hint}`;
    super(describe(reason));
    this.line = firstLine + mark.line;
    this.redacted = describe(reason.replace(/\s*[:"!].*/s, ''));
  }
}

function failurePosition(text: string, options: object): number | undefined {
  try {
    loadAll(text, null, { ...OPTIONS, ...options });
    return undefined;
  } catch (error) {
    return error instanceof YAMLException ? error.mark.position : undefined;
  }
}

/** Throws unless the text is valid YAML within our limits. For callers whose own parser has no limits. */
export function checkYaml(file: string, text: string): void {
  try {
    parseDocument({ text, firstLine: 1 });
  } catch (error) {
    throw error instanceof YamlError ? new FileError(`${file}:${error.line}`, error) : error;
  }
}

/** Windows PowerShell's `>` writes UTF-16 with a byte-order mark. YAML ends a line at a lone CR too. */
export function decode(bytes: Uint8Array): string {
  return legacyHookDecode(bytes).replace(/\r\n?/g, '\n');
}

/** One YAML document or JSON object in a file. */
export interface Document {
  readonly text: string;
  readonly firstLine: number;
}

const YAML_BOUNDARY = /^(?=---(?:\s|$))(?<!^%.*\n)/m;
const JSON_BOUNDARY = /^(?=\{)(?<=\}\s*\n)/m;

/** Splits a file as kubectl does: at `---`, and between consecutive JSON objects. */
export function splitDocuments(text: string): Document[] {
  const parts = text
    .split(YAML_BOUNDARY)
    .flatMap((part) => (/^\s*\{\s*"/.test(part) ? part.split(JSON_BOUNDARY) : part));
  let line = 1;
  return parts.map((part) => {
    const firstLine = line;
    line += part.split('\n').length - 1;
    return { text: part, firstLine };
  });
}

/** Returns one value, or several if the text has a `...` end-of-document marker. Throws a YamlError. */
export function parseDocument(document: Document, listener?: LoadOptions['listener']): unknown[] {
  try {
    return loadAll(document.text, null, { ...OPTIONS, listener });
  } catch (error) {
    throw error instanceof YAMLException ? new YamlError(document, error) : error;
  }
}

/** The values of all the documents in a text. Throws as `parseDocument` and `sizeCheckFor` do. */
export function parseYaml(text: string): unknown[] {
  const values = splitDocuments(text).flatMap((document) => parseDocument(document));
  sizeCheckFor(text)(values);
  return values;
}

const MAX_DEPTH = 200;
const ALIAS_ALLOWANCE = 4 * 1024 * 1024;

/** YAML aliases let a small file expand without bound. The returned check throws once the values are too large. */
export function sizeCheckFor(text: string): (value: unknown) => void {
  let left = ALIAS_ALLOWANCE + 8 * text.length;
  const walk = (value: unknown, depth: number): void => {
    left -= typeof value === 'string' ? value.length + 8 : 8;
    if (left < 0 || depth > MAX_DEPTH) throw new RangeError('its aliases or its nesting make it too large');
    if (typeof value === 'object' && value !== null) for (const child of Object.values(value)) walk(child, depth + 1);
  };
  return (value) => walk(value, 0);
}
