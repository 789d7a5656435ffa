import { type Constraint, satisfies } from '../../kube/constraints.ts';
import { type Pod, restartsToResize } from '../../kube/pod.ts';
import { qosClassOf } from '../../kube/qos.ts';
import { nanosOf } from '../../kube/quantity.ts';
import { asCharged } from '../../kube/quota-use.ts';
import {
  type PerResource,
  perResource,
  RESOURCES,
  type Resource,
  type Size,
  sameSize,
  sameSizes,
  UNIT,
} from '../../kube/resources.ts';
import type { RunningPod } from '../../kube/running-pod.ts';
import { departuresOf, isBoosted } from '../annotations/annotations.ts';
import { recordOf, sizeLines } from '../annotations/record.ts';
import { constraintsFor } from '../fit/constraints.ts';
import type { SizingInputs } from '../sizing/propose.ts';
import { appliedPolicies } from '../sizing/size.ts';
import { cpuBoostOf } from '../upstream/boost.ts';
import { scaledLimit } from '../upstream/proportion.ts';
import { isScaledByPodRange } from '../upstream/updater-view.ts';
import { keepsLimits, policyFor, type Vpa } from '../vpa.ts';
import type { NextSize, PodChange } from './next-size.ts';
import { onlyCpuOf, reachable } from './reachable.ts';
import { someChange, worthOf } from './worthwhile.ts';

/** Why the sizes in the updater's resize must be replaced. */
type Objection = 'would-not-fit' | 'policy-applies' | 'limit-was-repaired' | 'pod-limit-range' | 'boost-would-stay';

/** Why a resize gives only a part of the next size. */
type Restraint = 'pod-not-ready' | 'limit-unproven' | 'limit-needs-restart' | 'boost-ends-alone';

export interface ResizeChange extends PodChange {
  /** `acceptable`: the updater's sizes are kept. `not-enforced`: a boost ends at the original sizes. */
  readonly reason: Objection | Restraint | 'acceptable' | 'not-enforced';
  /** The next size is worthwhile, and only a new pod can have it. */
  readonly needsEviction: boolean;
}

export interface Resize {
  readonly running: RunningPod;
  /** The pod with the sizes that the updater asks for. */
  readonly asked: Pod;
}

/** Keeps the updater's sizes if they are acceptable. Otherwise gives as much of the next size as a resize can. */
export function changeByResize(inputs: SizingInputs, resize: Resize, next: NextSize): ResizeChange {
  const { running } = resize;
  const { reason, to = running } = sizesFor(inputs, resize, next);
  const isUpstreams =
    reason === 'acceptable' || (next.isUpstreams && sizeLines(to).join() === sizeLines(next.pod).join());
  const worth = worthOf(running, to, isUpstreams, inputs);
  return {
    to,
    worth,
    reason,
    restarts: restartsContainer(running, to),
    needsEviction:
      !worth && !!worthOf(running, next.pod, next.isUpstreams, inputs) && isOutOfReach(running, inputs, next),
    departures: reason === 'not-enforced' ? [] : departuresOf(next.sizing),
  };
}

export function restartsContainer(running: Pod, to: Pod): boolean {
  return someChange(running, to, (from, after, index) =>
    RESOURCES.some((each) => !sameSize(from[each], after[each]) && restartsToResize(running, index, each)),
  );
}

export function constraintsOnResize(inputs: SizingInputs, running: RunningPod): PerResource<Constraint[]> {
  return perResource((resource) => constraintsFor(inputs, resource, asCharged(running)));
}

/** Whether the next size needs a new pod: a resize cannot change the QoS class or defaulted pod-level resources. */
function isOutOfReach(running: Pod, { pod: original }: SizingInputs, next: NextSize): boolean {
  return qosClassOf(next.pod) !== qosClassOf(running) || !sameSizes(running.podLevel, original.podLevel);
}

