import type { Column, Constraint } from '../kube/constraints.ts';
import { measures } from '../kube/hpa.ts';
import { mergeRanges } from '../kube/limit-range.ts';
import { qosClassOf } from '../kube/qos.ts';
import { greater, ifPositive, lesser, nanosOf, type Quantity } from '../kube/quantity.ts';
import { type Resource, SIDES, type Size, sameAmount, sameSize } from '../kube/resources.ts';
import { constraintsFor } from '../vpa/fit/constraints.ts';
import { fit } from '../vpa/fit/fit.ts';
import { amountOf } from '../vpa/policy/syntax/amounts.ts';
import type { SizingInputs } from '../vpa/sizing/propose.ts';
import type { ResourceSizing, Sizing } from '../vpa/sizing/size.ts';
import { describeExemption, describeStep } from '../vpa/sizing/steps.ts';
import { policyFor } from '../vpa/vpa.ts';
import { whyNotConvertible } from './autoscalers.ts';
import { type Roundable, roundColumn } from './round.ts';
import type { Autoscaler, Reason, SuggestedChange } from './suggestion.ts';

const SMALLEST_PERCENT = 10n;

/** The webhook's sizing of a workload's next pod, and the other constraints on what may be written to its manifest. */
interface SizedWorkload {
  readonly inputs: SizingInputs;
  readonly sizing: Sizing;
  readonly autoscalers: readonly Autoscaler[];
  /** The containers that must stay as they are written, by name. */
  readonly skipped: ReadonlyMap<string, Reason>;
}

/** One resource of one container: its new size, or with `leftOut`, why it keeps the old one. */
export type Sized = SuggestedChange & { readonly leftOut?: Reason };

interface Candidate extends Roundable {
  readonly container: string;
  readonly sizing: ResourceSizing;
  readonly reasons: readonly string[];
  readonly leftOut?: Reason;
}

/** The size to write for one resource of each container. `broken` is a constraint that the result still violates. */
export function sizesToWrite(workload: SizedWorkload, resource: Resource): { sized: Sized[]; broken?: Constraint } {
  const { inputs, sizing } = workload;
  const constraints = constraintsFor(inputs, resource);
  const hasDefaultLimit = !!mergeRanges(inputs.namespaceLimits.limitRanges, 'Container', resource).default;

  // Leaving one container unchanged can take away headroom that another container needed, so fit the rest again.
  const settle = (candidates: readonly Candidate[]): [readonly Candidate[], Column] => {
    const { column: exact, broken } = fit(resource, candidates, constraints, hasDefaultLimit);
    const rounded = roundColumn(resource, candidates, exact, constraints);
    const next = candidates.map((each, index): Candidate => {
      if (each.leftOut) return each;
      const isRefitted = !sameSize(each.wanted, exact[index] ?? {});
      const reasons = isRefitted ? [...each.reasons, ...broken.map(({ name }) => name())] : each.reasons;
      const isLarge = [exact, rounded].every((column) => isWorthWriting(each.original, column[index] ?? {}));
      return isLarge ? { ...each, reasons } : leftAsWritten(each, whyUnchanged(each.sizing, reasons));
    });
    return next.every((each, index) => each.leftOut === candidates[index]?.leftOut) ? [next, rounded] : settle(next);
  };
  const [candidates, column] = settle(
    sizing.containers.map(({ name, ...sizes }) => candidateOf(workload, name, resource, sizes[resource])),
  );

  const sized = candidates.map(({ container, original, sizing: { steps }, reasons, leftOut }, index) => ({
    container,
    resource,
    from: original,
    to: column[index] ?? original,
    recommendation: steps[0]?.request,
    reasons: [...new Set(reasons)],
    leftOut,
  }));
  return { sized, broken: constraints.find(({ holds }) => !holds(column)) };
}

