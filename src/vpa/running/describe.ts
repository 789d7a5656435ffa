import type { Pod } from '../../kube/pod.ts';
import type { RunningPod } from '../../kube/running-pod.ts';
import { sizeLine } from '../annotations/record.ts';
import type { PodChange } from './next-size.ts';
import type { Wait } from './wait.ts';

const MAX_NAMED_CONTAINERS = 8;

function describeSizes({ containers }: Pod): string {
  return containers
    .slice(0, MAX_NAMED_CONTAINERS)
    .map(({ name, sizes }) => sizeLine(name, sizes))
    .join(', ');
}

export function describeChange({ call, change }: { call: string; change: PodChange }, objection: string): string {
  const who = call === 'eviction' ? 'its replacement' : 'it';
  return [`${who} would get ${describeSizes(change.to)}, ${objection}`, ...change.departures].join('; ');
}

/** Describes the peer that a pod is waiting for. Undefined if the pod waits because of its own state. */
export function describeWait({ for: cause, peer }: Wait): string | undefined {
  if (!peer) return cause === 'peer-missing' ? 'the workload is short of a pod' : undefined;
  if (cause === 'peer-stopping') return `pod ${peer.name} is being deleted`;
  if (cause === 'peer-further-behind') return `pod ${peer.name} is further from the new size, and goes first`;
  return `pod ${peer.name} ${describePeer(peer, cause === 'peer-failing')} ${describeSizes(peer)}`;
}

function describePeer(peer: RunningPod, hasFailed: boolean): string {
  if (peer.unschedulable) return 'fits no node at';
  if (peer.resize) return hasFailed ? 'has not been given by its node' : 'is being resized to';
  if (hasFailed && peer.oomKills.size > 0) return 'is OOM-killed at';
  if (peer.isCrashing || (hasFailed && peer.isReady)) return 'is crashing at';
  return peer.isReady ? 'is trying' : 'is not ready at';
}
