import { isDeepStrictEqual } from 'node:util';
import { ObjectReader } from '../cluster/readers/object-reader.ts';
import type { Manifest } from '../kube/manifest.ts';
import { groupOf } from '../kube/names.ts';
import { builtInOwner, controllerRef, nameOf, type OwnerRef } from '../kube/owner.ts';
import { tryParse } from '../kube/schema.ts';
import { fieldAt, isCore, podFromTemplate, refTo } from '../kube/template.ts';
import { asApplied } from './as-applied.ts';
import { type Definitions, definitionsIn, isServedByItsCrd, scaleOf, scaleOfAbsent } from './custom-owners.ts';
import { type InputFinding, inNamespace, type Located, type Location, nameAsWritten, placeOf } from './input.ts';
import { hpaOfScaledObject } from './keda.ts';
import { affectsSizes, isHpa, typeFinding } from './kinds.ts';

/** Manifests, as a cluster would hold them once they were applied. */
export interface OfflineCluster {
  readonly reader: ObjectReader;
  /** The location of every accepted object, even one that a later object of the same name replaced. */
  readonly locations: ReadonlyMap<Manifest, Location | undefined>;
  /** The objects whose manifest names no namespace. */
  readonly unplaced: ReadonlySet<Manifest>;
  readonly findings: readonly InputFinding[];
  /** What was assumed about custom owners whose CRD is not in the input, by `Kind/name`. Grows as owners are read. */
  readonly assumptions: ReadonlyMap<string, string>;
}

/** An object without a namespace goes in `namespace`, else in the only one that the others name, else in `default`. */
export function offlineCluster(located: readonly Located[], namespace?: string): OfflineCluster {
  const written = located.map(({ object }) => object);
  const [named, ...others] = new Set(written.filter(affectsSizes).flatMap(({ metadata }) => metadata.namespace || []));
  const fallback = namespace ?? (others.length === 0 && typeof named === 'string' ? named : 'default');
  const definitions = definitionsIn(written);

  const locations = new Map<Manifest, Location | undefined>();
  const unplaced = new Set<Manifest>();
  const findings: InputFinding[] = [];
  for (const { object, location } of located) {
    const taken = take(inNamespace(object, object.metadata.namespace || fallback), definitions);
    if (taken.object) locations.set(taken.object, location);
    if (taken.object && !object.metadata.namespace) unplaced.add(taken.object);
    if (taken.finding) findings.push({ kind: object.kind, ...taken.finding, location });
  }

  const assumptions = new Map<string, string>();
  const objects = [...locations.keys()];
  const controllers = new Set(objects.flatMap(customControllerOf));
  const reader: ObjectReader = new ObjectReader(
    [...objects.flatMap((each) => hpaOfScaledObject(each) ?? []), ...objects],
    {
      owner: async (where, ref) => {
        const object = reader.find(where, ref);
        if (!object && !controllers.has(keyOf(where, ref))) return 'missing';
        const isTarget = (await reader.vpas(where)).has(nameOf(ref));
        const { read, assumption } = object
          ? scaleOf(object, definitions, isTarget)
          : scaleOfAbsent(ref, definitions, isTarget);
        if (assumption) assumptions.set(nameOf(ref), assumption);
        return read;
      },
    },
  );
  return {
    reader,
    locations,
    unplaced,
    findings: [...findings, ...givenTwice(locations), ...withoutTemplate(locations, reader)],
    assumptions,
  };
}

function keyOf(namespace: string | undefined, ref: OwnerRef): string {
  return `${namespace}/${groupOf(ref.apiVersion)}/${nameOf(ref)}`;
}

function customControllerOf(object: Manifest): string[] {
  const ref = tryParse(controllerRef, fieldAt(object, 'metadata.ownerReferences'));
  return ref && !builtInOwner(ref) ? [keyOf(object.metadata.namespace, ref)] : [];
}

function take(written: Manifest, definitions: Definitions): { object?: Manifest; finding?: InputFinding } {
  const name = nameAsWritten(written);
  const applied = asApplied(written);
  if (!('object' in applied)) {
    const message = [name, applied.field, applied.message].filter(Boolean).join(': ');
    // Keep a malformed Namespace, because the objects in it still belong to it.
    if (isCore(written, 'Namespace')) return { object: written, finding: { ...applied, message } };
    return { finding: { ...applied, message, leftOut: [name] } };
  }
  const finding = isServedByItsCrd(written, definitions) ? undefined : typeFinding(written);
  // An object at a version that is no longer served still shows what was meant.
  const isKnown = !finding || affectsSizes(written) || (finding.code === 'unserved-version' && isHpa(written));
  const meant = nameAsWritten({ ...written, kind: finding?.kind ?? written.kind });
  return {
    object: isKnown ? applied.object : undefined,
    finding: finding && { ...finding, message: `${name}: ${finding.message}`, leftOut: isKnown ? [] : [meant] },
  };
}

/** Reports each Argo Rollout whose `workloadRef` is not in the build, as when a chart makes that Deployment. */
function withoutTemplate(locations: OfflineCluster['locations'], reader: ObjectReader): InputFinding[] {
  return [...locations].flatMap(([object, location]): InputFinding[] => {
    const [kind, name] = ['kind', 'name'].map((field) => String(fieldAt(object, `spec.workloadRef.${field}`) ?? ''));
    const apiVersion = String(fieldAt(object, 'spec.workloadRef.apiVersion') ?? 'apps/v1');
    if (!kind || !name || reader.find(object.metadata.namespace ?? '', { apiVersion, kind, name })) return [];
    const message = `${nameAsWritten(object)} takes its pod template from ${kind}/${name}, which is not built with it: its VPA must target the ${object.kind}`;
    return [{ code: 'not-read', message, location, leftOut: [nameAsWritten(object)] }];
  });
}

function givenTwice(locations: OfflineCluster['locations']): InputFinding[] {
  const earlier = new Map<string, Manifest>();
  return [...locations].flatMap(([object, location]): InputFinding[] => {
    const { namespace, name } = object.metadata;
    const isGenerated = 'generateName' in object.metadata && object.metadata.generateName === name;
    if (isGenerated || !(affectsSizes(object) || podFromTemplate(object))) return [];
    const key = keyOf(namespace, refTo(object));
    const other = earlier.get(key);
    earlier.set(key, object);
    if (!other || isDeepStrictEqual(other, object)) return [];
    const first = locations.get(other);
    const message = `${nameOf(refTo(object))} in ${namespace} is also given${first ? ` at ${placeOf(first)}` : ''}, with other contents, and only this one is used`;
    return [{ code: 'given-twice', message, location }];
  });
}
