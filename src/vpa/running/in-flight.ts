import type { Owner } from '../../kube/owner.ts';
import type { Pod } from '../../kube/pod.ts';
import type { RunningPod } from '../../kube/running-pod.ts';
import { hasBoostedContainer } from '../annotations/annotations.ts';
import { dueSymptomsOf } from '../fallback/symptoms.ts';
import type { Vpa } from '../vpa.ts';
import { type Amount, falls, inEffectAt, inSpecOf } from './amounts.ts';
import { mayHaveBeenSized } from './originals.ts';
import { sameRevisionAs, sizedAt, steadySince } from './peers.ts';
import { isCrashLoopingPod, OVERDUE_PERIODS, type Wait } from './wait.ts';

// A wave is the set of pods that may change size at once. This file finds the peers that count towards its size.

export interface WaveInputs {
  readonly running: RunningPod;
  readonly call: 'eviction' | 'resize';
  /** The pod with the size that it would get. */
  readonly next: Pod;
  /** The change restarts a container. */
  readonly restarts: boolean;
  readonly vpa: Vpa;
  readonly controller: Pick<Owner, 'replicas' | 'updatesOnDelete'>;
  /** The pods of the workload, which may include `running`. */
  readonly pods: readonly RunningPod[];
  /** The remaining quota is too small for another replica. Shrinking the running pods may fix that. */
  readonly isQuotaFull: boolean;
  readonly provingMs: number;
  /** The period used to time a slow failure, such as a pod that stays not ready. It is `provingMs` unless that is 0. */
  readonly symptomMs: number;
  readonly now: number;
}

/** The inputs, with each of the pod's requests and limits before and after the change. */
export interface Wave extends WaveInputs {
  readonly amounts: readonly Amount[];
}

/**
 * The extra wait before an eviction. Under `InPlaceOrRecreate` the updater evicts at once after a refused resize. With
 * equal waits, a size could become proven between the two calls, and a pod that could be resized would be evicted.
 */
const EVICTION_MARGIN_MS = 30_000;

/** For this many proving periods after it was sized, a pod lets peers that are further from the next size go first. */
const YIELDING_PERIODS = 10;

/** At most this many missing pods are counted, because a workload may ask for two billion replicas. */
const MAX_MISSING_PODS = 1000;

/** The peer's sizes are about to change: a resize is unfinished, or a boost has yet to end. */
function isUnsettled(peer: RunningPod, { vpa }: Wave): boolean {
  return !!peer.resize || hasBoostedContainer(peer, vpa);
}

/** A peer that still has this pod's size proves nothing, and if that peer fails, a new size was not the cause. */
export function hasAnotherSize(peer: RunningPod, wave: Wave): boolean {
  return wave.amounts.some((amount) => inSpecOf(peer, amount) !== amount.from) || isUnsettled(peer, wave);
}

/** The peer already has a lower value for a request or limit that is about to be lowered for this pod. */
function hasSameCut(peer: RunningPod, { amounts }: Wave): boolean {
  return amounts.some((each) => falls(each) && Math.min(inSpecOf(peer, each), inEffectAt(peer, each)) < each.from);
}

/** The peer has been ready at its sizes for a proving period, and has not recently crashed at a lower size. */
export function isStable(peer: RunningPod, wave: Wave): boolean {
  const { running, call, vpa, provingMs, symptomMs, now } = wave;
  const followsResize = call === 'eviction' && vpa.mode === 'InPlaceOrRecreate' && !running.resize;
  const mustLast = provingMs + (followsResize ? Math.min(provingMs, EVICTION_MARGIN_MS) : 0);
  if (!peer.isReady || now - steadySince(peer) < mustLast || isUnsettled(peer, wave)) return false;
  const hasDied = peer.health.some(({ restarts, oomKill }) => restarts > 0 || oomKill);
  return !hasDied || !hasSameCut(peer, wave) || dueSymptomsOf(peer, symptomMs, now).length === 0;
}

function hasFailed(peer: RunningPod, { symptomMs, now }: Wave): boolean {
  const isStalled = (!peer.isReady || !!peer.resize) && now - steadySince(peer) >= OVERDUE_PERIODS * symptomMs;
  return isStalled || dueSymptomsOf(peer, symptomMs, now).length > 0;
}

