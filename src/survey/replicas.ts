import type { Link } from '../admission/owners.ts';
import type { Manifest } from '../kube/manifest.ts';
import { builtInOwner } from '../kube/owner.ts';
import type { Pod } from '../kube/pod.ts';
import { fieldAt } from '../kube/template.ts';
import { borrowerOf } from './lent-template.ts';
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
  if (survey.origin === 'stored' || !object) return toCount(owner.replicas.wanted);
  // A Rollout scales down the Deployment whose template it takes, if it is told to.
  const scaleDown = fieldAt(borrowerOf(object, survey.reader), 'spec.workloadRef.scaleDown');
  if (scaleDown === 'onsuccess' || scaleDown === 'progressively') return 0;
  // An HPA scales a manifest's replicas up to its minimum, unless they are zero.
  const wanted = toCount(owner.replicas.wanted);
  return wanted && Math.max(wanted, toCount(survey.hpasOf(object, ref)[0]?.minReplicas));
}

function toCount(value: unknown): number {
  return Math.max(0, Math.trunc(Number(value)) || 0);
}

function isIdle(job: Manifest | undefined): boolean {
  return fieldAt(job, 'spec.suspend') === true || !!(conditionOf(job, 'Complete') ?? conditionOf(job, 'Failed'));
}
