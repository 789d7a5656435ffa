import type { Manifest } from '../../kube/manifest.ts';
import { fieldAt } from '../../kube/template.ts';
import type { FieldPath } from '../../offline/lines.ts';
import { type FieldEdit, withEdits } from '../field-edit.ts';
import type { Origin, Trace } from './trace.ts';
import { entryOf, isEmpty, keyNameOf, type Mapping } from './yaml-nodes.ts';

/** A field's edit, as an edit of one mapping of one file. Its `path` starts at that mapping. */
export interface TextEdit extends FieldEdit {
  readonly file: string;
  readonly mapping: Mapping;
}

/** An edit that cannot be made in any file. `sharedIn` is a file that sets the field, but for other fields too. */
export interface Unplaced {
  readonly edit: FieldEdit;
  readonly sharedIn?: string;
}

/** The origins of the field at the first `depth` steps of an edit's path. */
type OriginsAt = (depth: number) => Origin[];

/** Finds the text that sets each edited field. `marked` is the object as built from the trace's marked files. */
export function locateEdits(
  edits: readonly FieldEdit[],
  marked: Manifest,
  trace: Trace,
  isUsable: (origin: Origin) => boolean = () => true,
): TextEdit[] | Unplaced {
  const found: { origin: Origin; edit: FieldEdit; field: FieldPath; rest: FieldPath }[] = [];
  for (const edit of edits) {
    const at: OriginsAt = (depth) => trace.originsAt(marked, edit.path.slice(0, depth)).filter(isUsable);
    const [origins, depth] = originsOf(edit, at);
    if (origins.length === 0) return { edit };
    found.push(
      ...origins.map((origin) => ({ origin, edit, field: edit.path.slice(0, depth), rest: edit.path.slice(depth) })),
    );
  }

  const placed: TextEdit[] = [];
  for (const { origin, edit, field, rest } of found) {
    const { file, mapping, key, uses } = origin;
    const alike = found.filter(
      (each) => each.origin === origin && `${each.rest}` === `${rest}` && each.edit.value === edit.value,
    );
    if (alike.length < uses) return { edit, sharedIn: file };
    // With no key and no remaining path, the edit removes the mapping itself, so it is made in the parent.
    const [parent, entry] = (key === undefined && rest.length === 0 && mapping.parent) || [];
    const name = entry ? keyNameOf(entry) : key;
    if (rest[0] === 'containers') {
      const path = [...rest.slice(0, 2), 'name'];
      placed.push({ file, mapping, path, value: String(fieldAt(marked, [...field, ...path].join('.'))) });
    }
    placed.push({ ...edit, file, mapping: parent ?? mapping, path: name ? [name] : rest });
  }
  return placed;
}

/** The value that sets the field, or else the nearest mapping to add the field to, and its depth in the path. */
function originsOf({ path, value }: FieldEdit, at: OriginsAt): [Origin[], depth: number] {
  // Kustomize matches a patch to its object by apiVersion, so the object and all its patches need the new one.
  if (path[0] === 'apiVersion') return [at(0), 0];
  const own = at(path.length);
  if (own.length > 0 || value === undefined) return [own, path.length];

  const depth = path.findLastIndex((_, each) => at(each).length > 0);
  const [key, ...below] = path.slice(depth);
  // A patch can add to the containers, which are merged by name, and to no other list.
  const canTake = ({ mapping }: Origin): boolean =>
    key === 'containers' ||
    (isEmpty(entryOf(mapping, String(key))?.value ?? null) && below.every((step) => typeof step === 'string'));
  const takers = depth < 0 ? [] : at(depth).filter(canTake);
  return [takers.sort((a, b) => a.uses - b.uses).slice(0, 1), depth];
}

/** Rewrites edits for an overlay's patch, which can replace an HPA's `spec.metrics` only as a whole. */
export function asOverride(object: Manifest, edits: readonly FieldEdit[]): readonly FieldEdit[] {
  const path = ['spec', 'metrics'];
  const isInMetrics = edits.every((edit) => edit.path[1] === path[1]);
  return isInMetrics ? [{ path, value: Object(fieldAt(withEdits(object, edits), path.join('.'))) }] : edits;
}
