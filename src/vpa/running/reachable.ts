import type { Constraint } from '../../kube/constraints.ts';
import { type Pod, withSizes } from '../../kube/pod.ts';
import { type QosClass, qosClassOf } from '../../kube/qos.ts';
import { greater, lesser } from '../../kube/quantity.ts';
import { type PerResource, perResource, type Resource, type Size, sameAmount, sameSize } from '../../kube/resources.ts';
import { justBurstable } from '../fit/constraints.ts';
import { fit, type Proposal } from '../fit/fit.ts';
import { scaledLimit } from '../upstream/proportion.ts';

/** What a resize may do with one resource of one container. */
export type Freedom = Pick<Proposal, 'may' | 'floor'>;

/** The sizes nearest to `goal` that a resize can give. Undefined if none keeps the class. */
export function reachable(
  running: Pod,
  goal: Pod,
  constraints: PerResource<readonly Constraint[]>,
  freedomOf: (container: number, resource: Resource) => Freedom,
): Pod | undefined {
  const qosClass = qosClassOf(running);
  const columns = perResource((resource) => {
    const proposals = running.containers.map(({ sizes }, index) =>
      proposalFor(
        resource,
        sizes[resource],
        goal.containers[index]?.sizes[resource],
        freedomOf(index, resource),
        qosClass,
      ),
    );
    return fit(resource, proposals, constraints[resource], true).column;
  });
  const pod = withSizes(running, ({ sizes }, index) =>
    perResource((resource) => columns[resource][index] ?? sizes[resource]),
  );
  if (qosClassOf(pod) === qosClass) return pod;
  const wasMoved = (index: number, resource: Resource): boolean =>
    !sameSize(columns[resource][index] ?? {}, running.containers[index]?.sizes[resource] ?? {});
  return qosClass === 'Burstable' ? justBurstable(pod, constraints, wasMoved) : undefined;
}

/** If nothing fits, a resize must leave the `running` size, so that takes the place of the original. */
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
  // A new pod may have to go below the limit's floor to fit, but a running pod that keeps the floor need not.
  const floor = freedom.floor && running.limit && lesser(freedom.floor, running.limit);
  if (qosClass === 'Guaranteed') {
    const amount = may === 'request' ? limit : greater(request, floor);
    return { original, wanted: { request: amount, limit: amount }, may: 'request and limit' };
  }
  if (may === 'request') return { original, wanted: { request, limit }, may };
  const wanted = { request, limit: limit && greater(limit, floor) };
  const limitAt = (moved: NonNullable<Size['request']>): Size['limit'] =>
    sameAmount(moved, running.request)
      ? running.limit
      : wanted.limit && greater(scaledLimit(resource, wanted, moved) ?? wanted.limit, floor);
  return { original, wanted, may, floor, limitAt };
}
