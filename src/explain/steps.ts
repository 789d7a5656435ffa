import type { Matched } from '../admission/decide.ts';
import { type PerResource, perResource, type Resource, readable, type Size, sameSize } from '../kube/resources.ts';
import { formatTime } from '../kube/time.ts';
import { type ReadableSize, readableSize } from '../survey/sizes.ts';
import { currentOrNextFreeze } from '../vpa/policy/freeze.ts';
import { POLICY_KEYS, type PolicyName } from '../vpa/policy/keys.ts';
import type { SetAside } from '../vpa/policy/limits.ts';
import { describeOrigin, type PolicyLevel, type PolicyOrigin } from '../vpa/policy/policy.ts';
import { learningEnds } from '../vpa/policy/requests.ts';
import { keysInForce, type Resolved } from '../vpa/policy/resolve.ts';
import type { Repair, ResourceSizing } from '../vpa/sizing/size.ts';
import { describeExemption, describeStep, type Exemption, type StepCode, setsLimit } from '../vpa/sizing/steps.ts';

export interface StepExplanation {
  readonly code: StepCode;
  /** `code`, in words. */
  readonly cause: string;
  readonly request: string;
  /** Only for a policy's step: the limit after the step (`-` for none), and the level that set the policy. */
  readonly limit?: string;
  readonly level?: PolicyLevel;
}

export interface ResourceExplanation {
  readonly original: ReadableSize;
  /** Why no recommendation applies. */
  readonly exemption?: string;
  readonly exemptionCode?: Exemption;
  readonly steps: readonly StepExplanation[];
  /** The size that was wanted, if it had to be adjusted to fit. */
  readonly refused?: ReadableSize;
  /** The constraints that the `refused` size violated. */
  readonly constraintCodes?: Repair['codes'];
  /** Why the limit policy was ignored and `proportional` used instead, if it was. */
  readonly setAside?: { readonly code: SetAside; readonly message: string };
  readonly result: ReadableSize;
  readonly changed: boolean;
}

export type ContainerExplanation = { readonly name: string } & PerResource<ResourceExplanation>;

/** The steps from each container's recommendation to its size. Empty if no VPA applies. */
export function explainContainers(decision: Matched | undefined): ContainerExplanation[] {
  if (!decision) return [];
  const { containers, repairs } = decision.sizing;
  return containers.map((container) => ({
    name: container.name,
    ...perResource((resource) => explainResource(container[resource], resource, repairs)),
  }));
}

const SET_ASIDE: Readonly<Record<SetAside, string>> = {
  guaranteed: 'only a rule on the VPA or the workload may take a pod out of the Guaranteed class',
  'limit-needed': 'a LimitRange or a ResourceQuota needs a limit',
};

/** The pod-wide policies that are set to something other than their defaults. */
export function explainPolicies(decision: Matched | undefined): (PolicyOrigin & { readonly message: string })[] {
  if (!decision) return [];
  const ofPod = keysInForce(decision.policies).filter(([name]) => !('perContainer' in POLICY_KEYS[name]));
  return ofPod.map(([name, origin]) => ({
    ...origin,
    message: describeOrigin(origin) + (DETAILS[name]?.(decision) ?? ''),
  }));
}

const DETAILS: Partial<Record<PolicyName, (decision: Matched) => string>> = {
  learningPeriod: describeLearning,
  freeze: ({ policies, now }) => `: ${explainFreeze(policies, now)?.message ?? 'its dates have passed'}`,
};

/** A current or future freeze. Times are RFC 3339. A freeze of `always` has neither `from` nor `until`. */
export interface FreezeExplanation {
  readonly isInForce: boolean;
  readonly from?: string;
  readonly until?: string;
  readonly message: string;
}

export function explainFreeze(policies: Resolved, now: number): FreezeExplanation | undefined {
  const freeze = currentOrNextFreeze(policies, now);
  if (!freeze) return undefined;
  const { isInForce } = freeze;
  const [from, until] = [freeze.from, freeze.until].map((ms) => (Number.isFinite(ms) ? formatTime(ms) : undefined));
  const message = `${isInForce ? 'a freeze is in force' : `a freeze lies ahead, from ${from}`} until ${until ?? 'it is removed'}`;
  return { isInForce, from, until, message };
}

function describeLearning({ vpa, policies, now, raises = [] }: Matched): string {
  const restarts = raises.map(
    ({ container, resource, at, until }) =>
      `; the ${resource} request of ${container} was raised at ${formatTime(at)}, so it is not lowered until ${formatTime(until)}`,
  );
  const ends = learningEnds(vpa, policies);
  const end =
    ends === undefined
      ? 'a VPA in a file has no age, so these are the sizes once it has ended'
      : `it ${ends > now ? 'ends' : 'ended'} at ${formatTime(ends)}`;
  return `: ${end}${restarts.join('')}`;
}

function explainResource(
  { original, exemption, steps, wanted, result, policy, setAside, applied }: ResourceSizing,
  resource: Resource,
  repairs: readonly Repair[],
): ResourceExplanation {
  const size = (each: Size): ReadableSize => readableSize(each, resource);
  return {
    original: size(original),
    exemption: exemption && [describeExemption(exemption), ...applied.map(describeOrigin)].join(', under '),
    exemptionCode: exemption,
    steps: steps.map((step) => ({
      code: step.code,
      cause: describeStep(step),
      request: readable(step.request, resource),
      limit: setsLimit(step) ? (size(step).limit ?? '-') : undefined,
      level: step.origin?.level,
    })),
    refused: sameSize(wanted, result) ? undefined : size(wanted),
    constraintCodes: sameSize(wanted, result) ? undefined : repairs.find((each) => each.resource === resource)?.codes,
    setAside: policy &&
      setAside && { code: setAside, message: `${describeOrigin(policy)} acts as proportional: ${SET_ASIDE[setAside]}` },
    result: size(result),
    changed: !sameSize(original, result),
  };
}
