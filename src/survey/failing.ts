import type { Pod } from '../kube/pod.ts';
import { nanosOf } from '../kube/quantity.ts';
import type { Resource, Side, Sizes } from '../kube/resources.ts';
import { sideOf } from '../vpa/fallback/bound.ts';
import { type ContainerFailure, findFailures, type SizedPod } from '../vpa/fallback/failures.ts';
import { readableSize } from './sizes.ts';
import type { LivePod } from './written.ts';

/** The request or limit at which a container fails, and its value as written in the manifest. */
export interface Cut {
  readonly container: string;
  readonly resource: Resource;
  readonly side: Side;
  /** Absent if the manifest sets no such request or limit. */
  readonly written?: string;
  readonly running: string;
}

export interface FailedContainer extends ContainerFailure {
  /** Absent if the size is not the cause. */
  readonly cut?: Cut;
}

/** How a workload's pods fail at a size that a VPA gave them. All but `restarts` count pods. */
export interface Failing {
  readonly pods: number;
  readonly oomKilled: number;
  readonly notReady: number;
  /** The pods that are Pending because no node has enough free CPU or memory. */
  readonly unschedulable: number;
  readonly restarts: number;
  /** The likeliest cause. */
  readonly cut: Cut;
}

/** `findFailures` waits five periods for an unready pod, so this period reports such a pod after two minutes. */
const PERIOD_MS = (2 * 60_000) / 5;

/** Older OOM kills of finished pods are not reported, because a Job keeps failed pods long after it is fixed. */
const FAILED_POD_MS = 24 * 3_600_000;

/**
 * Finds failing containers as the fallback does, but with shorter waits, because a report evicts nothing. A Pending pod
 * counts at once, and so does an OOM kill of any age at a container's current size.
 */
export function failuresOf(pods: readonly LivePod[], now: number): FailedContainer[] {
  const atOnce = ({ running, written }: LivePod): SizedPod => {
    const countsFrom = running.isFinished ? now - FAILED_POD_MS : (running.isReady && running.resizedAt) || 0;
    const unschedulable = running.unschedulable && { ...running.unschedulable, since: 0 };
    const health = running.health.map(({ oomKill, isReady, ...rest }) => ({
      ...rest,
      // A file may give a ready pod no containerStatuses.
      isReady: isReady || (running.isReady && rest.state === 'waiting' && !oomKill),
      oomKill: oomKill && oomKill.endedAt >= countsFrom ? { ...oomKill, endedAt: now } : oomKill,
    }));
    return { running: { ...running, unschedulable, health }, written };
  };
  const { failures } = findFailures(pods.map(atOnce), PERIOD_MS, now);
  const written = new Map(pods.map((pod) => [pod.running.name, pod.written]));
  return failures.map((failure) => ({ ...failure, cut: cutOf(failure, written.get(failure.pod.name)) }));
}

/** Undefined unless a pod fails because of a size that a VPA gave it. */
export function failingOf(failures: readonly FailedContainer[]): Failing | undefined {
  const ours = failures.filter(({ cut }) => cut);
  const { cut } = ours.find(({ symptom }) => symptom === 'oom-killed') ?? ours[0] ?? {};
  if (!cut) return undefined;
  const podsWhere = (holds: (failure: ContainerFailure) => boolean): number =>
    new Set(ours.filter(holds).map(({ pod }) => pod)).size;
  const restartsOf = ({ pod, container }: ContainerFailure): number =>
    pod.health.find(({ name }) => name === container)?.restarts ?? 0;
  return {
    pods: podsWhere(() => true),
    oomKilled: podsWhere(({ symptom }) => symptom === 'oom-killed'),
    notReady: podsWhere(({ pod }) => pod.isScheduled && !pod.isFinished && !pod.isReady),
    unschedulable: podsWhere(({ symptom }) => symptom === 'unschedulable'),
    restarts: ours.reduce((sum, failure) => sum + restartsOf(failure), 0),
    cut,
  };
}

function cutOf({ pod, container, symptom, bounds }: ContainerFailure, asWritten: Pod | undefined): Cut | undefined {
  const cut = (resource: Resource, side: Side, written: Sizes, running: Sizes): Cut => {
    const [from, to] = [written, running].map((sizes) => readableSize(sizes[resource], resource)[side]);
    return { container, resource, side, written: from, running: to ?? 'none' };
  };
  const bound = bounds.find(({ resource }) => resource === 'memory') ?? bounds[0];
  if (bound) return cut(bound.resource, sideOf(bound), bound.written, bound.failed);
  // With no memory limit only the node kills for memory, and it picks the container that is furthest above its request.
  const index = pod.containers.findIndex(({ name }) => name === container);
  const [written, running] = [asWritten?.containers[index]?.sizes, pod.inEffect[index]];
  if (symptom !== 'oom-killed' || !written || !running || running.memory.limit) return undefined;
  const isLowered = nanosOf(running.memory.request) < nanosOf(written.memory.request);
  return isLowered ? cut('memory', 'request', written, running) : undefined;
}

/** `2 OOM-killed, 2 not ready, 41 restarts` */
export function describeSymptoms({ oomKilled, notReady, unschedulable, restarts }: Failing): string {
  const counts = [
    [oomKilled, 'OOM-killed'],
    [notReady, 'not ready'],
    [unschedulable, 'Pending'],
    [restarts, restarts === 1 ? 'restart' : 'restarts'],
  ] as const;
  return counts.flatMap(([count, what]) => (count > 0 ? [`${count} ${what}`] : [])).join(', ') || 'resize refused';
}

/** `memory limit 1Gi to 820Mi` */
export function describeCut({ resource, side, written = 'none', running }: Cut): string {
  return `${resource} ${side} ${written} to ${running}`;
}
