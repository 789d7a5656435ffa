import { closest } from 'fastest-levenshtein';
import { isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseAllDocuments, visit } from 'yaml';
import { FileError, messageOf } from '../errors.ts';
import { checkYaml } from '../kube/yaml.ts';
import { oncePerKey } from '../once.ts';
import type { PropValue, Setting } from '../settings/setting.ts';
import { readProp, stackKeyOf, TARGET_KEYS, type Target, toTarget } from './target.ts';

export const MAX_FLEET_BYTES = 256 * 1024;

/** The longest allowed chain of YAML merge keys (`<<`). */
const MAX_MERGE_DEPTH = 100;

/** Likely mistakes that edit distance would not correct. */
const SYNONYMS = new Map([['name', 'cluster']]);

const KEYS = [...TARGET_KEYS.keys()];

/** A key's value, or null to take the key's own default in place of the fleet's. */
type Props = Map<string, PropValue | null>;

/** A map's values by key, and how long its longest chain of merges is. */
interface Merged {
  readonly entries: ReadonlyMap<string, unknown>;
  readonly depth: number;
}

const EMPTY: Merged = { entries: new Map(), depth: 0 };

/** The clusters of a fleet's file, each with the defaults that it does not override. */
export function parseFleet(name: string, text: string): Target[] {
  const file = new FleetFile(name, text);
  const top = file.entries(file.root, 'the file', ['defaults', 'clusters']);
  const defaults = file.props(top.get('defaults'), 'defaults');
  if (defaults.has('cluster'))
    throw file.fault(top.get('defaults'), 'cluster belongs under clusters, not under defaults');
  const list = top.get('clusters');
  if (!isSeq(list) || list.items.length === 0)
    throw file.fault(list, 'clusters must be a list of one or more clusters');

  const stacks = new Set<string>();
  return list.items.map((item) => {
    const merged = [...new Map([...defaults, ...file.props(item, 'a cluster')])];
    const given = new Map(merged.flatMap(([key, prop]) => (prop === null ? [] : [[key, prop] as const])));
    const target = file.withLineOf(item, () => toTarget(given));
    const stack = stackKeyOf(target);
    if (stacks.has(stack))
      throw file.fault(item, `${target.settings.cluster} is listed twice with the same Region and profile`);
    stacks.add(stack);
    return target;
  });
}

class FleetFile {
  readonly root: unknown;
  readonly #name: string;
  readonly #lines = new LineCounter();
  readonly #anchored = new Map<unknown, unknown>();
  // Many clusters may share one anchor, which is read once.
  readonly #merged = new Map<unknown, Merged>();
  readonly #read = new Map<string, Map<unknown, PropValue | null>>();

