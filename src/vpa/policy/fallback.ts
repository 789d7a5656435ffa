import type { Container } from '../../kube/pod.ts';
import { formatAsWritten, ifPositive, type Quantity } from '../../kube/quantity.ts';
import type { Resource } from '../../kube/resources.ts';
import { formatTime } from '../../kube/time.ts';
import { appliesTo, boundedAmount, describeCause, endOf, type SizeBound, sideOf } from '../fallback/bound.ts';
import { inProportion } from '../upstream/proportion.ts';
import { policyKeyOf } from './keys.ts';
import type { PolicyAmount } from './policy.ts';
import type { PodPolicies } from './resolve.ts';
import type { LimitRule } from './syntax/limit-rule.ts';

/** The floors and the cap that the fallback's bounds put on one resource of one container. */
export interface FallbackPolicy {
  readonly limitFloor?: PolicyAmount;
  readonly requestFloor?: PolicyAmount;
  readonly requestCap?: PolicyAmount;
}

/**
 * Anyone who may edit a VPA can write its bounds, so a bound must allow no more than the spec does. A cap acts like
 * `maxAllowed`. If the limit policy is locked, a floor acts like `minAllowed`, and that policy sets the limit.
 */
export function fallbackPolicy(
  { bounds, locked, ofContainer }: PodPolicies,
  { name, sizes }: Container,
  resource: Resource,
  now: number,
): FallbackPolicy | undefined {
  const own = bounds.filter((bound) => bound.resource === resource && appliesTo(bound, name, sizes, now));
  if (own.length === 0) return undefined;
  const [floor, cap] = (['limit', 'request'] as const).map((side) => own.find((bound) => sideOf(bound) === side));
  const isLocked = locked.includes(`${resource}Limit`);
  const { rule } = ofContainer(name)[`${resource}Limit`].value;
  const asPolicy = (bound: SizeBound, key: 'Limit' | 'Request', amount: Quantity | undefined): PolicyAmount => ({
    amount,
    origin: {
      level: 'fallback',
      key: policyKeyOf(`${resource}${key}`),
      text: amount ? `${bound === floor ? 'min' : 'max'}=${formatAsWritten(amount)}` : 'as written',
      reason: `until ${formatTime(endOf(bound))}, because ${describeCause(bound)}`,
    },
  });
  return {
    limitFloor: floor && !isLocked ? asPolicy(floor, 'Limit', boundedAmount(floor, floor.good)) : undefined,
    requestFloor: floor && isLocked ? asPolicy(floor, 'Request', requestForGoodLimit(floor, rule)) : undefined,
    requestCap: cap && asPolicy(cap, 'Request', boundedAmount(cap, cap.good)),
  };
}

/** The lowest request for which the limit rule gives the good size's limit. */
function requestForGoodLimit({ resource, failed, good }: SizeBound, { name }: LimitRule): Quantity | undefined {
  const [request, limit, wanted] = [failed[resource].request, failed[resource].limit, good[resource].limit].map(
    ifPositive,
  );
  if (!request || !limit || !wanted) return good[resource].request;
  if (name === 'plus' || name === 'keep-gap') return { ...request, nanos: request.nanos + wanted.nanos - limit.nanos };
  return inProportion(resource, request, wanted, limit, 'up');
}
