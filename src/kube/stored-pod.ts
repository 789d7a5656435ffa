import * as z from 'zod/mini';
import { requirements } from './resources.ts';
import { listOf, optional, time } from './schema.ts';

// The fields that a pod gains once it is stored and scheduled. pod.ts parses the fields that it is created with.

const text = optional(z.string());
const count = optional(z.number());
const terminated = z.object({ reason: text, exitCode: count, startedAt: time, finishedAt: time });
const state = optional(
  z.object({
    running: optional(z.object({ startedAt: time })),
    waiting: optional(z.object({ reason: text })),
    terminated: optional(terminated),
  }),
);

const containerStatus = z.object({
  name: text,
  ready: optional(z.boolean()),
  restartCount: count,
  resources: requirements,
  state,
  lastState: state,
});
export type ContainerStatus = z.infer<typeof containerStatus>;
export type Termination = z.infer<typeof terminated>;

export const podCondition = z.object({
  type: text,
  status: text,
  reason: text,
  message: text,
  lastTransitionTime: time,
  observedGeneration: count,
});
export type PodCondition = z.infer<typeof podCondition>;

/** Parses `managedFields`, and keeps only the time of the last write to the pod's `resize` subresource, if any. */
export const lastResize = optional(
  z.pipe(
    listOf(z.object({ subresource: text, time })),
    z.transform((entries) => {
      const times = entries.filter(({ subresource }) => subresource === 'resize').map((each) => each.time ?? 0);
      return times.length > 0 ? Math.max(...times) : undefined;
    }),
  ),
);

export const storedPod = z.object({
  metadata: z.object({
    namespace: text,
    uid: text,
    generation: count,
    creationTimestamp: time,
    deletionTimestamp: time,
    deletionGracePeriodSeconds: count,
    managedFields: lastResize,
  }),
  spec: z.object({
    nodeName: text,
    terminationGracePeriodSeconds: count,
    readinessGates: optional(listOf(z.object({ conditionType: text }))),
  }),
  status: optional(
    z.object({
      phase: text,
      startTime: time,
      observedGeneration: count,
      conditions: optional(listOf(podCondition)),
      containerStatuses: optional(listOf(containerStatus)),
    }),
  ),
});
export type StoredPod = z.infer<typeof storedPod>;
