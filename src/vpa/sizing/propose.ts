import { fixedHeapOf, takesHeapFromLimit } from '../../kube/heap.ts';
import { type Hpa, scalesOn } from '../../kube/hpa.ts';
import { mergeRanges } from '../../kube/limit-range.ts';
import { type Container, hasPodLevel, type Pod, rawContainer, restartsToResize } from '../../kube/pod.ts';
import { qosClassOf } from '../../kube/qos.ts';
import { greater, ifPositive, lesser, nanosOf, type Quantity } from '../../kube/quantity.ts';
import { quotaApplies } from '../../kube/quota.ts';
import { type Resource, type Side, type Size, sameSize } from '../../kube/resources.ts';
import type { FitInputs } from '../fit/constraints.ts';
import type { Proposal } from '../fit/fit.ts';
import { type FallbackPolicy, fallbackPolicy } from '../policy/fallback.ts';
import { type Freeze, freezeInForce } from '../policy/freeze.ts';
import { LIMIT_KEY } from '../policy/keys.ts';
import { applyLimitPolicy, type HeapGuard, type SetAside } from '../policy/limits.ts';
import type { PolicyOrigin } from '../policy/policy.ts';
import type { HeldRaise } from '../policy/raises.ts';
import { learningOrigin, requestGuards } from '../policy/requests.ts';
import { BOOST_PREFIX, boostFor, boostSteps } from '../upstream/boost.ts';
import { scaledLimit } from '../upstream/proportion.ts';
import { type Cap, ceiling, floor, ownLimitCap, type Recommended, recommend, withCaps } from '../upstream/recommend.ts';
import { type ContainerPolicy, keepsLimits, policyFor, type SizingOptions, type Vpa } from '../vpa.ts';
import type { Exemption, Step } from './steps.ts';

export interface SizingInputs extends FitInputs {
  readonly vpa: Vpa;
  readonly options: SizingOptions;
  /** The HPAs that scale the VPA's target. They are read only under `hpa: hold`. */
  readonly hpas: readonly Hpa[];
  /** The requests that were raised in the workload's template, and whose learning period has not ended. */
  readonly raises: readonly HeldRaise[];
  /** In milliseconds since the epoch. */
  readonly now: number;
  /** The running pod, if the size is for an in-place resize of it. A resize cannot remove a limit. */
  readonly resizing?: Pod;
}

/** A proposal, with the steps and policies that led to it. */
export interface ReasonedProposal extends Proposal {
  /** Why no recommendation applies, if none does. A startup boost may still apply. */
  readonly exemption?: Exemption;
  readonly steps: readonly Step[];
  /** The size with no policy applied: upstream's numbers. */
  readonly upstream: Size;
  /** The policies that changed a number. */
  readonly applied: readonly PolicyOrigin[];
  /** Some policy applies, whether or not it changed a number. */
  readonly isGuarded: boolean;
  /** The limit rule in force. Absent for `proportional`, which is upstream's behaviour. */
  readonly policy?: PolicyOrigin;
  readonly setAside?: SetAside;
}

/** One resource of one container, with the facts about its pod that sizing needs. */
interface ContainerResource {
  readonly inputs: SizingInputs;
  readonly resource: Resource;
  readonly container: Container;
  readonly index: number;
  readonly original: Size;
  readonly containerPolicy: ContainerPolicy;
  readonly defaultLimit?: Quantity;
  readonly limitsAreNeeded: boolean;
  readonly inGuaranteedPod: boolean;
  readonly fallback?: FallbackPolicy;
  readonly freeze?: Freeze;
}

/** Proposes one resource's size for each container: upstream's request, then policies, boost and limit rule. */
export function propose(inputs: SizingInputs, resource: Resource): ReasonedProposal[] {
  const { pod, vpa, namespaceLimits } = inputs;
  const shared = {
    inputs,
    resource,
    defaultLimit: mergeRanges(namespaceLimits.limitRanges, 'Container', resource).default,
    limitsAreNeeded: limitsAreNeeded(inputs, resource),
    inGuaranteedPod: !hasPodLevel(pod) && qosClassOf(pod) === 'Guaranteed',
    freeze: freezeInForce(inputs.policies, inputs.now),
  };
  const recommended = recommend(vpa, pod.containers, namespaceLimits.limitRanges, resource, 'target');
  return pod.containers.map((container, index) => {
    const fallback = fallbackPolicy(inputs.policies, container, resource, inputs.now);
    const containerPolicy = policyFor(vpa, container.name);
    const item = { container, index, original: container.sizes[resource], containerPolicy, fallback, ...shared };
    const target = vpa.mode === 'Off' ? 'update-mode-off' : (recommended[index] ?? 'no-recommendation');
    const upstreams = fromRequest(item, target);
    const held = typeof target === 'string' ? undefined : (heldForHpa(item) ?? withRequestGuards(item, target));
    const requested = withBoostBounded(item, held ?? upstreams);
    const guarded = requested.exemption ? withFloorAlone(item, requested) : withLimitRule(item, requested);
    // Policies that cancel out have changed nothing.
    const unchanged = sameSize(guarded.wanted, upstreams.wanted) && { steps: upstreams.steps, applied: [] };
    return { ...guarded, ...unchanged, upstream: upstreams.wanted };
  });
}

