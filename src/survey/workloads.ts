import { LRUCache } from 'lru-cache';
import * as z from 'zod/mini';
import type { ObjectReader } from '../cluster/readers/object-reader.ts';
import { addTo } from '../kube/groups.ts';
import type { Manifest } from '../kube/manifest.ts';
import { groupOf } from '../kube/names.ts';
import { builtInOwner, controllerRef, nameOf, type OwnerRef } from '../kube/owner.ts';
import { parseRunningPod, type RunningPod } from '../kube/running-pod.ts';
import { optional, tryParse } from '../kube/schema.ts';
import type { Labels } from '../kube/selector.ts';
import { fieldAt, isCore, listAt, podFromTemplate, refTo } from '../kube/template.ts';
import { oncePerKey } from '../once.ts';
import { toCandidate } from '../vpa/match.ts';
import { isVpa, VPA_API_VERSION, VPA_KIND } from '../vpa/vpa.ts';
import { memoize } from './memoize.ts';

/** `namespace/Kind/name` */
export function keyOf(namespace: string | undefined, ref: Pick<OwnerRef, 'kind' | 'name'>): string {
  return `${namespace}/${nameOf(ref)}`;
}

const workloadRef = optional(z.object({ apiVersion: optional(z.string()), kind: z.string(), name: z.string() }));

/** The object whose pod template an Argo Rollout borrows through `workloadRef`. */
export function lenderOf(workload: Manifest, reader: ObjectReader): Manifest | undefined {
  const ref = tryParse(workloadRef, fieldAt(workload, 'spec.workloadRef'));
  return ref && reader.find(workload.metadata.namespace ?? '', { ...ref, apiVersion: ref.apiVersion ?? 'apps/v1' });
}

/** The pod that a workload would create next. */
export function templatePodOf(workload: Manifest, reader: ObjectReader): Manifest | undefined {
  const own = podFromTemplate(workload);
  const lender = own ? undefined : lenderOf(workload, reader);
  if (!lender) return own;
  const template = fieldAt(lender, 'spec.template') ?? fieldAt(lender, 'template');
  return podFromTemplate({ ...workload, spec: { template } });
}

export function makesPods(object: Manifest, reader: ObjectReader): boolean {
  return !!builtInOwner(object) || !!templatePodOf(object, reader);
}

/** A pod that an API server has stored, and not one in a manifest. */
export function isStoredPod(object: Manifest): boolean {
  return isCore(object, 'Pod') && !!(fieldAt(object, 'metadata.uid') ?? fieldAt(object, 'status.phase'));
}

/** Whether a pod has ended or is being deleted, so that its controller no longer counts it. */
export function isFinished(pod: Manifest): boolean {
  const phase = fieldAt(pod, 'status.phase');
  return phase === 'Succeeded' || phase === 'Failed' || !!fieldAt(pod, 'metadata.deletionTimestamp');
}

// A workload's pods are parsed many times in a row, so cache a few owners. Caching all would double our memory.
const parsedPods = new LRUCache<string, WeakMap<Manifest, RunningPod>>({ max: 64 });

/** Parses a stored pod. A pod that has run counts as scheduled, because a hand-written file may omit nodeName. */
export function runningPodOf(json: Manifest): RunningPod {
  const owner = `${json.metadata.namespace}/${fieldAt(json, 'metadata.ownerReferences.0.name')}`;
  const siblings = oncePerKey<string, WeakMap<Manifest, RunningPod>>(parsedPods, owner, () => new WeakMap());
  return oncePerKey(siblings, json, () => {
    const pod = parseRunningPod(json);
    const hasRun = !pod.isScheduled && !pod.unschedulable && fieldAt(json, 'status.phase') !== 'Pending';
    return hasRun ? { ...pod, isScheduled: true } : pod;
  });
}

export function controllerRefOf(object: Manifest): OwnerRef | undefined {
  return tryParse(controllerRef, fieldAt(object, 'metadata.ownerReferences'));
}

function controllerOf(object: Manifest, reader: ObjectReader): Manifest | undefined {
  const ref = controllerRefOf(object);
  return ref && reader.find(object.metadata.namespace ?? '', ref);
}

export function labelsOf({ metadata }: Manifest): Labels {
  return new Map(Object.entries(metadata.labels ?? {}));
}

export const CONTAINER_LISTS = ['containers', 'initContainers'] as const;

export function containersOf(pod: Manifest, list: (typeof CONTAINER_LISTS)[number]): unknown[] {
  return listAt(pod, `spec.${list}`);
}

/** The names of a pod's containers and init containers. */
export function containerNamesOf(pod: Manifest): string[] {
  return CONTAINER_LISTS.flatMap((list) => containersOf(pod, list)).map((each) => String(fieldAt(each, 'name')));
}

