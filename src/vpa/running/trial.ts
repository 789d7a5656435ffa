import type { Owner } from '../../kube/owner.ts';
import type { Pod } from '../../kube/pod.ts';
import type { RunningPod } from '../../kube/running-pod.ts';
import type { Vpa } from '../vpa.ts';
import { likenessTo, peersAmong, siblingsOf } from './peers.ts';
import type { Wait } from './wait.ts';

// A size proves itself on one pod before it spreads. No process remembers a trial: it is read off the other pods.

export interface TrialInputs {
  readonly running: RunningPod;
  readonly isEviction: boolean;
  /** With the size that it would get. */
  readonly next: Pod;
  readonly vpa: Vpa;
  readonly controller: Pick<Owner, 'replicas' | 'updatesOnDelete'>;
  /** Those of its workload. It may be among them. */
  readonly pods: readonly RunningPod[];
  /** A quota has too little left for another of them, which shrinking may cure. */
  readonly isQuotaFull: boolean;
  readonly provingMs: number;
  readonly now: number;
}

export interface Trial {
  /** A peer has proven the size. */
  readonly isProven: boolean;
  /** Why the pod must wait, if it must. */
  readonly wait?: Wait;
}

/** How long a Deployment waits for progress, by default. */
const PATIENCE_MS = 10 * 60_000;

/**
 * An eviction follows a refused resize at once. If both waited equally long, a trial that ended in between would have
 * pods evicted that the next round could resize.
 */
const FALLBACK_MARGIN_MS = 30_000;

export function trialOf(inputs: TrialInputs): Trial {
  const { running, isEviction, next, vpa, controller, provingMs, now } = inputs;
  const siblings = siblingsOf(running, inputs.pods);
  // Under OnDelete an evicted pod comes back as another revision.
  const peers = peersAmong(siblings, running, !(isEviction && controller.updatesOnDelete), now);
  const [toNext, toOwn] = [likenessTo(next, vpa), likenessTo(running, vpa)];
  const hasLasted = (peer: RunningPod, ms: number): boolean => now - settledSince(peer) >= ms;

  const isPending = (pod: RunningPod): boolean => pod.isReady && toNext(pod).has && !toNext(pod).isGranted;
  const isStuck = (peer: RunningPod): boolean =>
    !peer.beingDeleted &&
    (peer.isCrashing || ((!peer.isReady || isPending(peer)) && hasLasted(peer, Math.max(PATIENCE_MS, provingMs))));
  const waitFor = (cause: Wait['for'], candidates: readonly RunningPod[]): Wait | undefined => {
    const peer = candidates.find(isStuck) ?? candidates[0];
    return peer && { for: cause, peer, isStuck: isStuck(peer) };
  };

  // Two pods whose nodes have not granted a resize would wait for each other, so the first by name goes.
  const having = peers.filter(
    (peer) => toNext(peer).has && !(isPending(running) && isPending(peer) && peer.name > running.name),
  );
  const margin = isEviction && vpa.mode === 'InPlaceOrRecreate' ? Math.min(provingMs, FALLBACK_MARGIN_MS) : 0;
  const mustLast = (peer: RunningPod): number => provingMs + (peer.resizedInPlace ? margin : 0);
  const proven = having.filter((peer) => peer.isReady && toNext(peer).isInEffect && hasLasted(peer, mustLast(peer)));
  const notReady = having.filter(({ isReady }) => !isReady);
  if (proven.length > 0)
    return { isProven: true, wait: waitFor('peer-not-ready', notReady.length >= proven.length ? notReady : []) };

  const changed = peers.filter((peer) => peer.isScheduled && !toOwn(peer).has);
  // An eviction follows a refused resize, and may give another size than the resized peer is proving.
  const resized = changed.filter((peer) => isEviction && peer.resizedInPlace && !hasLasted(peer, mustLast(peer)));
  const wait =
    waitFor('peer-not-ready', [...notReady, ...changed.filter(({ isReady }) => !isReady)]) ??
    waitFor('peer-proving', [...having, ...resized]) ??
    waitFor(
      'peer-stopping',
      peers.filter(({ beingDeleted }) => beingDeleted),
    ) ??
    (isShortOfPods(siblings.length + 1, inputs) ? { for: 'missing-pod', isStuck: false } : undefined);
  return { isProven: false, wait };
}

/** An evicted pod may have gone before its replacement exists. While the status still counts it, so may the quota. */
function isShortOfPods(count: number, { controller: { replicas }, isQuotaFull }: TrialInputs): boolean {
  return count < replicas.wanted && (!isQuotaFull || count < replicas.current);
}

/** A pod that was resized is still ready, and has yet to show that it can stay so. */
function settledSince({ readinessSince = 0, resizedAt = 0 }: RunningPod): number {
  return Math.max(readinessSince, resizedAt);
}
