import { isMap, isScalar, isSeq, type Pair, type ParsedNode, parseAllDocuments, type YAMLMap } from 'yaml';
import { splitDocuments } from '../../kube/yaml.ts';

export type YamlEntry = Pair<ParsedNode, ParsedNode | null>;

/** A mapping in the text of a YAML or JSON file. */
export interface Mapping {
  readonly node: YAMLMap.Parsed;
  /** Add this to a node's range to get a position in the file. */
  readonly offset: number;
  /** The key of this mapping, or of the list that it is in. For a JSON patch's value, the last key of `path`. */
  readonly name?: string;
  /** The parent mapping and this mapping's entry in it. Absent for a list item or a document's root. */
  readonly parent?: readonly [Mapping, YamlEntry];
  /** The mapping is in a patch that is written inside a string. */
  readonly isInline: boolean;
  /** The document is JSON, so new keys and strings need quotes. */
  readonly isJson: boolean;
}

/** Under these keys a kustomization may hold the text of a patch. */
const INLINE_PATCHES = ['patch', 'patchesStrategicMerge'];

export function keyNameOf({ key }: YamlEntry): string {
  return isScalar(key) ? String(key.value) : '';
}

export function entryOf({ node }: Mapping, key: string): YamlEntry | undefined {
  return node.items.findLast((entry) => keyNameOf(entry) === key);
}

export function textAt(mapping: Mapping, key: string): string | undefined {
  const value = entryOf(mapping, key)?.value;
  return isScalar(value) ? String(value.value) : undefined;
}

/** The field that an operation of a JSON patch sets, and the field above it. Undefined for any other mapping. */
export function patchedFieldOf(mapping: Mapping): readonly [name?: string, parent?: string] | undefined {
  const path = textAt(mapping, 'op') && textAt(mapping, 'path');
  if (!path) return undefined;
  const keys = path.split('/').filter((step) => !/^(?:\d+|-)$/.test(step));
  return [keys.at(-1), keys.at(-2)];
}

type Place = Omit<Mapping, 'node'>;

/** Every mapping of a file, in order. An alias is not followed, so each is listed once, where it is written. */
export function mappingsIn(file: string, start = 0, end = file.length): Mapping[] {
  let next = start;
  return splitDocuments(file.slice(start, end)).flatMap(({ text }) => {
    const place = { offset: next, isInline: start > 0, isJson: /^[\s[]*\{\s*"/.test(text) };
    next += text.length;
    // Errors are ignored: kubectl accepts some text that this parser rejects, and every edit is checked afterwards.
    const documents = parseAllDocuments(text, { schema: 'core', uniqueKeys: false, prettyErrors: false });
    return documents.flatMap(({ contents }) => mappingsUnder(contents, place, file));
  });
}

function mappingsUnder(node: ParsedNode | null, place: Place, file: string): Mapping[] {
  if (isSeq(node)) return node.items.flatMap((item) => mappingsUnder(item, { ...place, parent: undefined }, file));
  if (isScalar(node) && INLINE_PATCHES.includes(place.name ?? '')) {
    const [start, end] = [place.offset + node.range[0], place.offset + node.range[1]];
    if (node.type === 'BLOCK_LITERAL') return mappingsIn(file, file.indexOf('\n', start) + 1 || end, end);
    if (node.type === 'QUOTE_SINGLE') return mappingsIn(file, start + 1, end - 1);
  }
  if (!isMap(node)) return [];
  const mapping = { ...place, node };
  const [patched] = patchedFieldOf(mapping) ?? [];
  const below = node.items.flatMap((entry) =>
    mappingsUnder(entry.value, { ...place, name: patched ?? keyNameOf(entry), parent: [mapping, entry] }, file),
  );
  return [mapping, ...below];
}

/** Where a node's own text ends. The range of a block collection runs on over the comments after it. */
export function endOffsetOf(node: ParsedNode): number {
  const last = (isMap(node) || isSeq(node)) && !node.flow ? node.items.at(-1) : undefined;
  if (!last) return node.range[1];
  return endOffsetOf('key' in last ? (last.value ?? last.key) : last);
}

/** Whether a node is missing, `null`, `{}` or `[]`. */
export function isEmpty(node: ParsedNode | null): boolean {
  return isScalar(node) ? node.value === null : !node || ('items' in node && node.items.length === 0);
}
