import type { Link } from '../admission/owners.ts';
import type { Manifest } from '../kube/manifest.ts';
import { builtInOwner } from '../kube/owner.ts';
import type { Pod } from '../kube/pod.ts';
import { fieldAt, isCore, refTo } from '../kube/template.ts';
import { isScaledDown } from './lent-template.ts';
import { conditionOf } from './pod-state.ts';
import { eligibleNodes } from './risks/nodes.ts';
import type { Survey } from './survey.ts';
import { isFinished, templatePodOf } from './workloads.ts';

export interface Replicas {
  readonly wanted: number;
  /** How many pods the workload's status counts. */
  readonly current: number;
  /** The desired number of replicas is unknown, so `wanted` is assumed to be 1. */
  readonly isGuess: boolean;
}

export async function countReplicas(object: Manifest, pod: Pod, live: number, survey: Survey): Promise<Replicas> {
  if (isCore(object, 'Pod')) return { wanted: isFinished(object) ? 0 : 1, current: 0, isGuess: false };
  // An operator's /scale may count something other than these pods, so count the pods themselves.
  if (!templatePodOf(object, survey.reader)) return { wanted: live, current: live, isGuess: false };
  const { namespace = '' } = object.metadata;
  const ref = refTo(object);
  const owner = await survey.reader.owner(namespace, ref, { deadline: survey.deadline, stale: [] });
  const stated = typeof owner === 'string' ? undefined : replicasOf({ ref, owner }, pod, namespace, survey);
  return {
    wanted: stated ?? Math.max(live, 1),
    current: typeof owner === 'string' ? 0 : toCount(owner.replicas.current),
    isGuess: stated === undefined && live === 0,
  };
}

/** A workload's desired replicas. Undefined for a DaemonSet that has no status, if no Node was read. */
export function replicasOf({ ref, owner }: Link, pod: Pod, namespace: string, survey: Survey): number | undefined {
  const object = survey.reader.find(namespace, ref);
  const kind = builtInOwner(ref)?.kind;
  if (kind === 'DaemonSet' && fieldAt(object, 'status.desiredNumberScheduled') === undefined)
    return survey.nodes.length > 0 ? eligibleNodes(survey.nodes, pod).length : undefined;
  if ((kind === 'CronJob' || kind === 'Job') && isIdle(object)) return 0;
  if (kind === 'CronJob') return podsOfRun(object);
  if (survey.origin === 'stored' || !object) return toCount(owner.replicas.wanted);
  if (isScaledDown(object, survey.reader)) return 0;
  // An HPA keeps the replicas between its minReplicas and maxReplicas, unless they are zero.
  const wanted = toCount(owner.replicas.wanted);
  const { minReplicas, maxReplicas = wanted } = survey.hpasOf(object, ref)[0] ?? {};
  return wanted && Math.max(Math.min(wanted, toCount(maxReplicas)), toCount(minReplicas));
}

function podsOfRun(cronJob: Manifest | undefined): number {
  const countAt = (field: string): unknown => fieldAt(cronJob, `spec.jobTemplate.spec.${field}`);
  return Math.min(toCount(countAt('parallelism') ?? 1), toCount(countAt('completions') ?? Infinity));
}

function toCount(value: unknown): number {
  return Math.max(0, Math.trunc(Number(value)) || 0);
}

function isIdle(job: Manifest | undefined): boolean {
  return fieldAt(job, 'spec.suspend') === true || !!(conditionOf(job, 'Complete') ?? conditionOf(job, 'Failed'));
}
