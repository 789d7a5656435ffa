import type { Owner, OwnerRef } from '../../kube/owner.ts';
import type { Pod } from '../../kube/pod.ts';
import { sumBy } from '../../kube/quantity.ts';
import { growthBetween, NO_USAGE, quotaUse, type Usage, usageFrom } from '../../kube/quota-use.ts';
import type { Replica, ReplicaSample } from './replica.ts';

/** The quota that must be reserved for the other pods of a pod's workload. */
export interface QuotaReserve {
  /** Other replicas still to be created. Each needs its original size, and may grow as much as the pod being sized. */
  readonly lackingReplicas: number;
  /** The surge pods of the next rollout that do not exist yet. */
  readonly surgePods: number;
  /** How much the live pods were shrunk. Their replacements may need that much again. */
  readonly owed: Usage;
  /** The quota that terminating pods still hold. */
  readonly returning: Usage;
}

/** A pod's controller, and the workload that rolls it out: a ReplicaSet and its Deployment, or a DaemonSet twice. */
export interface PodOwners {
  readonly ref: OwnerRef;
  readonly owner: Owner;
  readonly rolloutOwner: Owner;
}

interface Counts {
  /** Live pods other than the one being sized: `own` have the same owner, and `others` are of other revisions. */
  readonly own: number;
  readonly others: number;
}

function podsToReserveFor(
  { owner, rolloutOwner }: PodOwners,
  { own, others }: Counts,
): Pick<QuotaReserve, 'lackingReplicas' | 'surgePods'> {
  const planned = Math.max(Math.trunc(owner.replicas.wanted), own + 1);
  if (rolloutOwner.maxSurge === undefined) return { lackingReplicas: planned - own - 1, surgePods: 0 };
  // In a rollout the new ReplicaSet is scaled up only after the old one is scaled down.
  const shortfall = Math.trunc(rolloutOwner.replicas.wanted) - planned - others;
  return {
    lackingReplicas: planned - own - 1 + Math.max(0, shortfall),
    surgePods: Math.max(0, rolloutOwner.maxSurge + Math.min(0, shortfall)),
  };
}

/** The reserve from the owners' status, which lags. `counted` says that the status includes the pod being sized. */
export function reserveByStatus(workload: PodOwners, counted: boolean): QuotaReserve {
  const current = Math.trunc(workload.owner.replicas.current);
  const others = Math.max(0, Math.trunc(workload.rolloutOwner.replicas.current) - current);
  const own = Math.max(0, Math.min(current - Number(counted), Math.trunc(workload.owner.replicas.wanted) - 1));
  return { owed: NO_USAGE, returning: NO_USAGE, ...podsToReserveFor(workload, { own, others }) };
}

/** The exact reserve, from a list of the workload's other pods. */
export function reserveByReplicas(workload: PodOwners, pod: Pod, replicas: readonly Replica[]): QuotaReserve {
  const { ref } = workload;
  const ownSizes = new Map(pod.containers.map(({ name, sizes }) => [name, sizes]));
  // A pod with no record has its original size, unless it was resized.
  const growthOf = ({ growth, resizedInPlace, sizes }: Replica): Usage =>
    growth ?? (resizedInPlace && sizes ? growthBetween(ownSizes, sizes) : NO_USAGE);
  const siblings = replicas.filter(({ controller }) => controller?.kind === ref.kind);
  const live = siblings.filter(({ goneBy }) => !goneBy);
  const own = live.filter(({ controller }) => controller?.name === ref.name).length;

  const [staying, leaving] = [live.map(growthOf), siblings.filter(({ goneBy }) => goneBy).map(growthOf)];
  const owed = usageFrom((resource, side) =>
    sumBy(staying, (growth) => (growth[resource][side] < 0n ? -growth[resource][side] : 0n)),
  );
  const returning = usageFrom((resource, side) =>
    sumBy(leaving, (growth) => quotaUse(pod, resource, side) + growth[resource][side]),
  );
  return { ...podsToReserveFor(workload, { own, others: live.length - own }), owed, returning };
}

/** A sample can miss shrunk pods, so each unsampled pod is assumed to have lost this much more of its original size. */
const UNSEEN_SHRINK_PERCENT = 25n;

/**
 * The reserve from samples of the pod's own revision and of the others. The counts are exact, and the amounts are
 * overestimated, so a size that fits this reserve fits the exact one too.
 */
export function reserveBySamples(
  workload: PodOwners,
  pod: Pod,
  own: ReplicaSample,
  others: ReplicaSample,
): QuotaReserve {
  const owedBy = ({ live, sample }: ReplicaSample): Usage => {
    const { owed } = reserveByReplicas(workload, pod, sample);
    const seen = BigInt(sample.filter(({ goneBy }) => !goneBy).length);
    const unseen = BigInt(Math.max(0, live - Number(seen)));
    return usageFrom((resource, side) => {
      const [known, original] = [owed[resource][side], quotaUse(pod, resource, side)];
      return known + unseen * (seen > 0n ? known / seen + (original * UNSEEN_SHRINK_PERCENT) / 100n : original);
    });
  };
  const owed = [own, others].map(owedBy);
  return {
    ...podsToReserveFor(workload, { own: own.live, others: others.live }),
    owed: usageFrom((resource, side) => sumBy(owed, (each) => each[resource][side])),
    returning: NO_USAGE,
  };
}
