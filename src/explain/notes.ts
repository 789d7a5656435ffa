import type { Manifest } from '../kube/manifest.ts';
import type { Pod } from '../kube/pod.ts';
import { quotaUse } from '../kube/quota-use.ts';
import { RESOURCES } from '../kube/resources.ts';
import { fieldAt } from '../kube/template.ts';
import type { Prediction } from '../survey/predict.ts';
import { QuotaSimulation } from '../survey/quota-simulation.ts';
import { type Batch, reserveQuota, simulateRollout } from '../survey/rollout.ts';
import { amountText } from '../survey/sizes.ts';
import type { Note } from '../survey/source.ts';
import type { Survey } from '../survey/survey.ts';
import type { Workload } from '../survey/workload.ts';
import { isFinished } from '../survey/workloads.ts';

/** The notes for a stored pod that has a VPA. */
export function notesOnPod(pod: Manifest): Note[] {
  const steps: Note = {
    code: 'as-if-created-now',
    message: 'the steps are what the pod would get if it were created now',
  };
  if (!isFinished(pod)) return [steps];
  const status = ['phase', 'reason', 'message'].flatMap((field) => fieldAt(pod, `status.${field}`) || []).join(': ');
  const state = fieldAt(pod, 'metadata.deletionTimestamp') ? 'is terminating' : `has ended (${status})`;
  return [{ code: 'pod-ended', message: `the pod ${state}, so the updater ignores it` }, steps];
}

/** Why the totals of `report` differ from the containers' sizes times the replicas. Only for a named workload. */
export async function notesOnTotals(workload: Workload, next: Prediction, survey: Survey): Promise<Note[]> {
  const { sized, matched } = next;
  if (!sized || !matched || !survey.subject) return [];
  const { injected } = workload;
  const notes: Note[] = [];
  if (injected.length > 0) {
    const message = `no template has container ${injected.join(', ')}, so the newest pod's stands in, as it was injected`;
    notes.push({ code: 'containers-injected', message });
  }
  const whole = requestsIn([{ pod: sized, count: 1 }]);
  const onlyContainers = { ...sized, initContainers: [], overhead: {}, podLevel: { cpu: {}, memory: {} } };
  if (whole !== requestsIn([{ pod: onlyContainers, count: 1 }])) {
    const message = `the whole pod requests ${whole}, with ${unsizedPartsOf(sized)}, which no VPA sizes`;
    notes.push({ code: 'pod-total', message });
  }
  if (matched.namespaceLimits.quotas.length === 0) return notes;

  const simulation = new QuotaSimulation(survey.reader);
  await reserveQuota(workload, simulation);
  const rollout = await simulateRollout(workload, survey, simulation);
  const { wanted } = workload.replicas;
  const total = rollout?.isSized && requestsIn(rollout.after);
  if (!total || total === requestsIn([{ pod: sized, count: wanted }])) return notes;
  const message = `under a ResourceQuota each pod's size depends on the pods before it: once all ${wanted} are replaced they request ${total} in all, unless other workloads grow first`;
  return [...notes, { code: 'quota-shared', message }];
}

function requestsIn(batches: readonly Batch[]): string {
  return RESOURCES.map((resource) => {
    const nanos = batches.reduce((sum, { pod, count }) => sum + quotaUse(pod, resource, 'request') * BigInt(count), 0n);
    return `${amountText(nanos, resource)} of ${resource}`;
  }).join(' and ');
}

function unsizedPartsOf({ initContainers, overhead, podLevel }: Pod): string {
  return [
    ...initContainers.map(({ name, sidecar }) => `${sidecar ? 'native sidecar' : 'init container'} ${name}`),
    ...(RESOURCES.some((resource) => overhead[resource]) ? ["its RuntimeClass's overhead"] : []),
    ...(RESOURCES.some((resource) => podLevel[resource].request) ? ['its pod-level requests'] : []),
  ].join(' and ');
}
