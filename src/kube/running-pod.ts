import { type ContainerHealth, healthOf } from './container-health.ts';
import { hasPodLevel, type Pod, parsePod, withSizes } from './pod.ts';
import type { Quantity } from './quantity.ts';
import { type Readiness, readinessOf } from './readiness.ts';
import { type ResizeStatus, resizeStatusOf, runsWith } from './resize-status.ts';
import { isZero, perResource, type Resource, type Side, type Sizes, toSizes } from './resources.ts';
import { parse } from './schema.ts';
import { storedPod } from './stored-pod.ts';
import { fieldAt } from './template.ts';

/** A pod that exists in the cluster, with its status. */
export interface RunningPod extends Pod, Readiness {
  readonly namespace: string;
  readonly uid?: string;
  /** This and the other times are in milliseconds since the epoch. */
  readonly createdAt?: number;
  readonly startedAt?: number;
  readonly beingDeleted: boolean;
  /** When the pod's deletion was requested. */
  readonly deletedAt?: number;
  /** `deletionTimestamp`: the end of a terminating pod's grace period. */
  readonly goneBy?: number;
  /** The pod has a node and a grace period, so it keeps its quota for a while after it is deleted. */
  readonly stopsGracefully: boolean;
  readonly resizedInPlace: boolean;
  readonly resizedAt?: number;
  /** Absent unless a resize is unfinished. */
  readonly resize?: ResizeStatus;
  /** The pod-level resources without those that the API server filled in after the webhooks. Absent if unknown. */
  readonly writtenPodLevel?: Sizes;
  /** Each container's sizes as the kubelet reports them. They differ from the spec while a resize is pending. */
  readonly inEffect: readonly Sizes[];
  /** In the order of `containers`. */
  readonly health: readonly ContainerHealth[];
  /** The containers whose last run was ended by the OOM killer, and how many milliseconds that run lasted. */
  readonly oomKills: ReadonlyMap<string, number>;
}

export function parseRunningPod(json: unknown): RunningPod {
  const pod = parsePod(json);
  const stored = parse(storedPod, json, 'the pod');
  const { metadata, spec, status = {} } = stored;
  const { managedFields: resizedAt, deletionTimestamp: goneBy, deletionGracePeriodSeconds = 0 } = metadata;
  const statuses = new Map(status.containerStatuses?.map((each) => [each.name, each]));
  const health = pod.containers.map(({ name }) => healthOf(name, statuses.get(name)));
  const inEffect = pod.containers.map(({ name, sizes }) => {
    const reported = statuses.get(name)?.resources;
    const running = toSizes(reported);
    // A resource that the status omits is taken from the spec, unless a resize may have just added it there.
    const mayLack = resizedAt !== undefined && !!(reported?.requests ?? reported?.limits);
    return perResource((resource) => (isZero(running[resource]) && !mayLack ? sizes : running)[resource]);
  });
  const isApplied = pod.containers.every(({ sizes }, index) => runsWith(sizes, inEffect[index] ?? sizes));
  return {
    namespace: metadata.namespace ?? '',
    uid: metadata.uid,
    createdAt: metadata.creationTimestamp,
    startedAt: status.startTime,
    beingDeleted: goneBy !== undefined,
    stopsGracefully: !!spec.nodeName && spec.terminationGracePeriodSeconds !== 0,
    deletedAt: goneBy && goneBy - deletionGracePeriodSeconds * 1000,
    goneBy,
    resizedInPlace: resizedAt !== undefined,
    resizedAt,
    resize: resizeStatusOf(stored, isApplied),
    writtenPodLevel: writtenPodLevel(pod, json),
    inEffect,
    health,
    oomKills: new Map(health.flatMap(({ name, oomKill }) => (oomKill ? [[name, oomKill.lastedMs]] : []))),
    // The spreads come last: on Node 20, adding keys after a leading spread is twenty times slower.
    ...pod,
    ...readinessOf(stored, health),
  };
}

/** `managedFields` is set before webhooks run, so it omits pod-level resources that are defaulted afterwards. */
function writtenPodLevel(pod: Pod, json: unknown): Sizes | undefined {
  const entries = hasPodLevel(pod) && fieldAt(json, 'metadata.managedFields');
  const owned = Array.isArray(entries)
    ? entries.flatMap((each) => fieldAt(each, 'fieldsV1.f:spec.f:resources') ?? [])
    : [];
  const ifOwned = (resource: Resource, side: Side): Quantity | undefined =>
    owned.some((fields) => fieldAt(fields, `f:${side}s.f:${resource}`)) ? pod.podLevel[resource][side] : undefined;
  return owned.length > 0
    ? perResource((resource) => ({ request: ifOwned(resource, 'request'), limit: ifOwned(resource, 'limit') }))
    : undefined;
}

/** The pod with the sizes that the kubelet reports, in place of those in its spec. */
export function asReported(pod: RunningPod): RunningPod {
  return withSizes(pod, (_, index) => pod.inEffect[index]);
}
