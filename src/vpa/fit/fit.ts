import type { Column, Constraint } from '../../kube/constraints.ts';
import { type Pod, withSizes } from '../../kube/pod.ts';
import { greater, lesser, MAX_INT64, MEBI, nanosOf, type Quantity } from '../../kube/quantity.ts';
import {
  type PerResource,
  perResource,
  type Resource,
  type Side,
  type Size,
  sameAmount,
  UNIT,
} from '../../kube/resources.ts';
import { scaledLimit } from '../upstream/proportion.ts';
import { moveUntil } from './move-until.ts';

/** One resource of one container: its original size, and the size that upstream and the policies want for it. */
export interface Proposal {
  readonly original: Size;
  readonly wanted: Size;
  /** What the VPA may change. */
  readonly may: 'nothing' | 'request' | 'request and limit';
  /** The limit goes below this only if no other size fits. */
  readonly floor?: Quantity;
  /** The limit for a request that the fit has moved. Without it, the limit keeps the original's ratio. */
  readonly limitAt?: (request: Quantity) => Quantity | undefined;
}

export interface Fitted {
  readonly column: Column;
  /** The constraints that forced a change. Empty if the wanted sizes already fit. */
  readonly broken: readonly Constraint[];
}

// The work is quadratic in the number of containers, and an AdmissionReview is untrusted input.
const MAX_TO_REPAIR = 64;

interface Problem {
  readonly resource: Resource;
  readonly proposals: readonly Proposal[];
  readonly constraints: readonly Constraint[];
  readonly broken: Set<Constraint>;
}

/**
 * The sizes nearest to the wanted ones that the API server will accept. Limits are lowered first, down to their floors.
 * Then requests move towards their original values. As a last resort, the resource keeps its original sizes.
 */
export function fit(
  resource: Resource,
  proposals: readonly Proposal[],
  constraints: readonly Constraint[],
  hasDefaultLimit: boolean,
): Fitted {
  const wanted = proposals.map((proposal) => proposal.wanted);
  const broken = new Set(constraints.filter(({ holds }) => !holds(wanted)));
  if (broken.size === 0) return { column: wanted, broken: [] };
  const originals = proposals.map(({ original }) => original);
  if (proposals.length > MAX_TO_REPAIR) return { column: originals, broken: [...broken] };

  // Per-container constraints come first, so that no container takes a share of a pod total that it cannot use.
  const ordered = constraints.toSorted((a, b) => Number(a.container === undefined) - Number(b.container === undefined));
  const settled = settleZeroLimits(proposals, ordered, hasDefaultLimit);
  const fits = (column: Column): boolean => ordered.every(({ holds }) => holds(column));
  const repaired = (floorOf: (proposal: Proposal) => Quantity | undefined): Column | undefined => {
    const floored = settled.map((proposal) => ({ ...proposal, floor: floorOf(proposal) }));
    const problem = { resource, proposals: floored, constraints: ordered, broken };
    const column = moveLimits(problem, withScaledLimits(problem, useHeadroom(problem, moveRequests(problem))));
    for (const constraint of ordered) if (!constraint.holds(column)) broken.add(constraint);
    return fits(column) ? column : undefined;
  };
  // If no size satisfies the floors: cap them at the original limit, then try the original sizes, then ignore them.
  const belowFloors = (): Column | undefined =>
    repaired(({ floor, original }) => floor && original.limit && lesser(floor, original.limit)) ??
    (fits(originals) ? undefined : repaired(() => undefined));
  const column = repaired(({ floor }) => floor) ?? (settled.some(({ floor }) => floor) ? belowFloors() : undefined);
  return { column: column ?? originals, broken: [...broken] };
}

export function withFitted(pod: Pod, fitted: PerResource<Fitted>): Pod {
  return withSizes(pod, ({ sizes }, index) => perResource((each) => fitted[each].column[index] ?? sizes[each]));
}

/** Handles a limit of "0": the kubelet treats it as no limit, but the API server refuses a request above it. */
function settleZeroLimits(
  proposals: readonly Proposal[],
  constraints: readonly Constraint[],
  hasDefault: boolean,
): Proposal[] {
  const blocked = ({ request, limit }: Size): boolean => limit?.nanos === 0n && nanosOf(request) > 0n;
  const kept = proposals.map((proposal) => proposal.wanted);
  const dropped = kept.map((size) => (blocked(size) ? { request: size.request } : size));
  // LimitRanger runs again after this webhook, and would replace a removed limit with its default.
  const needed = hasDefault || constraints.some(({ holds }) => holds(kept) && !holds(dropped));

  return proposals.map((proposal): Proposal => {
    if (!blocked(proposal.wanted)) return proposal;
    const { request } = proposal.wanted;
    if (!needed) return { ...proposal, wanted: { request }, limitAt: undefined };
    if (proposal.may === 'request') return { ...proposal, wanted: proposal.original, may: 'nothing' };
    return { ...proposal, wanted: { request, limit: request }, limitAt: undefined };
  });
}

function limitMoves(proposal: Proposal | undefined): boolean {
  return proposal?.may === 'request and limit' && proposal.wanted.limit !== undefined;
}

function checksContainer({ container }: Constraint, index: number): boolean {
  return container === undefined || container === index;
}

/** The column with each movable limit as low as it can be. A constraint that still fails needs a request to move. */
function withLowestLimits({ proposals }: Problem, column: Column): Column {
  return column.map((size, index) =>
    limitMoves(proposals[index]) ? { ...size, limit: greater(size.request, proposals[index]?.floor) } : size,
  );
}

