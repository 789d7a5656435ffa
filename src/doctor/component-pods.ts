import { PODS, UNFINISHED } from '../cluster/readers/collections.ts';
import type { Component, Role } from '../installation/component.ts';
import { tryParse } from '../kube/schema.ts';
import { formatSelector } from '../kube/selector.ts';
import { type ContainerStatus, storedPod } from '../kube/stored-pod.ts';
import { fieldAt } from '../kube/template.ts';
import { IF_DOWN, titleOf } from './components.ts';
import type { CheckContext } from './facts.ts';
import { type Findings, fail, warn } from './outcome.ts';

/** A component's pods. Empty if they cannot be listed. */
export async function podsOf(
  { api, deadline }: CheckContext,
  { namespace, name, selector }: Component,
): Promise<unknown[]> {
  const which = selector
    ? { labelSelector: formatSelector(selector), fieldSelector: UNFINISHED }
    : { fieldSelector: `metadata.name=${name}` };
  const listed = await api.list({ ...PODS, namespace }, deadline, (pod) => pod, which).catch(() => undefined);
  return listed?.items ?? [];
}

/** After a container has run this long, the kubelet resets its crash backoff, and we too take it to be stable. */
const STABLE_MS = 600_000;
const MIN_RESTARTS = 3;

function troubleOf({ state, lastState, restartCount = 0 }: ContainerStatus): string | undefined {
  const { reason = 'Error', startedAt = 0, finishedAt = 0 } = lastState?.terminated ?? {};
  const waiting = state?.waiting?.reason ?? '';
  // Losing a leader election also ends the process, but only after a long run, so that is no crash loop.
  const isLooping = Date.now() - finishedAt < STABLE_MS && finishedAt - startedAt < STABLE_MS;
  if (restartCount >= MIN_RESTARTS && isLooping) return `has restarted ${restartCount} times (${reason})`;
  return /BackOff|Err|Invalid/.test(waiting) ? `cannot start (${waiting})` : undefined;
}

/** Finds crashes that ready replicas hide: a pod is ready between crashes, and a stuck rollout keeps an old pod. */
export async function checkPods(context: CheckContext<'upstream'>, role: Role): Promise<Findings> {
  const checkOne = async (component: Component): Promise<Findings[number]> => {
    const pods = await podsOf(context, component);
    const troubled = pods.flatMap((pod) => {
      const trouble = tryParse(storedPod, pod)?.status?.containerStatuses?.map(troubleOf).find(Boolean);
      return trouble ? { name: fieldAt(pod, 'metadata.name'), trouble } : [];
    });
    if (!troubled[0]) return undefined;
    const [{ name, trouble }] = troubled;
    const message = `the pod ${name} of ${titleOf(component)} ${trouble}`;
    const pod = `-n ${component.namespace} ${name}`;
    const fix = trouble.includes('OOMKilled')
      ? 'raise its memory limit'
      : `kubectl describe pod ${pod}; kubectl logs --previous ${pod}`;
    return troubled.length === pods.length
      ? fail(`${message}. While it is down, ${IF_DOWN[role]}`, fix)
      : warn(`${message}. If that holds up a rollout, the pods that work have older flags than were checked`, fix);
  };
  return Promise.all(context.upstream[`${role}s`].filter(({ readyReplicas }) => readyReplicas > 0).map(checkOne));
}
