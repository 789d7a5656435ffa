import { dirname } from 'node:path';
import type { Manifest } from '../kube/manifest.ts';
import type { Files } from './source.ts';

/** Returns the same key for objects that are applied to the same namespace of the same cluster. */
export type PlaceOf = (object: Manifest | undefined) => string;

/** Keys by namespace. Files that define an object twice are for several clusters, so then by folder too. */
export function placesIn(files: Files | undefined): PlaceOf {
  const byFolder = files?.findings.some(({ code }) => code === 'given-twice');
  // Keyed by `metadata`, so that a copy of an object with another spec is found too.
  const located = byFolder ? [...(files?.locations ?? [])] : [];
  const folders = new Map<unknown, string>(
    located.map(([{ metadata }, at]) => [metadata, `/${dirname(at?.file ?? '')}`]),
  );
  return (object) => `${object?.metadata.namespace}${folders.get(object?.metadata) ?? ''}`;
}
