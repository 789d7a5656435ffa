import { existsSync } from 'node:fs';
import { relative } from 'node:path';
import { messageOf } from '../../errors.ts';
import type { Manifest } from '../../kube/manifest.ts';
import { isObject } from '../../kube/schema.ts';
import { fieldAt } from '../../kube/template.ts';
import { nameAsWritten } from '../../offline/input.ts';
import { oncePerKey } from '../../once.ts';
import { applyEdit, type FieldEdit, withEdits } from '../field-edit.ts';
import { asOverride, locateEdits, type TextEdit, type Unplaced } from './locate.ts';
import { NotWritten, type ObjectEdits } from './match.ts';
import type { Repository } from './repository.ts';
import { type EditedFile, readTextFile, type TextFile } from './text-file.ts';
import { Trace } from './trace.ts';
import { render, type Unit } from './unit.ts';
import type { Mapping } from './yaml-nodes.ts';
import { type KeyChange, YamlText } from './yaml-text.ts';

const identityOf = (object: Manifest): string => `${object.metadata.namespace}/${nameAsWritten(object)}`;

/** Finds the text that sets each field of a unit's objects, and checks that editing it changes nothing else. */
export class UnitEditor {
  readonly #unit: Unit;
  readonly #repository: Repository;
  /** The unit's files that may be edited. */
  readonly #files: ReadonlyMap<string, TextFile & { readonly yaml: YamlText }>;
  readonly #trace: Trace;
  #marked = new Map<string, Manifest>();

  private constructor(unit: Unit, repository: Repository, files: readonly TextFile[]) {
    this.#unit = unit;
    this.#repository = repository;
    this.#files = new Map(files.map((file) => [file.path, { ...file, yaml: new YamlText(file.text) }]));
    this.#trace = new Trace(new Map([...this.#files].map(([path, { yaml }]) => [path, yaml])));
  }

  static async open(unit: Unit, repository: Repository): Promise<UnitEditor> {
    const editable = unit.files.filter((file) => existsSync(file) && !repository.whyReadOnly(file, unit));
    const editor = new UnitEditor(unit, repository, editable.map(readTextFile));
    const marked = await render(unit, editor.#trace.texts).catch((error: unknown) => {
      throw new NotWritten(`which file of ${unit.name} sets its values cannot be told: ${messageOf(error)}`);
    });
    editor.#trace.countUses(marked);
    editor.#marked = new Map(marked.map((object) => [identityOf(object), object]));
    return editor;
  }

  /** Finds the text for each edit. Throws NotWritten if there is none, or if other fields share it. */
  locate(target: ObjectEdits): TextEdit[] {
    const { object, edits } = target;
    const marked = this.#marked.get(identityOf(object)) ?? object;
    const inPlace = locateEdits(edits, marked, this.#trace);
    if (Array.isArray(inPlace)) return inPlace;
    // If the overlay already has a patch for this object alone, that patch can override the shared value.
    for (const each of this.#unit.top ? [edits, asOverride(object, edits)] : []) {
      const overriding = locateEdits(each, marked, this.#trace, ({ uses }) => uses === 1);
      if (Array.isArray(overriding)) return overriding;
    }
    const fix =
      this.#unit.top && !this.#unit.top.text ? '. Give the overlay a patch for it, such as the one from -o patch' : '';
    throw new NotWritten(this.#describe(target, inPlace) + fix);
  }

  #describe(target: ObjectEdits, { edit, sharedIn }: Unplaced): string {
    const { name, top, files, delivery } = this.#unit;
    const field = describeField(target, edit);
    const sharer = top ? 'an anchor, a patch or a base' : 'a YAML anchor';
    if (sharedIn)
      return `${field} is shared through ${sharer} in ${relative('.', sharedIn)} with fields that need other values`;
    const written = target.location?.file;
    const readOnly = written && this.#repository.whyReadOnly(written, this.#unit);
    if (readOnly) return `${nameAsWritten(target.object)} is written in ${written}, which ${readOnly}`;
    const sources = [
      ...(files.some((file) => this.#repository.whyReadOnly(file, this.#unit))
        ? ['a file that other overlays use']
        : []),
      ...(delivery && top?.text ? [`a patch of ${delivery.name}`] : []),
      'a variable, an alias or a replacement',
    ];
    return `${field} has no line of its own in ${name}: it comes from ${sources.join(', ')}`;
  }

  edited(edits: readonly TextEdit[]): EditedFile[] {
    const byFile = new Map<string, Map<Mapping, Map<string, KeyChange>>>();
    for (const { file, mapping, path, value, newKey } of edits) {
      const mappings = oncePerKey(byFile, file, () => new Map());
      const keys = oncePerKey(mappings, mapping, () => new Map());
      const key = String(path[0]);
      const holder = { [key]: keys.get(key)?.value };
      applyEdit(holder, { path, value });
      keys.set(key, { value: holder[key], newKey });
    }
    return [...this.#files.values()].flatMap((file) => {
      const changes = byFile.get(file.path);
      return changes ? [{ ...file, edited: file.yaml.edited(changes) }] : [];
    });
  }

  /** Builds the edited files, and returns the targets that come out wrong: all of them if another object changed. */
  async failing<T extends ObjectEdits>(files: readonly EditedFile[], targets: readonly T[]): Promise<readonly T[]> {
    if (targets.length === 0) return [];
    const texts = new Map(files.map(({ path, edited }) => [path, edited]));
    const built = new Set((await render(this.#unit, texts).catch(() => [])).map(canonical));
    const edits = new Map(targets.map((each) => [each.object, each.edits]));
    const isWrong = (object: Manifest): boolean => !built.has(canonical(withEdits(object, edits.get(object) ?? [])));
    const wrong = new Set(this.#unit.objects.map(({ object }) => object).filter(isWrong));
    const own = targets.filter(({ object }) => wrong.has(object));
    return own.length > 0 || wrong.size === 0 ? own : targets;
  }
}

function describeField({ object }: ObjectEdits, { path }: FieldEdit): string {
  const index = path.lastIndexOf('containers') + 2;
  const container = index > 1 && fieldAt(object, [...path.slice(0, index), 'name'].join('.'));
  return container
    ? `${path.slice(index).join('.')} of container ${container}`
    : `${path.join('.')} of ${nameAsWritten(object)}`;
}

/** Serializes an object for comparison, ignoring key order and the difference between `cpu: 2` and `cpu: "2"`. */
function canonical(object: Manifest): string {
  return JSON.stringify(object, (_, value: unknown) => {
    if (typeof value === 'number') return String(value);
    return isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  });
}
