import type { LimitRangeItem } from './limit-range.ts';
import { containersTotal, type Pod } from './pod.ts';
import { formatAsWritten, MILLI, nanosOf } from './quantity.ts';
import { type PerResource, RESOURCES, type Resource, type Side, type Size } from './resources.ts';

/** The CPU sizes, or the memory sizes, of all of a pod's containers, in the order of `spec.containers`. */
export type Column = readonly Size[];

export type ConstraintCode = 'request-within-limit' | 'limit-range' | 'pod-level' | 'quota' | 'pod-max' | 'qos-class';

/** One check on a pod's CPU or memory. The API server makes most of these checks after the webhook has answered. */
export interface Constraint {
  readonly code: ConstraintCode;
  /** The check as a message names it, such as `the Pod max of 1Gi in LimitRange/limits`. */
  readonly name: () => string;
  /** The index of the container that is checked. Absent for a check on the pod's total. */
  readonly container?: number;
  /** The direction in which requests, and limits, must move to pass the check. */
  readonly eases: Readonly<Partial<Record<Side, 'up' | 'down'>>>;
  readonly holds: (column: Column) => boolean;
}

/** The API server's checks on one resource of a pod, except for ResourceQuotas. */
export function constraintsOn(pod: Pod, resource: Resource, limitRanges: readonly LimitRangeItem[]): Constraint[] {
  return [
    ...pod.containers.map((_, container) => requestWithinLimit(container)),
    ...limitRanges.flatMap((item) => ofLimitRange(pod, resource, item)),
    ...ofPodLevel(pod, resource),
  ];
}

export function columnOf(pod: Pod, resource: Resource): Column {
  return pod.containers.map(({ sizes }) => sizes[resource]);
}

export function satisfies(pod: Pod, constraints: PerResource<readonly Constraint[]>): boolean {
  return RESOURCES.every((resource) => {
    const column = columnOf(pod, resource);
    return constraints[resource].every(({ holds }) => holds(column));
  });
}

function requestWithinLimit(container: number): Constraint {
  return {
    code: 'request-within-limit',
    name: () => 'the rule that a request may not pass its limit',
    container,
    eases: { request: 'down', limit: 'up' },
    holds: (column) => {
      const { request, limit } = column[container] ?? {};
      return !limit || nanosOf(request) <= limit.nanos;
    },
  };
}

export function podTotal(pod: Pod, resource: Resource, side: Side, column: Column): bigint | undefined {
  return pod.podLevel[resource][side]?.nanos ?? containersTotal(pod, resource, side, column);
}

/** Reads the request or limit that a LimitRange item checks: one container's, or the pod's total. */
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
      code: 'limit-range',
      name: () => `the ${item.type} ${field} of ${formatAsWritten(bound)} in LimitRange/${item.source}`,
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

// The API server compares ratios as doubles, so this must too: 4030m over 1 fails a ratio of 4.03.
function withinRatio(ratio: bigint, request = 0n, limit = 0n): boolean {
  if (request === 0n || limit === 0n) return false;
  return (Number(limit / MILLI) / Number(request / MILLI)) * 1000 <= Number(ratio / MILLI);
}

function ofPodLevel(pod: Pod, resource: Resource): Constraint[] {
  const { request, limit } = pod.podLevel[resource];
  // From 1.37 a missing pod-level request is set to the containers' total after webhooks, and must fit the limit.
  const bound = request ?? limit;
  if (!bound) return [];
  const onRequests: Constraint = {
    code: 'pod-level',
    name: () => `the pod-level ${request ? 'request' : 'limit'} of ${formatAsWritten(bound)}`,
    eases: { request: 'down' },
    holds: (column) => (containersTotal(pod, resource, 'request', column) ?? 0n) <= bound.nanos,
  };
  if (!limit) return [onRequests];
  const onLimit = (container: number): Constraint => ({
    code: 'pod-level',
    name: () => `the pod-level limit of ${formatAsWritten(limit)}`,
    container,
    eases: { limit: 'down' },
    holds: (column) => nanosOf(column[container]?.limit) <= limit.nanos,
  });
  return [onRequests, ...pod.containers.map((_, container) => onLimit(container))];
}
