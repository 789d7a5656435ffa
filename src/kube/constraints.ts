import type { LimitRangeItem } from './limit-range.ts';
import { containersTotal, hasPodLevel, type Pod } from './pod.ts';
import { formatQuantity, MILLI, nanosOf, type Quantity, spell } from './quantity.ts';
import { countedBy, type Quota, quotaApplies, withOverhead } from './quota.ts';
import { isZero, RESOURCES, type Resource, type Side, type Size } from './resources.ts';

/** One resource's size for each of a pod's containers, in order. */
export type Column = readonly Size[];

/** One check that the API server makes on one resource, after the webhook has answered. */
export interface Constraint {
  /** For people: `the Pod max of 1Gi in LimitRange/limits`. */
  readonly name: () => string;
  /** The container that it binds. Without one it binds their total. */
  readonly container?: number;
  /** The way in which requests, and limits, must move to satisfy it. */
  readonly eases: Readonly<Partial<Record<Side, 'up' | 'down'>>>;
  readonly holds: (column: Column) => boolean;
}

/** What a namespace demands of a pod. */
export interface Surroundings {
  readonly limitRanges: readonly LimitRangeItem[];
  readonly quotas: readonly Quota[];
  /** Other pods that the owner has yet to create. Each is owed quota for its original size. */
  readonly lackingReplicas: number;
  /** The quotas, or the owner, could not be read just now, so no room in a quota can be trusted. */
  readonly outOfDate: boolean;
}

/** The constraints on one resource of a pod that sizing has taken out of the BestEffort class, if it was in it. */
export function constraintsOn(pod: Pod, resource: Resource, surroundings: Surroundings): Constraint[] {
  return [
    ...pod.containers.map((_, container) => requestWithinLimit(container)),
    ...surroundings.limitRanges.flatMap((item) => ofLimitRange(pod, resource, item)),
    ...ofPodLevel(pod, resource),
    ...surroundings.quotas.flatMap((quota) => ofQuota(pod, resource, quota, surroundings)),
  ];
}

export function columnOf(pod: Pod, resource: Resource): Column {
  return pod.containers.map(({ sizes }) => sizes[resource]);
}

export function isBestEffort(pod: Pod): boolean {
  const all = [pod.podLevel, ...[...pod.containers, ...pod.initContainers].map(({ sizes }) => sizes)];
  return all.every((sizes) => RESOURCES.every((resource) => isZero(sizes[resource])));
}

function requestWithinLimit(container: number): Constraint {
  return {
    name: () => 'the rule that a request may not pass its limit',
    container,
    eases: { request: 'down', limit: 'up' },
    holds: (column) => {
      const { request, limit } = column[container] ?? {};
      return !limit || nanosOf(request) <= limit.nanos;
    },
  };
}

function podTotal(pod: Pod, resource: Resource, side: Side, column: Column): bigint | undefined {
  const amounts = column.map((size) => size[side]);
  return pod.podLevel[resource][side]?.nanos ?? containersTotal(pod, resource, side, amounts);
}

/** Reads a container's amount, or the pod's. */
type Measure = (column: Column, side: Side) => bigint | undefined;

function ofLimitRange(pod: Pod, resource: Resource, item: LimitRangeItem): Constraint[] {
  if (item.type === 'Pod') return bounds(item, resource, (column, side) => podTotal(pod, resource, side, column));
  if (item.type !== 'Container') return [];
  return pod.containers.flatMap((_, container) =>
    bounds(item, resource, (column, side) => column[container]?.[side]?.nanos, container),
  );
}

