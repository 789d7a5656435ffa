import type { Manifest } from '../kube/manifest.ts';
import { builtInOwner } from '../kube/owner.ts';
import { fieldAt } from '../kube/template.ts';
import type { Workload } from '../survey/workload.ts';
import { isFinished } from '../survey/workloads.ts';
import type { LivePod } from '../survey/written.ts';
import { isCrashLoopingPod, isDown } from '../vpa/running/wait.ts';

/** What `kubectl rollout restart` sets on a pod template. */
export const RESTARTED_AT = 'kubectl.kubernetes.io/restartedAt';

/** The fields of each kind's status that all equal its replicas once a rollout has ended. */
const COUNTS: Readonly<Record<string, readonly string[]>> = {
  Deployment: ['replicas', 'updatedReplicas', 'availableReplicas'],
  StatefulSet: ['replicas', 'updatedReplicas', 'readyReplicas'],
  DaemonSet: ['updatedNumberScheduled', 'numberAvailable'],
};

export function rollsOut({ object }: Workload): boolean {
  return (builtInOwner(object)?.kind ?? '') in COUNTS;
}

export const livePods = ({ pods }: Workload): LivePod[] => pods.filter(({ json }) => !isFinished(json));

export const changedPods = (workload: Workload): LivePod[] => livePods(workload).filter(({ isChanged }) => isChanged);

export const isCrashing = ({ running }: LivePod): boolean => isCrashLoopingPod(running, Date.now());

/** A container with no readiness probe is ready between its crashes, and serves nothing. */
export const isServing = ({ running }: LivePod): boolean => !isDown(running, Date.now());

/** A terminating pod counts against its quota until it has gone, or its grace period has ended. */
export const isStopping = ({ running }: LivePod): boolean => (running.goneBy ?? 0) > Date.now();

export function restartedAtOf(workload: Manifest): unknown {
  return Reflect.get(Object(fieldAt(workload, 'spec.template.metadata.annotations')), RESTARTED_AT);
}

/** The live pods that the workload's latest restart has made. */
export function restartedPods(workload: Workload): LivePod[] {
  const restartedAt = restartedAtOf(workload.object);
  return livePods(workload).filter(
    ({ running }) => restartedAt && running.annotations?.get(RESTARTED_AT) === restartedAt,
  );
}

/** As `kubectl rollout status` judges it. */
export function isRolledOut({ object, replicas }: Workload): boolean {
  const count = (path: string): number => Number(fieldAt(object, path) ?? 0);
  return (
    count('status.observedGeneration') >= count('metadata.generation') &&
    (COUNTS[object.kind] ?? []).every((field) => count(`status.${field}`) === replicas.wanted)
  );
}

/** How many old pods the workload's controller stops before a new one has to be ready. */
export function maxUnavailableOf({ object, replicas: { wanted } }: Workload): number {
  const isDeployment = object.kind === 'Deployment';
  const strategy = fieldAt(object, isDeployment ? 'spec.strategy' : 'spec.updateStrategy');
  if (fieldAt(strategy, 'type') === 'Recreate') return wanted;
  const pods = (field: string, round: (count: number) => number): number => {
    const value = fieldAt(strategy, `rollingUpdate.${field}`) ?? 0;
    return typeof value === 'string' ? round((Number.parseInt(value, 10) * wanted) / 100) : Number(value);
  };
  // A Deployment rounds a percentage down and a DaemonSet up. With no surge, each stops at least one pod.
  const unavailable = pods('maxUnavailable', object.kind === 'DaemonSet' ? Math.ceil : Math.floor);
  return Math.min(unavailable || (pods('maxSurge', Math.ceil) > 0 ? 0 : 1), wanted);
}

/** Whether a restart would stop every pod that serves before a new one is ready. */
export function goesToZero(workload: Workload): boolean {
  const [serving, unavailable] = [livePods(workload).filter(isServing), maxUnavailableOf(workload)];
  if (serving.length === 0) return false;
  if (workload.object.kind !== 'StatefulSet') return unavailable >= workload.replicas.wanted;
  // A StatefulSet starts from its highest ordinal, even if that is its only pod that serves.
  const byOrdinal = livePods(workload).sort((a, b) =>
    b.running.name.localeCompare(a.running.name, 'en', { numeric: true }),
  );
  return serving.every((pod) => byOrdinal.indexOf(pod) < unavailable);
}
