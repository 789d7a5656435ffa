import { type Failure, MalformedError, toFailure } from '../errors.ts';
import { isDnsLabel } from '../kube/names.ts';
import { nameOf } from '../kube/owner.ts';
import { type Pod, parsePod } from '../kube/pod.ts';
import { describeRepairs, isOurAnnotation } from '../vpa/annotations/annotations.ts';
import { readEarlierCall } from '../vpa/annotations/record.ts';
import { describeOrigin } from '../vpa/policy/policy.ts';
import { isResized } from '../vpa/sizing/size.ts';
import { isEnforcing, type SizingOptions } from '../vpa/vpa.ts';
import { type Decision, decide, type Matched } from './decide.ts';
import type { Skipped } from './lookup.ts';
import { asSkipped } from './not-enforced.ts';
import { podPatch } from './pod-patch.ts';
import type { ClusterReader } from './reader.ts';
import { describeFault, describeKeptLimits, reasonOf } from './reasons.ts';
import { failOpen, sizeChangesOf, type Verdict } from './verdict.ts';

export interface PodVerdict extends Verdict {
  /** Absent if a read failed, or the pod is malformed. */
  readonly decision?: Decision;
}

const MAX_POLICY_WARNINGS = 8;

/** Sizes a pod that is being created. If a read fails, the pod is admitted with its original sizes. */
export async function admitPod(
  json: unknown,
  namespace: string,
  reader: ClusterReader,
  options: SizingOptions,
  deadline: number,
  maxBytes?: number,
): Promise<PodVerdict> {
  if (!isDnsLabel(namespace)) throw new MalformedError('the namespace has a name that none can have');
  const received = parsePod(json, maxBytes);
  // Outside mode `enforce`, any record on the pod is another installation's, so the pod's sizes are not restored.
  const earlier = isEnforcing(options) ? readEarlierCall(received) : undefined;
  const pod = earlier ? withoutOurAnnotations(earlier.original) : received;
  const stale: Failure[] = [];
  try {
    const decision = await decide(pod, namespace, reader, options, { deadline, stale });
    const isSkipped = decision.kind === 'skipped';
    const { outcome, reason, message, sizes, warnings = [] } = isSkipped ? ofSkipped(decision) : ofMatched(decision);
    const top = decision.chain?.links.at(-1)?.ref ?? pod.controller;
    const troubles = troublesOf(decision, stale[0]);
    return {
      subject: 'Pod',
      outcome,
      reason,
      message,
      workload: top && nameOf(top),
      vpa: isSkipped ? undefined : decision.vpa.name,
      sizes,
      received,
      failure: troubles.failure,
      warnings: [...troubles.warnings, ...warnings],
      patch: podPatch(received, isSkipped ? asSkipped(pod, decision, options) : decision.sized),
      decision,
    };
  } catch (error) {
    // On a reinvocation, keep our earlier sizes only if no container was added or resized since. They might not fit.
    const patch = earlier?.undisturbed ? [] : podPatch(received, pod);
    return { ...failOpen('Pod', error), patch, workload: pod.controller && nameOf(pod.controller) };
  }
}

function withoutOurAnnotations(pod: Pod): Pod {
  return { ...pod, annotations: new Map([...(pod.annotations ?? [])].filter(([key]) => !isOurAnnotation(key))) };
}

function troublesOf(decision: Decision, stale: Failure | undefined): { failure?: Failure; warnings: string[] } {
  const unreadable = decision.match?.unreadable[0];
  return {
    failure: stale ?? (unreadable && toFailure(unreadable)),
    warnings: [
      ...(stale ? [`decided on cached data (${stale.reason}): ${stale.message}`] : []),
      ...(unreadable ? [`ignored a VPA that cannot be read: ${unreadable.message}`] : []),
    ],
  };
}

type Summary = Pick<Verdict, 'outcome' | 'reason' | 'message' | 'sizes' | 'warnings'>;

function ofSkipped({ reason, message }: Skipped): Summary {
  return {
    outcome: reason === 'vpa-unreadable' ? 'failed' : 'skipped',
    reason,
    message,
    warnings: reason === 'annotations-full' ? [`admitted unchanged: ${message}`] : [],
  };
}

function ofMatched({ policies: { mode, faults }, sizing }: Matched): Summary {
  const notices = faults.slice(0, MAX_POLICY_WARNINGS).map(describeFault);
  if (mode.value === 'off') {
    return { outcome: 'skipped', reason: 'mode-off', message: describeOrigin(mode.origin), warnings: notices };
  }
  const [reason, sizes] = [reasonOf(sizing), sizeChangesOf(sizing)];
  if (mode.value === 'preview') {
    return { outcome: 'previewed', reason, message: describeOrigin(mode.origin), sizes, warnings: notices };
  }
  return {
    outcome: isResized(sizing) ? 'sized' : 'unchanged',
    reason,
    sizes,
    warnings: [...describeRepairs(sizing), ...describeKeptLimits(sizing), ...notices],
  };
}
