import * as z from 'zod/mini';
import type { Manifest } from './manifest.ts';
import type { OwnerRef } from './owner.ts';
import { check, optional } from './schema.ts';

const template = z.object({
  metadata: optional(z.object({ labels: z.optional(z.unknown()), annotations: z.optional(z.unknown()) })),
  spec: z.looseObject({ containers: z.array(z.unknown()) }),
});
const withTemplate = z.object({ spec: z.object({ template }) });
const withJobTemplate = z.object({ spec: z.object({ jobTemplate: withTemplate }) });

export function refTo({ apiVersion, kind, metadata }: Manifest): OwnerRef {
  return { apiVersion, kind, name: metadata.name };
}

/** The next pod of a workload, which it owns directly. Undefined if the workload has no pod template. */
export function podFromTemplate(workload: Manifest): Manifest | undefined {
  const inJob = check(withJobTemplate, workload);
  const found = check(withTemplate, 'value' in inJob ? inJob.value.spec.jobTemplate : workload);
  if (!('value' in found)) return undefined;
  const { metadata, spec } = found.value.spec.template;
  const { name, namespace } = workload.metadata;
  const ownerReferences = [{ ...refTo(workload), controller: true }];
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { ...metadata, name, namespace, ownerReferences },
    spec,
  } as Manifest;
}
