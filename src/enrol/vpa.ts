import { createHash } from 'node:crypto';
import type { Manifest } from '../kube/manifest.ts';
import type { OwnerRef } from '../kube/owner.ts';
import { isObject } from '../kube/schema.ts';
import { VPA_API_VERSION, VPA_KIND } from '../vpa/vpa.ts';
import { type Entry, MANAGED_BY, type VpaEntry } from './inventory.ts';

const OUR_NAME = 'vpa-webhook';

// The recommender names a checkpoint `VPA-CONTAINER`, which must fit in 253 characters.
const MAX_NAME = 253 - 1 - 63;

/** Names for a workload's VPA: `shop-deployment`, and the same with a hash in case that is taken or too long. */
export function namesFor({ kind, name }: Pick<OwnerRef, 'kind' | 'name'>): string[] {
  const plain = `${name}-${kind.toLowerCase()}`;
  const digest = createHash('sha256').update(plain).digest('hex').slice(0, 8);
  const other = `${plain.slice(0, MAX_NAME - 1 - digest.length).replace(/[-.]+$/, '')}-${digest}`;
  return plain.length > MAX_NAME ? [other] : [plain, other];
}

/**
 * The workload that we generated a VPA for: its owner, or its target if a restore or `--cascade=orphan` has removed the
 * owner reference. Undefined if we did not generate the VPA, as with a user's copy that has our label and another name.
 */
export function madeFor({ name, managedBy, controller, target }: VpaEntry): VpaEntry['target'] {
  const workload = controller ?? target;
  return managedBy === OUR_NAME && workload && namesFor(workload).includes(name) ? workload : undefined;
}

/** A VPA to keep in git. It has neither our label nor an owner reference, so enrolment never changes it. */
export function plainVpa(name: string, workload: Entry, updateMode: string): Manifest {
  return {
    apiVersion: VPA_API_VERSION,
    kind: VPA_KIND,
    metadata: { name, namespace: workload.namespace },
    spec: { targetRef: targetRefTo(workload), updatePolicy: { updateMode } },
  };
}

/** `vpa` with our label, owner reference, `targetRef` and `updateMode`. Its other fields are unchanged. */
export function asOurs(vpa: Manifest, workload: Entry, updateMode: string): Manifest {
  const { ownerReferences = [], ...metadata }: Manifest['metadata'] & { ownerReferences?: { controller?: boolean }[] } =
    vpa.metadata;
  const owner = { ...targetRefTo(workload), uid: workload.uid, controller: true };
  const owned = {
    ...metadata,
    labels: { ...metadata.labels, [MANAGED_BY]: OUR_NAME },
    ownerReferences: [owner, ...ownerReferences.filter(({ controller }) => !controller)],
  };
  const spec = isObject(vpa.spec) ? vpa.spec : {};
  const updatePolicy = { ...(isObject(spec.updatePolicy) && spec.updatePolicy), updateMode };
  return { ...vpa, metadata: owned, spec: { ...spec, targetRef: targetRefTo(workload), updatePolicy } };
}

export function isUpToDate({ target, controller, updateMode }: VpaEntry, workload: Entry, wantedMode: string): boolean {
  const { apiVersion, kind, name, uid } = workload;
  const targetsIt = target?.apiVersion === apiVersion && target.kind === kind && target.name === name;
  return targetsIt && controller?.uid === uid && updateMode === wantedMode;
}

function targetRefTo({ apiVersion, kind, name }: Entry): OwnerRef {
  return { apiVersion, kind, name };
}
