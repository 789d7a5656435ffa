import { isDeepStrictEqual } from 'node:util';
import { ObjectReader } from '../cluster/readers/object-reader.ts';
import type { Manifest } from '../kube/manifest.ts';
import { groupOf } from '../kube/names.ts';
import { nameOf } from '../kube/owner.ts';
import { podFromTemplate, refTo } from '../kube/template.ts';
import { asApplied } from './as-applied.ts';
import { type Definitions, definitionsIn, isServedByItsCrd, scaleOf } from './custom-owners.ts';
import { type InputProblem, type Located, type Location, nameAsWritten, placeOf } from './input.ts';
import { bearsOnSizes, typeProblem } from './kinds.ts';

/** Manifests, as a cluster would hold them once they were applied. */
export interface OfflineCluster {
  readonly reader: ObjectReader;
  /** Every object that was taken, even one that a later one of its name replaced. */
  readonly locations: ReadonlyMap<Manifest, Location | undefined>;
  readonly problems: readonly InputProblem[];
  /** What was assumed of custom owners whose CRD is not in the input, by `Kind/name`. It fills as they are read. */
  readonly assumptions: ReadonlyMap<string, string>;
}

/** An object without a namespace goes in `namespace`, else in the only one that the others name, else in `default`. */
export function offlineCluster(located: readonly Located[], namespace?: string): OfflineCluster {
  const written = located.map(({ object }) => object);
  const [named, ...others] = new Set(written.filter(bearsOnSizes).flatMap(({ metadata }) => metadata.namespace || []));
  const fallback = namespace ?? (others.length === 0 && typeof named === 'string' ? named : 'default');
  const definitions = definitionsIn(written);

  const locations = new Map<Manifest, Location | undefined>();
  const problems: InputProblem[] = [];
  for (const { object, location } of located) {
    const metadata = { ...object.metadata, namespace: object.metadata.namespace || fallback };
    const taken = take({ ...object, metadata }, definitions);
    if (taken.object) locations.set(taken.object, location);
    if (taken.problem) problems.push({ ...taken.problem, location });
  }

  const assumptions = new Map<string, string>();
  const reader: ObjectReader = new ObjectReader([...locations.keys()], {
    owner: async (where, ref) => {
      const object = reader.find(where, ref);
      if (!object) return 'missing';
      const { read, assumption } = scaleOf(object, definitions, (await reader.vpas(where)).has(nameOf(ref)));
      if (assumption) assumptions.set(nameOf(ref), assumption);
      return read;
    },
  });
  return { reader, locations, problems: [...problems, ...givenTwice(locations)], assumptions };
}

function take(written: Manifest, definitions: Definitions): { object?: Manifest; problem?: InputProblem } {
  const name = nameAsWritten(written);
  const applied = asApplied(written);
  if (!('object' in applied)) {
    const message = [name, applied.field, applied.message].filter(Boolean).join(': ');
    return { problem: { ...applied, message, leftOut: name } };
  }
  const problem = isServedByItsCrd(written, definitions) ? undefined : typeProblem(written);
  const isKnown = !problem || bearsOnSizes(written);
  return {
    object: isKnown ? applied.object : undefined,
    problem: problem && { ...problem, message: `${name}: ${problem.message}`, leftOut: isKnown ? undefined : name },
  };
}

function givenTwice(locations: OfflineCluster['locations']): InputProblem[] {
  const earlier = new Map<string, Manifest>();
  return [...locations].flatMap(([object, location]): InputProblem[] => {
    const { namespace, name } = object.metadata;
    const isGenerated = 'generateName' in object.metadata && object.metadata.generateName === name;
    if (isGenerated || !(bearsOnSizes(object) || podFromTemplate(object))) return [];
    const key = `${namespace}/${groupOf(object.apiVersion)}/${nameOf(refTo(object))}`;
    const other = earlier.get(key);
    earlier.set(key, object);
    if (!other || isDeepStrictEqual(other, object)) return [];
    const first = locations.get(other);
    const message = `${nameOf(refTo(object))} in ${namespace} is also given${first ? ` at ${placeOf(first)}` : ''}, with other contents, and only this one is used`;
    return [{ code: 'given-twice', message, location }];
  });
}
