import { greater, ifPositive, lesser, nanosOf, type Quantity, WHOLE } from '../../kube/quantity.ts';
import {
  fromUnits,
  type Resource,
  type Size,
  sameAmount,
  sameSize,
  USUAL_FORMAT,
  unitsOf,
} from '../../kube/resources.ts';
import type { Step } from '../sizing/steps.ts';
import { justBelow } from '../upstream/boost.ts';
import type { PolicyAmount, PolicyOrigin, SetPolicy } from './policy.ts';
import { amountOf, formatBounds } from './syntax/amounts.ts';
import { formatRule, type LimitPolicy, type LimitRule } from './syntax/limit-rule.ts';

/** What `heap: protect` requires of a container's memory limit. */
export interface HeapGuard {
  readonly origin: PolicyOrigin;
  /** The container has a fixed heap, so its limit must not fall below the written one. */
  readonly isFixed: boolean;
  /** The running limit that the container derived its heap from. A resize with no restart must not lower it. */
  readonly startedWith?: Quantity;
}

/** The inputs of a limit rule, for one resource of one container. */
export interface LimitInputs {
  readonly resource: Resource;
  readonly original: Size;
  /** Upstream's limit for a request. */
  readonly proportional: (request: Quantity) => Quantity | undefined;
  readonly boosted: boolean;
  /** The limit cannot be removed: a LimitRange or a quota requires or defaults it, or this is an in-place resize. */
  readonly needsLimit: boolean;
  readonly inGuaranteedPod: boolean;
  readonly heap?: HeapGuard;
  /** The fallback's floor: a limit that worked, after a lower one failed. */
  readonly goodLimit?: PolicyAmount;
  /** The lowest limit that a freeze allows. With no amount, the container must not be given a limit. */
  readonly frozenLimit?: PolicyAmount;
}

/** Why a limit rule was ignored, and `proportional` was used instead. */
export type SetAside = 'limit-needed' | 'guaranteed';

export interface LimitResult {
  readonly size: Size;
  /** The steps that changed the request or the limit. */
  readonly steps: readonly Step[];
  readonly setAside?: SetAside;
  /** The fit lowers the limit below this only if no other size fits. */
  readonly floor?: Quantity;
  /** The limit for a request that the fit has moved. */
  readonly limitAt: (request: Quantity) => Quantity | undefined;
  /** The limit is the one in the pod's manifest, and the fit must not change it. */
  readonly keepsLimit: boolean;
}

type Policy = SetPolicy<LimitPolicy>;

const RULES_WITH_A_FLOOR: readonly LimitRule['name'][] = ['keep', 'raise-only', 'keep-gap'];

export function applyLimitPolicy(given: Policy, inputs: LimitInputs, request: Quantity): LimitResult {
  // A preset, or a rule set for many workloads, must keep the QoS class: some of the pods may rely on Guaranteed.
  const mayLeaveClass = !given.origin.preset && ['container', 'vpa', 'workload'].includes(given.origin.level);
  const setAside = whySetAside(given.value.rule, inputs, mayLeaveClass);
  const policy: Policy = setAside ? { ...given, value: { ...given.value, rule: { name: 'proportional' } } } : given;

  const stages = stagesOf(policy, inputs, request);
  const ruled = stages.findLast(({ code }) => ['limit-rule', 'limit-min', 'limit-max'].includes(code));
  const keepsClass = inputs.inGuaranteedPod && !mayLeaveClass;
  // Heap protection, a fallback bound or a freeze alone must not move a pod out of the Guaranteed class.
  const staysGuaranteed = keepsClass || (inputs.inGuaranteedPod && sameAmount(ruled?.request, ruled?.limit));
  const kept = staysGuaranteed ? stages.map((stage) => ({ ...stage, request: stage.limit ?? stage.request })) : stages;
  const upstreams = { request, limit: inputs.proportional(request) };
  const last = kept.at(-1) ?? upstreams;
  return {
    size: { request: last.request, limit: last.limit },
    steps: kept.filter((stage, index) => !sameSize(stage, kept[index - 1] ?? upstreams)),
    setAside,
    floor: floorOf(policy.value, inputs, keepsClass),
    keepsLimit: policy.value.rule.name === 'keep' && !keepsClass && sameAmount(last.limit, inputs.original.limit),
    limitAt: (moved) => {
      const limit = keepsClass ? moved : stagesOf(policy, inputs, moved).at(-1)?.limit;
      return limit && greater(limit, moved);
    },
  };
}

