import { type ContainerHealth, isCrashLooping, wasRecentlyOomKilled } from '../../kube/container-health.ts';
import { indexOfContainer } from '../../kube/pod.ts';
import { lesser, MEBI } from '../../kube/quantity.ts';
import { RESOURCES, type Resource, type Sizes } from '../../kube/resources.ts';
import type { RunningPod } from '../../kube/running-pod.ts';
import { MINUTE_MS } from '../../kube/time.ts';
import { recordOf } from '../annotations/record.ts';
import type { Resolved } from '../policy/resolve.ts';
import type { Symptom } from './bound.ts';

/** A sign that a container is failing, or will count as failing if the sign persists. */
export interface ContainerSymptom {
  readonly container: string;
  readonly symptom: Symptom;
  /** The resources whose size could cause the symptom. Empty if the status names another cause, such as an image. */
  readonly resources: readonly Resource[];
  /** The container's sizes while it shows the symptom. */
  readonly sizes: Sizes;
  /** From when the symptom counts as a failure, in milliseconds since the epoch. Absent if it counts at once. */
  readonly countsAt?: number;
}

const DEFAULT_PERIOD_MS = 2 * MINUTE_MS;
const PERIODS = { notReady: 5, unschedulable: 3 };

// The kubelet reports no error for a sandbox that cannot start within its memory limit. Such a pod looks like one
// that waits for a volume, so only a limit too small for any runtime counts as a failure after a short wait.
const TINY_LIMIT = 4n * MEBI;
const SANDBOX_WAIT_MS = 10_000;

/** The period that `not-ready` and `unschedulable` are timed in: the proving period, or 2 minutes if off or zero. */
export function symptomPeriodMs({ provingPeriod: { value } }: Pick<Resolved, 'provingPeriod'>): number {
  return value === 'off' || value.ms === 0 ? DEFAULT_PERIOD_MS : value.ms;
}

/** At most one symptom for each container. A pod that is terminating, or whose node is gone, has none. */
export function symptomsOf(pod: RunningPod, periodMs: number, now: number): ContainerSymptom[] {
  if (pod.beingDeleted || pod.isOnLostNode) return [];
  return pod.containers.flatMap(({ name: container, sizes }, index) => {
    const health = pod.health[index];
    const found = pod.isScheduled ? health && symptomOnNode(pod, health, sizes, periodMs, now) : undefined;
    if (found) return { container, sizes: sizesOnNode(pod, index, now), ...found };
    if (!pod.unschedulable || pod.isFinished) return [];
    const { since, lacks: resources } = pod.unschedulable;
    const countsAt = since + PERIODS.unschedulable * periodMs;
    return { container, sizes, symptom: 'unschedulable', resources, countsAt };
  });
}

/** The symptoms that have lasted long enough to count as failures. */
export function dueSymptomsOf(pod: RunningPod, periodMs: number, now: number): ContainerSymptom[] {
  return symptomsOf(pod, periodMs, now).filter(({ countsAt = now }) => countsAt <= now);
}

type Found = Omit<ContainerSymptom, 'container' | 'sizes'> & { readonly sizes?: Sizes };

function symptomOnNode(
  pod: RunningPod,
  health: ContainerHealth,
  sizes: Sizes,
  periodMs: number,
  now: number,
): Found | undefined {
  const { name, isReady, state } = health;
  const { scheduledAt = now, readinessSince = now } = pod;
  if (wasKilledAtItsSize(pod, health, now)) return { symptom: 'oom-killed', resources: ['memory'] };
  if (pod.isFinished || state === 'completed') return undefined;
  if (isRefusedForUsage(pod, name)) return { symptom: 'resize-refused', resources: ['memory'], sizes };
  if (state === 'cannot-create') return { symptom: 'not-created', resources: ['memory'] };
  if (pod.lacksSandbox && (sizes.memory.limit?.nanos || TINY_LIMIT) < TINY_LIMIT)
    return { symptom: 'not-created', resources: ['memory'], countsAt: scheduledAt + SANDBOX_WAIT_MS };
  if (isCrashLooping(health, now, pod.resizedAt)) return { symptom: 'crash-loop', resources: RESOURCES };
  if (isReady) return undefined;
  const countsAt = Math.max(readinessSince, pod.scheduledAt ?? 0) + PERIODS.notReady * periodMs;
  return { symptom: 'not-ready', resources: state === 'waiting' ? [] : RESOURCES, countsAt };
}

/** A container that was OOM-killed before a resize, and is ready, has not failed at its present size. */
function wasKilledAtItsSize({ resizedAt = 0, resize }: RunningPod, health: ContainerHealth, now: number): boolean {
  const isSinceResize = !!resize || (health.oomKill?.endedAt ?? 0) >= resizedAt;
  return wasRecentlyOomKilled(health, now) && (!health.isReady || isSinceResize);
}

function isRefusedForUsage({ resize, containers, inEffect }: RunningPod, name: string): boolean {
  if (resize?.state !== 'below-usage') return false;
  if (resize.overLimit?.length) return resize.overLimit.some(({ container }) => container === name);
  const index = containers.findIndex((container) => container.name === name);
  return containers[index]?.sizes.memory.limit?.nanos !== inEffect[index]?.memory.limit?.nanos;
}

/** Whether a resized container is still OOM-killed, so its cgroup may not have the limit that the kubelet reports. */
export function isLimitUncertain(pod: RunningPod, container: string, now: number): boolean {
  const health = pod.health[indexOfContainer(pod, container)];
  return pod.resizedInPlace && !health?.isReady && wasRecentlyOomKilled(health, now);
}

/**
 * The sizes that a container really has. When the memory limit of a crash-looping container is raised in place, the
 * kubelet reports the new limit and leaves the pod's cgroup at the old one (kubernetes/kubernetes#138760).
 */
export function sizesOnNode(pod: RunningPod, index: number, now: number): Sizes {
  const [sizes, health] = [pod.inEffect[index] as Sizes, pod.health[index]];
  if (!pod.resizedInPlace || !health || !sizes.memory.limit || !isCrashLooping(health, now, pod.resizedAt))
    return sizes;
  const createdWith = recordOf(pod)?.results.get(health.name)?.memory.limit;
  return { ...sizes, memory: { ...sizes.memory, limit: lesser(sizes.memory.limit, createdWith) } };
}
