import { larger, MEBI, MILLI, nanosOf, WHOLE } from '../../kube/quantity.ts';
import { type PerResource, RESOURCES, type Resource } from '../../kube/resources.ts';
import { POLICY_PREFIX } from '../../vpa/policy/annotations.ts';
import type { ContainerSizing } from '../../vpa/sizing/size.ts';
import type { Risk } from '../finding.ts';
import { amountText } from '../sizes.ts';
import { annotate, type RiskInputs } from './inputs.ts';
import { eligibleNodes } from './nodes.ts';

/** Few programs can start, or serve a burst, under a lower limit than this. */
const TIGHT: PerResource<bigint> = { cpu: 100n * MILLI, memory: 64n * MEBI };
/** Stands in for the largest node if no Node was read. */
const LARGE_NODE: PerResource<bigint> = { cpu: 64n * WHOLE, memory: 256n * 1024n * MEBI };

export function limitRisks(inputs: RiskInputs): Risk[] {
  return inputs.sizing.containers.flatMap((container) =>
    RESOURCES.flatMap((resource) => limitRisk(container, resource, inputs) ?? []),
  );
}

function limitRisk(container: ContainerSizing, resource: Resource, inputs: RiskInputs): Risk | undefined {
  const { original, result } = container[resource];
  const [from, to] = [nanosOf(original.limit), nanosOf(result.limit)];
  if (from === 0n || to === 0n) return undefined;
  const key = `${resource}-limit.${container.name}`;
  const keepIt = `${annotate('guards', 'standard')}, or with ${POLICY_PREFIX}${key}: raise-only`;
  const risk = (code: Risk['code'], harm: string, fix = keepIt): Risk => {
    const change = `would ${to < from ? 'fall' : 'rise'} from ${amountText(from, resource)} to ${amountText(to, resource)}`;
    return { code, message: `the ${resource} limit of container ${container.name} ${change}, ${harm}`, fix };
  };
  if (resource === 'cpu' && to < TIGHT.cpu && to * 2n <= from)
    return risk('cpu-limit-low', 'so it may be throttled too hard to start in time');
  if (resource === 'memory' && to * (to < TIGHT.memory ? 2n : 4n) < from)
    return risk('memory-limit-low', 'so it may be OOM-killed as it starts, or at its first burst');
  const isInflated = to > from * 2n && to > nanosOf(result.request) * 2n && to > largestNode(resource, inputs);
  const harm = 'by its ratio to the request, which is more than a node has, and so limits nothing';
  return isInflated ? risk('limit-inflated', harm, annotate(key, 'keep-gap')) : undefined;
}

function largestNode(resource: Resource, { sized, survey }: RiskInputs): bigint {
  const amounts = eligibleNodes(survey.nodes, sized).map(({ allocatable }) => nanosOf(allocatable[resource]));
  return amounts.reduce(larger, 0n) || LARGE_NODE[resource];
}
