import type { Quota } from '../kube/quota.ts';
import { asCharged, fitsQuota, quotaUse, usageFrom, withoutPod } from '../kube/quota-use.ts';
import type { RunningPod } from '../kube/running-pod.ts';
import type { NamespaceLimits } from '../vpa/fit/constraints.ts';
import { asReplica } from '../vpa/fit/replica.ts';
import { type NextSize, nextSize } from '../vpa/running/next-size.ts';
import { asCreatedNow, withoutRatchet } from '../vpa/running/originals.ts';
import type { Call } from '../vpa/running/refusals.ts';
import type { SizingInputs } from '../vpa/sizing/propose.ts';
import type { Governed } from './governing.ts';
import { cachedLimits, countedLimits, currentLimits, isNearQuota, ownersOf, type Reading } from './namespace-limits.ts';
import type { PodsRead } from './reader.ts';

/** A running pod's next size, and what that was worked out from. */
export interface SizedAgain {
  /** In these inputs, the quotas do not count the pod's own usage. */
  readonly inputs: SizingInputs;
  /** The quotas with the pod's own usage still counted. */
  readonly quotas: readonly Quota[];
  readonly next: NextSize;
}

/** The pods of every revision of a pod's workload. */
export function podsOf({ chain: { links } }: Governed, { namespace, reader, context }: Reading): Promise<PodsRead> {
  return reader.pods(namespace, ownersOf(links).rolloutOwner.selector ?? links.at(-1)?.owner.selector ?? [], context);
}

/** Computes a running pod's next size. Near a full quota it lists the pod's peers, uncached if `mustBeFresh`. */
export async function sizeAgain(
  running: RunningPod,
  call: Call,
  governed: Governed,
  reading: Reading,
  mustBeFresh = false,
): Promise<SizedAgain> {
  const { vpa, limitRanges, options, hpas, raises, now } = governed;
  const template = governed.chain.links[0]?.owner.template;
  const pod = asCreatedNow(running, limitRanges, template);
  const policies = withoutRatchet(governed.policies, running, template);

  const within = (limits: NamespaceLimits): SizedAgain => {
    const overlaps =
      call === 'eviction' && isReplacedAtOnce(running) && limits.quotas.every((quota) => fitsQuota(quota, pod));
    const namespaceLimits = overlaps ? withPodTerminating(limits, running) : withPodReleased(limits, running);
    const inputs = {
      pod,
      vpa,
      options,
      policies,
      hpas,
      raises,
      now,
      namespaceLimits,
      resizing: call === 'resize' ? running : undefined,
    };
    return { inputs, quotas: limits.quotas, next: nextSize(inputs, running) };
  };
  const byStatus = within(cachedLimits(governed, reading, running.name));
  if (!isNearQuota(governed, byStatus.inputs, byStatus.next.sizing, true)) return byStatus;
  if (mustBeFresh) return within(await currentLimits(governed, pod, reading, running.name));
  const pods = await podsOf(governed, reading);
  return within(
    countedLimits(governed, pod, pods === 'unknown' ? pods : pods.map(asReplica), reading.context, running.name),
  );
}

/** These controllers create the replacement while the evicted pod is still stopping, and still holds its quota. */
function isReplacedAtOnce({ controller, stopsGracefully }: RunningPod): boolean {
  return stopsGracefully && ['ReplicaSet', 'ReplicationController', 'Job'].includes(controller?.kind ?? '');
}

function withPodTerminating(limits: NamespaceLimits, running: RunningPod): NamespaceLimits {
  const { reserve } = limits;
  const returning = usageFrom(
    (resource, side) => reserve.returning[resource][side] + quotaUse(asCharged(running), resource, side),
  );
  return { ...limits, reserve: { ...reserve, returning } };
}

function withPodReleased(limits: NamespaceLimits, running: RunningPod): NamespaceLimits {
  return { ...limits, quotas: limits.quotas.map((quota) => withoutPod(quota, asCharged(running))) };
}
