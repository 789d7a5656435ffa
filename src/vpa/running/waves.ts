import type { RunningPod } from '../../kube/running-pod.ts';
import { type Amount, amountsOf, inSpecOf, isGrowingRequest } from './amounts.ts';
import { absentPeers, changingPeers, hasAnotherSize, isStable, peersBehind, type WaveInputs } from './in-flight.ts';
import { isKnownToFit, isLost, proversAmong, sameRevisionAs, siblingsOf } from './peers.ts';
import { isCrashLoopingPod, type Wait } from './wait.ts';

export interface WaveVerdict {
  /** How many peers prove the size. */
  readonly provers: number;
  /** All the remaining pods may change at once, so a fresher list of pods would give the same answer. */
  readonly isLastWave: boolean;
  /** Why the pod must wait, if it must. */
  readonly wait?: Wait;
}

/** Once 32 peers prove a size, 3 pods may change per peer. At 1 per peer, 100 pods take over ten proving periods. */
const WELL_PROVEN = { provers: 32, factor: 3 };

/** Up to this fraction of a workload's pods may fail for other causes. If more fail, the new size is suspected. */
const BROKEN_SHARE = 0.1;

/**
 * A new size rolls out in waves: as many pods may be changing as have proven the size, or one pod if none has. No state
 * is stored. Every process derives the wave from the workload's pods, so all processes and `explain` agree.
 */
export function judgeWave(inputs: WaveInputs): WaveVerdict {
  const { running, call, next, restarts, controller, pods, now } = inputs;
  const amounts = amountsOf(running, next);
  const wave = { ...inputs, amounts };
  const siblings = siblingsOf(running, pods);
  // Under OnDelete an evicted pod comes back as another revision.
  const isOfRevision = call === 'eviction' && controller.updatesOnDelete ? () => true : sameRevisionAs(running);
  const peers = siblings.filter((pod) => !isLost(pod, now) && isOfRevision(pod));
  const [live, stopping] = [peers.filter((peer) => !peer.beingDeleted), peers.filter((peer) => peer.beingDeleted)];

  const changed = live.filter((peer) => hasAnotherSize(peer, wave));
  const unstable = new Set(changed.filter((peer) => !isStable(peer, wave)));
  const stable = changed.filter((peer) => !unstable.has(peer));
  const provers = proversAmong(stable, running, amounts, restarts).length;
  const places = isKnownToFit(live, amounts) ? placesFor(provers) : 1;
  // Growth always needs a fresh list of pods, because it must stop at the first pod that fits no node.
  const isLastWave =
    provers > 0 &&
    places >= Math.max(controller.replicas.wanted, peers.length + 1) - provers &&
    !amounts.some(isGrowingRequest);
  if (running.isCrashing || isCrashLoopingPod(running, now)) return { provers, isLastWave };

  const ready = live.filter(({ isReady }) => isReady);
  // If no peer is ready, no broken peer is ignored: this pod may be the workload's last ready one.
  const mostBroken = ready.length > 0 ? Math.max(provers, Math.ceil((live.length + 1) * BROKEN_SHARE)) : 0;
  const changing = changingPeers([...unstable], mostBroken, wave);
  const absent = absentPeers(siblings.length, stopping, changing.length, wave);
  const readyAndStable = ready.filter((peer) => !unstable.has(peer));
  const behind = peersBehind(readyAndStable, wave);
  const wait =
    changing.find(({ peer }) => peer && fitsNoNode(peer, amounts)) ??
    (running.isReady ? waitIfFull(places, [...changing, ...absent, ...behind]) : behind[0]);
  return { provers, isLastWave, wait };
}

function placesFor(provers: number): number {
  return provers >= WELL_PROVEN.provers ? provers * WELL_PROVEN.factor : Math.max(1, provers);
}

/** Waits if `places` peers are in the wave, from when the last joined. It is `peer-failing` only if that many fail. */
function waitIfFull(places: number, takers: readonly Wait[]): Wait | undefined {
  const oldestFirst = takers.toSorted((a, b) => a.since - b.since);
  const last = oldestFirst[places - 1];
  const failure = oldestFirst.filter((each) => each.for === 'peer-failing')[places - 1];
  const other = oldestFirst.find((each) => each.for !== 'peer-failing');
  return last && { ...(failure ?? other ?? last), since: last.since };
}

/** The peer is unschedulable at a request that this pod is about to reach, so this pod would be unschedulable too. */
function fitsNoNode(peer: RunningPod, amounts: readonly Amount[]): boolean {
  const short = amounts.filter((each) => isGrowingRequest(each) && peer.unschedulable?.lacks.includes(each.resource));
  return short.some((each) => inSpecOf(peer, each) > each.from && inSpecOf(peer, each) <= each.to);
}
