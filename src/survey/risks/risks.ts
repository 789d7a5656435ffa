import { targetOf } from '../../admission/owners.ts';
import { builtInOwner } from '../../kube/owner.ts';
import { type Risk, weightOf } from '../finding.ts';
import type { Prediction } from '../predict.ts';
import type { Survey } from '../survey.ts';
import { vpaNamed } from '../workloads.ts';
import { autoscalerRisks } from './autoscalers.ts';
import { replicaRisks, trappedPodRisks } from './disruptions.ts';
import type { RiskInputs } from './inputs.ts';
import { limitRisks } from './limits.ts';
import { needRisks } from './need.ts';
import { nodeRisks } from './node-capacity.ts';
import { exclusiveCpuRisks, qosRisks } from './qos.ts';
import { gomaxprocsRisks, heapRisks } from './runtimes.ts';

const KINDS: readonly ((inputs: RiskInputs) => Risk[])[] = [
  trappedPodRisks,
  nodeRisks,
  heapRisks,
  limitRisks,
  needRisks,
  gomaxprocsRisks,
  qosRisks,
  exclusiveCpuRisks,
  autoscalerRisks,
  replicaRisks,
];

/** The risks of a pod's next size, and the notes on it. */
export function risksAndNotesOf({ namespace, pod: written, matched, sized }: Prediction, survey: Survey): Risk[] {
  const target = matched && targetOf(matched.chain);
  if (!target || !sized) return [];
  const owner = matched.chain.links.findLast(({ ref }) => builtInOwner(ref)) ?? target;
  const workload = survey.reader.find(namespace, target.ref);
  const vpaObject = vpaNamed(matched.vpa.name, namespace, survey.reader);
  const inputs = { ...matched, namespace, target, owner, workload, vpaObject, written, sized, survey };
  return KINDS.flatMap((kind) => kind(inputs));
}

/** What may go wrong once a VPA sizes this pod, even if it is only in preview today. */
export function risksOf(prediction: Prediction, survey: Survey): Risk[] {
  return risksAndNotesOf(prediction, survey).filter((each) => weightOf(each) !== 'note');
}
