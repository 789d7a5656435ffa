import { commandFor } from '../doctor/outcome.ts';
import { messageOf } from '../errors.ts';
import { groupsOf } from '../kube/groups.ts';
import { nameOf } from '../kube/owner.ts';
import { formatQuantity } from '../kube/quantity.ts';
import { countedBy } from '../kube/quota.ts';
import { fieldAt } from '../kube/template.ts';
import type { Workload } from '../survey/workload.ts';
import type { LivePod } from '../survey/written.ts';
import type { Shortfall } from './quota.ts';
import { changedPods, goesToZero, livePods, restartedAtOf, restartedPods, rollsOut } from './rollout.ts';

/** Why a workload is left to the user, and what they can run. */
export interface Left {
  readonly code: 'left';
  readonly why: string;
  readonly command: string;
}

/** How a workload's pods get their written sizes back. */
export type Remedy = { readonly code: 'none' | 'restart' | 'restarting' } | Left;

interface Obstacle {
  readonly why: string;
  readonly applies: (workload: Workload) => boolean;
  readonly command: (workload: Workload) => string;
}

// The API server has checked every name in these commands, so none needs quoting.
export function rolloutCommand(verb: 'restart' | 'resume' | 'status', { namespace, name }: Workload): string {
  return `kubectl rollout ${verb} -n ${namespace} ${name.toLowerCase()}`;
}

const deletePods = ({ namespace }: Workload, pods: readonly LivePod[]): string =>
  `kubectl delete pod -n ${namespace} ${pods.map(({ running }) => running.name).join(' ')}`;
const deleteChanged = (workload: Workload): string => deletePods(workload, changedPods(workload));

const specOf = ({ object }: Workload, path: string): unknown => fieldAt(object, `spec.${path}`);
const notReady = (workload: Workload): LivePod[] => livePods(workload).filter(({ running }) => !running.isReady);

/** What keeps a restart from working. The first that applies is reported. */
const OBSTACLES: readonly Obstacle[] = [
  {
    why: "a Job's pod loses its work when it is deleted, and its next pod is as written",
    applies: (workload) => changedPods(workload).some(({ running }) => running.controller?.kind === 'Job'),
    command: deleteChanged,
  },
  {
    why: 'only a Deployment, a StatefulSet or a DaemonSet with no custom owner is restarted, so delete its pods a few at a time',
    applies: (workload) => !rollsOut(workload) || (!!workload.target && nameOf(workload.target) !== workload.name),
    command: deleteChanged,
  },
  {
    why: 'it is paused, and to resume it also rolls out any change that is waiting',
    applies: (workload) => specOf(workload, 'paused') === true,
    command: (workload) => `${rolloutCommand('resume', workload)} && ${rolloutCommand('restart', workload)}`,
  },
  {
    why: 'its update strategy is OnDelete, so delete its pods one at a time',
    applies: (workload) => specOf(workload, 'updateStrategy.type') === 'OnDelete',
    command: deleteChanged,
  },
  {
    why: 'its partition holds a rollout back, so delete its pods one at a time',
    applies: (workload) => !!specOf(workload, 'updateStrategy.rollingUpdate.partition'),
    command: deleteChanged,
  },
  {
    why: 'a pod that is not ready blocks the rollout of a StatefulSet',
    applies: (workload) =>
      specOf(workload, 'podManagementPolicy') === 'OrderedReady' &&
      notReady(workload).some(({ isChanged }) => isChanged || !isRestarting(workload)),
    command: (workload) => `${rolloutCommand('restart', workload)} && ${deletePods(workload, notReady(workload))}`,
  },
];

/** Whether a restart is already replacing all the changed pods. A second restart would replace the new pods too. */
function isRestarting(workload: Workload): boolean {
  return !!restartedAtOf(workload.object) && !restartedPods(workload).some(({ isChanged }) => isChanged);
}

export const left = (why: string, command: string): Left => ({ code: 'left', why, command });

/** Ignores quotas. `isNamed` says that the user asked for this workload by its name. */
export function remedyFor(workload: Workload, isNamed: boolean): Remedy {
  if (workload.error) return left(`it cannot be read: ${messageOf(workload.error)}`, commandFor('explain', workload));
  if (changedPods(workload).length === 0) return { code: 'none' };
  const obstacle = OBSTACLES.find(({ applies }) => applies(workload));
  if (obstacle) return left(obstacle.why, obstacle.command(workload));
  if (isRestarting(workload)) return { code: 'restarting' };
  return goesToZero(workload) && !isNamed
    ? left(`${describeOutage(workload)}, so it is restarted only if you name it`, commandFor('revert', workload))
    : { code: 'restart' };
}

export function describeOutage(workload: Workload): string {
  const cause =
    specOf(workload, 'strategy.type') === 'Recreate'
      ? 'strategy: Recreate'
      : workload.replicas.wanted === 1
        ? 'one replica, and no surge'
        : 'its update strategy stops them all at once';
  return `a restart takes it down to zero ready pods for a while (${cause})`;
}

/** The command raises each quota just enough, and reverts the workload. */
export function leftForQuota(workload: Workload, shortfalls: readonly Shortfall[]): Left {
  const amount = (nanos: bigint, key: string): string =>
    formatQuantity({ nanos, format: countedBy(key)?.resource === 'memory' ? 'BinarySI' : 'DecimalSI' });
  const lacks = shortfalls.map(
    ({ quota, key, missing }) => `ResourceQuota ${quota} would be ${amount(missing, key)} short of ${key}`,
  );
  const patches = groupsOf(shortfalls, ({ quota }) => quota).map((ofQuota) => {
    const hard = Object.fromEntries(ofQuota.map(({ key, hard }) => [key, amount(hard, key)]));
    return `kubectl patch resourcequota -n ${workload.namespace} ${ofQuota[0].quota} -p '${JSON.stringify({ spec: { hard } })}'`;
  });
  return left(
    `its rollout could not finish: ${lacks.join(', and ')}`,
    [...patches, commandFor('revert', workload)].join(' && '),
  );
}