function candidateOf(
  workload: SizedWorkload,
  container: string,
  resource: Resource,
  sizing: ResourceSizing,
): Candidate {
  const { inputs, autoscalers, skipped } = workload;
  const { original, result, steps, wanted } = sizing;
  const policies = inputs.policies.ofContainer(container);
  const maxAllowed = ifPositive(policyFor(inputs.vpa, container).maxAllowed?.[resource]);
  const maxRequest = amountOf(policies[`${resource}Request`]?.value.max, original.request, resource);
  const repairs = workload.sizing.repairs.filter((each) => each.resource === resource && !sameSize(wanted, result));
  const candidate: Candidate = {
    ...sizing,
    container,
    sizing,
    wanted: result,
    max: {
      request: maxAllowed ? lesser(maxAllowed, maxRequest) : maxRequest,
      limit: amountOf(policies[`${resource}Limit`].value.max, original.limit, resource),
    },
    reasons: [...steps.slice(1).map(describeStep), ...repairs.flatMap(({ constraints }) => constraints)],
  };
  const fixed = skipped.get(container);
  if (fixed) return leftAsWritten(candidate, fixed);
  if (!isWorthWriting(original, result)) return candidate;

  const [obstacle] = autoscalers.flatMap((autoscaler) =>
    autoscaler.hpa.utilization.flatMap(
      (metric) => (measures(metric, container, resource) && whyNotConvertible(autoscaler, metric, inputs.pod)) || [],
    ),
  );
  if (obstacle) return leftAsWritten(candidate, { code: 'autoscaler', message: obstacle });
  const scaler = autoscalers.find(({ hpa }) => hpa.resourceMetrics.some((each) => measures(each, container, resource)));
  const lowersLimit =
    ifPositive(result.limit) && (!ifPositive(original.limit) || nanosOf(result.limit) < nanosOf(original.limit));
  return scaler && lowersLimit
    ? withLimitKept(candidate, scaler.name, resource, qosClassOf(inputs.pod) === 'Guaranteed')
    : candidate;
}

/** Keeps the written limit. Usage is capped by the limit, so a lower one makes the HPA scale out later, or never. */
function withLimitKept(candidate: Candidate, autoscaler: string, resource: Resource, isGuaranteed: boolean): Candidate {
  const { original, wanted, max, reasons } = candidate;
  const hides = `a lower ${resource} limit would hide load from ${autoscaler}`;
  if (isGuaranteed && sameAmount(wanted.request, wanted.limit))
    return leftAsWritten(candidate, {
      code: 'autoscaler',
      message: `${hides}, and a lower request alone would end the Guaranteed class`,
    });
  if (max.limit && (!original.limit || max.limit.nanos < original.limit.nanos))
    return leftAsWritten(candidate, {
      code: 'autoscaler',
      message: `${hides}, and the max in ${resource}-limit demands one`,
    });
  return {
    ...candidate,
    wanted: { request: wanted.request, limit: original.limit },
    floor: original.limit,
    limitAt: (request) => original.limit && greater(original.limit, request),
    reasons: [...reasons, `the limit stays, because ${hides}`],
  };
}

function leftAsWritten(candidate: Candidate, leftOut: Reason): Candidate {
  return { ...candidate, wanted: candidate.original, may: 'nothing', floor: undefined, limitAt: undefined, leftOut };
}

function isFar(from: Quantity | undefined, to: Quantity | undefined): boolean {
  const distance = nanosOf(to) - nanosOf(from);
  return distance !== 0n && (distance < 0n ? -distance : distance) * 100n >= nanosOf(from) * SMALLEST_PERCENT;
}

function isWorthWriting(from: Size, to: Size): boolean {
  return SIDES.some((side) => isFar(from[side], to[side]));
}

function whyUnchanged({ exemption, steps, original }: ResourceSizing, reasons: readonly string[]): Reason {
  if (exemption)
    return { code: exemption === 'no-recommendation' ? exemption : 'policy', message: describeExemption(exemption) };
  if (reasons.length === 0 || !isFar(original.request, steps[0]?.request))
    return { code: 'small-change', message: `the change is under ${SMALLEST_PERCENT}%` };
  const isLearning = steps.some(({ code }) => code === 'learning-period');
  const code = isLearning ? 'learning' : steps.length > 1 ? 'policy' : 'does-not-fit';
  return { code, message: `it is held by ${[...new Set(reasons)].join(' and ')}` };
}