/** Indexes the stored pods, newest first, by workload and by the `keyOf` of their controller. */
const ownershipIn = memoize((reader: ObjectReader) => {
  const byWorkload = new Map<Manifest, Manifest[]>();
  const byController = new Map<string, Manifest[]>();
  const workloadOfPod = new Map<Manifest, Manifest>();
  const createdAt = (pod: Manifest): string => String(fieldAt(pod, 'metadata.creationTimestamp'));
  for (const pod of reader.objects.filter(isStoredPod).sort((a, b) => (createdAt(a) > createdAt(b) ? -1 : 1))) {
    const controller = controllerRefOf(pod);
    const key = controller && keyOf(pod.metadata.namespace, controller);
    const sibling = key && isOperator(controller) && byController.get(key)?.[0];
    const workload = (sibling && workloadOfPod.get(sibling)) || topOwnerOf(pod, reader);
    if (key) addTo(byController, key, pod);
    addTo(byWorkload, workload, pod);
    workloadOfPod.set(pod, workload);
  }
  return { byWorkload, byController, workloadOfPod };
});

const isOperator = ({ apiVersion }: OwnerRef): boolean => groupOf(apiVersion).includes('.');

/** A custom resource that creates pods directly is their workload, even if its kind was not listed. */
function topOwnerOf(object: Manifest, reader: ObjectReader): Manifest {
  const seen = new Set<Manifest>();
  let top = object;
  for (let owner = controllerOf(top, reader); owner && makesPods(owner, reader); owner = controllerOf(top, reader)) {
    if (seen.has(owner)) return object;
    seen.add(owner);
    top = owner;
  }
  const ref = isStoredPod(top) && controllerRefOf(top);
  if (!ref || !isOperator(ref)) return top;
  const { apiVersion, kind, name } = ref;
  return controllerOf(top, reader) ?? { apiVersion, kind, metadata: { name, namespace: top.metadata.namespace } };
}

/** An object's top-level workload, such as the Deployment of a ReplicaSet or a pod. With no owner, the object. */
export function workloadOf(object: Manifest, reader: ObjectReader): Manifest {
  return ownershipIn(reader).workloadOfPod.get(object) ?? topOwnerOf(object, reader);
}

/** The stored pods of a workload, or of one of its ReplicaSets or Jobs, newest first. Finished pods are included. */
export function storedPodsOf(owner: Manifest, reader: ObjectReader): readonly Manifest[] {
  return ownershipIn(reader).byWorkload.get(owner) ?? podsControlledBy(owner.metadata.namespace, refTo(owner), reader);
}

export function podsControlledBy(
  namespace: string | undefined,
  controller: OwnerRef,
  reader: ObjectReader,
): readonly Manifest[] {
  return ownershipIn(reader).byController.get(keyOf(namespace, controller)) ?? [];
}

/** A workload's stored pods that have not ended and are not being deleted. */
export function livePodsOf(workload: Manifest | undefined, reader: ObjectReader): Manifest[] {
  return workload ? storedPodsOf(workload, reader).filter((pod) => !isFinished(pod)) : [];
}

/** The object that a VPA targets. */
export function targetObjectOf(vpa: Manifest, reader: ObjectReader): Manifest | undefined {
  const target = toCandidate(vpa)?.target;
  return target && reader.find(vpa.metadata.namespace ?? '', { ...target, apiVersion: target.apiVersion ?? 'apps/v1' });
}

export function vpaNamed(name: string, namespace: string, reader: ObjectReader): Manifest | undefined {
  return reader.find(namespace, { apiVersion: VPA_API_VERSION, kind: VPA_KIND, name });
}

export function namespaceOf({ metadata }: Manifest, reader: ObjectReader): Manifest | undefined {
  return reader.find('', { apiVersion: 'v1', kind: 'Namespace', name: metadata.namespace ?? '' });
}

/** The top owner of everything that is a pod or makes pods, and each custom resource that a VPA targets. */
export function workloadsOf(reader: ObjectReader, namespace: string | undefined): Manifest[] {
  const objects = reader.objects.filter(({ metadata }) => !namespace || metadata.namespace === namespace);
  const workloads = new Set(
    objects
      .filter((each) => (isCore(each, 'Pod') ? !(isStoredPod(each) && isFinished(each)) : makesPods(each, reader)))
      .map((each) => workloadOf(each, reader)),
  );
  const controllers = new Set([...workloads].map((each) => controllerOf(each, reader)));
  for (const vpa of objects.filter(isVpa)) {
    const object = targetObjectOf(vpa, reader);
    if (object && isOperator(refTo(object)) && !controllers.has(object) && !makesPods(object, reader))
      workloads.add(object);
  }
  const labelOf = (object: Manifest): string => `${object.metadata.namespace} ${nameOf(refTo(object))}`;
  return [...workloads].sort((a, b) => (labelOf(a) < labelOf(b) ? -1 : 1));
}
