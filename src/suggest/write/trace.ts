import { isScalar } from 'yaml';
import type { Manifest } from '../../kube/manifest.ts';
import { fieldAt } from '../../kube/template.ts';
import { isKustomization } from '../../offline/kustomizations.ts';
import { hasPlaceholder } from '../../offline/templates.ts';
import { entryOf, isEmpty, keyNameOf, type Mapping, patchedFieldOf, textAt, type YamlEntry } from './yaml-nodes.ts';
import type { KeyChange, YamlText } from './yaml-text.ts';

// Which line of which file sets a field? Patches, components, aliases and merge keys all have a say. So that none of
// them is reimplemented here, each value that matters is replaced by a numbered marker, and each mapping that could take
// a new key gets one too. The marked copy is then built, and the markers show where every field came from.

const MARKER = 'vpa-webhook-origin-';
const MARKERS = new RegExp(`${MARKER}(\\d+)`, 'g');

/** A place in a file: the value of `key`, or with no key, the mapping itself. */
export interface Origin {
  readonly file: string;
  readonly mapping: Mapping;
  readonly key?: string;
  /** How many fields of the built objects come from this place. */
  uses: number;
}

const VALUES = ['cpu', 'memory', 'targetCPUUtilizationPercentage', 'averageUtilization', 'metricType'];
const VALUES_UNDER = ['target.type', 'metadata.type', 'metadata.value'];
const MAPPINGS = ['containers', 'resources', 'requests', 'limits'];

function isMarkedValue(mapping: Mapping, entry: YamlEntry): boolean {
  const key = keyNameOf(entry);
  const [name = '', parent] = (key === 'value' && patchedFieldOf(mapping)) || [key, mapping.name];
  return (
    isScalar(entry.value) &&
    !isEmpty(entry.value) &&
    // Leave a Flux variable unmarked, because writing a number in its place would disconnect the field from it.
    !hasPlaceholder(entry.value.value) &&
    (VALUES.includes(name) || VALUES_UNDER.includes(`${parent}.${name}`))
  );
}

function isMarkedMapping(mapping: Mapping): boolean {
  const object = mapping.name === 'spec' ? mapping.parent?.[0] : mapping;
  const isOfHpa = object && !object.parent && textAt(object, 'kind') === 'HorizontalPodAutoscaler';
  const isPodSpec = mapping.name === 'spec' && entryOf(mapping, 'containers');
  return !isEmpty(mapping.node) && !!(MAPPINGS.includes(mapping.name ?? '') || isOfHpa || isPodSpec);
}

export class Trace {
  /** The marked text of each file. */
  readonly texts = new Map<string, string>();
  readonly #origins: Origin[] = [];

  constructor(files: ReadonlyMap<string, YamlText>) {
    for (const [file, text] of files) {
      // Kustomize refuses a key that it does not know in a kustomization.
      const mappings = text.mappings.filter(({ isInline }) => isInline || !isKustomization(file));
      this.texts.set(file, text.edited(new Map(mappings.map((mapping) => [mapping, this.#mark(file, mapping)]))));
    }
  }

  #mark(file: string, mapping: Mapping): Map<string, KeyChange> {
    const markerOf = (key?: string): string => MARKER + (this.#origins.push({ file, mapping, key, uses: 0 }) - 1);
    const keys = mapping.node.items.filter((entry) => isMarkedValue(mapping, entry)).map(keyNameOf);
    const changes = new Map(keys.map((key) => [key, { value: markerOf(key) }]));
    return isMarkedMapping(mapping) ? changes.set(markerOf(), { value: 'here' }) : changes;
  }

  /** Counts the uses of each origin. Call it once, with all the objects that are built from the marked files. */
  countUses(objects: readonly Manifest[]): void {
    for (const origin of objects.flatMap((object) => this.#originsIn(JSON.stringify(object)))) origin.uses++;
  }

  /** For a scalar field, the text that sets it. For a mapping, each written mapping that was merged into it. */
  originsAt(marked: Manifest, path: readonly (string | number)[]): Origin[] {
    const value = fieldAt(marked, path.join('.'));
    return this.#originsIn(typeof value === 'string' ? value : Object.keys(value ?? {}).join());
  }

  #originsIn(text: string): Origin[] {
    return [...text.matchAll(MARKERS)].flatMap(([, number]) => this.#origins[Number(number)] ?? []);
  }
}
