import type { Pod } from '../kube/pod.ts';
import { asReported } from '../kube/running-pod.ts';
import { refTo } from '../kube/template.ts';
import { type Prediction, predict } from './predict.ts';
import type { QuotaSimulation } from './quota-simulation.ts';
import type { Survey } from './survey.ts';
import type { Workload } from './workload.ts';
import { isFinished } from './workloads.ts';
import type { LivePod } from './written.ts';

/** Some pods of one size. */
export interface Batch {
  readonly pod: Pod;
  readonly count: number;
}

/** Some of a workload's replicas, at their current size. */
export interface CurrentBatch extends Batch {
  readonly written: Pod;
  /** The stored pod, if pods were listed. */
  readonly live?: LivePod;
}

/** What a workload's pods would be once all of them had been replaced. */
export interface Rollout {
  /** The prediction for the first new pod. */
  readonly prediction: Prediction;
  /** The prediction for the first pod whose size was adjusted to fit a constraint such as a quota, if any was. */
  readonly repaired?: Prediction;
  readonly isSized: boolean;
  readonly before: readonly CurrentBatch[];
  /** The batch of `before` that stands for the replicas that do not exist yet. */
  readonly missing: CurrentBatch;
  readonly after: readonly (Batch & { readonly replaces: CurrentBatch })[];
}

/** Splits the replicas into existing ones, which quotas already count, and missing ones, at the template's size. */
export function currentSizeOf(workload: Workload, written: Pod): { existing: CurrentBatch[]; missing: CurrentBatch } {
  const { wanted, current } = workload.replicas;
  const unfinished = workload.pods.filter(({ json }) => !isFinished(json)).slice(0, wanted);
  const running = unfinished.map((live) => ({ pod: asReported(live.running), written: live.written, count: 1, live }));
  const count = running.length || Math.min(current, wanted);
  return {
    existing: running.length > 0 ? running : [{ pod: written, written, count }],
    missing: { pod: written, written, count: wanted - count },
  };
}

// Under a quota each pod gets a decision of its own. Pods beyond this many are assumed to get the last one's size.
const MAX_DECISIONS = 1000;

/** Adds the replicas that a workload lacks to the simulation's quotas. `simulateRollout` needs that done first. */
export async function reserveQuota(workload: Workload, simulation: QuotaSimulation): Promise<void> {
  const missing = workload.written && currentSizeOf(workload, workload.written).missing;
  if (missing?.count) await simulation.charge(workload.namespace, missing.pod, missing.count);
}

/** Creates the replicas that a workload lacks, then replaces those that it has, one at a time as the updater would. */
export async function simulateRollout(
  workload: Workload,
  survey: Survey,
  simulation: QuotaSimulation,
): Promise<Rollout | undefined> {
  const { namespace, object, template, written } = workload;
  if (!template || !written || workload.error) return undefined;
  const { wanted } = workload.replicas;
  const { existing, missing } = currentSizeOf(workload, written);
  const before = [...existing, missing];
  const decide = (current: number): Promise<Prediction> => {
    simulation.setReplicas(refTo(object), { wanted, current });
    return predict(template, survey, simulation);
  };
  const prediction = await decide(wanted);
  const allBecome = (isSized: boolean, podOf: (batch: CurrentBatch) => Pod): Rollout => {
    const after = before.map((replaces) => ({ pod: podOf(replaces), count: replaces.count, replaces }));
    return { prediction, isSized, before, missing, after };
  };
  const { sized } = prediction;
  // Another webhook may be sizing a namespace that ours leaves out.
  if (survey.ignores(namespace) || prediction.verdict.outcome === 'failed') return allBecome(false, ({ pod }) => pod);
  if (!sized) return allBecome(false, (batch) => batch.written);
  if ((await simulation.quotas(namespace)).length === 0 || wanted === 0)
    return { ...allBecome(true, () => sized), repaired: [prediction].find(isRepaired) };

  const predictions: Prediction[] = [];
  const after: Rollout['after'][number][] = [];
  const create = async (replaces: CurrentBatch, current: number, left: number): Promise<number> => {
    const next = await decide(current);
    const count = predictions.push(next) < MAX_DECISIONS ? 1 : left;
    const pod = next.sized ?? next.pod;
    after.push({ pod, count, replaces });
    await simulation.charge(namespace, pod, count);
    return count;
  };
  await simulation.charge(namespace, missing.pod, -missing.count);
  for (let left = missing.count; left > 0; ) left -= await create(missing, wanted - left, left);
  for (const batch of existing) {
    for (let left = batch.count; left > 0; ) {
      await simulation.charge(namespace, batch.pod, -1);
      const replaced = await create(batch, wanted - 1, left);
      await simulation.charge(namespace, batch.pod, 1 - replaced);
      left -= replaced;
    }
  }
  const repaired = predictions.find(isRepaired);
  return { prediction: predictions[0] ?? prediction, repaired, isSized: true, before, missing, after };
}

const isRepaired = ({ verdict }: Prediction): boolean => verdict.reason === 'repaired';
