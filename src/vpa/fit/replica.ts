import * as z from 'zod/mini';
import { controllerRef, type OwnerRef } from '../../kube/owner.ts';
import { asCharged, growthBetween, type Usage } from '../../kube/quota-use.ts';
import type { Sizes } from '../../kube/resources.ts';
import type { RunningPod } from '../../kube/running-pod.ts';
import { optional, parse, stringMap, time } from '../../kube/schema.ts';
import type { Labels } from '../../kube/selector.ts';
import { lastResize } from '../../kube/stored-pod.ts';
import { oncePerKey } from '../../once.ts';
import { parseRecord, RECORD_ANNOTATION } from '../annotations/record.ts';

/** The few fields of a pod that the quota reserve needs. */
export interface Replica {
  readonly name: string;
  readonly controller?: OwnerRef;
  /** Set for a terminating pod. Its controller no longer counts such a pod, but a quota still does. */
  readonly goneBy?: number;
  /** The pod's size minus its original size. Absent if the pod has no record. */
  readonly growth?: Usage;
  /** After a resize, the record no longer shows the pod's size. */
  readonly resizedInPlace: boolean;
  /** What a quota counts for each container. Absent if only the pod's metadata was read. */
  readonly sizes?: ReadonlyMap<string, Sizes>;
}

/** A count of the matching pods that are not terminating, and the first few matching pods. */
export interface ReplicaSample {
  readonly live: number;
  readonly sample: readonly Replica[];
}

const replica = z.object({
  metadata: z.object({
    name: z.string(),
    deletionTimestamp: time,
    ownerReferences: controllerRef,
    annotations: optional(stringMap),
    managedFields: lastResize,
  }),
});

function withGrowth(pod: Replica, annotations: Labels | undefined): Replica {
  const recorded = parseRecord(annotations?.get(RECORD_ANNOTATION), pod.controller);
  return { ...pod, growth: recorded && growthBetween(recorded.originals, pod.sizes ?? recorded.results) };
}

/** Builds a replica from a pod's metadata alone. */
export function toReplica(json: unknown): Replica {
  const { metadata } = parse(replica, json, 'a pod');
  const { name, ownerReferences: controller, deletionTimestamp: goneBy, annotations, managedFields } = metadata;
  return withGrowth({ name, controller, goneBy, resizedInPlace: managedFields !== undefined }, annotations);
}

// Cached, because the updater asks about each of a workload's pods, and every answer counts all the other pods.
const replicas = new WeakMap<RunningPod, Replica>();

export function asReplica(pod: RunningPod): Replica {
  return oncePerKey(replicas, pod, () => {
    const { name, controller, goneBy, annotations, resizedInPlace } = pod;
    const sizes = new Map(asCharged(pod).containers.map((each) => [each.name, each.sizes]));
    return withGrowth({ name, controller, goneBy, resizedInPlace, sizes }, annotations);
  });
}
