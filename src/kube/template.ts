import * as z from 'zod/mini';
import type { Manifest } from './manifest.ts';
import type { OwnerRef } from './owner.ts';
import { optional, tryParse } from './schema.ts';

const template = z.object({
  metadata: optional(z.object({ labels: z.optional(z.unknown()), annotations: z.optional(z.unknown()) })),
  spec: z.looseObject({ containers: z.array(z.unknown()) }),
});

export function refTo({ apiVersion, kind, metadata }: Manifest): OwnerRef {
  return { apiVersion, kind, name: metadata.name };
}

export function isCore({ apiVersion, kind }: Manifest, coreKind: string): boolean {
  return apiVersion === 'v1' && kind === coreKind;
}

/** The value at a path such as `.spec.replicas` or `spec.containers.0`. */
export function fieldAt(value: unknown, path: string): unknown {
  let node = value;
  for (const key of path.split('.')) {
    if (key === '') continue;
    if (typeof node !== 'object' || node === null || !Object.hasOwn(node, key)) return undefined;
    node = (node as Record<string, unknown>)[key];
  }
  return node;
}

/** Empty if there is no list at the path. */
export function listAt(value: unknown, path: string): unknown[] {
  const list = fieldAt(value, path);
  return Array.isArray(list) ? list : [];
}

/** The path to an object's pod template. Empty for a Pod. */
export function templatePathOf(object: Manifest): string[] {
  if (isCore(object, 'Pod')) return [];
  return fieldAt(object, 'spec.jobTemplate') ? ['spec', 'jobTemplate', 'spec', 'template'] : ['spec', 'template'];
}

/** A pod made from a workload's template, with the workload as its controller. Undefined if there is no template. */
export function podFromTemplate(workload: Manifest): Manifest | undefined {
  const written = !isCore(workload, 'Pod') && fieldAt(workload, templatePathOf(workload).join('.'));
  const { metadata, spec } = tryParse(template, written) ?? {};
  if (!spec) return undefined;
  const { name, namespace } = workload.metadata;
  const ownerReferences = [{ controller: true, ...refTo(workload) }];
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name, namespace, ownerReferences, ...metadata },
    spec,
  } as Manifest;
}
