import { type Failure, isFailedRead, MalformedError, toFailure } from '../errors.ts';
import { isDnsLabel, isDnsSubdomain } from '../kube/names.ts';
import { type Pod, parsePod } from '../kube/pod.ts';
import { parseRunningPod } from '../kube/running-pod.ts';
import { sizesBeforeBoost } from '../vpa/annotations/annotations.ts';
import { withBoostEnded } from '../vpa/running/partial-resize.ts';
import { type Call, CLUSTER_UNREADABLE } from '../vpa/running/refusals.ts';
import type { SizingOptions } from '../vpa/vpa.ts';
import type { Disruption } from './disruption-facts.ts';
import { whatGoverns } from './governing.ts';
import type { Reading } from './namespace-limits.ts';
import { podPatch } from './pod-patch.ts';
import type { ClusterReader } from './reader.ts';
import type { AdmissionRequest } from './review.ts';
import { outOfScope, refusedBy, reviewDisruption } from './review-disruption.ts';
import { sizeChangesBetween, type Verdict } from './verdict.ts';

const GONE: Verdict = { subject: 'eviction', outcome: 'allowed', reason: 'pod-gone' };

/**
 * Reviews an eviction or a resize from the updater. The updater retries every minute, so a refusal must be cheap and
 * may use cached reads. An approval cannot be undone, so fresh reads confirm it. Rejects on an internal error.
 */
export async function admitUpdater(
  call: Call,
  request: AdmissionRequest,
  isInScope: boolean,
  reading: Reading,
  options: SizingOptions,
): Promise<Verdict> {
  if (!isInScope) return outOfScope(call);
  const { namespace, reader, context } = reading;
  const { name = '', object, oldObject } = request;
  if (!isDnsLabel(namespace) || (call === 'eviction' && !isDnsSubdomain(name)))
    throw new MalformedError('the pod has a name that none can have');
  const resize = call === 'resize' ? { running: parseRunningPod(oldObject), asked: parsePod(object) } : undefined;

  const started = Date.now();
  const review = async (through: ClusterReader, freshSince?: number): Promise<Verdict> => {
    const own = { ...reading, reader: through };
    if (resize) return reviewDisruption(resize, own, options, freshSince);
    const running = await through.pod(namespace, name, { ...context, notBefore: freshSince });
    return running === 'missing' || running.beingDeleted
      ? GONE
      : reviewDisruption({ running }, own, options, freshSince);
  };
  try {
    const cached = await review(await readerForSweep(resize ? undefined : name, reading, options));
    return cached.denial || cached.outcome === 'skipped' ? cached : await review(reader, started);
  } catch (error) {
    if (!isFailedRead(error)) throw error;
    const failure = toFailure(error);
    if (resize && mayEndBoost(resize)) return endBoostAlone(resize.running, resize.asked, failure);
    return { ...refusedBy(call, CLUSTER_UNREADABLE, { call, failure }), failure };
  }
}

/** A pod's owner never changes, so the reads of its owner and VPA start together with the read of the `evicted` pod. */
async function readerForSweep(
  evicted: string | undefined,
  reading: Reading,
  options: SizingOptions,
): Promise<ClusterReader> {
  const { namespace, context } = reading;
  const reader = await reading.reader.forSweep?.();
  if (!reader) return reading.reader;
  const last = evicted && reader.lastListedPod(namespace, evicted, context);
  if (last) whatGoverns(last, { namespace, reader, context: { ...context, stale: [] } }, options).catch(() => {});
  return reader;
}

/** The VPA could not be read, so only the pod's annotation shows whether it is boosted. */
function mayEndBoost({ running }: Disruption): boolean {
  return running.containers.some(({ name }) => sizesBeforeBoost(running, name));
}

/** A refusal would leave the pod boosted. So the resize lowers the boosted CPU, and changes nothing else. */
function endBoostAlone(running: Pod, asked: Pod, failure: Failure): Verdict {
  const ended = withBoostEnded(running, asked);
  const patch = podPatch(asked, { ...asked, containers: ended.containers });
  const outcome = patch.length > 0 ? { outcome: 'repaired' as const, patch } : { outcome: 'allowed' as const };
  return {
    subject: 'resize',
    reason: 'boost-ends-alone',
    failure,
    sizes: sizeChangesBetween(running, ended),
    ...outcome,
  };
}
