import * as z from 'zod/mini';
import type { OwnerRead } from '../admission/reader.ts';
import type { Manifest } from '../kube/manifest.ts';
import { nameOf, type OwnerRef, parseScale } from '../kube/owner.ts';
import { isObject, optional, tryParse } from '../kube/schema.ts';
import { labelSelector } from '../kube/selector.ts';
import { fieldAt, podFromTemplate, refTo } from '../kube/template.ts';
import { typeOf } from './kinds.ts';

const scalePaths = z.object({
  specReplicasPath: z.string(),
  statusReplicasPath: z.string(),
  labelSelectorPath: optional(z.string()),
});
const definition = z.object({
  spec: z.object({
    group: z.string(),
    names: z.object({ kind: z.string() }),
    versions: z.array(
      z.object({
        name: z.string(),
        served: optional(z.boolean()),
        subresources: optional(z.object({ scale: optional(scalePaths) })),
      }),
    ),
  }),
});

/** The versions of each CRD, by `group/Kind`. */
export type Definitions = ReadonlyMap<string, z.infer<typeof definition>['spec']['versions']>;

export function definitionsIn(objects: readonly Manifest[]): Definitions {
  const specs = objects
    .filter(({ kind }) => kind === 'CustomResourceDefinition')
    .flatMap((object) => tryParse(definition, object)?.spec ?? []);
  return new Map(specs.map(({ group, names, versions }) => [`${group}/${names.kind}`, versions]));
}

export function isServedByItsCrd(object: Manifest, definitions: Definitions): boolean {
  const versions = definitions.get(typeOf(object)) ?? [];
  return versions.some(({ name, served }) => served && object.apiVersion.endsWith(`/${name}`));
}

const USUAL_PATHS = {
  specReplicasPath: '.spec.replicas',
  statusReplicasPath: '.status.replicas',
  labelSelectorPath: '.status.selector',
};

/** What the /scale of a custom object would return, and what had to be assumed if its CRD is missing. */
export function scaleOf(
  object: Manifest,
  definitions: Definitions,
  isTarget: boolean,
): { read: OwnerRead; assumption?: string } {
  const versions = definitions.get(typeOf(object));
  if (versions) {
    const version = versions.find(({ name }) => object.apiVersion.endsWith(`/${name}`)) ?? versions[0];
    return { read: readScale(object, version?.subresources?.scale) };
  }
  if (typeOf(object) === 'argoproj.io/Rollout') return { read: readScale(object, USUAL_PATHS) };
  const sign = signOfScale(object, isTarget);
  const guess = sign ? `has a /scale, because ${sign}` : 'has no /scale, because it has no status.selector';
  return {
    read: readScale(object, sign ? USUAL_PATHS : undefined),
    assumption: `assumed that ${nameOf(refTo(object))} ${guess}; add its CRD to the input to be sure`,
  };
}

/** Like `scaleOf`, for an owner that is in no file. It must exist, because an object names it as its controller. */
export function scaleOfAbsent(ref: OwnerRef, definitions: Definitions, isTarget: boolean): ReturnType<typeof scaleOf> {
  const object = { apiVersion: ref.apiVersion, kind: ref.kind, metadata: { name: ref.name } };
  if (isTarget || definitions.has(typeOf(ref))) return scaleOf(object, definitions, isTarget);
  const assumption = `${nameOf(ref)} is in no file, and is assumed to have no /scale; if it has one, a VPA must target it and not what it owns: add its CRD to the input to be sure`;
  return { read: 'unscalable', assumption };
}

/** Whether the object was never applied. No controller has seen it then, so a missing status means nothing. */
function isUnapplied({ status, metadata }: Manifest): boolean {
  return !('uid' in metadata) && !(isObject(status) && Object.keys(status).length > 0);
}

function signOfScale(object: Manifest, isTarget: boolean): string | undefined {
  if (typeof fieldAt(object, 'status.selector') === 'string') return 'it has status.selector';
  if (isTarget && isUnapplied(object)) return 'a VPA targets it';
  const selects = !!fieldAt(object, 'spec.selector') && !!podFromTemplate(object);
  return selects ? 'it has a selector and a pod template' : undefined;
}

function readScale(object: Manifest, paths: z.infer<typeof scalePaths> | undefined): OwnerRead {
  if (!paths) return 'unscalable';
  const { specReplicasPath, statusReplicasPath, labelSelectorPath } = paths;
  const selector = labelSelectorPath && fieldAt(object, labelSelectorPath);
  // The Scale of a custom resource has no owner references, so the chain of owners ends here.
  const owner = parseScale(refTo(object), {
    spec: { replicas: fieldAt(object, specReplicasPath) ?? 1 },
    status: { replicas: fieldAt(object, statusReplicasPath), selector },
  });
  if (!labelSelectorPath || selector !== undefined || (paths !== USUAL_PATHS && !isUnapplied(object))) return owner;
  // Assume that the object's controller will publish a selector that matches its pods.
  return { ...owner, selector: tryParse(labelSelector, fieldAt(object, 'spec.selector')) ?? [] };
}
