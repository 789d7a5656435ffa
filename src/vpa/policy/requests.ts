import { ifPositive, type Quantity } from '../../kube/quantity.ts';
import type { Resource } from '../../kube/resources.ts';
import { formatTime } from '../../kube/time.ts';
import { type Cap, ceiling, floor } from '../upstream/recommend.ts';
import type { Vpa } from '../vpa.ts';
import type { FallbackPolicy } from './fallback.ts';
import { REQUEST_KEY } from './keys.ts';
import type { PolicyOrigin } from './policy.ts';
import type { HeldRaise } from './raises.ts';
import type { Resolved } from './resolve.ts';
import { amountOf, formatBounds } from './syntax/amounts.ts';

/** When the VPA's learning period ends. Undefined with no learning period, and for a VPA in a file, which has no age. */
export function learningEnds({ learningSince }: Vpa, { learningPeriod }: Resolved): number | undefined {
  const { ms } = learningPeriod.value;
  return ms > 0 && learningSince !== undefined ? learningSince + ms : undefined;
}

/** The learning period, of the VPA or of a raise, that stops a request from being lowered now. Undefined if none. */
export function learningOrigin(
  vpa: Vpa,
  policies: Resolved,
  raise: HeldRaise | undefined,
  now: number,
): PolicyOrigin | undefined {
  const { origin, value } = policies.learningPeriod;
  const ends = learningEnds(vpa, policies) ?? now;
  if (!raise || raise.until < ends || value.ms === 0) return now < ends ? origin : undefined;
  const cause = `the ${raise.resource} request of ${raise.container} was raised at ${formatTime(raise.at)}`;
  return { ...origin, reason: `until ${formatTime(raise.until)}, because ${cause}` };
}

/** The floors and caps on one request, in order: the fallback's bounds, the policy's min and max, the learning period. */
export function requestGuards(
  policies: Resolved,
  resource: Resource,
  written: Quantity | undefined,
  learning: PolicyOrigin | undefined,
  fallback?: FallbackPolicy,
): Cap[] {
  const bounds = policies[REQUEST_KEY[resource]];
  if (!bounds && !learning && !fallback) return [];
  const { requestCap, requestFloor } = fallback ?? {};
  const { min, max } = bounds?.value ?? {};
  const part = (text: string): Cap['origin'] => bounds && { ...bounds.origin, text };
  return [
    ceiling('fallback-request', requestCap?.amount, requestCap?.origin),
    floor('fallback-request', requestFloor?.amount, requestFloor?.origin),
    floor('request-min', amountOf(min, written, resource), part(formatBounds({ min }))),
    ceiling('request-max', amountOf(max, written, resource), part(formatBounds({ max }))),
    floor('learning-period', learning && ifPositive(written), learning),
  ].filter((cap) => cap !== undefined);
}
