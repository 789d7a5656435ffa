import * as z from 'zod/mini';
import { MalformedError } from '../errors.ts';
import type { Operation } from '../kube/json-patch.ts';
import type { ManifestRef } from '../kube/manifest.ts';
import { optional, parse } from '../kube/schema.ts';
import { VPA_GROUP, VPA_PLURAL } from '../vpa/vpa.ts';

export const VPA_CRD: ManifestRef = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: `${VPA_PLURAL}.${VPA_GROUP}` },
};

export const TARGET_NAME = { jsonPath: '.spec.targetRef.name' } as const;

const definition = z.object({
  spec: z.object({
    versions: z.array(
      z.object({ name: z.string(), selectableFields: optional(z.array(z.object({ jsonPath: z.string() }))) }),
    ),
  }),
});

/** The index of v1 among a CRD's versions, and its selectable fields. */
export function selectableFieldsOf(crd: unknown): { index: number; fields?: readonly { jsonPath: string }[] } {
  const { versions } = parse(definition, crd, 'the VPA CRD').spec;
  const index = versions.findIndex(({ name }) => name === 'v1');
  if (index < 0) throw new MalformedError('the VPA CRD has no version v1');
  return { index, fields: versions[index]?.selectableFields };
}

/** A JSON patch for `crd`, or else for upstream's CRD. It fails if the selectable fields differ, so none is lost. */
export function selectableFieldPatch(crd?: unknown): Operation[] {
  const { index, fields } = crd === undefined ? { index: 0, fields: undefined } : selectableFieldsOf(crd);
  const path = `/spec/versions/${index}/selectableFields`;
  const others = (fields ?? []).filter(({ jsonPath }) => jsonPath !== TARGET_NAME.jsonPath);
  return [
    { op: 'test', path: `/spec/versions/${index}/name`, value: 'v1' },
    // In the API server's JSON patch `test`, an absent field equals null.
    { op: 'test', path, value: fields ?? null },
    { op: 'add', path, value: [...others, TARGET_NAME] },
  ];
}