function bounds(item: LimitRangeItem, resource: Resource, measure: Measure, container?: number): Constraint[] {
  const constraints: Constraint[] = [];
  const add = (
    field: 'min' | 'max' | 'maxLimitRequestRatio',
    eases: Constraint['eases'],
    holds: (bound: bigint, request?: bigint, limit?: bigint) => boolean,
  ): void => {
    const bound = item[field]?.[resource];
    if (!bound) return;
    constraints.push({
      name: () => `the ${item.type} ${field} of ${spell(bound)} in LimitRange/${item.source}`,
      container,
      eases,
      holds: (column) => holds(bound.nanos, measure(column, 'request'), measure(column, 'limit')),
    });
  };
  add('min', { request: 'up' }, (min, request) => request !== undefined && request >= min);
  add('min', { limit: 'up' }, (min, _, limit) => limit === undefined || limit >= min);
  add('max', { limit: 'down' }, (max, _, limit) => limit !== undefined && limit <= max);
  add('max', { request: 'down' }, (max, request = 0n) => request <= max);
  add('maxLimitRequestRatio', { request: 'up', limit: 'down' }, withinRatio);
  return constraints;
}

// In doubles on purpose, as the API server does it: 4030m over 1 fails a ratio of 4.03.
function withinRatio(ratio: bigint, request = 0n, limit = 0n): boolean {
  if (request === 0n || limit === 0n) return false;
  return (Number(limit / MILLI) / Number(request / MILLI)) * 1000 <= Number(ratio / MILLI);
}

function ofPodLevel(pod: Pod, resource: Resource): Constraint[] {
  const { request, limit } = pod.podLevel[resource];
  const constraints: Constraint[] = [];
  if (request) {
    constraints.push({
      name: () => `the pod-level request of ${spell(request)}`,
      eases: { request: 'down' },
      holds: (column) => {
        const requests = column.map((size) => size.request);
        return (containersTotal(pod, resource, 'request', requests) ?? 0n) <= request.nanos;
      },
    });
  }
  if (limit) constraints.push(...pod.containers.map((_, container) => withinPodLimit(container, limit)));
  return constraints;
}

function withinPodLimit(container: number, limit: Quantity): Constraint {
  return {
    name: () => `the pod-level limit of ${spell(limit)}`,
    container,
    eases: { limit: 'down' },
    holds: (column) => nanosOf(column[container]?.limit) <= limit.nanos,
  };
}

/** What a quota is charged for one pod of this size. */
export function quotaUse(pod: Pod, resource: Resource, side: Side, column: Column): bigint {
  return withOverhead(pod, resource, side, podTotal(pod, resource, side, column) ?? 0n);
}

function ofQuota(pod: Pod, resource: Resource, quota: Quota, surroundings: Surroundings): Constraint[] {
  if (!quotaApplies(quota, pod, false)) return [];
  const chargedAnyway = quotaApplies(quota, pod, isBestEffort(pod));

  return [...quota.left].flatMap(([key, left]): Constraint[] => {
    const counted = countedBy(key);
    if (counted?.resource !== resource) return [];
    const { side } = counted;
    const original = chargedAnyway ? quotaUse(pod, resource, side, columnOf(pod, resource)) : 0n;
    const spare = surroundings.outOfDate ? 0n : left - original * BigInt(surroundings.lackingReplicas);
    // A pod that takes no more than it came with is no worse off, however full the quota looks.
    const room = spare > original ? spare : original;
    return [
      {
        name: () => describeRoom(quota, key, resource, surroundings),
        eases: { [side]: 'down' },
        holds: (column) => quotaUse(pod, resource, side, column) <= room,
      },
      {
        name: () => `ResourceQuota/${quota.name}, which needs every container to state ${key}`,
        eases: {},
        holds: (column) =>
          hasPodLevel(pod) ||
          (column.every((size) => size[side]) && pod.initContainers.every(({ sizes }) => sizes[resource][side])),
      },
    ];
  });
}

function describeRoom(quota: Quota, key: string, resource: Resource, surroundings: Surroundings): string {
  if (surroundings.outOfDate) return `${key} in ResourceQuota/${quota.name}, whose use could not be read`;
  const nanos = quota.left.get(key) ?? 0n;
  const left = formatQuantity({
    nanos: nanos > 0n ? nanos : 0n,
    format: resource === 'cpu' ? 'DecimalSI' : 'BinarySI',
  });
  const others = surroundings.lackingReplicas;
  const shared = others > 0 ? `, shared with ${others} more ${others === 1 ? 'replica' : 'replicas'}` : '';
  return `the ${left} of ${key} left in ResourceQuota/${quota.name}${shared}`;
}
