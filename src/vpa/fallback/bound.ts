import { ifPositive, nanosOf, type Quantity } from '../../kube/quantity.ts';
import { type Resource, readable, type Side, type Sizes, sameSizes } from '../../kube/resources.ts';
import type { RunningPod } from '../../kube/running-pod.ts';
import { DAY_MS } from '../../kube/time.ts';

/** How a container can fail at a size. These codes are stored in a VPA annotation, so they must not change. */
export const SYMPTOMS = {
  'oom-killed': 'was OOM-killed',
  'not-created': 'could not be created',
  'resize-refused': 'used too much memory to be resized',
  'crash-loop': 'kept crashing',
  'not-ready': 'did not become ready',
  unschedulable: 'fitted no node',
} as const;

export type Symptom = keyof typeof SYMPTOMS;

/** A floor on a container's limit, or a cap on its request, that prevents a size at which the container failed. */
export interface SizeBound {
  readonly container: string;
  readonly resource: Resource;
  readonly symptom: Symptom;
  /** The bound applies only while the container's manifest has these sizes. */
  readonly written: Sizes;
  readonly failed: Sizes;
  /** Sizes at which the container is known to run: those of a ready pod, or those in the manifest. */
  readonly good: Sizes;
  /** When the bound was recorded, in milliseconds since the epoch. */
  readonly since: number;
}

// A cap on a request expires sooner, because the cluster's nodes change faster than an application's needs.
const LIFETIME_MS: Readonly<Record<Side, number>> = { limit: 7 * DAY_MS, request: DAY_MS };

export function sideOf({ symptom }: Pick<SizeBound, 'symptom'>): Side {
  return symptom === 'unschedulable' ? 'request' : 'limit';
}

export function endOf(bound: SizeBound): number {
  return bound.since + LIFETIME_MS[sideOf(bound)];
}

type BoundedAmount = Pick<SizeBound, 'resource' | 'symptom'>;

/** The request or limit in `sizes` that a bound applies to. Undefined if that is unset or zero. */
export function boundedAmount(bound: BoundedAmount, sizes: Sizes): Quantity | undefined {
  return ifPositive(sizes[bound.resource][sideOf(bound)]);
}

/** Whether `sizes` have a lower limit, or a higher request, than `than`. Any limit is lower than none. */
export function isRiskier(bound: BoundedAmount, sizes: Sizes, than: Sizes): boolean {
  const [own, other] = [boundedAmount(bound, sizes), boundedAmount(bound, than)];
  if (!own) return false;
  return sideOf(bound) === 'request' ? own.nanos > nanosOf(other) : !other || own.nanos < other.nanos;
}

export function appliesTo(bound: SizeBound, container: string, written: Sizes, now: number): boolean {
  return bound.container === container && now < endOf(bound) && sameSizes(bound.written, written);
}

/** Whether two bounds are on the same request or limit, so that only the safer one need be kept. */
export function isSameAmount(a: SizeBound, b: SizeBound): boolean {
  const isSameResource = a.container === b.container && a.resource === b.resource;
  return isSameResource && sideOf(a) === sideOf(b) && sameSizes(a.written, b.written);
}

/** `a memory limit of 30Mi`, or `no memory limit` */
function describeAmount(bound: BoundedAmount, sizes: Sizes): string {
  const [amount, what] = [boundedAmount(bound, sizes), `${bound.resource} ${sideOf(bound)}`];
  return amount ? `a ${what} of ${readable(amount, bound.resource)}` : `no ${what}`;
}

/** `container app was OOM-killed with a memory limit of 30Mi` */
export function describeCause(bound: SizeBound): string {
  return `container ${bound.container} ${SYMPTOMS[bound.symptom]} with ${describeAmount(bound, bound.failed)}`;
}

/** `its memory limit stays at 100Mi or above` */
export function describeEffect(bound: SizeBound): string {
  const [amount, side] = [boundedAmount(bound, bound.good), sideOf(bound)];
  if (!amount) return `it gets no ${bound.resource} ${side}`;
  const direction = side === 'limit' ? 'above' : 'below';
  return `its ${bound.resource} ${side} stays at ${readable(amount, bound.resource)} or ${direction}`;
}

/** Whether the fallback is about to undo a ready pod's resize, which the kubelet refused and a bound forbids. */
export function awaitsUndo(pod: RunningPod, bounds: readonly SizeBound[], now: number): boolean {
  const isBroken = (bound: SizeBound): boolean =>
    now < endOf(bound) &&
    pod.containers.some(({ name, sizes }) => name === bound.container && isRiskier(bound, sizes, bound.good));
  return pod.isReady && pod.resize?.state === 'below-usage' && bounds.some(isBroken);
}
