import { type Constraint, type ConstraintCode, columnOf } from '../../kube/constraints.ts';
import { mergeRanges } from '../../kube/limit-range.ts';
import { type Pod, withSizes } from '../../kube/pod.ts';
import { qosClassOf } from '../../kube/qos.ts';
import { asStored, type Quantity } from '../../kube/quantity.ts';
import { exhaustedKey, quotaApplies } from '../../kube/quota.ts';
import {
  type PerResource,
  perResource,
  RESOURCES,
  type Resource,
  type Side,
  type Size,
  sameAmount,
  sameSize,
} from '../../kube/resources.ts';
import { constraintsFor, justBurstable } from '../fit/constraints.ts';
import { fit, withFitted } from '../fit/fit.ts';
import type { PolicyOrigin } from '../policy/policy.ts';
import { boostFor } from '../upstream/boost.ts';
import { policyFor, type SizingOptions } from '../vpa.ts';
import { propose, type ReasonedProposal, type SizingInputs } from './propose.ts';

/** How one resource of one container got its size. `wanted` is upstream's numbers, after the policies. */
export interface ResourceSizing extends ReasonedProposal {
  readonly result: Size;
}

export interface ContainerSizing extends PerResource<ResourceSizing> {
  readonly name: string;
  readonly boosted: boolean;
}

/** A change to the wanted sizes, without which the API server would refuse the pod or a policy would be broken. */
export interface Repair {
  readonly resource: Resource;
  readonly codes: readonly ConstraintCode[];
  /** The same constraints in words. */
  readonly constraints: readonly string[];
}

export interface Sizing {
  readonly containers: readonly ContainerSizing[];
  readonly repairs: readonly Repair[];
  /** The raises whose learning period has not ended, whether or not they changed a number. */
  readonly raises: SizingInputs['raises'];
}

type Obstacle = Pick<Constraint, 'code' | 'name'>;

const QOS_CLASS: Obstacle = {
  code: 'qos-class',
  name: () => "the pod's QoS class, which a resize cannot change",
};

interface Fitting {
  readonly proposals: PerResource<readonly ReasonedProposal[]>;
  readonly constraints: PerResource<readonly Constraint[]>;
  readonly obstacles: PerResource<readonly Obstacle[]>;
  readonly sized: Pod;
}

export function withoutBoost(options: SizingOptions): SizingOptions {
  return { ...options, gates: new Set([...options.gates].filter((gate) => gate !== 'CPUStartupBoost')) };
}

/** Sizes a pod's containers by a VPA and the policies, within what its namespace allows. */
export function sizePod(inputs: SizingInputs): Sizing {
  const { pod, vpa, options, raises } = inputs;
  const boosted = pod.containers.map(({ name }) => boostFor(vpa, policyFor(vpa, name), options) !== undefined);
  const fitting = fitPod(inputs);
  if (!boosted.includes(true) || isUpstreams(fitting)) return { raises, ...toSizing(fitting, boosted) };
  const settled = fitPod({ ...inputs, options: withoutBoost(options) }).sized;
  return { raises, ...toSizing(withQosClassOf(settled, fitting, boosted), boosted) };
}

export function isResized({ containers }: Sizing): boolean {
  return containers.some((each) =>
    RESOURCES.some((resource) => !sameSize(each[resource].original, each[resource].result)),
  );
}

/** The policies that changed a number. */
export function appliedPolicies({ containers }: Sizing): PolicyOrigin[] {
  return containers.reduce<PolicyOrigin[]>((all, { cpu, memory }) => all.concat(cpu.applied, memory.applied), []);
}

/** The pod with a sizing's results. */
export function withResults<P extends Pod>(pod: P, { containers }: Sizing): P {
  return withSizes(pod, ({ sizes }, index) =>
    perResource((resource) => containers[index]?.[resource].result ?? sizes[resource]),
  );
}

