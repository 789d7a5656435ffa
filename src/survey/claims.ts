import type { Manifest } from '../kube/manifest.ts';
import { fieldAt, listAt, templatePathOf } from '../kube/template.ts';

/** The volumes of a pod's spec that mount a claim. A generic ephemeral volume is made anew for each pod, on any node. */
export const claimedVolumesIn = (spec: unknown): unknown[] =>
  listAt(spec, 'volumes').filter((volume) => fieldAt(volume, 'persistentVolumeClaim'));

/** A StatefulSet's controller adds these to each pod, with the workload's name and the pod's ordinal after them. */
export const claimTemplatesOf = (workload: unknown): unknown[] =>
  listAt(workload, 'spec.volumeClaimTemplates').map((each) => fieldAt(each, 'metadata.name'));

export const hasClaims = (workload: Manifest): boolean =>
  claimedVolumesIn(fieldAt(workload, `${templatePathOf(workload).join('.')}.spec`)).length > 0 ||
  claimTemplatesOf(workload).length > 0;
