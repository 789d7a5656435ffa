import type { Constraint } from '../../kube/constraints.ts';
import type { Pod } from '../../kube/pod.ts';
import { type QosClass, qosClassOf } from '../../kube/qos.ts';
import { greater, lesser, type Quantity } from '../../kube/quantity.ts';
import { type PerResource, perResource, type Resource, type Size, sameAmount, sameSize } from '../../kube/resources.ts';
import { justBurstable } from '../fit/constraints.ts';
import { fit, type Proposal, withFitted } from '../fit/fit.ts';
import { scaledLimit } from '../upstream/proportion.ts';

/** For one resource of one container: what a resize may change, and the floor on the limit. */
export type Freedom = Pick<Proposal, 'may' | 'floor'>;

/** Lets a resize change only the CPU of the containers whose boost is `ending`. */
export function onlyCpuOf(ending: readonly boolean[]): (container: number, resource: Resource) => Freedom {
  return (container, resource) => ({ may: resource === 'cpu' && ending[container] ? 'request and limit' : 'nothing' });
}

/** The sizes nearest to `goal` that a resize can give. Undefined if none keeps the pod's QoS class. */
export function reachable(
  running: Pod,
  goal: Pod,
  constraints: PerResource<readonly Constraint[]>,
  freedomOf: (container: number, resource: Resource) => Freedom,
): Pod | undefined {
  const qosClass = qosClassOf(running);
  const fitted = perResource((resource) => {
    const proposals = running.containers.map(({ sizes }, index) => {
      const wanted = goal.containers[index]?.sizes[resource];
      return proposalFor(resource, sizes[resource], wanted, freedomOf(index, resource), qosClass);
    });
    return fit(resource, proposals, constraints[resource], true);
  });
  const pod = withFitted(running, fitted);
  if (qosClassOf(pod) === qosClass) return pod;
  const wasMoved = (index: number, resource: Resource): boolean =>
    !sameSize(fitted[resource].column[index] ?? {}, running.containers[index]?.sizes[resource] ?? {});
  return qosClass === 'Burstable' ? justBurstable(pod, constraints, wasMoved) : undefined;
}

/** The fit falls back to a proposal's `original`, so for a resize `original` is the running size. */
function proposalFor(
  resource: Resource,
  running: Size,
  goal: Size | undefined,
  freedom: Freedom,
  qosClass: QosClass,
): Proposal {
  const { may } = freedom;
  const original = running;
  if (!goal || may === 'nothing') return { original, wanted: running, may: 'nothing' };
  // A resize cannot remove a request or a limit.
  const [request, limit] = [goal.request ?? running.request, goal.limit ?? running.limit];
  // A new pod may need a limit below the floor to fit. A running pod that is at or above the floor stays there.
  const floor = freedom.floor && running.limit && lesser(freedom.floor, running.limit);
  if (qosClass === 'Guaranteed') {
    const amount = may === 'request' ? limit : greater(request, floor);
    return { original, wanted: { request: amount, limit: amount }, may: 'request and limit' };
  }
  if (may === 'request') return { original, wanted: { request, limit }, may };
  const wanted = { request, limit: limit && greater(limit, floor) };
  const limitAt = (moved: Quantity): Quantity | undefined =>
    sameAmount(moved, running.request)
      ? running.limit
      : wanted.limit && greater(scaledLimit(resource, wanted, moved) ?? wanted.limit, floor);
  return { original, wanted, may, floor, limitAt };
}
