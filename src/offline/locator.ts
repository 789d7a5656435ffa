import { groupBy } from '../kube/groups.ts';
import type { Manifest } from '../kube/manifest.ts';
import { type Located, type Location, nameAsWritten } from './input.ts';

/** Caps the dashes and dots at which a name is split, because every substring between two of them is looked up. */
const MAX_SEPARATORS = 12;

/** Finds where a built object was first written. Kustomize may have added a prefix, a suffix or a hash to its name. */
export function locator(written: readonly Located[]): (object: Manifest) => Location | undefined {
  const byName = groupBy(written, ({ object }) => nameAsWritten(object));
  return ({ kind, metadata }) => {
    const name = String(metadata.name);
    const cuts = [
      0,
      ...[...name.matchAll(/[-.]/g)].slice(0, MAX_SEPARATORS).flatMap(({ index }) => [index, index + 1]),
      name.length,
    ];
    const parts = cuts.flatMap((start) => cuts.filter((end) => end > start).map((end) => name.slice(start, end)));
    const longestFirst = parts.sort((a, b) => b.length - a.length).map((part) => `${kind}/${part}`);
    const writtenAs = longestFirst.find((each) => byName.has(each));
    const namesakes = byName.get(writtenAs ?? '') ?? [];
    const { location } =
      namesakes.find(({ object }) => object.metadata.namespace === metadata.namespace) ?? namesakes[0] ?? {};
    return location && { ...location, writtenAs };
  };
}