/** `to` is absent if no size keeps the pod's QoS class. */
function sizesFor(inputs: SizingInputs, resize: Resize, next: NextSize): { reason: ResizeChange['reason']; to?: Pod } {
  const { running, asked } = resize;
  const touched = running.containers.map(
    ({ sizes }, index) => !sameSizes(sizes, asked.containers[index]?.sizes ?? sizes),
  );
  const boosted = running.containers.map(({ name }) => isBoosted(running, name, inputs.vpa));
  const ending = endingBoosts(running, inputs.vpa, boosted, touched);
  const constraints = constraintsOnResize(inputs, running);
  if (inputs.policies.mode.value !== 'enforce')
    return { reason: 'not-enforced', to: reachable(running, inputs.pod, constraints, onlyCpuOf(ending)) };

  // Where only memory has a recommendation, the updater ends a boost and leaves the CPU as it is.
  const staysBoosted = ending.some((ends, index) => {
    const cpu = next.sizing.containers[index]?.cpu;
    return ends && cpu?.exemption && !sameSize(cpu.result, asked.containers[index]?.sizes.cpu ?? {});
  });
  const reason = objectionTo(inputs, resize, next, touched, constraints) ?? (staysBoosted && 'boost-would-stay');
  if (!reason) return { reason: 'acceptable', to: asked };

  // Containers that share a quota or a Pod LimitRange must be resized together, or the updater would ask again.
  const together = next.sizing.repairs.length > 0;
  const movesNow = (index: number): boolean => !!(touched[index] || ending[index] || (together && !boosted[index]));
  const to = reachable(running, next.pod, constraints, (index, resource) => {
    if (!movesNow(index)) return { may: 'nothing' };
    const { may = 'nothing', floor, exemption } = next.sizing.containers[index]?.[resource] ?? {};
    // An unsized resource is left unchanged, but is reset to its original if its boost ends or `hpa: hold` applies.
    const returns = (resource === 'cpu' && ending[index]) || exemption === 'hpa-hold';
    return may === 'nothing' && returns ? { may: 'request and limit' } : { may, floor };
  });
  return { reason, to };
}

/** The updater ends the pod's shortest boost first. If it touches a boosted container, every shorter boost is over too. */
function endingBoosts(running: Pod, vpa: Vpa, boosted: readonly boolean[], touched: readonly boolean[]): boolean[] {
  const seconds = running.containers.map(({ name }) => cpuBoostOf(vpa, policyFor(vpa, name))?.durationSeconds ?? 0);
  const shortest = Math.min(...seconds.filter((_, index) => boosted[index]));
  const elapsed = Math.max(shortest, ...seconds.filter((_, index) => boosted[index] && touched[index]));
  return seconds.map((duration, index) => !!boosted[index] && duration <= elapsed);
}

function objectionTo(
  { pod: original, vpa, namespaceLimits }: SizingInputs,
  { running, asked }: Resize,
  next: NextSize,
  touched: readonly boolean[],
  constraints: PerResource<readonly Constraint[]>,
): Objection | undefined {
  if (!touched.includes(true)) return undefined;
  if (!satisfies(asked, constraints) || qosClassOf(asked) !== qosClassOf(running)) return 'would-not-fit';
  const breaksFloor = next.sizing.containers.some((each, index) =>
    RESOURCES.some((resource) => {
      const { limit } = asked.containers[index]?.sizes[resource] ?? {};
      return limit && limit.nanos < nanosOf(each[resource].floor);
    }),
  );
  if (breaksFloor || appliedPolicies(next.sizing).length > 0) return 'policy-applies';
  const results = recordOf(running)?.results;
  const drifted = running.containers.some(({ name, sizes }, index) =>
    RESOURCES.some((resource) => {
      const [before, now] = [original.containers[index]?.sizes[resource] ?? {}, sizes[resource]];
      const isAsWritten = sameSize(now, results?.get(name)?.[resource] ?? {});
      return touched[index] && !keepsLimits(policyFor(vpa, name)) && !keepsRatio(resource, before, now, isAsWritten);
    }),
  );
  if (drifted) return 'limit-was-repaired';
  return isScaledByPodRange(running, vpa, namespaceLimits.limitRanges) ? 'pod-limit-range' : undefined;
}

/** The updater rounds the limit down at each resize, so the exact ratio is required only of a limit that we set. */
function keepsRatio(resource: Resource, original: Size, running: Size, exactly: boolean): boolean {
  const expected = nanosOf(scaledLimit(resource, original, running.request));
  const slack = exactly ? 0n : expected / 100n + UNIT[resource];
  const limit = nanosOf(running.limit);
  return limit >= expected - slack && limit <= expected + slack;
}
