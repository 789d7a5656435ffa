import { lookUp } from '../admission/lookup.ts';
import type { Link } from '../admission/owners.ts';
import { outOfScope, reviewDisruption } from '../admission/review-disruption.ts';
import type { Verdict } from '../admission/verdict.ts';
import type { ObjectReader } from '../cluster/readers/object-reader.ts';
import type { Manifest } from '../kube/manifest.ts';
import { builtInOwner } from '../kube/owner.ts';
import { type Pod, withSizes } from '../kube/pod.ts';
import { qosClassOf } from '../kube/qos.ts';
import type { RunningPod } from '../kube/running-pod.ts';
import { fieldAt } from '../kube/template.ts';
import { sizeLines } from '../vpa/annotations/record.ts';
import { predictUpdater, type UpdaterInputs, type UpdaterPrediction } from '../vpa/upstream/predict-updater.ts';
import { OLD_POD_MS } from '../vpa/upstream/updater-view.ts';
import { isEnforcing } from '../vpa/vpa.ts';
import { budgetRefusal } from './budgets.ts';
import type { Statement } from './finding.ts';
import { withoutIgnoredMode } from './predict.ts';
import type { Source } from './source.ts';
import { mayRestartToResize, updaterFor, updaterSettingsOf } from './updater.ts';
import { isFinished, podsControlledBy, runningPodOf, vpaNamed } from './workloads.ts';
import type { LivePod } from './written.ts';

type Call = UpdaterPrediction['call'];

/** One eviction or resize that the updater would send. */
export interface Attempt {
  readonly call: Call;
  /** The webhook's answer. Absent if the installation is not enforcing, and so reviews no call. */
  readonly verdict?: Verdict;
  /** The pod at the sizes that the webhook would allow in a resize. */
  readonly resized: Pod;
  /** Why the webhook or the API server would refuse the call. */
  readonly refusal?: Statement;
}

/** What the updater wants to do with a pod, and the answer to each of its calls. Undefined if no VPA applies to the pod. */
export async function attemptsOn(
  pod: Manifest,
  source: Source,
  replicas?: UpdaterInputs['replicas'],
): Promise<{ predicted: UpdaterPrediction; attempts: Attempt[] } | undefined> {
  const running = runningPodOf(withoutIgnoredMode(pod, source));
  const found = await lookUp(running, running.namespace, source.reader, { deadline: source.deadline, stale: [] });
  if (found.kind === 'skipped') return undefined;
  const predicted = predictUpdater({
    running,
    vpa: found.vpa,
    limitRanges: found.limitRanges,
    settings: settingsFor(found.vpa.name, running.namespace, source),
    now: Date.now(),
    isPending: isPending(pod),
    mayRestart: mayRestartToResize(running),
    resize: resizeOf(running, Date.now()),
    replicas: replicas ?? replicasSeen(found.chain.links[0], running.namespace, source.reader),
  });
  const attempt = async (call: Call): Promise<Attempt> => {
    const verdict = await review(running, call === 'resize' ? predicted.asked : undefined, source);
    const resized = withSizes(
      predicted.asked,
      ({ name }) => verdict?.sizes?.find(({ container }) => container === name)?.after,
    );
    const denial = verdict?.outcome === 'denied' && {
      code: verdict.reason,
      text: `the webhook refuses the ${call} (${verdict.reason})`,
    };
    const refusal =
      denial ||
      (call === 'resize' ? qosRefusal(running, resized) : budgetRefusal(pod, source.reader, replicas?.wanted));
    return { call, verdict, resized, refusal };
  };
  const first = await attempt(predicted.call);
  const fallsBack = predicted.action === 'resize' && predicted.fallsBack && first.refusal;
  return { predicted, attempts: fallsBack ? [first, await attempt('eviction')] : [first] };
}

/** Runs the webhook's own review of an eviction, or of a resize to `asked`. */
async function review(running: RunningPod, asked: Pod | undefined, source: Source): Promise<Verdict | undefined> {
  const { reader, options, deadline } = source;
  const { namespace } = running;
  if (!isEnforcing(options)) return undefined;
  if (source.ignores(namespace)) return outOfScope(asked ? 'resize' : 'eviction');
  const reading = { namespace, reader, context: { deadline, stale: [] } };
  return reviewDisruption({ running, asked }, reading, options);
}

/** The API server refuses a resize that changes the pod's QoS class. */
function qosRefusal(running: Pod, resized: Pod): Statement | undefined {
  const [from, to] = [qosClassOf(running), qosClassOf(resized)];
  const text = `a resize cannot change its QoS class from ${from} to ${to}`;
  return from === to ? undefined : { code: 'qos-class', text };
}

function settingsFor(vpa: string, namespace: string, source: Source): UpdaterInputs['settings'] {
  const settings = updaterSettingsOf(updaterFor(namespace, source));
  const seconds = fieldAt(vpaNamed(vpa, namespace, source.reader), 'spec.updatePolicy.evictAfterOOMSeconds');
  return typeof seconds === 'number' ? { ...settings, quickOomMs: seconds * 1000 } : settings;
}

const isPending = (pod: Manifest): boolean => fieldAt(pod, 'status.phase') === 'Pending';

/** How long the updater waits for a resize that the kubelet has deferred, and for one that it has begun. */
const RESIZE_TIMEOUT_MS: Readonly<Record<string, number>> = { deferred: 300_000, 'in-progress': 3_600_000 };

function resizeOf({ resize }: RunningPod, now: number): UpdaterInputs['resize'] {
  if (!resize || resize.state === 'unanswered') return undefined;
  return now - (resize.since ?? now) <= (RESIZE_TIMEOUT_MS[resize.state] ?? -1) ? 'under-way' : 'failed';
}

/** Counts the replicas of a pod's controller. If at most one pod was read, uses the controller's status. */
function replicasSeen(own: Link | undefined, namespace: string, reader: ObjectReader): UpdaterInputs['replicas'] {
  if (!own) return undefined;
  const pods = podsControlledBy(namespace, own.ref, reader).filter((pod) => !isFinished(pod));
  // The updater lists only the pods that have a node.
  const seen = pods.filter((pod) => runningPodOf(pod).isScheduled);
  const live = pods.length > 1 ? seen.length : own.owner.replicas.current;
  if (live === 0) return undefined;
  const ready = fieldAt(reader.find(namespace, own.ref), 'status.numberReady');
  const wantedByKind: Record<string, number | undefined> = {
    Job: live,
    DaemonSet: typeof ready === 'number' ? ready : undefined,
  };
  const wanted = wantedByKind[builtInOwner(own.ref)?.kind ?? ''] ?? own.owner.replicas.wanted;
  return { wanted, live, running: live - seen.filter(isPending).length };
}

/** A key that is equal for the pods of a workload that the updater and the webhook would treat alike. */
export function similarityKeyOf({ pod, live }: { pod: Pod; live?: LivePod }): string {
  if (!live) return '';
  const { controller, isScheduled, isReady, startedAt, oomKills, resize, annotations = [] } = live.running;
  const marks = [...annotations].filter(([key]) => /do-not-disrupt|safe-to-evict|^vpa/.test(key));
  const age = startedAt && Math.floor(Math.log2(Math.max((Date.now() - startedAt) / OLD_POD_MS, 1 / 16)));
  return [sizeLines(pod), controller?.name, isScheduled, isReady, age, oomKills.size, resize?.state, marks].join();
}
