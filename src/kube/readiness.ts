import type { ContainerHealth } from './container-health.ts';
import { perResource, RESOURCES, type Resource } from './resources.ts';
import type { PodCondition, StoredPod } from './stored-pod.ts';

/** What a pod's phase and conditions say. Times are in milliseconds since the epoch. */
export interface Readiness {
  readonly isScheduled: boolean;
  readonly scheduledAt?: number;
  /** The scheduler found no node. `lacks` lists the insufficient resources: none for another cause, like a taint. */
  readonly unschedulable?: { readonly since: number; readonly lacks: readonly Resource[] };
  /** The kubelet has not created the pod's sandbox, because of a volume, the network or a tiny memory limit. */
  readonly lacksSandbox: boolean;
  readonly isFinished: boolean;
  /** The pod has at least one condition. A manifest with no status says nothing about readiness. */
  readonly hasStatus: boolean;
  readonly isReady: boolean;
  /** When the `Ready` condition last changed. For a ready pod, a later restart of a container counts instead. */
  readonly readinessSince?: number;
  /** A container has crashed and is not ready again. `isCrashLooping` also detects one that is up between crashes. */
  readonly isCrashing: boolean;
  /** `ContainersReady` is true and `Ready` is not: the node controller does that when a node stops reporting. */
  readonly isOnLostNode: boolean;
}

/** Matches the scheduler's message. An extended resource's name may start with `cpu` or `memory` too. */
const INSUFFICIENT = perResource((resource) => new RegExp(`Insufficient ${resource}(,|\\.?( |$))`));

function isCrashing({ isReady, state, lastRun, oomKill }: ContainerHealth): boolean {
  const hasDied = state === 'crashed' || state === 'backing-off' || (state === 'cannot-create' && !!lastRun);
  return !isReady && (hasDied || !!oomKill);
}

export function readinessOf({ metadata, spec, status }: StoredPod, health: readonly ContainerHealth[]): Readiness {
  const { creationTimestamp: createdAt } = metadata;
  const { nodeName, readinessGates = [] } = spec;
  const { phase, conditions = [] } = status ?? {};
  const condition = (type?: string): PodCondition | undefined => conditions.find((each) => each.type === type);
  const holds = (type?: string): boolean => condition(type)?.status === 'True';
  const isReady = holds('Ready');
  const changed = condition('Ready')?.lastTransitionTime ?? createdAt;
  // A quick restart can fall between two of the kubelet's status updates, so the `Ready` condition does not change.
  const restarted = health.flatMap(({ restarts, startedAt }) => (isReady && restarts ? (startedAt ?? []) : []));
  const { reason, message = '', lastTransitionTime: since = createdAt } = condition('PodScheduled') ?? {};
  const lacks = RESOURCES.filter((resource) => INSUFFICIENT[resource].test(message));
  return {
    isScheduled: !!nodeName,
    scheduledAt: nodeName ? since : undefined,
    unschedulable: !nodeName && reason === 'Unschedulable' ? { since: since ?? 0, lacks } : undefined,
    lacksSandbox: condition('PodReadyToStartContainers')?.status === 'False',
    isFinished: phase === 'Succeeded' || phase === 'Failed',
    hasStatus: conditions.length > 0,
    isReady,
    readinessSince: changed === undefined ? undefined : Math.max(changed, ...restarted),
    isCrashing: health.some(isCrashing),
    isOnLostNode: !isReady && holds('ContainersReady') && readinessGates.every((gate) => holds(gate.conditionType)),
  };
}