  constructor(name: string, text: string) {
    this.#name = name;
    // Text that was pasted from a web page has no-break spaces, which nobody can see.
    const spaced = text.replaceAll('\u00a0', ' ');
    checkYaml(name, spaced);
    // Every value stays text for its setting to read, so `mode: off` is no boolean and a cluster named 007 no number.
    const options = { schema: 'failsafe', lineCounter: this.#lines, prettyErrors: false, uniqueKeys: false } as const;
    const documents = parseAllDocuments(spaced, options);
    const [error] = documents.flatMap(({ errors }) => errors);
    if (error) throw this.#faultAt(error.pos[0], error.message);
    const [root = null, second] = documents.map(({ contents }) => contents).filter((node) => !isBlank(node));
    if (second) throw this.fault(second, 'a fleet is one YAML document');
    this.root = root;

    const anchors = new Map<string, unknown>();
    visit(root, {
      Node: (_, node) => {
        if (isAlias(node)) this.#anchored.set(node, anchors.get(node.source));
        else if (node.anchor) anchors.set(node.anchor, node);
      },
    });
  }

  fault(node: unknown, cause: unknown): FileError {
    return this.#faultAt((isNode(node) && node.range?.[0]) || 0, cause);
  }

  withLineOf<T>(node: unknown, read: () => T, prefix = ''): T {
    try {
      return read();
    } catch (cause) {
      throw this.fault(node, prefix + messageOf(cause));
    }
  }

  /** A map's values by key. Its own keys win over those merged with `<<`, and an earlier merge wins over a later. */
  entries(given: unknown, what: string, keys: readonly string[]): ReadonlyMap<string, unknown> {
    return this.#merge(given, what, keys, 0).entries;
  }

  props(node: unknown, what: string): Props {
    const entries = [...this.entries(node, what, KEYS)];
    return new Map(entries.map(([key, value]) => [key, this.#prop(key, value, node)]));
  }

  #merge(given: unknown, what: string, keys: readonly string[], level: number): Merged {
    const node = this.#follow(given);
    const known = isBlank(node) ? EMPTY : this.#merged.get(node);
    if (level + (known?.depth ?? 0) > MAX_MERGE_DEPTH)
      throw this.fault(given, `its merges (<<) are chained more than ${MAX_MERGE_DEPTH} deep`);
    if (known) {
      // The anchored map may have been read first in a place that allows other keys.
      for (const name of known.entries.keys()) this.#checkKey(name, given, keys);
      return known;
    }
    // Ends the recursion if a map merges itself.
    this.#merged.set(node, EMPTY);
    const entries = this.#ownEntries(given, what, keys);
    const merges = entries.get('<<');
    entries.delete('<<');
    let depth = 0;
    for (const each of isSeq(merges) ? merges.items : [merges].filter(Boolean)) {
      const inherited = this.#merge(each, '<<', keys, level + 1);
      depth = Math.max(depth, inherited.depth + 1);
      for (const [name, value] of inherited.entries) if (!entries.has(name)) entries.set(name, value);
    }
    this.#merged.set(node, { entries, depth });
    return { entries, depth };
  }

  #ownEntries(given: unknown, what: string, keys: readonly string[]): Map<string, unknown> {
    const node = this.#follow(given);
    if (!isMap(node)) throw this.fault(given, `${what} must be a map with keys such as ${keys.slice(0, 3).join(', ')}`);
    const entries = new Map<string, unknown>();
    for (const { key, value } of node.items) {
      const name = isScalar(key) ? String(key.value) : '';
      this.#checkKey(name, key, keys);
      if (entries.has(name)) throw this.fault(key, `${name} is given twice`);
      entries.set(name, this.#follow(value));
    }
    return entries;
  }

  #prop(key: string, value: unknown, map: unknown): PropValue | null {
    const read = (): PropValue | null => this.#propOf(TARGET_KEYS.get(key) as Setting, value);
    const byNode = oncePerKey(this.#read, key, () => new Map());
    return oncePerKey(byNode, value, () => this.withLineOf(value ?? map, read, `${key}: `));
  }

  #checkKey(name: string, key: unknown, keys: readonly string[]): void {
    if (name === '<<' || keys.includes(name)) return;
    const shown = name.slice(0, 60);
    const synonym = keys.find((each) => each === SYNONYMS.get(name));
    const advice = TARGET_KEYS.has(name)
      ? 'it belongs under defaults, or in an item of clusters'
      : `did you mean ${synonym ?? closest(shown, keys)}?`;
    throw this.fault(key, `unknown key ${JSON.stringify(shown)}: ${advice}`);
  }

  #propOf(setting: Setting, node: unknown): PropValue | null {
    // An unset variable in a templated file leaves a blank value, which must not be read as choosing the default.
    if (isBlank(node)) throw new RangeError('has no value: give one, or write null for its default');
    if (isScalar(node) && node.type === 'PLAIN' && /^(null|Null|NULL|~)$/.test(String(node.value))) return null;
    const isList = setting.type.schema.type === 'array';
    const texts = (isList && isSeq(node) ? node.items : [node]).map((item) => {
      const scalar = this.#follow(item);
      if (isScalar(scalar)) return String(scalar.value).trim();
      throw new RangeError(`must be ${isList ? 'a list of plain values' : `one value: ${setting.type.placeholder}`}`);
    });
    return readProp(setting, texts.join());
  }

  #follow(node: unknown): unknown {
    return this.#anchored.get(node) ?? node;
  }

  #faultAt(offset: number, cause: unknown): FileError {
    return new FileError(`${this.#name}:${this.#lines.linePos(offset).line}`, cause);
  }
}

function isBlank(node: unknown): boolean {
  return !node || (isScalar(node) && node.type === 'PLAIN' && !node.value);
}
