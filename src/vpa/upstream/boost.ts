import { ifPositive, MILLI, nanosOf, type Quantity } from '../../kube/quantity.ts';
import type { Size } from '../../kube/resources.ts';
import type { Step } from '../sizing/steps.ts';
import { type ContainerPolicy, keepsLimits, type SizingOptions, type StartupBoost, type Vpa } from '../vpa.ts';
import { type Cap, ceiling, withCaps } from './recommend.ts';

/** This prefix plus a container's name is an annotation that a pod has until the updater ends the container's boost. */
export const BOOST_PREFIX = 'vpaCpuStartupBoost/';

export type CpuBoost = NonNullable<StartupBoost['cpu']>;

export function cpuBoostOf(vpa: Vpa, policy: ContainerPolicy): CpuBoost | undefined {
  return (policy.startupBoost ?? vpa.startupBoost)?.cpu;
}

export function boostFor(vpa: Vpa, policy: ContainerPolicy, { gates }: SizingOptions): CpuBoost | undefined {
  return gates.has('CPUStartupBoost') && policy.mode !== 'Off' ? cpuBoostOf(vpa, policy) : undefined;
}

/** The steps from a CPU request to the boosted one. */
export function boostSteps(
  boost: CpuBoost,
  base: Quantity | undefined,
  original: Size,
  policy: ContainerPolicy,
  { maxCpuBoost }: SizingOptions,
): Step[] {
  const format = base?.format ?? 'DecimalSI';
  const nanos =
    boost.type === 'Quantity' ? nanosOf(base) + nanosOf(boost.quantity) : nanosOf(base) * BigInt(boost.factor ?? 1);
  const limit = keepsLimits(policy) ? ifPositive(original.limit) : undefined;
  const ownLimit: Cap | undefined = limit && {
    code: 'own-limit',
    apply: (request) => (request.nanos > limit.nanos ? justBelow(limit, format) : request),
  };
  return withCaps([{ code: 'boost', request: { nanos, format } }], [ceiling('max-boost', maxCpuBoost), ownLimit]);
}

/** A boost stops 1m below the limit. At the limit the pod could be Guaranteed, and a resize cannot change the class. */
export function justBelow(limit: Quantity, format: Quantity['format']): Quantity {
  return limit.nanos > MILLI ? { nanos: limit.nanos - MILLI, format } : limit;
}

/** Whether the VPA, or any of its container policies, asks for a CPU boost. */
export function asksForBoost({ startupBoost, policies }: Vpa): boolean {
  return !!startupBoost?.cpu || policies.some((policy) => policy.startupBoost?.cpu);
}
