import * as z from 'zod/mini';
import { check, optional } from '../../kube/schema.ts';
import type { Located } from '../input.ts';
import { qualifiedNameOf } from '../unseen.ts';
import { type Delivery, metadataSchema, OPTIONAL } from './delivery.ts';

const { text, flag, list } = OPTIONAL;
const reference = z.object({ kind: z.string(), name: z.string() });

const kustomization = z.object({
  spec: z.object({
    path: text,
    sourceRef: optional(reference),
    targetNamespace: text,
    namePrefix: text,
    nameSuffix: text,
    patches: list,
    patchesStrategicMerge: list,
    patchesJson6902: optional(z.array(z.object({ patch: z.unknown(), target: z.unknown() }))),
    components: list,
    ignoreMissingComponents: flag,
    commonMetadata: optional(metadataSchema),
    kubeConfig: optional(z.record(z.string(), optional(z.object({ name: text })))),
    postBuild: optional(
      z.object({
        substitute: optional(z.record(z.string(), z.coerce.string())),
        substituteFrom: optional(z.array(reference)),
      }),
    ),
  }),
});

/** The source that `flux bootstrap` creates, which is the repository itself. */
export const BOOTSTRAP_SOURCE = 'flux-system';

/** What a Flux Kustomization applies. `cluster` is where the Kustomization itself is. */
export function fluxDeliveries({ object, location }: Located, cluster?: string): Delivery[] {
  const about = { name: qualifiedNameOf(object), location };
  const parsed = check(kustomization, object);
  if (!('value' in parsed))
    return [{ ...about, fault: parsed.faults[0], source: '', settings: { edits: {}, files: {} } }];
  const { spec } = parsed.value;
  // With neither field, the object is a Kustomize patch of a Flux Kustomization.
  if (!spec.sourceRef && !spec.path) return [];
  const { namePrefix, nameSuffix, components, postBuild, commonMetadata, ignoreMissingComponents } = spec;
  const patches = [
    ...(spec.patches ?? []),
    ...(spec.patchesStrategicMerge ?? []).map((patch) => ({ patch: JSON.stringify(patch) })),
    ...(spec.patchesJson6902 ?? []).map(({ patch, target }) => ({ patch: JSON.stringify(patch), target })),
  ];
  const [remote] = Object.values(spec.kubeConfig ?? {});
  const delivery = {
    ...about,
    source: spec.sourceRef?.name ?? BOOTSTRAP_SOURCE,
    path: spec.path ?? '.',
    mayBootstrap: !remote && spec.sourceRef?.name === object.metadata.name,
    variablesFrom: postBuild?.substituteFrom?.map((each) => ({ ...each, namespace: object.metadata.namespace })),
    settings: {
      cluster: remote?.name ?? cluster,
      namespace: spec.targetNamespace,
      edits: { namePrefix, nameSuffix, patches, components },
      ignoreMissingComponents,
      files: { recurse: true, include: '*.{yaml,yml}' },
      generatesKustomization: true,
      commonMetadata,
      variables: postBuild && (postBuild.substitute ?? {}),
    },
  };
  return [delivery];
}
