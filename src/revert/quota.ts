import type { Pod } from '../kube/pod.ts';
import { WHOLE } from '../kube/quantity.ts';
import { countedBy, otherUseOf, type Quota } from '../kube/quota.ts';
import { isCharged, quotaUse } from '../kube/quota-use.ts';
import type { Workload } from '../survey/workload.ts';
import { isStopping, livePods, maxUnavailableOf, restartedPods, rollsOut } from './rollout.ts';

/** One key of a quota that has too little left for a rollout. Amounts are in billionths. */
export interface Shortfall {
  readonly quota: string;
  readonly key: string;
  readonly missing: bigint;
  /** The quota's `hard` value at which the rollout would fit. */
  readonly hard: bigint;
}

/** One key of one quota. */
interface QuotaKey {
  readonly quota: Quota;
  readonly key: string;
  left: bigint;
  hard: bigint;
}

const sum = (amounts: readonly bigint[]): bigint => amounts.reduce((total, each) => total + each, 0n);

/** What a namespace's quotas have left, as one rollout after another is counted against them. */
export class QuotaLedger {
  readonly #lines: QuotaKey[];

  /** Terminating pods count as gone, and missing replicas as created, because both will happen soon. */
  constructor(quotas: readonly Quota[], workloads: readonly Workload[]) {
    const stopping = workloads.flatMap(({ pods }) => pods.filter(isStopping));
    this.#lines = quotas.flatMap((quota) =>
      [...quota.left].flatMap(([key, left]) => {
        const line = { quota, key, left, hard: quota.hard.get(key) ?? 0n };
        if (!workloads.some((each) => addsReplicaSet(line, each) || chargeOf(line, each.written) > 0n)) return [];
        const byStatus = left + sum(stopping.map(({ running }) => chargeOf(line, running)));
        // The quota may have been read just before some of these pods were created.
        const byPods = line.hard - sum(workloads.flatMap((each) => chargesOf(line, each)));
        line.left = byStatus < byPods ? byStatus : byPods;
        line.left -= sum(workloads.map((each) => missingUse(line, each)));
        return line;
      }),
    );
  }

  /** Empty if the workload's rollout could run to its end. */
  shortfallsOf(workload: Workload): Shortfall[] {
    return this.#lines.flatMap((line) => {
      const missing = shortfallOf(line, workload);
      return missing > 0n ? { quota: line.quota.name, key: line.key, missing, hard: line.hard + missing } : [];
    });
  }

  /** Whether the workload's written size takes no more of any quota than its pods do now. */
  freesQuota(workload: Workload): boolean {
    return this.#lines.every((line) => finalGrowth(line, workload) <= 0n);
  }

  /** Counts a rollout as finished. A quota that is too small for the rollout is assumed to have been raised. */
  finish(workload: Workload): void {
    for (const line of this.#lines) {
      const missing = shortfallOf(line, workload);
      line.hard += missing;
      line.left += missing - finalGrowth(line, workload) + missingUse(line, workload);
    }
  }

  /** Counts a rollout that is under way at its worst: all of its new pods beside all of its old ones. */
  reserve(workload: Workload): void {
    const toCreate = BigInt(Math.max(0, workload.replicas.wanted - restartedPods(workload).length));
    for (const line of this.#lines)
      line.left -= toCreate * chargeOf(line, workload.written) - missingUse(line, workload);
  }
}

function shortfallOf(line: QuotaKey, workload: Workload): bigint {
  const [needs, left] = [peakGrowth(line, workload), line.left + missingUse(line, workload)];
  return needs !== undefined && needs > left ? needs - left : 0n;
}

function chargeOf({ quota, key }: QuotaKey, pod: Pod | undefined): bigint {
  if (!pod || !isCharged(quota, pod)) return 0n;
  const counted = countedBy(key);
  return counted ? quotaUse(pod, counted.resource, counted.side) : otherUseOf(pod)(key);
}

function missingUse(line: QuotaKey, workload: Workload): bigint {
  const missing = rollsOut(workload) ? workload.replicas.wanted - livePods(workload).length : 0;
  return missing > 0 ? BigInt(missing) * chargeOf(line, workload.written) : 0n;
}

const chargesOf = (line: QuotaKey, workload: Workload): bigint[] =>
  livePods(workload).map(({ running }) => chargeOf(line, running));

/** Restarting a Deployment adds a ReplicaSet. Under `Recreate` that happens only after its pods have gone. */
const addsReplicaSet = ({ key }: QuotaKey, { object }: Workload): boolean =>
  key === 'count/replicasets.apps' && object.kind === 'Deployment';

function finalGrowth(line: QuotaKey, workload: Workload): bigint {
  if (addsReplicaSet(line, workload)) return WHOLE;
  return BigInt(workload.replicas.wanted) * chargeOf(line, workload.written) - sum(chargesOf(line, workload));
}

/**
 * The most extra quota that the rollout needs at any step: one more new pod, beside the old pods that its controller
 * will not stop yet. The largest old pods are assumed to go last. Undefined if new pods use none of this quota.
 */
function peakGrowth(line: QuotaKey, workload: Workload): bigint | undefined {
  if (addsReplicaSet(line, workload)) return WHOLE;
  const written = chargeOf(line, workload.written);
  if (written === 0n) return undefined;
  const { wanted } = workload.replicas;
  const old = chargesOf(line, workload).sort((a, b) => Number(b - a));
  const mustRun = wanted - maxUnavailableOf(workload);
  let [kept, peak] = [sum(old.slice(0, mustRun)), 0n];
  for (let ready = 0; ready < wanted; ready++) {
    const use = BigInt(ready + 1) * written + kept;
    if (use > peak) peak = use;
    kept -= old[mustRun - ready - 1] ?? 0n;
  }
  return peak - sum(old);
}
