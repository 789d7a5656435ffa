import { REVISION_LABEL } from '../../kube/owner.ts';
import { indexOfContainer, type Pod, restartsToResize } from '../../kube/pod.ts';
import type { RunningPod } from '../../kube/running-pod.ts';
import { MINUTE_MS } from '../../kube/time.ts';
import { recordOf } from '../annotations/record.ts';
import { type Amount, amountIn, falls, inEffectAt, isGrowingRequest, isMemoryLimit } from './amounts.ts';

const LOST_AFTER_DELETION_MS = 5 * MINUTE_MS;

/** The controller's other pods that have not finished, of any revision. */
export function siblingsOf({ name, controller: own }: Pod, pods: readonly RunningPod[]): RunningPod[] {
  return pods.filter(
    (pod) =>
      pod.name !== name && !pod.isFinished && pod.controller?.uid === own?.uid && pod.controller?.name === own?.name,
  );
}

/** The pod's node has stopped reporting, so its status says nothing about any size. */
export function isLost({ isOnLostNode, goneBy }: RunningPod, now: number): boolean {
  return isOnLostNode || now - (goneBy ?? now) >= LOST_AFTER_DELETION_MS;
}

/** Returns a test for whether another pod was made from the same template. */
export function sameRevisionAs({ labels }: Pod): (other: Pod) => boolean {
  const revision = [...labels].filter(([key]) => REVISION_LABEL.test(key));
  return (other) => revision.every(([key, value]) => other.labels.get(key) === value);
}

/** When the pod got the sizes in its spec. */
export function sizedAt({ resizedAt, createdAt, readinessSince = 0 }: RunningPod): number {
  return resizedAt ?? Math.min(createdAt ?? readinessSince, readinessSince);
}

/** Since when the pod has been ready, or not ready, at its present sizes. */
export function steadySince({ readinessSince = 0, resizedAt = 0 }: RunningPod): number {
  return Math.max(readinessSince, resizedAt);
}

/** A peer up to 10% larger still proves a size. A memory limit has no tolerance, as any shortfall is an OOM kill. */
const TOLERANCE = 1.1;

/** A larger request is assumed to be schedulable once a peer has been scheduled with this fraction of it. */
const NEARLY = 0.8;

/** The memory limit that a container last started with. Infinite if there was none, or it is no longer known. */
function limitAtStart(pod: RunningPod, amount: Amount): number {
  const index = indexOfContainer(pod, amount.container);
  const { startedAt = 0, restarts = 0 } = pod.health[index] ?? {};
  if (index < 0 || pod.resizedAt === undefined || startedAt > pod.resizedAt || restartsToResize(pod, index, 'memory'))
    return inEffectAt(pod, amount);
  const createdWith = restarts === 0 ? recordOf(pod)?.results.get(amount.container) : undefined;
  return createdWith ? amountIn(createdWith, amount) : Number.POSITIVE_INFINITY;
}

/**
 * The `stable` peers that prove a pod's next size: they are no higher in each request or limit that is being lowered,
 * and have grown in each request that is being raised. Memory often peaks at start-up, which a resize does not test, so
 * a lower memory limit is proven only if one of these peers started with that limit.
 */
export function proversAmong(
  stable: readonly RunningPod[],
  running: RunningPod,
  amounts: readonly Amount[],
  restarts: boolean,
): RunningPod[] {
  const lowerLimits = amounts.filter(
    (each) => isMemoryLimit(each) && (falls(each) || (restarts && each.to < limitAtStart(running, each))),
  );
  const proves = (peer: RunningPod, amount: Amount): boolean => {
    const has = inEffectAt(peer, amount);
    if (lowerLimits.includes(amount)) return has <= amount.to;
    if (isGrowingRequest(amount)) return has > amount.from;
    return !falls(amount) || has <= amount.to * TOLERANCE;
  };
  const provers = stable.filter((peer) => amounts.every((amount) => proves(peer, amount)));
  const hasStarted = lowerLimits.every((limit) => provers.some((peer) => limitAtStart(peer, limit) <= limit.to));
  return hasStarted ? provers : [];
}

/** Whether a peer was scheduled with nearly all of each growing request. A small increase does not prove a large one. */
export function isKnownToFit(peers: readonly RunningPod[], amounts: readonly Amount[]): boolean {
  const growing = amounts.filter(isGrowingRequest);
  return peers.some((peer) => peer.isScheduled && growing.every((each) => inEffectAt(peer, each) >= each.to * NEARLY));
}
