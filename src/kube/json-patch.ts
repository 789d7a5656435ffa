export type Operation =
  | { readonly op: 'add' | 'test'; readonly path: string; readonly value: unknown }
  | { readonly op: 'remove'; readonly path: string };

/** Escapes one segment of a JSON pointer. */
export function escapeKey(key: string): string {
  return /[~/]/.test(key) ? key.replaceAll('~', '~0').replaceAll('/', '~1') : key;
}

/** Changes to a map of strings. An undefined value removes the key, which must exist. */
export type Edits = readonly (readonly [key: string, value: string | undefined])[];

/** JSON patch cannot add a key to a map that is absent, so an absent map is added whole. */
export function editMap(path: string, exists: boolean, edits: Edits): Operation[] {
  if (edits.length === 0) return [];
  if (!exists) return [{ op: 'add', path, value: Object.fromEntries(edits) }];
  return edits.map(([key, value]) =>
    value === undefined
      ? { op: 'remove', path: `${path}/${escapeKey(key)}` }
      : { op: 'add', path: `${path}/${escapeKey(key)}`, value },
  );
}
