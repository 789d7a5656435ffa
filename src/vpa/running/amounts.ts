import { indexOfContainer, type Pod } from '../../kube/pod.ts';
import {
  perResource,
  RESOURCES,
  type Resource,
  SIDES,
  type Side,
  type Size,
  type Sizes,
  unitsOf,
} from '../../kube/resources.ts';
import type { RunningPod } from '../../kube/running-pod.ts';
import { oncePerKey } from '../../once.ts';

/** One request or limit of one container, in millicores or bytes. An absent limit is Infinity. */
export interface Amount {
  readonly container: string;
  readonly index: number;
  readonly resource: Resource;
  readonly side: Side;
  /** The amount that the kubelet reports now. */
  readonly from: number;
  /** The amount after the change. */
  readonly to: number;
}

// Cached, because each of a workload's pods is compared with all the others.
const converted = new WeakMap<Sizes, Record<Resource, Record<Side, number>>>();

function toNumbers({ request, limit }: Size, resource: Resource): Record<Side, number> {
  return {
    request: request ? Number(unitsOf(request, resource)) : 0,
    limit: limit?.nanos ? Number(unitsOf(limit, resource)) : Infinity,
  };
}

export function amountIn(sizes: Sizes, { resource, side }: Pick<Amount, 'resource' | 'side'>): number {
  return oncePerKey(converted, sizes, () => perResource((each) => toNumbers(sizes[each], each)))[resource][side];
}

const PLACES = RESOURCES.flatMap((resource) => SIDES.map((side) => ({ resource, side })));

/** Every request and limit of a running pod, paired with its value in `next`. */
export function amountsOf(running: RunningPod, next: Pod): Amount[] {
  return running.containers.flatMap(({ name: container, sizes }, index) => {
    const [from, to] = [running.inEffect[index] ?? sizes, next.containers[index]?.sizes ?? sizes];
    return PLACES.map((place) => {
      const { resource, side } = place;
      return { container, index, resource, side, from: amountIn(from, place), to: amountIn(to, place) };
    });
  });
}

export const falls = ({ from, to }: Amount): boolean => to < from;
export const isGrowingRequest = ({ side, from, to }: Amount): boolean => side === 'request' && to > from;
export const isMemoryLimit = ({ resource, side }: Amount): boolean => resource === 'memory' && side === 'limit';

/** This request or limit in another pod's spec. If that pod lacks the container, the result is `amount.from`. */
export function inSpecOf(peer: Pod, amount: Amount): number {
  const sizes = peer.containers[indexOfContainer(peer, amount.container)]?.sizes;
  return sizes ? amountIn(sizes, amount) : amount.from;
}

/** This request or limit as the kubelet reports it for another pod. */
export function inEffectAt(peer: RunningPod, amount: Amount): number {
  const sizes = peer.inEffect[indexOfContainer(peer, amount.container)];
  return sizes ? amountIn(sizes, amount) : amount.from;
}