function limitsAreNeeded({ pod, namespaceLimits: { limitRanges, quotas } }: FitInputs, resource: Resource): boolean {
  return (
    limitRanges.some(
      (range) =>
        (range.type === 'Container' || range.type === 'Pod') &&
        (range.default?.[resource] ?? range.max?.[resource] ?? range.maxLimitRequestRatio?.[resource]),
    ) ||
    quotas.some((quota) => !hasPodLevel(pod) && quota.left.has(`limits.${resource}`) && quotaApplies(quota, pod, false))
  );
}

function proportionalLimit(item: ContainerResource, request: Quantity): Quantity | undefined {
  return scaledLimit(item.resource, item.original, request, item.defaultLimit) ?? item.original.limit;
}

const originsOf = (steps: readonly Step[]): PolicyOrigin[] =>
  steps.map(({ origin }) => origin).filter((each) => !!each);

/** Upstream's remaining steps for a request: the boost, and the scaled limit. */
function fromRequest(item: ContainerResource, recommended: Recommended): ReasonedProposal {
  const { resource, original, containerPolicy: policy, inputs } = item;
  const [exemption, earlier] = typeof recommended === 'string' ? [recommended, []] : [undefined, recommended];
  const boost = resource === 'cpu' && boostFor(inputs.vpa, policy, inputs.options);
  const base = ifPositive(earlier.at(-1)?.request) ?? original.request;
  const steps = boost ? [...earlier, ...boostSteps(boost, base, original, policy, inputs.options)] : earlier;
  return fromSteps(item, steps, exemption);
}

function fromSteps(item: ContainerResource, steps: readonly Step[], exemption?: Exemption): ReasonedProposal {
  const { original, containerPolicy } = item;
  const request = ifPositive(steps.at(-1)?.request);
  const proposal = (wanted: Size, may: Proposal['may']): ReasonedProposal => {
    return { original, exemption, steps, wanted, may, upstream: wanted, applied: originsOf(steps), isGuarded: false };
  };
  if (!request) return proposal(original, 'nothing');
  if (keepsLimits(containerPolicy)) return proposal({ request, limit: original.limit }, 'request');
  return proposal({ request, limit: proportionalLimit(item, request) }, 'request and limit');
}

/**
 * The scheduler counts a boosted request, so the fallback's cap applies to it too. If the good size had no request, no
 * request is set. A freeze applies too, because `--max-allowed-cpu-boost` can lower a request below the manifest's.
 */
function withBoostBounded(item: ContainerResource, proposal: ReasonedProposal): ReasonedProposal {
  const { amount, origin } = item.fallback?.requestCap ?? {};
  if ((!origin && !item.freeze) || proposal.may === 'nothing') return proposal;
  if (origin && !amount) return { ...fromSteps(item, [], 'fallback-hold'), applied: [origin], isGuarded: true };
  const { steps, exemption, original } = proposal;
  const boost = steps.findIndex(({ code }) => code === 'boost');
  if (boost < 0) return proposal;
  const unboosted = steps[boost - 1]?.request ?? original.request;
  const cap = amount && ceiling('fallback-request', greater(amount, unboosted), origin);
  return { ...fromSteps(item, withCaps(steps, [cap, frozenRequest(item)]), exemption), isGuarded: true };
}

/** The floor during a freeze: the manifest's amount, and for a resize also the running amount unless boosted. */
function frozenAmount(item: ContainerResource, side: Side): Quantity | undefined {
  const { container, index, resource, original } = item;
  const { resizing } = item.inputs;
  const isBoosted = resource === 'cpu' && resizing?.annotations?.has(BOOST_PREFIX + container.name);
  const running = isBoosted ? undefined : resizing?.containers[index]?.sizes[resource][side];
  return greater(ifPositive(original[side]), ifPositive(running));
}

