import type { ObjectReader } from '../cluster/readers/object-reader.ts';
import type { Manifest } from '../kube/manifest.ts';
import { nameOf } from '../kube/owner.ts';
import { fieldAt, refTo } from '../kube/template.ts';
import type { Fixable } from './finding.ts';
import { memoize } from './memoize.ts';
import { controllerRefOf, lenderOf } from './workloads.ts';

const borrowersIn = memoize(
  (reader: ObjectReader) => new Map(reader.objects.map((each) => [lenderOf(each, reader), each])),
);

/** The Argo Rollout whose `workloadRef` names a workload, or the copy that Flagger runs in its place. */
export function borrowerOf(workload: Manifest, reader: ObjectReader): Manifest | undefined {
  const ref = refTo(workload);
  const primary = reader.find(workload.metadata.namespace ?? '', { ...ref, name: `${ref.name}-primary` });
  return (
    borrowersIn(reader).get(workload) ?? (primary && controllerRefOf(primary)?.kind === 'Canary' ? primary : undefined)
  );
}

/** Whether an Argo Rollout's `workloadRef.scaleDown` scales this workload to zero. */
export function isScaledDown(workload: Manifest, reader: ObjectReader): boolean {
  const scaleDown = fieldAt(borrowerOf(workload, reader), 'spec.workloadRef.scaleDown');
  return scaleDown === 'onsuccess' || scaleDown === 'progressively';
}

/** Reports a VPA whose target's pods are run by a Rollout or Flagger. Printed after "VPA NAME targets KIND/NAME, ". */
export async function lentTemplate(target: Manifest | undefined, reader: ObjectReader): Promise<Fixable | undefined> {
  const borrower = target && borrowerOf(target, reader);
  if (!borrower) return undefined;
  const { namespace = '' } = borrower.metadata;
  const [ref, name] = [refTo(borrower), nameOf(refTo(borrower))];
  const hasOwn = (await reader.vpas(namespace)).has(name);
  // During a migration both workloads run pods, and each may have a VPA.
  if (hasOwn && fieldAt(target, 'spec.replicas') !== 0 && !isScaledDown(target, reader)) return undefined;
  const how = lenderOf(borrower, reader) ? 'takes its template through workloadRef' : 'Flagger runs in its place';
  return {
    code: 'not-topmost',
    message: `but the pods belong to ${name}, which ${how}, so this VPA sizes none of them`,
    fix: hasOwn ? `delete it: ${name} has a VPA of its own` : `set its targetRef to ${name}, of ${ref.apiVersion}`,
    meant: hasOwn ? undefined : { namespace, kind: ref.kind, name: ref.name },
  };
}