function fitPod(inputs: SizingInputs): Fitting {
  const { pod, namespaceLimits } = inputs;
  const proposals = perResource((resource) => propose(inputs, resource));
  const constraints = perResource((resource) => constraintsFor(inputs, resource));
  const fitted = perResource((resource) => {
    const hasDefaultLimit = mergeRanges(namespaceLimits.limitRanges, 'Container', resource).default !== undefined;
    return fit(resource, proposals[resource], constraints[resource], hasDefaultLimit);
  });

  // Any request takes a pod out of BestEffort, so more quotas may apply. If they would refuse it, it stays unsized.
  const unmet = (resource: Resource): Obstacle[] =>
    constraints[resource].filter(({ holds }) => !holds(fitted[resource].column));
  const barriers = qosClassOf(pod) === 'BestEffort' ? [...RESOURCES.flatMap(unmet), ...fullQuotas(inputs)] : [];
  const sized = barriers.length > 0 ? pod : withFitted(pod, fitted);
  const obstacles = perResource((resource) => [...fitted[resource].broken, ...barriers]);
  return { proposals, constraints, sized, obstacles };
}

/** The quotas that would apply to a BestEffort pod once it is sized, and that would refuse it. */
function fullQuotas({ pod, namespaceLimits }: SizingInputs): Obstacle[] {
  return namespaceLimits.quotas
    .filter((quota) => quotaApplies(quota, pod, false) && !quotaApplies(quota, pod, true))
    .flatMap((quota) => {
      const key = exhaustedKey(quota, pod);
      const why = namespaceLimits.outOfDate ? 'whose use could not be read' : key && `which has too little ${key} left`;
      return why ? [{ code: 'quota', name: () => `ResourceQuota/${quota.name}, ${why}` }] : [];
    });
}

function isRepaired({ proposals, sized }: Fitting, resource: Resource): boolean {
  return columnOf(sized, resource).some((size, index) => !sameSize(size, proposals[resource][index]?.wanted ?? size));
}

/** Whether the sizes are the same as upstream's: no repair was needed, and no policy applies. */
function isUpstreams(fitting: Fitting): boolean {
  return RESOURCES.every(
    (resource) => !isRepaired(fitting, resource) && !fitting.proposals[resource].some(({ isGuarded }) => isGuarded),
  );
}

/** The resize that ends a boost cannot change the QoS class, so a boost must keep `settled`'s class or be dropped. */
function withQosClassOf(settled: Pod, fitting: Fitting, boosted: readonly boolean[]): Fitting {
  const { sized, constraints, obstacles } = fitting;
  if (qosClassOf(sized) === qosClassOf(settled)) return fitting;
  const eased =
    qosClassOf(settled) === 'Burstable' &&
    justBurstable(sized, constraints, (index, resource) => resource === 'cpu' && !!boosted[index]);
  return { ...fitting, sized: eased || settled, obstacles: { ...obstacles, cpu: [...obstacles.cpu, QOS_CLASS] } };
}

function toSizing(fitting: Fitting, boosted: readonly boolean[]): Omit<Sizing, 'raises'> {
  const { proposals, obstacles, sized } = fitting;
  const containers = sized.containers.map(({ name, sizes }, index) => ({
    name,
    boosted: !!boosted[index],
    ...perResource((resource) => {
      const proposal = proposals[resource][index] as ReasonedProposal;
      return { result: forPatch(proposal.original, sizes[resource]), ...proposal };
    }),
  }));
  const repairs = RESOURCES.filter((resource) => isRepaired(fitting, resource)).map((resource) => ({
    resource,
    codes: [...new Set(obstacles[resource].map(({ code }) => code))],
    constraints: [...new Set(obstacles[resource].map(({ name }) => name()))],
  }));
  return { containers, repairs };
}

/** An unchanged amount keeps the pod's own text. A changed amount gets the API server's canonical form. */
function forPatch(original: Size, size: Size): Size {
  const write = (side: Side): Quantity | undefined => {
    const amount = size[side];
    return sameAmount(amount, original[side]) ? original[side] : amount && asStored(amount);
  };
  return { request: write('request'), limit: write('limit') };
}
