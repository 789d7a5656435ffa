import type { Link } from '../admission/owners.ts';
import type { Manifest } from '../kube/manifest.ts';
import { builtInOwner } from '../kube/owner.ts';
import type { Pod } from '../kube/pod.ts';
import { fieldAt } from '../kube/template.ts';
import { conditionOf } from './pod-state.ts';
import { eligibleNodes } from './risks/nodes.ts';
import type { Survey } from './survey.ts';

/** How many pods a workload wants. Undefined for a DaemonSet, if neither its status nor any Node tells. */
export function replicasOf({ ref, owner }: Link, pod: Pod, namespace: string, survey: Survey): number | undefined {
  const object = survey.reader.find(namespace, ref);
  const kind = builtInOwner(ref)?.kind;
  if (kind === 'DaemonSet' && fieldAt(object, 'status.desiredNumberScheduled') === undefined)
    return survey.nodes.length > 0 ? eligibleNodes(survey.nodes, pod).length : undefined;
  if ((kind === 'CronJob' || kind === 'Job') && isIdle(object)) return 0;
  if (kind === 'CronJob') return toCount(fieldAt(object, 'spec.jobTemplate.spec.parallelism') ?? 1);
  // A manifest leaves its replicas out so as not to fight its HPA.
  const isLeftOut = survey.origin === 'written' && fieldAt(object, 'spec.replicas') === undefined;
  const autoscaler = isLeftOut ? survey.hpasOf(object, ref)[0] : undefined;
  return toCount(autoscaler?.minReplicas ?? owner.replicas.wanted);
}

function toCount(value: unknown): number {
  return Math.max(0, Math.trunc(Number(value)) || 0);
}

function isIdle(job: Manifest | undefined): boolean {
  return fieldAt(job, 'spec.suspend') === true || !!(conditionOf(job, 'Complete') ?? conditionOf(job, 'Failed'));
}
