import type { Manifest } from '../kube/manifest.ts';
import type { FieldPath } from '../offline/lines.ts';

/** A change to one field of a Kubernetes object. */
export interface FieldEdit {
  readonly path: FieldPath;
  /** Undefined removes the field. */
  readonly value: string | readonly object[] | null | undefined;
  /** If set, the field is also renamed to this key. */
  readonly newKey?: string;
}

/** Changes `root`, and creates the mappings that are missing on the way. */
export function applyEdit(root: object, { path, value, newKey }: FieldEdit): void {
  const key = String(path.at(-1));
  const parent = path.slice(0, -1).reduce((node: object, step) => {
    Reflect.set(node, step, Reflect.get(node, step) ?? {});
    return Reflect.get(node, step);
  }, root);
  if (value === undefined || newKey) Reflect.deleteProperty(parent, key);
  if (value !== undefined) Reflect.set(parent, newKey ?? key, value);
}

export function withEdits(object: Manifest, edits: readonly FieldEdit[]): Manifest {
  // structuredClone would keep the sharing that YAML aliases create.
  const copy: Manifest = JSON.parse(JSON.stringify(object));
  for (const edit of edits) applyEdit(copy, edit);
  return copy;
}
