import type { Manifest } from '../kube/manifest.ts';
import { fieldAt, listAt, templatePathOf } from '../kube/template.ts';

/** The volumes of a pod spec that mount a PVC. Generic ephemeral volumes are left out: they tie a pod to no node. */
export const claimedVolumesIn = (spec: unknown): unknown[] =>
  listAt(spec, 'volumes').filter((volume) => fieldAt(volume, 'persistentVolumeClaim'));

/** The names of a StatefulSet's volumeClaimTemplates. Each pod's PVC is named `TEMPLATE-STATEFULSET-ORDINAL`. */
export const claimTemplatesOf = (workload: unknown): unknown[] =>
  listAt(workload, 'spec.volumeClaimTemplates').map((each) => fieldAt(each, 'metadata.name'));

export const hasClaims = (workload: Manifest): boolean =>
  claimedVolumesIn(fieldAt(workload, `${templatePathOf(workload).join('.')}.spec`)).length > 0 ||
  claimTemplatesOf(workload).length > 0;
