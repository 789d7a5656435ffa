import { type Constraint, satisfies } from '../../kube/constraints.ts';
import { type Pod, withSizes } from '../../kube/pod.ts';
import { qosClassOf } from '../../kube/qos.ts';
import { nanosOf } from '../../kube/quantity.ts';
import { type PerResource, RESOURCES, type Resource, UNIT } from '../../kube/resources.ts';

export const QOS_CLASS: Pick<Constraint, 'code' | 'name'> = {
  code: 'qos-class',
  name: () => "the pod's QoS class, which a resize cannot change",
};

/** A Guaranteed pod made Burstable by the least that will do: one millicore or byte off a request that `mayMove`. */
export function justBurstable(
  pod: Pod,
  constraints: PerResource<readonly Constraint[]>,
  mayMove: (container: number, resource: Resource) => boolean,
): Pod | undefined {
  if (qosClassOf(pod) !== 'Guaranteed') return undefined;
  for (const resource of RESOURCES) {
    for (const [index, { sizes }] of pod.containers.entries()) {
      const nanos = nanosOf(sizes[resource].request) - UNIT[resource];
      if (!mayMove(index, resource) || nanos <= 0n) continue;
      const lowered = { ...sizes, [resource]: { ...sizes[resource], request: { nanos, format: 'DecimalSI' } } };
      const candidate = withSizes(pod, (_, each) => (each === index ? lowered : undefined));
      if (satisfies(candidate, constraints)) return candidate;
    }
  }
  return undefined;
}
