import { type QosClass, qosClassOf } from '../../kube/qos.ts';
import { nanosOf, WHOLE } from '../../kube/quantity.ts';
import { RESOURCES, type Resource, sameAmount } from '../../kube/resources.ts';
import { describeOrigin } from '../../vpa/policy/policy.ts';
import type { ContainerSizing } from '../../vpa/sizing/size.ts';
import { keepsLimits, policyFor } from '../../vpa/vpa.ts';
import type { Risk } from '../finding.ts';
import { amountText, containerSizes } from '../sizes.ts';
import { annotate, type RiskCause, type RiskInputs } from './inputs.ts';

const CLASSES: readonly QosClass[] = ['BestEffort', 'Burstable', 'Guaranteed'];

export function qosRisks(inputs: RiskInputs): Risk[] {
  const [before, after] = [qosClassOf(inputs.written), qosClassOf(inputs.sized)];
  if (CLASSES.indexOf(after) >= CLASSES.indexOf(before)) return [];
  const causes = inputs.sizing.containers.flatMap((container) =>
    RESOURCES.flatMap((resource) => whyUnequal(container, resource, inputs) ?? []),
  );
  const all = (part: keyof RiskCause): string => [...new Set(causes.map((cause) => cause[part]))].join(', and ');
  const message = `the pod's QoS class would fall from ${before} to ${after}, because ${all('why')}, so a node under pressure evicts it sooner`;
  return [{ code: 'qos-falls', message, fix: all('fix') }];
}

/** Why a request no longer equals its limit. Undefined if it still does. */
function whyUnequal(
  container: ContainerSizing,
  resource: Resource,
  { vpa, sizing }: RiskInputs,
): RiskCause | undefined {
  const { wanted, result, steps } = container[resource];
  if (sameAmount(result.request, result.limit)) return undefined;
  if (keepsLimits(policyFor(vpa, container.name))) {
    const fix = 'set controlledValues to RequestsAndLimits, which keeps each limit equal to its request';
    return { why: 'controlledValues: RequestsOnly moves requests and leaves limits', fix };
  }
  const repair = sizing.repairs.find((each) => each.resource === resource);
  if (repair && sameAmount(wanted.request, wanted.limit)) {
    const constraints = repair.constraints.join(' and ');
    return { why: `${resource} was adjusted to fit ${constraints}`, fix: `allow more ${resource} in ${constraints}` };
  }
  const origin = steps.find(({ limit, request, origin }) => origin && limit && limit.nanos !== request.nanos)?.origin;
  const rule = origin ?? container[resource].policy;
  const key = `${resource}-limit${rule?.container ? `.${rule.container}` : ''}`;
  return {
    why: `${rule ? describeOrigin(rule) : 'sizing'} ${result.limit ? `leaves the ${resource} request below its limit` : `removes the ${resource} limit`}`,
    fix: `${annotate(key, 'proportional')}, which keeps that limit equal to its request`,
  };
}

/** The kubelet's static CPU manager pins only a Guaranteed pod's containers that request whole CPUs. */
export function exclusiveCpuRisks({ written, sized }: RiskInputs): Risk[] {
  if (qosClassOf(written) !== 'Guaranteed') return [];
  const staysGuaranteed = qosClassOf(sized) === 'Guaranteed';
  const longRunning = [...written.containers, ...written.initContainers.filter(({ sidecar }) => sidecar)];
  return longRunning.flatMap(({ name, sizes }): Risk[] => {
    const [before, after] = [nanosOf(sizes.cpu.request), nanosOf((containerSizes(sized, name) ?? sizes).cpu.request)];
    if (before === 0n || before % WHOLE !== 0n || (staysGuaranteed && after % WHOLE === 0n)) return [];
    const change = staysGuaranteed ? `it would request ${amountText(after, 'cpu')}` : 'its pod would not be Guaranteed';
    const message = `container ${name} has whole CPUs (${amountText(before, 'cpu')}) in a Guaranteed pod, and ${change}, so it would lose its exclusive cores on a node with the static CPU manager`;
    const fix = `if its nodes use that policy, set controlledResources to [memory]${staysGuaranteed ? '' : ', and keep each limit equal to its request'}`;
    return [{ code: 'exclusive-cpus-lost', message, fix }];
  });
}
