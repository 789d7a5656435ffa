import type { Column, Constraint } from '../kube/constraints.ts';
import { divideUp, formatQuantity, MEBI, MILLI, nanosOf, type Quantity } from '../kube/quantity.ts';
import { type Resource, type Size, sameAmount, sameSize } from '../kube/resources.ts';
import type { Proposal } from '../vpa/fit/fit.ts';
import { scaledLimit } from '../vpa/upstream/proportion.ts';

/** People write whole millicores and mebibytes. */
const WRITTEN_UNIT = { cpu: MILLI, memory: MEBI } as const;

/** Pairs of an upper bound and a rounding step, in millicores. Above the last bound, CPU is rounded to whole cores. */
const CPU_STEPS = [
  [50n, 5n],
  [500n, 10n],
  [1000n, 50n],
  [5000n, 100n],
  [10_000n, 500n],
] as const;

function inWrittenUnits(units: bigint, resource: Resource): Quantity {
  return { nanos: units * WRITTEN_UNIT[resource], format: resource === 'cpu' ? 'DecimalSI' : 'BinarySI' };
}

const upTo = (units: bigint, step: bigint): bigint => divideUp(units, step) * step;

/** Rounds up to an amount that a person would write, such as 120m, 1500m, 300Mi, 384Mi or 3Gi. */
export function nextRoundAmount({ nanos }: Quantity, resource: Resource): Quantity {
  const units = divideUp(nanos, WRITTEN_UNIT[resource]);
  if (resource === 'cpu')
    return inWrittenUnits(upTo(units, CPU_STEPS.find(([most]) => units <= most)?.[1] ?? 1000n), resource);
  // Eight steps from one power of two to the next.
  const binary = upTo(units, 1n << BigInt(Math.max(units.toString(2).length - 4, 1)));
  const decimal = units < 1000n ? upTo(units, 50n) : binary;
  return inWrittenUnits(decimal < binary ? decimal : binary, resource);
}

/** The roundings of an amount, the best first. An amount that is being lowered is never rounded above the original. */
function candidatesFor(amount: Quantity, original: Quantity | undefined, resource: Resource): Quantity[] {
  if (sameAmount(amount, original)) return [amount];
  const unit = WRITTEN_UNIT[resource];
  const higher = [nextRoundAmount(amount, resource), inWrittenUnits(divideUp(amount.nanos, unit), resource)];
  const isLowered = amount.nanos < nanosOf(original);
  const isLong = /\d{5}/.test(formatQuantity(amount)) && amount.nanos > unit;
  return [
    ...higher.map((each) => (isLowered && original && each.nanos >= original.nanos ? original : each)),
    ...(isLong ? [inWrittenUnits(amount.nanos / unit, resource)] : []),
    amount,
  ];
}

/** A container's size, and the most that its VPA and policies allow. */
export interface Roundable extends Proposal {
  readonly max: Size;
}

function roundedSizes({ original, limitAt, floor, max }: Roundable, size: Size, resource: Resource): Size[] {
  const { request: exact, limit } = size;
  if (!exact || sameSize(size, original)) return [];
  const isPinned = sameAmount(exact, limit);
  const limitsFor = (request: Quantity): (Quantity | undefined)[] => {
    if (!limit || sameAmount(limit, original.limit)) return [limit];
    if (isPinned) return [request];
    const following = limitAt ? limitAt(request) : scaledLimit(resource, original, request);
    const starts = following && following.nanos > limit.nanos ? [following, limit] : [limit];
    return starts.flatMap((each) => candidatesFor(each, original.limit, resource));
  };
  // A LimitRange may have forced an amount above its maximum. Rounding must then not raise it further.
  const isAllowed = (amount?: Quantity, unrounded?: Quantity, most?: Quantity): boolean =>
    !most || nanosOf(amount) <= most.nanos || nanosOf(amount) <= nanosOf(unrounded);
  return candidatesFor(exact, original.request, resource)
    .flatMap((request) => limitsFor(request).map((each) => ({ request, limit: each })))
    .filter(
      (each) =>
        // Whether a request equals its limit decides the QoS class.
        sameAmount(each.request, each.limit) === isPinned &&
        isAllowed(each.request, exact, max.request) &&
        isAllowed(each.limit, limit, max.limit) &&
        (!each.limit || each.limit.nanos >= nanosOf(floor)),
    );
}

/** Rounds one resource of each container, as far as the constraints allow. */
export function roundColumn(
  resource: Resource,
  proposals: readonly Roundable[],
  exact: Column,
  constraints: readonly Constraint[],
): Column {
  return proposals.reduce(
    (column, proposal, index) =>
      roundedSizes(proposal, exact[index] ?? {}, resource)
        .map((size) => column.with(index, size))
        .find((candidate) => constraints.every(({ holds }) => holds(candidate))) ?? column,
    exact,
  );
}
