import { MEBI, MILLI, nanosOf } from '../../kube/quantity.ts';
import { type PerResource, RESOURCES, type Resource } from '../../kube/resources.ts';
import { describeOrigin } from '../../vpa/policy/policy.ts';
import type { ContainerSizing } from '../../vpa/sizing/size.ts';
import { describeExemption, describeStep } from '../../vpa/sizing/steps.ts';
import { keepsLimits, policyFor } from '../../vpa/vpa.ts';
import { HARM, needsOf } from '../check/recommendations.ts';
import type { Risk } from '../finding.ts';
import { amountText } from '../sizes.ts';
import type { RiskCause, RiskInputs } from './inputs.ts';

/** When a target is far above a limit. Targets are about 115% of usage, so over 120% of memory means OOM kills. */
const FAR_ABOVE_PERCENT: PerResource<bigint> = { cpu: 150n, memory: 120n };

/** The recommender's default minimum for a pod. It is split among the containers, however little they use. */
const LEAST_TARGET: PerResource<bigint> = { cpu: 25n * MILLI, memory: 250n * MEBI };

/** Reports each container whose request or limit stays far below the recommender's target. */
export function needRisks(inputs: RiskInputs): Risk[] {
  const needs = needsOf(inputs.vpaObject);
  return inputs.sizing.containers.flatMap((container) => {
    const { target, uncappedTarget = target } =
      needs.find(({ containerName }) => containerName === container.name) ?? {};
    return RESOURCES.flatMap((resource) => {
      const [capped, uncapped] = [nanosOf(target?.[resource]), nanosOf(uncappedTarget?.[resource])];
      // `minAllowed` can lift the target above the need, and `maxAllowed` keep it below.
      const hasMax = policyFor(inputs.vpa, container.name).maxAllowed?.[resource];
      const need = uncapped < capped || hasMax ? uncapped : capped;
      return isLeastTarget(need, resource, needs.length) ? [] : riskBelow(need, container, resource, inputs);
    });
  });
}

function riskBelow(need: bigint, container: ContainerSizing, resource: Resource, inputs: RiskInputs): Risk[] {
  const { request, limit } = container[resource].result;
  const has = nanosOf(limit) || nanosOf(request);
  const isFarBelow = has > 0n && need * 100n >= has * (limit ? FAR_ABOVE_PERCENT[resource] : 150n);
  const cause = isFarBelow && causeOf(need, container, resource, inputs);
  if (!cause) return [];
  const [needed, kept] = [amountText(need, resource), amountText(has, resource)];
  const message = `container ${container.name} needs ${needed} of ${resource} by the recommender's target, and its ${limit ? 'limit' : 'request'} stays at ${kept} because of ${cause.why}, so it may be ${HARM[resource]}`;
  return [{ code: 'held-below-need', message, fix: `${cause.fix}, or make the container need less` }];
}

function isLeastTarget(need: bigint, resource: Resource, containers: number): boolean {
  return Math.abs(Number(need * BigInt(containers)) / Number(LEAST_TARGET[resource]) - 1) < 0.01;
}

function causeOf(
  need: bigint,
  container: ContainerSizing,
  resource: Resource,
  { vpa, sizing }: RiskInputs,
): RiskCause | undefined {
  const { exemption, steps, wanted, result, policy } = container[resource];
  const allowMoreIn = (why: string): RiskCause => ({ why, fix: `allow more ${resource} in ${why}` });
  const inTemplate = `raise the ${resource} limit in the template`;
  // If the VPA does not size this resource (say, by `controlledResources`), only a limit can hold the container back.
  if (exemption) return result.limit && { why: `its settings (${describeExemption(exemption)})`, fix: inTemplate };
  const repair = sizing.repairs.find((each) => each.resource === resource);
  const isRepaired = nanosOf(result.limit ?? result.request) < nanosOf(wanted.limit ?? wanted.request);
  if (repair && isRepaired) return allowMoreIn(repair.constraints.join(' and '));
  const containerPolicy = policyFor(vpa, container.name);
  if (result.limit && keepsLimits(containerPolicy))
    return {
      why: 'controlledValues: RequestsOnly',
      fix: `${inTemplate}, or set controlledValues to RequestsAndLimits`,
    };
  const max = nanosOf(containerPolicy.maxAllowed?.[resource]);
  // A need of 1.5 times `maxAllowed` or more is already reported as the VPA's finding `capped-below-need`.
  if (max === nanosOf(result.request)) return need * 2n < max * 3n ? allowMoreIn('maxAllowed') : undefined;
  const cap = steps.findLast(({ code }) => code.endsWith('max') || code === 'own-limit');
  const why = cap && cap.code !== 'own-limit' ? describeStep(cap) : policy && describeOrigin(policy);
  return why ? allowMoreIn(why) : undefined;
}
