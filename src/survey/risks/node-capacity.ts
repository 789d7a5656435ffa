import { builtInOwner } from '../../kube/owner.ts';
import { parsePod } from '../../kube/pod.ts';
import { nanosOf } from '../../kube/quantity.ts';
import { type PerResource, perResource, RESOURCES, type Resource } from '../../kube/resources.ts';
import { fieldAt } from '../../kube/template.ts';
import { POLICY_PREFIX } from '../../vpa/policy/annotations.ts';
import type { Risk } from '../finding.ts';
import { amountText } from '../sizes.ts';
import { livePodsOf } from '../workloads.ts';
import { annotate, type RiskInputs } from './inputs.ts';
import { eligibleNodes, type Node, requestsOf } from './nodes.ts';
import { isLocal, nodesThatReach, volumesByPod } from './volumes.ts';

type Amounts = PerResource<bigint>;

/** A node's allocatable resources, or the part of them that is free for the pod. */
interface Capacity {
  readonly node: Node;
  readonly has: Amounts;
}

const allocatableOf = (node: Node): Capacity => ({ node, has: perResource((each) => nanosOf(node.allocatable[each])) });

function lacks({ node, has }: Capacity, wanted: Amounts): Resource[] {
  return RESOURCES.filter((each) => node.allocatable[each] && wanted[each] > has[each]);
}

/** The nodes that cannot hold the pod, smallest first. */
function tooSmall(all: readonly Capacity[], wanted: Amounts): Capacity[] {
  const share = (capacity: Capacity): number =>
    Math.min(...lacks(capacity, wanted).map((each) => Number(capacity.has[each]) / Number(wanted[each])));
  return all.filter((each) => lacks(each, wanted).length > 0).sort((a, b) => share(a) - share(b));
}

function listed(amounts: Amounts, resources: readonly Resource[]): string {
  return resources.map((each) => `${each}=${amountText(amounts[each], each)}`).join(',');
}

/** A DaemonSet's pod must fit every eligible node. Any other pod must fit one node that can reach its volumes. */
export function nodeRisks(inputs: RiskInputs): Risk[] {
  const { owner, written, sized, survey } = inputs;
  const [old, wanted] = [requestsOf(written), requestsOf(sized)];
  if (survey.nodes.length === 0 || RESOURCES.every((each) => wanted[each] <= old[each])) return [];
  const eligible = eligibleNodes(survey.nodes, sized);
  if (builtInOwner(owner.ref)?.kind === 'DaemonSet') {
    const small = tooSmall(eligible.map(allocatableOf), wanted);
    const where = `is too much for ${small.length} of its ${eligible.length} nodes`;
    return small[0] ? [fitsNoNode(small[0], wanted, where)] : fullNodeRisks(inputs, eligible, wanted);
  }
  const largestIfTooSmall = (nodes: readonly Node[]): Capacity | undefined =>
    tooSmall(nodes.map(allocatableOf), wanted)[nodes.length - 1];
  const largest = largestIfTooSmall(eligible);
  if (largest) return [fitsNoNode(largest, wanted, `fits none of the ${eligible.length} nodes that it may run on`)];

  const pinnedTo = new Set<Node>();
  for (const volumes of volumesByPod(inputs)) {
    const nodes = volumes.reduce((rest, volume) => nodesThatReach(volume, rest), eligible);
    const small = largestIfTooSmall(nodes);
    if (small) {
      const tying = volumes.filter((volume) => nodesThatReach(volume, eligible).length < eligible.length);
      const names = tying.map(({ metadata }) => metadata.name).join(' and ');
      const where = nodes.length === 1 ? `node ${small.node.name}` : `${nodes.length} nodes`;
      return [fitsNoNode(small, wanted, `is too much for the ${where} that PersistentVolume ${names} ties it to`)];
    }
    if (nodes[0] && nodes.length === 1 && volumes.some(isLocal)) pinnedTo.add(nodes[0]);
  }
  return fullNodeRisks(inputs, [...pinnedTo], wanted);
}

function fitsNoNode(capacity: Capacity, wanted: Amounts, where: string): Risk {
  const short = lacks(capacity, wanted);
  return {
    code: 'fits-no-node',
    message: `the pod would request ${listed(wanted, short)}, which ${where}, so it would stay Pending`,
    fix: `annotate the VPA with ${POLICY_PREFIX}pod-max, below ${listed(capacity.has, short)} by what DaemonSets take, or add larger nodes`,
  };
}

/** A node autoscaler cannot help a pod that is tied to one node, so it must fit that node's free allocatable. */
function fullNodeRisks({ workload, survey, sized }: RiskInputs, nodes: readonly Node[], wanted: Amounts): Risk[] {
  const requested = survey.live?.requested;
  const pods = livePodsOf(workload, survey.reader);
  if (!requested || pods.length === 0 || nodes.length === 0) return [];
  const own = new Map(pods.map((pod) => [fieldAt(pod, 'spec.nodeName'), requestsOf(parsePod(pod))]));
  const free = nodes.map((node) => {
    const [all, mine] = [requested.get(node.name), own.get(node.name)];
    const left = (each: Resource): bigint => nanosOf(node.allocatable[each]) - (all?.[each] ?? 0n);
    return { node, has: perResource((each) => (left(each) > 0n ? left(each) : 0n) + (mine?.[each] ?? 0n)) };
  });
  const full = tooSmall(free, wanted);
  const [fullest] = full;
  if (!fullest) return [];
  const short = lacks(fullest, wanted);
  const fate = sized.priorityClassName ? 'would preempt other pods there, or stay Pending' : 'would stay Pending there';
  const message = `the pod would request ${listed(wanted, short)}, and ${full.length} of its ${nodes.length} nodes have less than that free (${fullest.node.name} has ${listed(fullest.has, short)} for it), so it ${fate}`;
  const fix = `${annotate('pod-max', listed(fullest.has, short))}, or move other pods off those nodes`;
  return [{ code: 'node-full', message, fix }];
}
