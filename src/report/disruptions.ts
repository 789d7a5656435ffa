import { groupsOf } from '../kube/groups.ts';
import type { Manifest } from '../kube/manifest.ts';
import type { Pod } from '../kube/pod.ts';
import { type Sizes, sameSizes } from '../kube/resources.ts';
import { attemptsOn, similarityKeyOf } from '../survey/attempts.ts';
import { asReceived } from '../survey/predict.ts';
import type { CurrentBatch, Rollout } from '../survey/rollout.ts';
import { containerSizes } from '../survey/sizes.ts';
import type { Source } from '../survey/source.ts';
import { isUnwatched } from '../survey/updater.ts';
import type { Workload } from '../survey/workload.ts';
import { requestMoves } from '../vpa/running/worthwhile.ts';
import { USUAL_UPDATER } from '../vpa/upstream/predict-updater.ts';
import type { Counts } from './amounts.ts';

/** What the updater does about the pods whose next size is not their current one. */
export interface Disruptions extends Pick<Counts, 'disturbed' | 'leftAlone'> {
  /** The reasons for which pods are left alone, as `explain` gives them in `updater.forecast.reason`. */
  readonly leftAloneBecause: readonly string[];
  /** The webhook's refusal for a pod that has waited five proving periods or more. */
  readonly longWait?: { readonly seconds: number; readonly reason: string; readonly message: string };
}

/** A pod that is held back for one of these reasons is changed later, so it counts as disturbed. */
const WAITS = [
  'too-many-down',
  'resize-under-way',
  'pod-pending',
  'resize-unanswered',
  'size-on-trial',
  'outside-window',
];

/** Predicts the updater's action and the webhook's answer, as `explain` does, once for each group of similar pods. */
export async function disruptionsOf(workload: Workload, rollout: Rollout, source: Source): Promise<Disruptions> {
  // In a cluster, a missing replica has no pod to disturb. Manifests do not say which pods exist, so all count.
  const changing = rollout.after.filter(
    ({ replaces, pod, count }) =>
      count > 0 && (replaces !== rollout.missing || source.origin === 'written') && differs(replaces.pod, pod, false),
  );
  // The report shows sizing as if it were on, so a pod's own `mode: preview` annotation is ignored too.
  const enforcing = { ...source, ignoresPodMode: true };
  const counts = { disturbed: 0, leftAlone: 0 };
  const reasons = new Set<string>();
  let longWait: Disruptions['longWait'];
  for (const alike of groupsOf(changing, ({ replaces }) => similarityKeyOf(replaces))) {
    const [{ replaces, pod }] = alike;
    const { reason, overdue } = rollout.isSized
      ? await fateOf(replaces, workload, enforcing)
      : { reason: rollout.prediction.verdict.reason };
    longWait ??= overdue;
    if (reason && !differs(replaces.pod, pod, true)) continue;
    counts[reason ? 'leftAlone' : 'disturbed'] += alike.reduce((sum, { count }) => sum + count, 0);
    if (reason) reasons.add(reason);
  }
  return { ...counts, leftAloneBecause: [...reasons], longWait };
}

function differs(from: Pod, to: Pod, byMuch: boolean): boolean {
  const compare = byMuch ? requestMoves : (a: Sizes, b: Sizes) => !sameSizes(a, b);
  return from.containers.some(({ name, sizes }) => compare(sizes, containerSizes(to, name) ?? sizes));
}

interface Fate {
  /** Why the pod is left alone. Absent if it is replaced or resized, now or later. */
  readonly reason?: string;
  readonly overdue?: Disruptions['longWait'];
}

async function fateOf({ live }: CurrentBatch, { template, replicas, object }: Workload, source: Source): Promise<Fate> {
  // The updater leaves a Job's running pods alone. Only the next run gets the next size.
  if (!template || (!live && ['Job', 'CronJob'].includes(object.kind))) return { reason: 'never-evict' };
  if (isUnwatched(object.metadata.namespace ?? '', source)) return { reason: 'namespace-not-watched' };
  // A DaemonSet whose nodes were not read counts as one pod, but probably has enough replicas for the updater.
  const wanted = replicas.isGuess ? USUAL_UPDATER.minReplicas : replicas.wanted;
  const all = { wanted, live: wanted, running: wanted };
  const asked = live ? attemptsOn(live.json, source) : attemptsOn(longRunning(template, source), source, all);
  const { predicted, attempts = [] } = (await asked) ?? {};
  if (!predicted) return { reason: 'no-vpa' };
  if (predicted.action === 'none' && !WAITS.includes(predicted.reason)) return { reason: predicted.reason };
  const late = live && attempts.find(({ verdict }) => verdict?.overdueMs)?.verdict;
  if (late) {
    const { reason, overdueMs = 0, message = '' } = late;
    return { reason, overdue: { seconds: Math.round(overdueMs / 1000), reason, message } };
  }
  const refusal = attempts.at(-1)?.refusal?.code;
  return { reason: refusal && !WAITS.includes(refusal) ? refusal : undefined };
}

/** A stand-in for when no pod was read: a ready pod that has run at its written size for a long time. */
function longRunning(template: Manifest, source: Source): Manifest {
  const since = '2000-01-01T00:00:00Z';
  const conditions = [{ type: 'Ready', status: 'True', lastTransitionTime: since }];
  return { ...asReceived(template, source), status: { phase: 'Running', startTime: since, conditions } };
}