/** The freeze's floor on a request. It is capped by the fallback's cap, above which a pod was unschedulable. */
function frozenRequest(item: ContainerResource): Cap | undefined {
  const least = item.freeze && frozenAmount(item, 'request');
  return least && floor('freeze', lesser(least, item.fallback?.requestCap?.amount), item.freeze?.origin);
}

function heldForHpa(item: ContainerResource): ReasonedProposal | undefined {
  const { inputs, container, resource } = item;
  const { value, origin } = inputs.policies.hpa;
  if (value !== 'hold' || !inputs.hpas.some((hpa) => scalesOn(hpa, container.name, resource))) return undefined;
  return { ...fromRequest(item, 'hpa-hold'), applied: [origin], isGuarded: true };
}

/** Applies request policies before `RequestsOnly` caps the request at its limit. Undefined if none applies. */
function withRequestGuards(item: ContainerResource, recommended: readonly Step[]): ReasonedProposal | undefined {
  const { container, resource, original, containerPolicy, fallback } = item;
  const { vpa, policies, raises, now } = item.inputs;
  const raise = raises.find((each) => each.container === container.name && each.resource === resource);
  const learning = learningOrigin(vpa, policies, raise, now);
  const guards = requestGuards(policies.ofContainer(container.name), resource, original.request, learning, fallback);
  const frozen = frozenRequest(item);
  if (guards.length === 0 && !frozen) return undefined;
  const earlier = recommended.filter(({ code }) => code !== 'own-limit');
  const steps = withCaps(earlier, [...guards, frozen, ownLimitCap(original, containerPolicy)]);
  return { ...fromRequest(item, steps), isGuarded: true };
}

function heapGuard({ inputs: { pod, policies, resizing }, resource, index }: ContainerResource): HeapGuard | undefined {
  if (resource !== 'memory' || policies.heap.value !== 'protect') return undefined;
  const container = rawContainer(pod, index);
  const keepsRunning = resizing && takesHeapFromLimit(container) && !restartsToResize(resizing, index, resource);
  const startedWith = keepsRunning ? ifPositive(resizing.containers[index]?.sizes.memory.limit) : undefined;
  const isFixed = fixedHeapOf(container) !== undefined;
  return isFixed || startedWith ? { origin: policies.heap.origin, isFixed, startedWith } : undefined;
}

function withLimitRule(item: ContainerResource, proposal: ReasonedProposal): ReasonedProposal {
  const { inputs, container, resource, index, inGuaranteedPod } = item;
  const { original, may } = proposal;
  const { request } = proposal.wanted;
  if (may !== 'request and limit' || !request) return proposal;
  const policy = inputs.policies.ofContainer(container.name)[LIMIT_KEY[resource]];
  const isUpstreams = policy.origin.text === 'proportional';
  const heap = heapGuard(item);
  const goodLimit = item.fallback?.limitFloor;
  const frozenLimit = item.freeze && { amount: frozenAmount(item, 'limit'), origin: item.freeze.origin };
  if (isUpstreams && !heap && !goodLimit && !frozenLimit) return proposal;

  const limitInputs = {
    resource,
    original,
    proportional: (at: Quantity) => proportionalLimit(item, at),
    boosted: proposal.steps.some(({ code }) => code === 'boost'),
    needsLimit: item.limitsAreNeeded || inputs.resizing?.containers[index]?.sizes[resource].limit !== undefined,
    inGuaranteedPod,
    heap,
    goodLimit,
    frozenLimit,
  };
  const { size, steps, limitAt, keepsLimit, ...ruled } = applyLimitPolicy(policy, limitInputs, request);
  return {
    ...proposal,
    ...ruled,
    steps: [...proposal.steps, ...steps],
    applied: [...proposal.applied, ...originsOf(steps)],
    wanted: size,
    may: keepsLimit ? 'request' : may,
    limitAt: keepsLimit ? undefined : limitAt,
    isGuarded: true,
    policy: isUpstreams ? undefined : policy.origin,
  };
}

/**
 * For CPU that is boosted but not otherwise sized, only the limit rule's floor applies. It keeps
 * `--max-allowed-cpu-boost` and the fit from lowering the limit.
 */
function withFloorAlone(item: ContainerResource, proposal: ReasonedProposal): ReasonedProposal {
  const { wanted, original } = proposal;
  const ruled = withLimitRule(item, proposal);
  if (!ruled.floor) return proposal;
  const isLowered = nanosOf(wanted.limit) < nanosOf(original.limit);
  return isLowered ? ruled : { ...proposal, floor: lesser(ruled.floor, original.limit) };
}
