import type { ClusterWriter, MergePatch } from '../cluster/client/writer.ts';
import { ClusterError } from '../errors.ts';
import type { Manifest, ManifestRef } from '../kube/manifest.ts';

const ATTEMPTS = 5;

/**
 * Updates an object, retrying on a conflict, and resolves with the object as it was before. `change` returns the new
 * object, a merge `patch` that names the stored `resourceVersion`, or undefined to write nothing.
 */
export async function edit(
  writer: ClusterWriter,
  object: ManifestRef,
  change: (stored: Manifest) => Manifest | { kind?: never; patch: MergePatch } | undefined,
): Promise<Manifest | undefined> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const stored = await writer.get(object);
    const changed = stored && change(stored);
    if (!changed) return stored;
    if (await (changed.kind === undefined ? writer.merge(object, changed.patch) : writer.update(changed)))
      return stored;
  }
  throw new ClusterError('refused', `something else keeps changing ${object.kind}/${object.metadata.name}`);
}
