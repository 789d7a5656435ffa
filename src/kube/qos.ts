import { hasPodLevel, type Pod } from './pod.ts';
import { nanosOf } from './quantity.ts';
import { isZero, type Size } from './resources.ts';

export type QosClass = 'BestEffort' | 'Burstable' | 'Guaranteed';

const isGuaranteed = ({ request, limit }: Size): boolean => nanosOf(limit) > 0n && nanosOf(request) === nanosOf(limit);

/** If the pod has pod-level resources, they alone decide its class. */
export function qosClassOf(pod: Pod): QosClass {
  const holders = hasPodLevel(pod)
    ? [pod.podLevel]
    : [...pod.containers, ...pod.initContainers].map(({ sizes }) => sizes);
  const all = (test: (size: Size) => boolean): boolean => holders.every(({ cpu, memory }) => test(cpu) && test(memory));
  if (all(isZero)) return 'BestEffort';
  return all(isGuaranteed) ? 'Guaranteed' : 'Burstable';
}
