import type { Verdict } from '../admission/verdict.ts';
import type { Manifest } from '../kube/manifest.ts';
import { type Pod, restartsToResize } from '../kube/pod.ts';
import { RESOURCES, sameSize } from '../kube/resources.ts';
import { type Attempt, attemptsOn } from '../survey/attempts.ts';
import type { Statement } from '../survey/finding.ts';
import { containerSizes } from '../survey/sizes.ts';
import type { Source } from '../survey/source.ts';
import { isUnwatched, updaterFor } from '../survey/updater.ts';
import { runningPodOf } from '../survey/workloads.ts';
import { sizeLine } from '../vpa/annotations/record.ts';
import type { UpdaterPrediction } from '../vpa/upstream/predict-updater.ts';

type Fate = 'evicted' | 'resized' | 'left-alone';

export interface UpdaterExplanation {
  /** What upstream's updater wants to do with the pod. */
  readonly action: Statement;
  /** How the webhook answers that eviction or resize, or would answer if the updater sent one. */
  readonly answer: Statement;
  /** What then happens to the pod. `withUpdater` is the outcome if an updater runs, whether or not one was found. */
  readonly forecast: {
    readonly outcome: Fate;
    readonly withUpdater: Fate;
    readonly reason: string;
    readonly text: string;
  };
}

const REASONS: Readonly<Record<UpdaterPrediction['reason'], string>> = {
  'not-scheduled': 'it never sees a pod that has no node',
  'boost-ends': 'its boost ends once it has been ready for long enough',
  'outside-bounds': 'a request is missing, or is outside the recommended bounds',
  'old-and-off-target': 'it is old enough, and far enough from its target',
  'quick-oom': 'a container was OOM-killed soon after it started',
  'resize-failed': 'its node has not carried out its resize',
  'update-mode': "the VPA's updateMode does not let it act",
  'gate-off': 'updateMode InPlace needs --feature-gates=InPlace=true in the updater',
  'not-observed': 'no container is in vpaObservedContainers',
  'no-recommendation': 'there is no recommendation',
  'young-and-off-target':
    'it is within the bounds; once it is old enough, it is far enough from its target to be updated',
  'near-target': 'it is within the bounds, and near its target',
  'too-few-replicas': "the workload has fewer pods than the VPA's minReplicas, or the updater's --min-replicas",
  'eviction-requirements': "the VPA's evictionRequirements do not hold",
  'pod-pending': 'a Pending pod is not resized',
  'resize-under-way': 'it waits for the node to finish the last resize',
  'resize-infeasible': 'its node has not carried out its resize, and updateMode InPlace never evicts',
  'too-many-down': "too many of the workload's pods are down already (--eviction-tolerance)",
};

const VERBS = { evict: 'evict it', resize: 'resize it in place' } as const;
const FATES = { eviction: 'evicted', resize: 'resized' } as const;

export async function explainUpdater(pod: Manifest, source: Source): Promise<UpdaterExplanation | undefined> {
  const { predicted, attempts = [] } = (await attemptsOn(pod, source)) ?? {};
  const last = attempts.at(-1);
  if (!predicted || !last) return undefined;
  const { action, reason } = predicted;
  const code = `${action}:${reason}`;
  if (action === 'none') {
    return {
      action: { code, text: `leaves it alone: ${REASONS[reason]}` },
      answer: describeAnswer(attempts, false),
      forecast: { outcome: 'left-alone', withUpdater: 'left-alone', reason, text: 'it will be left alone' },
    };
  }
  const absent = absentUpdater(pod.metadata.namespace ?? '', source);
  const obstacles = [...attempts.map(({ refusal }) => refusal), absent]
    .flatMap((each) => each?.text ?? [])
    .join(', and ');
  const withUpdater = last.refusal ? 'left-alone' : FATES[last.call];
  const fate = describeFate(withUpdater, pod, last.resized);
  const wish = `${VERBS[action]}: ${REASONS[reason]}`;
  const text =
    absent && !last.refusal ? `it is left alone; with an updater at work, it would be ${fate}` : `it will be ${fate}`;
  return {
    action: { code, text: obstacles ? `would ${wish}; but ${obstacles}` : `will ${wish}` },
    answer: describeAnswer(attempts, !absent),
    forecast: { outcome: absent ? 'left-alone' : withUpdater, withUpdater, reason: last.refusal?.code ?? reason, text },
  };
}

/** Why no updater acts in a namespace. Undefined if one does, or if that could not be read. */
function absentUpdater(namespace: string, source: Source): Statement | undefined {
  if (isUnwatched(namespace, source))
    return { code: 'namespace-not-watched', text: `the updater's flags keep it out of namespace ${namespace}` };
  const { live } = source;
  if (!live?.upstream) return undefined;
  const updater = updaterFor(namespace, source);
  if (!updater) return { code: 'no-updater', text: 'no Deployment of the cluster runs an updater' };
  const name = `${updater.namespace}/${updater.name}`;
  if (updater.readyReplicas === 0) return { code: 'updater-down', text: `the updater ${name} has no ready pod` };
  const lease = `${updater.lease.namespace}/${updater.lease.name}`;
  const text = `the updater ${name} does nothing until the Lease ${lease} is renewed: run \`vpa-webhook doctor\``;
  return live.halted.has(updater) ? { code: 'lease-lapsed', text } : undefined;
}

function describeFate(fate: Fate, pod: Manifest, resized: Pod): string {
  if (fate !== 'resized') return fate === 'evicted' ? 'evicted, and a new pod will take its place' : 'left alone';
  const restarted = runningPodOf(pod).containers.filter(({ name, sizes }, index) => {
    const next = containerSizes(resized, name) ?? sizes;
    return RESOURCES.some((each) => restartsToResize(resized, index, each) && !sameSize(sizes[each], next[each]));
  });
  if (restarted.length === 0) return 'resized in place';
  return `resized in place, which restarts container ${restarted.map(({ name }) => name).join(', ')} by its resizePolicy, whatever any disruption budget says`;
}

const OUTCOMES: Partial<Record<Verdict['outcome'], string>> = { denied: 'refused', repaired: 'rewritten' };

function describeAnswer(attempts: readonly Attempt[], willBeSent: boolean): Statement {
  const [{ verdict: first } = {}] = attempts;
  if (!first)
    return {
      code: 'not-reviewed',
      text: 'its evictions and resizes are not reviewed, because the installation is not enforcing',
    };
  const texts = attempts.map(({ call, verdict: { outcome, reason, message, sizes = [] } = first }) => {
    const result =
      outcome === 'denied' ? '' : sizes.map(({ container, after }) => sizeLine(container, after)).join(', ');
    const details = [result && `it gets ${result}`, message].filter(Boolean).join('; ');
    return `${willBeSent ? `the ${call} will` : `any ${call} would`} be ${OUTCOMES[outcome] ?? 'allowed'} (${reason})${details && `: ${details}`}`;
  });
  return { code: `${first.outcome}:${first.reason}`, text: texts.join('; then ') };
}
