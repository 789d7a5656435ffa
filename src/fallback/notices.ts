import { createHash } from 'node:crypto';
import type { Manifest } from '../kube/manifest.ts';
import { formatTime } from '../kube/time.ts';
import { describeCause, describeEffect, endOf, type SizeBound } from '../vpa/fallback/bound.ts';
import { BOUNDS_ANNOTATION, formatBoundsRecord } from '../vpa/fallback/bounds-record.ts';
import { type ContainerFailure, describeFailure } from '../vpa/fallback/failures.ts';
import { type Breach, REASONS_TO_LEAVE, type ReasonToLeave } from '../vpa/fallback/repair.ts';
import type { Examined } from './examine.ts';

/** The content of a Warning Event on a workload. */
export interface Notice {
  /** The Event's reason. */
  readonly reason: 'SizeFailed' | 'FailedPodLeft' | 'SizeNotTheCause';
  readonly message: string;
  /** Equal for two notices about the same fact, whichever process makes them. */
  readonly identity: string;
}

export function sizeFailed(bound: SizeBound, { vpa }: Examined): Notice {
  const effect = `${describeEffect(bound)} until ${formatTime(endOf(bound))}`;
  const removal = `To end that sooner, remove the annotation ${BOUNDS_ANNOTATION} from VerticalPodAutoscaler ${vpa}`;
  return {
    reason: 'SizeFailed',
    message: `The size was undone: ${describeCause(bound)}, so ${effect}. ${removal}`,
    identity: formatBoundsRecord([bound]),
  };
}

export function podLeft({ pod, bounds }: Breach, why: ReasonToLeave): Notice {
  const cause = bounds.map(describeCause).join(' and ');
  return {
    reason: 'FailedPodLeft',
    message: `Pod ${pod.name} is down at a size that failed (${cause}), and was not replaced: ${REASONS_TO_LEAVE[why]}`,
    identity: `${pod.controller?.uid} ${why}`,
  };
}

export function sizeNotTheCause(failure: ContainerFailure): Notice {
  return {
    reason: 'SizeNotTheCause',
    message: `The size is not the cause: ${describeFailure(failure)}, and neither its written size nor that of a ready pod would do better`,
    identity: `${failure.pod.controller?.uid} ${failure.container}`,
  };
}

/** The Event's name is a hash of the notice, so the API server stores it once however many processes send it. */
export function eventOf({ reason, message, identity }: Notice, { namespace, workload }: Examined): Manifest {
  const { apiVersion, kind, name, uid } = workload;
  const digest = createHash('sha256').update([kind, name, uid, reason, identity].join()).digest('hex');
  const now = formatTime(Date.now());
  return {
    apiVersion: 'v1',
    kind: 'Event',
    metadata: { namespace, name: `vpa-webhook.${digest.slice(0, 20)}` },
    involvedObject: { apiVersion, kind, namespace, name, uid },
    type: 'Warning',
    reason,
    message,
    source: { component: 'vpa-webhook' },
    reportingComponent: 'vpa-webhook',
    firstTimestamp: now,
    lastTimestamp: now,
    count: 1,
  };
}