function moveRequests(problem: Problem): Column {
  let column: Column = problem.proposals.map((proposal) => proposal.wanted);
  // Satisfying one total can break another. Every move is towards the original, so a few rounds settle it.
  for (let round = 0; round < 3; round++) {
    for (const constraint of problem.constraints) {
      const { request, limit } = constraint.eases;
      if (request) column = ease(problem, column, constraint, request, () => true);
      if (limit === 'down') column = ease(problem, column, constraint, 'down', limitMoves);
    }
  }
  return column;
}

/** Moves requests towards their originals until `constraint` holds: only in `direction`, and only where `helps`. */
function ease(
  problem: Problem,
  column: Column,
  constraint: Constraint,
  direction: 'up' | 'down',
  helps: (proposal: Proposal) => boolean,
): Column {
  const holds = (candidate: Column): boolean => constraint.holds(withLowestLimits(problem, candidate));
  if (holds(column)) return column;
  const ends = problem.proposals.map((proposal, index) => {
    const [now, original] = [nanosOf(column[index]?.request), nanosOf(proposal.original.request)];
    const wayBack = original > now ? 'up' : 'down';
    return checksContainer(constraint, index) && helps(proposal) && wayBack === direction ? original : now;
  });
  const moved = move(problem, column, 'request', ends, holds);
  if (moved.some((size, index) => size !== column[index])) problem.broken.add(constraint);
  return moved;
}

// The work is cubic in the number of containers, and an AdmissionReview is untrusted input.
const MAX_TO_USE_HEADROOM = 16;

/** Uses headroom left by the fit to move requests back towards their wanted values: together, then one by one. */
function useHeadroom(problem: Problem, start: Column): Column {
  const { proposals, constraints } = problem;
  if (proposals.length > MAX_TO_USE_HEADROOM) return start;
  const onRequests = constraints.filter(({ eases }) => eases.request || eases.limit !== 'up');
  const fits = (column: Column): boolean => {
    const lowest = withLowestLimits(problem, column);
    return onRequests.every(({ holds }) => holds(lowest));
  };
  const regain = (column: Column, members: readonly number[]): Column => {
    const hoped = column.map((size, index) => (members.includes(index) ? (proposals[index]?.wanted ?? size) : size));
    const fitting = column.map(({ request }) => nanosOf(request));
    const regained = move(problem, hoped, 'request', fitting, fits);
    return fits(regained) ? regained : column;
  };
  const able = [...start.keys()].filter(
    (index) => !sameAmount(regain(start, [index])[index]?.request, start[index]?.request),
  );
  // Two rounds, because a container whose request falls frees headroom for an earlier one.
  return [...start.keys(), ...start.keys()].reduce((column, index) => regain(column, [index]), regain(start, able));
}

/** Scales the limit of each request that the fit moved, so that the container keeps its ratio and QoS class. */
function withScaledLimits({ resource, proposals }: Problem, column: Column): Column {
  return proposals.map((proposal, index): Size => {
    const { request } = column[index] ?? {};
    if (sameAmount(request, proposal.wanted.request)) return proposal.wanted;
    if (request && proposal.limitAt) return { request, limit: proposal.limitAt(request) };
    if (nanosOf(request) === nanosOf(proposal.original.request)) return proposal.original;
    if (!limitMoves(proposal)) return { request, limit: proposal.wanted.limit };
    return { request, limit: scaledLimit(resource, proposal.original, request) ?? request };
  });
}

function moveLimits(problem: Problem, start: Column): Column {
  const { proposals, constraints } = problem;
  let column = start;
  for (const constraint of constraints) {
    const direction = constraint.eases.limit;
    if (!direction || constraint.holds(column)) continue;
    const from = column;
    const ends = from.map((size, index) => {
      if (!limitMoves(proposals[index]) || !checksContainer(constraint, index)) return nanosOf(size.limit);
      if (direction === 'up') return highestLimit(problem, from, index);
      return nanosOf(greater(size.request, proposals[index]?.floor));
    });
    column = move(problem, from, 'limit', ends, constraint.holds);
  }
  return column;
}

/** The highest limit that a container's own constraints allow. */
function highestLimit({ resource, constraints }: Problem, column: Column, index: number): bigint {
  const { request, limit } = column[index] ?? {};
  const ceilings = constraints.filter(({ container, eases }) => container === index && eases.limit === 'down');
  const allowed = ([nanos = 0n]: readonly bigint[]): boolean =>
    ceilings.every(({ holds }) => holds(column.with(index, { request, limit: { nanos, format: 'DecimalSI' } })));
  const [highest = 0n] = moveUntil([MAX_INT64 * UNIT[resource]], [nanosOf(limit)], UNIT[resource], allowed);
  return highest;
}

function move(
  { resource }: Problem,
  column: Column,
  side: Side,
  ends: readonly bigint[],
  holds: (column: Column) => boolean,
): Column {
  const withValues = (values: readonly bigint[]): Column =>
    column.map((size, index) => {
      const nanos = values[index] ?? 0n;
      return nanos === nanosOf(size[side]) ? size : { ...size, [side]: inFormatOf(size[side], nanos, resource) };
    });
  const starts = column.map((size) => nanosOf(size[side]));
  return withValues(moveUntil(starts, ends, UNIT[resource], (values) => holds(withValues(values))));
}

// A recommendation is formatted in bytes, but a capped amount is often whole mebibytes, and reads better as 768Mi.
function inFormatOf(previous: Quantity | undefined, nanos: bigint, resource: Resource): Quantity {
  const wholeMebibytes = resource === 'memory' && nanos % MEBI === 0n;
  return { nanos, format: wholeMebibytes ? 'BinarySI' : (previous?.format ?? 'DecimalSI') };
}
