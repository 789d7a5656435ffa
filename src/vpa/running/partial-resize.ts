import { type Constraint, satisfies } from '../../kube/constraints.ts';
import { type Pod, restartsToResize, withSizes } from '../../kube/pod.ts';
import { qosClassOf } from '../../kube/qos.ts';
import { type PerResource, perResource, RESOURCES, type Size, type Sizes, sameAmount } from '../../kube/resources.ts';
import type { RunningPod } from '../../kube/running-pod.ts';
import { sizesBeforeBoost } from '../annotations/annotations.ts';
import type { SizingInputs } from '../sizing/propose.ts';
import { type Amount, amountIn, amountsOf, inSpecOf, isMemoryLimit } from './amounts.ts';
import { onlyCpuOf, reachable } from './reachable.ts';
import { constraintsOnResize, type ResizeChange, restartsContainer } from './resize.ts';
import { someChange, worthOf } from './worthwhile.ts';

// When a whole resize is not safe yet, these functions find the part of it that is safe.

/** The memory limits that a resize would lower or add without restarting the container. */
export function limitsLoweredLive(running: RunningPod, to: Pod): Amount[] {
  return amountsOf(running, to).filter(
    (each) =>
      isMemoryLimit(each) &&
      each.to < Math.max(each.from, inSpecOf(running, each)) &&
      !restartsToResize(running, each.index, 'memory'),
  );
}

/** `to`, with the `kept` amounts left as the running pod has them. Undefined if the API server would refuse that. */
function keeping(kept: readonly Amount[], to: Pod, running: RunningPod, inputs: SizingInputs): Pod | undefined {
  const pod = withSizes(to, ({ sizes }, index): Sizes => {
    const [spec = sizes, inEffect = sizes] = [running.containers[index]?.sizes, running.inEffect[index]];
    const own = (amount: Amount): Size => {
      const greater = amountIn(spec, amount) >= amountIn(inEffect, amount) ? spec : inEffect;
      return { [amount.side]: greater[amount.resource][amount.side] };
    };
    return perResource((resource) => {
      const sides = kept.filter((each) => each.index === index && each.resource === resource);
      return Object.assign({}, sizes[resource], ...sides.map(own));
    });
  });
  const isValid = qosClassOf(pod) === qosClassOf(running) && satisfies(pod, constraintsOnResize(inputs, running));
  return isValid ? pod : undefined;
}

function differInRequests(a: Pod, b: Pod): boolean {
  return someChange(a, b, (from, to) => RESOURCES.some((each) => !sameAmount(from[each].request, to[each].request)));
}

/** The resize without the `kept` amounts. Undefined if it cannot be done, or what is left is not worthwhile. */
export function resizeKeeping(
  kept: readonly Amount[],
  reason: ResizeChange['reason'],
  change: ResizeChange,
  running: RunningPod,
  inputs: SizingInputs,
): ResizeChange | undefined {
  const to = keeping(kept, change.to, running, inputs);
  if (!to) return undefined;
  // The updater looks only at requests. Once they all match its targets, it stops asking to resize the pod.
  const satisfiesUpdater = differInRequests(running, to) && !differInRequests(to, change.to);
  const worth = satisfiesUpdater ? change.worth : worthOf(running, to, false, inputs);
  return worth && { ...change, to, worth, reason, restarts: restartsContainer(running, to) };
}

/** Shrinks the requests and keeps the memory `limits`. If that is invalid under `InPlace`, only the CPU changes. */
export function resizeKeepingLimits(
  limits: readonly Amount[],
  reason: ResizeChange['reason'],
  change: ResizeChange,
  running: RunningPod,
  inputs: SizingInputs,
): ResizeChange | undefined {
  const withRequests = limits.flatMap((limit): Amount[] => [limit, { ...limit, side: 'request' }]);
  return (
    resizeKeeping(limits, reason, change, running, inputs) ??
    (inputs.vpa.mode === 'InPlace' ? resizeKeeping(withRequests, reason, change, running, inputs) : undefined)
  );
}

const NO_CONSTRAINTS = { cpu: [], memory: [] };

/** The pod with only its boosted containers' CPU changed to `to`. The kubelet applies all of a resize or none. */
export function withBoostEnded(running: Pod, to: Pod, constraints: PerResource<Constraint[]> = NO_CONSTRAINTS): Pod {
  const boosted = running.containers.map(({ name }) => !!sizesBeforeBoost(running, name));
  return reachable(running, to, constraints, onlyCpuOf(boosted)) ?? running;
}