function whySetAside(rule: LimitRule, inputs: LimitInputs, mayLeaveClass: boolean): SetAside | undefined {
  if (rule.name === 'remove' && inputs.needsLimit) return 'limit-needed';
  const wouldLeaveClass =
    rule.name === 'remove' || ('operand' in rule && rule.operand.nanos !== (rule.name === 'ratio' ? WHOLE : 0n));
  return inputs.inGuaranteedPod && !mayLeaveClass && wouldLeaveClass ? 'guaranteed' : undefined;
}

/** The size after the rule, after its min and max, after heap protection, after the fallback's floor, and after a freeze. */
function stagesOf({ value: { rule, min, max }, origin }: Policy, inputs: LimitInputs, request: Quantity): Step[] {
  const { original, resource, heap, goodLimit, frozenLimit } = inputs;
  const stage = (code: Step['code'], by: PolicyOrigin, limit: Quantity | undefined): Step => ({
    code,
    request: cappedAtLimit(limit, request, inputs),
    limit,
    origin: by,
  });
  const ruled = limitBy(rule, inputs, request);
  const stages = [stage('limit-rule', { ...origin, text: formatRule(rule) }, ruled)];
  if (!ruled || ruled.nanos === 0n) return stages;

  const [lowest, highest] = [min, max].map((bound) => amountOf(bound, original.limit, resource));
  const raised = greater(ruled, lowest);
  const bounded = lesser(raised, highest);
  if (lowest) stages.push(stage('limit-min', { ...origin, text: formatBounds({ min }) }, raised));
  if (highest) stages.push(stage('limit-max', { ...origin, text: formatBounds({ max }) }, bounded));
  const own = ifPositive(original.limit);
  // An undefined `needed` means that the container must have no limit. The policy's max caps the limit either way.
  const raisedTo = (needed: Quantity | undefined): Quantity | undefined => {
    const [allowed, limit] = [needed ? lesser(needed, highest) : highest, stages.at(-1)?.limit];
    return allowed && ifPositive(limit) ? greater(limit, allowed) : original.limit;
  };
  if (heap) {
    const limit = heap.isFixed ? raisedTo(own) : bounded;
    stages.push(stage('heap', heap.origin, ifPositive(limit) ? greater(limit, heap.startedWith) : limit));
  }
  if (goodLimit) stages.push(stage('fallback-limit', goodLimit.origin, raisedTo(goodLimit.amount ?? own)));
  if (frozenLimit) {
    const { amount, origin: by } = frozenLimit;
    stages.push(stage('freeze-limit', by, amount ? greater(stages.at(-1)?.limit, amount) : original.limit));
  }
  return stages;
}

/** The highest floor on the limit. `min` is left out for a pod that stays Guaranteed, whose limit follows its request. */
function floorOf(
  { rule, min, max }: LimitPolicy,
  { original, resource, heap, goodLimit, frozenLimit }: LimitInputs,
  keepsClass: boolean,
): Quantity | undefined {
  const own = RULES_WITH_A_FLOOR.includes(rule.name) || heap?.isFixed ? ifPositive(original.limit) : undefined;
  const good = goodLimit && (goodLimit.amount ?? ifPositive(original.limit));
  const lowest = greater(greater(own, good), keepsClass ? undefined : amountOf(min, original.limit, resource));
  const capped = lowest && lesser(lowest, amountOf(max, original.limit, resource));
  return greater(greater(capped, heap?.startedWith), frozenLimit?.amount);
}

/** Caps a request at its limit. A boost stays 1m below the manifest's limit, as under `RequestsOnly`. */
function cappedAtLimit(
  limit: Quantity | undefined,
  request: Quantity,
  { boosted, original, frozenLimit }: LimitInputs,
): Quantity {
  if (!limit || limit.nanos === 0n || request.nanos <= limit.nanos) return request;
  const mustReach = frozenLimit && sameAmount(original.request, limit);
  return boosted && !mustReach && limit === original.limit ? justBelow(limit, request.format) : limit;
}

function limitBy(
  rule: LimitRule,
  { resource, original, proportional }: LimitInputs,
  request: Quantity,
): Quantity | undefined {
  const inUnits = (units: bigint): Quantity => fromUnits(units, resource, USUAL_FORMAT[resource]);
  const plus = (nanos: bigint): Quantity => inUnits(unitsOf({ ...request, nanos: request.nanos + nanos }, resource));
  const own = ifPositive(original.limit);
  switch (rule.name) {
    case 'proportional':
      return proportional(request);
    case 'keep':
      return original.limit;
    case 'raise-only':
      return greater(original.limit, proportional(request));
    case 'keep-gap':
      return own ? greater(own, plus(own.nanos - nanosOf(original.request))) : proportional(request);
    case 'ratio':
      return inUnits((unitsOf(request, resource) * rule.operand.nanos) / WHOLE);
    case 'plus':
      return plus(rule.operand.nanos);
    case 'remove':
      return undefined;
  }
}
