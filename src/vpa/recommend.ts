import { type LimitRangeItem, type MergedRange, mergeRanges } from '../kube/limit-range.ts';
import type { Container } from '../kube/pod.ts';
import { ifPositive, nanosOf, type Quantity } from '../kube/quantity.ts';
import type { Resource, Size } from '../kube/resources.ts';
import { scale, scaledLimit } from './scale.ts';
import { type ContainerPolicy, controls, keepsLimits, policyFor, recommendationFor, type Vpa } from './vpa.ts';

/** One stage on the way from a recommendation to a request. */
export interface Step {
  readonly cause: string;
  readonly request: Quantity;
}

/** Why a container gets no recommendation for a resource. */
export type Exemption = 'container mode is Off' | 'not in controlledResources' | 'no recommendation';

/** The steps that changed the number, starting with the recommendation itself. */
export type Recommended = readonly Step[] | Exemption;

/**
 * Upstream's request for each container: a recommended amount, capped by LimitRanges and by the policy.
 * The webhook starts from `target`, and the updater from the two bounds.
 */
export function recommend(
  vpa: Vpa,
  containers: readonly Container[],
  limitRanges: readonly LimitRangeItem[],
  resource: Resource,
  from: 'target' | 'lowerBound' | 'upperBound',
): Recommended[] {
  const amounts = containers.map(({ name, sizes }) => {
    const recommendation = recommendationFor(vpa, name);
    return recommendation ? recommendation[from]?.[resource] : sizes[resource].request;
  });
  const podCap = podRangeCap(resource, containers, amounts, mergeRanges(limitRanges, 'Pod', resource));
  const containerRange = mergeRanges(limitRanges, 'Container', resource);

  return containers.map(({ name, sizes }, index): Recommended => {
    const policy = policyFor(vpa, name);
    if (!controls(policy, resource))
      return policy.mode === 'Off' ? 'container mode is Off' : 'not in controlledResources';
    const recommended = amounts[index];
    if (!recommended || !recommendationFor(vpa, name)) return 'no recommendation';

    let request = recommended;
    const steps: Step[] = [{ cause: 'recommendation', request }];
    const size = sizes[resource];
    for (const cap of [
      podCap,
      ...containerRangeCaps(resource, size, containerRange),
      ...policyCaps(resource, size, policy),
    ]) {
      const capped = cap?.apply(request);
      if (!cap || !capped || capped.nanos === request.nanos) continue;
      request = capped;
      steps.push({ cause: cap.cause, request });
    }
    return steps;
  });
}

interface Cap {
  readonly cause: string;
  readonly apply: (request: Quantity) => Quantity;
}

function floor(cause: string, bound: Quantity | undefined): Cap | undefined {
  return bound && bound.nanos > 0n
    ? { cause, apply: (request) => (request.nanos < bound.nanos ? bound : request) }
    : undefined;
}

function ceiling(cause: string, bound: Quantity | undefined): Cap | undefined {
  return bound && bound.nanos > 0n
    ? { cause, apply: (request) => (request.nanos > bound.nanos ? bound : request) }
    : undefined;
}

/** Scales every container alike, so that their total meets the Pod LimitRange. */
function podRangeCap(
  resource: Resource,
  containers: readonly Container[],
  requests: readonly (Quantity | undefined)[],
  range: MergedRange,
): Cap | undefined {
  const min = ifPositive(range.min);
  const max = ifPositive(range.max);
  if (!min && !max) return undefined;
  const request = sum(requests);
  const limit = sum(containers.map(({ sizes }, index) => scaledLimit(resource, sizes[resource], requests[index])));
  if (limit.nanos === 0n) return undefined;

  const towards = (cause: string, bound: Quantity, total: Quantity, rounding?: 'up'): Cap => ({
    cause,
    apply: (each) => scale(resource, each, bound, total, rounding),
  });
  if (min && request.nanos < min.nanos) {
    return towards('Pod LimitRange min', min, request, resource === 'cpu' ? 'up' : undefined);
  }
  if (min && limit.nanos < min.nanos) return towards('Pod LimitRange min', min, limit);
  if (max && limit.nanos > max.nanos) return towards('Pod LimitRange max', max, limit);
  return undefined;
}

function sum(amounts: readonly (Quantity | undefined)[]): Quantity {
  return { nanos: amounts.reduce((total, amount) => total + nanosOf(amount), 0n), format: 'DecimalSI' };
}

function containerRangeCaps(resource: Resource, size: Size, range: MergedRange): (Cap | undefined)[] {
  const request = ifPositive(size.request);
  const limit = ifPositive(size.limit) ?? ifPositive(range.default);
  // The request at which the scaled limit would meet the bound.
  const requestAt = (bound: Quantity | undefined): Quantity | undefined => {
    if (!bound || !limit) return undefined;
    return request ? scale(resource, request, bound, limit) : bound;
  };
  return [
    floor('LimitRange min', range.min),
    floor('LimitRange min', requestAt(range.min)),
    ceiling('LimitRange max', requestAt(range.max)),
  ];
}

function policyCaps(resource: Resource, size: Size, policy: ContainerPolicy): (Cap | undefined)[] {
  return [
    floor('minAllowed', policy.minAllowed?.[resource]),
    ceiling('maxAllowed', policy.maxAllowed?.[resource]),
    keepsLimits(policy) ? ceiling("the container's limit", size.limit) : undefined,
  ];
}
