import { isScalar, isSeq, stringify, type YAMLSeq } from 'yaml';
import { endOffsetOf, entryOf, isEmpty, type Mapping, mappingsIn, type YamlEntry } from './yaml-nodes.ts';

/** Sets a key, adding it if needed. An undefined `value` removes the key. A non-empty list is appended to. */
export interface KeyChange {
  readonly value: unknown;
  readonly newKey?: string;
}

type MappingChanges = ReadonlyMap<Mapping, ReadonlyMap<string, KeyChange>>;

interface Splice {
  readonly start: number;
  readonly end: number;
  readonly text: string;
  /** Of two additions at one position, the more deeply indented goes first. */
  readonly column?: number;
}

/** Minified JSON is one long line, which must not be searched once for each edit. */
const MAX_INDENTATION = 200;

const startOf = ({ offset }: Mapping, { key }: YamlEntry): number => offset + key.range[0];

/** The text of a YAML or JSON file. An edit replaces only the characters of the keys and values that it changes. */
export class YamlText {
  readonly mappings: readonly Mapping[];
  readonly #original: string;
  /** `#original` with each lone carriage return replaced by a line feed, which the parser needs to end a line. */
  readonly #text: string;
  readonly #lineEnd: string;
  readonly #indent: string;

  constructor(text: string) {
    this.#original = text;
    this.#text = text.replace(/\r(?!\n)/g, '\n');
    this.#lineEnd = /\r\n?|\n/.exec(text)?.[0] ?? '\n';
    this.#indent = /^([ \t]*)[^\s#-].*[:{]\r?\n\1([ \t]+)[^\s#-]/m.exec(this.#text)?.[2] ?? '  ';
    this.mappings = mappingsIn(this.#text);
  }

  edited(changes: MappingChanges): string {
    const splices = [...changes]
      .flatMap(([mapping, byKey]) => this.#splicesOf(mapping, byKey))
      .sort((a, b) => a.start - b.start || a.end - b.end || (b.column ?? 0) - (a.column ?? 0));
    let done = 0;
    const parts = splices.map(({ start, end, text }) => {
      const kept = this.#original.slice(done, start);
      done = end;
      return kept + text.replaceAll('\n', this.#lineEnd);
    });
    return parts.join('') + this.#original.slice(done);
  }

  #splicesOf(mapping: Mapping, byKey: ReadonlyMap<string, KeyChange>): Splice[] {
    const all = [...byKey].map(([key, change]) => ({ key, entry: entryOf(mapping, key), ...change }));
    const removed = all.flatMap(({ entry, value }) => (entry && value === undefined ? [entry] : []));
    const added = all.filter(({ entry, value }) => !entry && value !== undefined);
    return [
      ...removed.map((entry) => this.#remove(mapping, entry, removed)),
      ...all.flatMap(({ entry, ...change }) =>
        entry && change.value !== undefined ? this.#set(mapping, entry, change) : [],
      ),
      ...added.map(({ key, value }, at) =>
        this.#add(mapping, key, value, at + mapping.node.items.length > removed.length),
      ),
    ];
  }

  #set(mapping: Mapping, entry: YamlEntry, { value, newKey }: KeyChange): Splice[] {
    const { key, value: old } = entry;
    const { offset, node } = mapping;
    const [start, end] = [offset + (old ?? key).range[0], offset + (old ?? key).range[1]];
    const renamed = newKey
      ? [this.#replaceScalar(offset + key.range[0], offset + key.range[1], String(key), newKey)]
      : [];
    if (isScalar(old) && !isEmpty(old) && (old.type !== 'PLAIN' || !mapping.isJson))
      return [...renamed, this.#replaceScalar(start, end, old.source, String(value))];
    if (isSeq(old) && !isEmpty(old)) return [this.#append(mapping, entry, old, Object.values(Object(value)))];
    if (node.flow) return [...renamed, { start, end, text: this.#inFlow(mapping, entry, value) }];

    // An empty value, such as in `resources: {}`, is replaced by a block below its key.
    const afterColon = this.#text.indexOf(':', offset + key.range[1]) + 1;
    const [first = '', ...below] = this.#inBlock({ key: value }, startOf(mapping, entry));
    const cleared = { start: afterColon, end: start === end ? afterColon : end, text: first.replace(/^.*?:/, '') };
    return [cleared, this.#below(afterColon, below)];
  }

  /** Replaces a scalar's characters inside its quotes, or below the header of a block scalar. */
  #replaceScalar(start: number, end: number, old: string, text: string): Splice {
    const at = this.#text.slice(start, end).lastIndexOf(old.trim());
    // If the old value is not found literally, it is written with escapes, so replace all between the quotes.
    return at < 0
      ? { start: start + 1, end: end - 1, text }
      : { start: start + at, end: start + at + old.trim().length, text };
  }

  #add(mapping: Mapping, key: string, value: unknown, needsComma: boolean): Splice {
    const last = mapping.node.items.at(-1) as YamlEntry;
    const end = mapping.offset + endOffsetOf(last.value ?? last.key);
    if (mapping.node.flow) {
      const indentation = this.#indentationOf(mapping, last);
      const separator = needsComma ? `,${indentation === undefined ? ' ' : `\n${indentation}`}` : '';
      const name = mapping.isJson ? `"${key}"` : key;
      return { start: end, end, text: `${separator}${name}: ${this.#inFlow(mapping, last, value)}` };
    }
    const lines = this.#inBlock({ [key]: value }, startOf(mapping, last));
    return this.#below(end, lines);
  }

  #append(mapping: Mapping, entry: YamlEntry, list: YAMLSeq.Parsed, items: readonly unknown[]): Splice {
    const { offset } = mapping;
    const end = offset + endOffsetOf(list.items.at(-1) ?? list);
    if (!list.flow) return this.#below(end, this.#inBlock(items, offset + list.range[0]));
    return { start: end, end, text: items.map((item) => `, ${this.#inFlow(mapping, entry, item)}`).join('') };
  }

  #below(position: number, lines: readonly string[]): Splice {
    const at = this.#endOfLine(position);
    return { start: at, end: at, text: lines.map((line) => `\n${line}`).join(''), column: lines[0]?.search(/\S/) };
  }

  #remove(mapping: Mapping, entry: YamlEntry, removed: readonly YamlEntry[]): Splice {
    const { node, offset } = mapping;
    const endOfEntry = ({ key, value }: YamlEntry): number => offset + endOffsetOf(value ?? key);
    if (node.flow) {
      const index = node.items.indexOf(entry);
      const [before, after] = [node.items[index - 1], node.items.slice(index + 1)];
      return after[0] && after.some((each) => !removed.includes(each))
        ? { start: startOf(mapping, entry), end: startOf(mapping, after[0]), text: '' }
        : { start: before ? endOfEntry(before) : startOf(mapping, entry), end: endOfEntry(entry), text: '' };
    }
    const lineFeed = this.#text.lastIndexOf('\n', startOf(mapping, entry));
    const [start, end] = [this.#endOfLine(lineFeed + 1), this.#endOfLine(endOfEntry(entry))];
    const comments = this.#text.slice(lineFeed, end).matchAll(/^( *)(?:\S.*?\s)??(#.*)/gm);
    return { start, end, text: [...comments].map(([, indentation, comment]) => `\n${indentation}${comment}`).join('') };
  }

  /** Formats a value as block YAML lines, indented to the column of `start`. */
  #inBlock(value: object, start: number): string[] {
    const indentation = ' '.repeat(start - this.#text.lastIndexOf('\n', start) - 1);
    const text = stringify(value, { indent: this.#indent.length });
    return text
      .trimEnd()
      .split('\n')
      .map((line) => indentation + line);
  }

  #inFlow(mapping: Mapping, beside: YamlEntry, value: unknown): string {
    if (!mapping.isJson)
      return stringify(value, { collectionStyle: 'flow', flowCollectionPadding: false, lineWidth: 0 }).trim();
    const indentation = this.#indentationOf(mapping, beside);
    return JSON.stringify(value, null, indentation === undefined ? 0 : this.#indent).replaceAll(
      '\n',
      `\n${indentation}`,
    );
  }

  /** The whitespace before an entry. Undefined unless the entry begins its line. */
  #indentationOf(mapping: Mapping, entry: YamlEntry): string | undefined {
    const start = startOf(mapping, entry);
    return /\n([ \t]*)$/.exec(this.#text.slice(Math.max(0, start - MAX_INDENTATION), start))?.[1];
  }

  /** The position of the line break that ends the line of the character before `position`. */
  #endOfLine(position: number): number {
    const lineFeed = this.#text.indexOf('\n', position - 1);
    if (lineFeed < 0) return this.#text.length;
    return this.#text[lineFeed - 1] === '\r' ? lineFeed - 1 : lineFeed;
  }
}
