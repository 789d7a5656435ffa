import { isOfJob } from '../../kube/pod.ts';
import type { RunningPod } from '../../kube/running-pod.ts';
import { formatTime, parseDuration } from '../../kube/time.ts';
import type { PodPolicies } from '../policy/resolve.ts';

const DO_NOT_DISRUPT = 'karpenter.sh/do-not-disrupt';
const SAFE_TO_EVICT = 'cluster-autoscaler.kubernetes.io/safe-to-evict';

/** The longest duration that Go, and so Karpenter, can parse. */
const MAX_DURATION_MS = 2 ** 63 / 1e6;

type MaybeStarted = Pick<RunningPod, 'controller' | 'annotations' | 'startedAt'>;

/** A message that says why `never-evict` protects the pod. Undefined if the pod is not protected. */
export function whyProtected(pod: MaybeStarted, policies: PodPolicies, now: number): string | undefined {
  const { value } = policies.neverEvict;
  if (value === 'all') return 'no pod may be restarted';
  if (isOfJob(pod) && value.includes('jobs')) return "a Job's pod would lose its work";
  const mark = value.includes('marked') && markOn(pod, now);
  return mark ? `it is marked ${mark}` : undefined;
}

function markOn({ annotations, startedAt }: MaybeStarted, now: number): string | undefined {
  if (annotations?.get(SAFE_TO_EVICT) === 'false') return `${SAFE_TO_EVICT}=false`;
  const text = annotations?.get(DO_NOT_DISRUPT);
  if (text === 'true') return `${DO_NOT_DISRUPT}=true`;
  const until = (startedAt ?? now) + Math.min(parseDuration(text) ?? Number.NEGATIVE_INFINITY, MAX_DURATION_MS);
  return now < until ? `${DO_NOT_DISRUPT} until ${formatTime(until)}` : undefined;
}
