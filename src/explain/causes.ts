import { groupsOf } from '../kube/groups.ts';
import type { Manifest } from '../kube/manifest.ts';
import type { Pod } from '../kube/pod.ts';
import { readable } from '../kube/resources.ts';
import { asReported } from '../kube/running-pod.ts';
import { formatTime } from '../kube/time.ts';
import { attemptsOn } from '../survey/attempts.ts';
import { describeCut, type FailedContainer } from '../survey/failing.ts';
import type { Risk } from '../survey/finding.ts';
import { conditionOf } from '../survey/pod-state.ts';
import { annotate } from '../survey/risks/inputs.ts';
import { containerSizes } from '../survey/sizes.ts';
import type { Survey } from '../survey/survey.ts';
import { narrowedTo, type Workload } from '../survey/workload.ts';
import { isFinished, isStoredPod } from '../survey/workloads.ts';
import type { LivePod } from '../survey/written.ts';
import { sizeLines } from '../vpa/annotations/record.ts';
import { describeFailure } from '../vpa/fallback/failures.ts';
import { SIZE_FAILING } from '../vpa/running/wait.ts';

/** Why a pod, or the pods of a workload, are unhealthy. Each kind of cause names the first pod that has it. */
export async function causesOf(
  subject: Manifest,
  workload: Workload,
  next: Pod | undefined,
  survey: Survey,
): Promise<Risk[]> {
  const all = workload.pods.filter(({ json }) => !isFinished(json));
  const { pods: own, failures } = narrowedTo(subject, workload);
  const pods = isStoredPod(subject) ? own : all;
  const ofPods = [(pod: LivePod) => oomKill(pod, next), unschedulable, stuckResize].flatMap((causeIn) => {
    const [first, ...others] = pods.flatMap((pod) => causeIn(pod) ?? []);
    const also = others.length > 0 ? ` (and ${others.length} more of its pods)` : '';
    return first ? { ...first, message: first.message + also } : [];
  });
  const message = (await whyStuck(all, survey)) ?? otherFailure(failures);
  return [...(message ? [{ code: 'size-failing', message, fix: wayOutOf(workload) } as const] : []), ...ofPods];
}

/** The webhook's message if it refuses to evict or resize a ready pod because other pods fail at the new size. */
async function whyStuck(pods: readonly LivePod[], survey: Survey): Promise<string | undefined> {
  const ready = pods.filter(({ running }) => running.isReady);
  if (ready.length === pods.length) return undefined;
  for (const [{ json }] of groupsOf(ready, ({ running }) => sizeLines(running).join())) {
    const { attempts = [] } = (await attemptsOn(json, survey)) ?? {};
    const { message } = attempts.find(({ verdict }) => verdict?.reason === SIZE_FAILING)?.verdict ?? {};
    if (message) return message;
  }
  return undefined;
}

/** Describes a failure that the size causes, other than an OOM kill or an unschedulable pod, such as a crash loop. */
function otherFailure(failures: readonly FailedContainer[]): string | undefined {
  const failure = failures.find(({ symptom, cut }) => cut && symptom !== 'oom-killed' && symptom !== 'unschedulable');
  return failure?.cut && `${describeFailure(failure)} after sizing changed its ${describeCut(failure.cut)}`;
}

function wayOutOf({ failing }: Workload): string {
  if (!failing) return 'nothing shows that the size is the cause, so find out why that pod is down';
  const change =
    failing.unschedulable === failing.pods
      ? "lower the VPA's maxAllowed to what a node has free"
      : "raise the VPA's minAllowed to what the application needs";
  return `${change}, or go back to the written sizes with \`vpa-webhook revert\``;
}

function oomKill({ running: pod, written: asWritten }: LivePod, next: Pod | undefined): Risk | undefined {
  const { name, oomKill: kill } = pod.health.find((each) => each.oomKill) ?? {};
  if (!name) return undefined;
  const [limit, written, coming] = [asReported(pod), asWritten, next].map(
    (each) => containerSizes(each, name)?.memory.limit,
  );
  const at = kill?.endedAt && formatTime(kill.endedAt);
  const isLowered = limit && written && limit.nanos < written.nanos;
  const cure =
    limit && coming && coming.nanos > limit.nanos
      ? `a new pod gets a limit of ${readable(coming, 'memory')}, so this one only has to be replaced or resized`
      : "raise the limit in the template or the VPA's minAllowed.memory, if the recommender does not catch up";
  const under = limit ? `its memory limit is ${readable(limit, 'memory')}` : 'it has no memory limit';
  return {
    code: 'oom-killed',
    message: `container ${name} of pod ${pod.name} was last OOM-killed${at ? ` at ${at}` : ''}, and ${under}${isLowered ? `, lowered from ${readable(written, 'memory')}` : ''}`,
    fix: isLowered ? `${annotate('guards', 'standard')}, which keeps the written limit for new pods` : cure,
  };
}

function unschedulable({ json: pod, running }: LivePod): Risk | undefined {
  if (!running.unschedulable?.lacks.length) return undefined;
  const why = conditionOf(pod, 'PodScheduled', 'False')?.message;
  const message = `pod ${pod.metadata.name} is Pending, because no node has its requests free (${why})`;
  const fix = `add a node that can hold it, or ${annotate('pod-max', 'cpu=Q,memory=Q')} for what one can hold`;
  return { code: 'unschedulable', message, fix };
}

function stuckResize({ json: pod, running }: LivePod): Risk | undefined {
  if (!running.resize) return undefined;
  const { reason, message: why } =
    conditionOf(pod, 'PodResizePending') ?? conditionOf(pod, 'PodResizeInProgress') ?? {};
  if (!reason) return undefined;
  const fix =
    reason === 'Error'
      ? "read the kubelet's log"
      : 'move other pods off its node, or let the pod be replaced on another';
  const message = `the kubelet marks the resize of pod ${pod.metadata.name} ${reason}${why ? ` (${why})` : ''}`;
  return { code: 'resize-stuck', message, fix };
}