/** The peer's size is not why it fails: it is scheduled, has this pod's revision, and is no smaller than this pod. */
function failsForAnotherCause(peer: RunningPod, wave: Wave): boolean {
  const hasLowerLimit = wave.amounts.some((each) => each.side === 'limit' && inSpecOf(peer, each) < each.from);
  return peer.isScheduled && !hasLowerLimit && !hasSameCut(peer, wave) && sameRevisionAs(wave.running)(peer);
}

function isUnrelatedFailure({ for: cause, peer, since }: Wait, wave: Wave): boolean {
  const isFailedOrOverdue = cause === 'peer-failing' || wave.now - since >= OVERDUE_PERIODS * wave.symptomMs;
  return !!peer && !peer.resize && isFailedOrOverdue && failsForAnotherCause(peer, wave);
}

/** A failing pod skips the wait, so under a rising target it is evicted each minute. That must not block the wave. */
function wasBrokenBeforeDeletion(peer: RunningPod, wave: Wave): boolean {
  const { isReady, readinessSince = 0, deletedAt = 0 } = peer;
  return (
    ((!isReady && readinessSince < deletedAt) || isCrashLoopingPod(peer, wave.now)) && failsForAnotherCause(peer, wave)
  );
}

function lacksHeadroom({ resize }: RunningPod): boolean {
  return resize?.state === 'deferred' || resize?.state === 'infeasible';
}

/** Peers that are changing size, or failing at a new one. Up to `mostBroken` that fail for other causes are ignored. */
export function changingPeers(unstable: readonly RunningPod[], mostBroken: number, wave: Wave): Wait[] {
  // Pods whose nodes have no headroom for their resize can only be evicted, and must not wait for each other.
  const waits = unstable
    .filter((peer) => !(lacksHeadroom(wave.running) && lacksHeadroom(peer)))
    .map(
      (peer): Wait => ({ for: hasFailed(peer, wave) ? 'peer-failing' : 'peer-changing', peer, since: sizedAt(peer) }),
    );
  const ours = waits.filter((wait) => !isUnrelatedFailure(wait, wave));
  return waits.length - ours.length > mostBroken ? waits : ours;
}

/** Pods that are terminating or missing. A pod whose replacement is among the `changing` peers is not counted twice. */
export function absentPeers(siblings: number, deleted: readonly RunningPod[], changing: number, wave: Wave): Wait[] {
  const stopping = deleted.filter((peer) => !wasBrokenBeforeDeletion(peer, wave));
  const { controller, isQuotaFull, pods, now } = wave;
  const { wanted, current } = controller.replicas;
  // Do not wait for a replica that a quota refuses. But a pod that the status still counts may be filling the quota.
  const expected = isQuotaFull ? Math.min(wanted, current) : wanted;
  const unreplaced = expected - (siblings + 1 - stopping.length);
  const count = Math.max(0, unreplaced, stopping.length - changing);
  const missingSince = current < wanted ? lastChangeOf(pods) : now;
  return Array.from({ length: Math.min(count, MAX_MISSING_PODS) }, (_, index): Wait => {
    const peer = stopping[index];
    return peer
      ? { for: 'peer-stopping', peer, since: peer.deletedAt ?? now }
      : { for: 'peer-missing', since: missingSince };
  });
}

function lastChangeOf(pods: readonly RunningPod[]): number {
  return pods.reduce((latest, pod) => Math.max(latest, sizedAt(pod), pod.deletedAt ?? 0), 0);
}

/** Ready peers that are further from the next size. They go first, or under a moving target they would starve. */
export function peersBehind(ready: readonly RunningPod[], { running, amounts, symptomMs, pods, now }: Wave): Wait[] {
  const wasJustSized = mayHaveBeenSized(running) && now - sizedAt(running) < YIELDING_PERIODS * symptomMs;
  if (!wasJustSized || dueSymptomsOf(running, symptomMs, now).length > 0) return [];
  const requests = amounts.filter(({ side, to }) => side === 'request' && to > 0);
  const distanceOf = (pod: RunningPod): number =>
    requests.reduce((sum, each) => sum + Math.abs(inEffectAt(pod, each) - each.to) / each.to, 0);
  const [own, since] = [distanceOf(running), lastChangeOf(pods)];
  return ready.filter((peer) => distanceOf(peer) > own).map((peer) => ({ for: 'peer-further-behind', peer, since }));
}
