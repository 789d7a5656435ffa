import { type LimitRangeItem, type MergedRange, mergeRanges } from '../../kube/limit-range.ts';
import type { Container } from '../../kube/pod.ts';
import { greater, ifPositive, lesser, nanosOf, type Quantity, sumBy } from '../../kube/quantity.ts';
import type { Resource, Size } from '../../kube/resources.ts';
import type { Exemption, Step, StepCode } from '../sizing/steps.ts';
import { type ContainerPolicy, controls, keepsLimits, policyFor, recommendationFor, type Vpa } from '../vpa.ts';
import { inProportion, scaledLimit } from './proportion.ts';

export const RECOMMENDED_FIELDS = ['target', 'lowerBound', 'upperBound'] as const;
export type RecommendationField = (typeof RECOMMENDED_FIELDS)[number];

/** The recommendation and each step that changed it, or why no recommendation applies. */
export type Recommended = readonly Step[] | Exemption;

/**
 * Upstream's request for each container: a recommended amount, capped by LimitRanges and by the container policy. The
 * webhook starts from `target`, and the updater from `lowerBound` and `upperBound`.
 */
export function recommend(
  vpa: Vpa,
  containers: readonly Container[],
  limitRanges: readonly LimitRangeItem[],
  resource: Resource,
  from: RecommendationField,
): Recommended[] {
  const amounts = containers.map(({ name, sizes }) => {
    const recommendation = recommendationFor(vpa, name);
    return recommendation ? recommendation[from]?.[resource] : sizes[resource].request;
  });
  const podCap = podRangeCap(resource, containers, amounts, mergeRanges(limitRanges, 'Pod', resource));
  const containerRange = mergeRanges(limitRanges, 'Container', resource);

  return containers.map(({ name, sizes }, index): Recommended => {
    const policy = policyFor(vpa, name);
    if (!controls(policy, resource)) return policy.mode === 'Off' ? 'container-mode-off' : 'not-controlled';
    const recommended = amounts[index];
    if (!recommended || !recommendationFor(vpa, name)) return 'no-recommendation';

    const size = sizes[resource];
    const caps = [
      podCap,
      ...containerRangeCaps(resource, size, containerRange),
      floor('min-allowed', policy.minAllowed?.[resource]),
      ceiling('max-allowed', policy.maxAllowed?.[resource]),
      ownLimitCap(size, policy),
    ];
    return withCaps([{ code: 'recommendation', request: recommended }], caps);
  });
}

/** A floor or a ceiling on a request. */
export interface Cap extends Pick<Step, 'code' | 'origin'> {
  readonly apply: (request: Quantity) => Quantity;
}

/** The `earlier` steps, followed by a step for each cap that changes the request. */
export function withCaps(earlier: readonly Step[], caps: readonly (Cap | undefined)[]): Step[] {
  const steps = [...earlier];
  for (const cap of caps) {
    const request = steps.at(-1)?.request;
    const capped = request && cap?.apply(request);
    if (cap && capped && capped.nanos !== request.nanos)
      steps.push({ code: cap.code, request: capped, origin: cap.origin });
  }
  return steps;
}

export function floor(code: StepCode, bound: Quantity | undefined, origin?: Cap['origin']): Cap | undefined {
  return ifPositive(bound) && { code, origin, apply: (request) => greater(request, bound) };
}

export function ceiling(code: StepCode, bound: Quantity | undefined, origin?: Cap['origin']): Cap | undefined {
  return ifPositive(bound) && { code, origin, apply: (request) => lesser(request, bound) };
}

export function ownLimitCap(size: Size, policy: ContainerPolicy): Cap | undefined {
  return keepsLimits(policy) ? ceiling('own-limit', size.limit) : undefined;
}

/** Scales every container by the same factor, so that their total meets the Pod LimitRange. */
function podRangeCap(
  resource: Resource,
  containers: readonly Container[],
  requests: readonly (Quantity | undefined)[],
  range: MergedRange,
): Cap | undefined {
  const min = ifPositive(range.min);
  const max = ifPositive(range.max);
  if (!min && !max) return undefined;
  const sum = (amounts: typeof requests): Quantity => ({ nanos: sumBy(amounts, nanosOf), format: 'DecimalSI' });
  const request = sum(requests);
  const limit = sum(containers.map(({ sizes }, index) => scaledLimit(resource, sizes[resource], requests[index])));
  if (limit.nanos === 0n) return undefined;

  const towards = (code: StepCode, bound: Quantity, total: Quantity, rounding?: 'up'): Cap => ({
    code,
    apply: (each) => inProportion(resource, each, bound, total, rounding),
  });
  if (min && request.nanos < min.nanos) {
    return towards('pod-limit-range-min', min, request, resource === 'cpu' ? 'up' : undefined);
  }
  if (min && limit.nanos < min.nanos) return towards('pod-limit-range-min', min, limit);
  if (max && limit.nanos > max.nanos) return towards('pod-limit-range-max', max, limit);
  return undefined;
}

function containerRangeCaps(resource: Resource, size: Size, range: MergedRange): (Cap | undefined)[] {
  const request = ifPositive(size.request);
  const limit = ifPositive(size.limit) ?? ifPositive(range.default);
  // The request at which the scaled limit would meet the bound.
  const requestAt = (bound: Quantity | undefined): Quantity | undefined => {
    if (!bound || !limit) return undefined;
    return request ? inProportion(resource, request, bound, limit) : bound;
  };
  return [
    floor('limit-range-min', range.min),
    floor('limit-range-min', requestAt(range.min)),
    ceiling('limit-range-max', requestAt(range.max)),
  ];
}
