import { builtInOwner } from '../../kube/owner.ts';
import type { Pod } from '../../kube/pod.ts';
import { nanosOf } from '../../kube/quantity.ts';
import { RESOURCES, type Size } from '../../kube/resources.ts';
import { asReported, type RunningPod } from '../../kube/running-pod.ts';
import { whyProtected } from '../../vpa/running/never-evict.ts';
import type { Vpa } from '../../vpa/vpa.ts';
import { budgetRefusal, budgetsAllowingNone } from '../budgets.ts';
import { claimedVolumesIn, claimTemplatesOf } from '../claims.ts';
import type { Risk } from '../finding.ts';
import { replicasOf } from '../replicas.ts';
import { containerSizes } from '../sizes.ts';
import { mayRestartToResize, updaterFor, updaterSettingsOf } from '../updater.ts';
import { livePodsOf, runningPodOf, workloadOf } from '../workloads.ts';
import { annotate, type RiskInputs } from './inputs.ts';

/** Too few replicas, or a PodDisruptionBudget, block the updater. With one replica, an update is an outage. */
export function replicaRisks(inputs: RiskInputs): Risk[] {
  const { namespace, owner, vpa, written, survey } = inputs;
  const kind = builtInOwner(owner.ref)?.kind;
  if (kind === 'Job' || kind === 'CronJob' || vpa.mode === 'Off' || vpa.mode === 'Initial') return [];
  const updater = updaterFor(namespace, survey);
  const { minReplicas, skipsBudget } = updaterSettingsOf(updater);
  const [replicas, least] = [replicasOf(owner, written, namespace, survey), vpa.minReplicas ?? minReplicas];
  if (!replicas) return [];
  const object = survey.reader.find(namespace, owner.ref);
  const covered = { workload: object && workloadOf(object, survey.reader), replicas };
  const budgets = budgetsAllowingNone(namespace, written.labels, covered, survey.reader);
  const inPlace = vpa.mode.startsWith('InPlace');
  const blocked = budgets.length > 0 && !inPlace ? [budgetRisk(budgets)] : [];
  if (replicas < least && !(skipsBudget && inPlace)) return [tooFewRisk(vpa, replicas, least, !!updater), ...blocked];
  // Below its minimum of replicas the updater can only resize, and a PodDisruptionBudget blocks only evictions.
  const mayEvict = replicas >= least && budgets.length === 0 && vpa.mode !== 'InPlace';
  const cause = replicas < least ? '--in-place-skip-disruption-budget' : sourceOfMinimum(vpa, !!updater);
  const outage = replicas === 1 && kind !== 'DaemonSet' && onlyPodRisk(inputs, cause, mayEvict);
  return outage ? [outage] : blocked;
}

function sourceOfMinimum({ minReplicas }: Vpa, updaterIsKnown: boolean): string {
  return minReplicas ? "the VPA's minReplicas" : `the updater's ${updaterIsKnown ? '' : 'default '}--min-replicas`;
}

function tooFewRisk(vpa: Vpa, replicas: number, least: number, updaterIsKnown: boolean): Risk {
  const verb = vpa.mode.startsWith('InPlace') ? 'resizes or evicts' : 'evicts';
  const unless = updaterIsKnown || vpa.minReplicas ? '' : ', unless it runs with a lower one';
  return {
    code: 'too-few-replicas',
    message: `it has ${replicas === 1 ? 'a single replica' : `${replicas} replicas`} and ${sourceOfMinimum(vpa, updaterIsKnown)} is ${least}, so the updater never ${verb} it${unless}`,
    fix: `set updatePolicy.minReplicas to ${replicas} if it may be disturbed, or run ${least} replicas`,
  };
}

/** No risk is reported under a `window`, because the owner has then chosen a time for the outage. */
function onlyPodRisk(inputs: RiskInputs, cause: string, mayEvict: boolean): Risk | undefined {
  const { workload, vpa, policies, written } = inputs;
  if (policies.window.value !== 'always' || whyProtected({ ...written, startedAt: 0 }, policies, Date.now()))
    return undefined;
  const restarts = vpa.mode.startsWith('InPlace') && mayRestartToResize(written);
  if (!restarts && !mayEvict) return undefined;
  const evicts = vpa.mode === 'InPlaceOrRecreate' ? 'evict its only pod when a resize fails' : 'evict its only pod';
  const hasVolume = !restarts && claimedVolumesIn(written.rawSpec).length + claimTemplatesOf(workload).length > 0;
  return {
    code: 'only-replica',
    message: `${cause} lets the updater ${restarts ? 'restart its only pod to resize it' : evicts}, which is an outage until that is ready again${hasVolume ? ', and its volume may have to move to another node first' : ''}`,
    fix: `run 2 replicas, set updateMode to Initial, or choose the time: ${annotate('window', 'Sun 02:00-04:00 UTC')}`,
  };
}

function budgetRisk(names: readonly string[]): Risk {
  const [why, fix] =
    names.length > 1
      ? [
          `the PodDisruptionBudgets ${names.join(' and ')} each select its pods, which allows no eviction`,
          'keep only one',
        ]
      : [
          `PodDisruptionBudget ${names[0]} allows no eviction even while all its pods are ready`,
          'set maxUnavailable: 1 in the budget, or updateMode InPlaceOrRecreate in the VPA',
        ];
  return { code: 'budget-allows-none', message: `${why}, so running pods never get their next size`, fix };
}

/** Crashing pods that a larger replacement would fix, but that a PodDisruptionBudget protects from eviction. */
export function trappedPodRisks({ namespace, workload, vpa, policies, sized, survey }: RiskInputs): Risk[] {
  const trapped = livePodsOf(workload, survey.reader).flatMap((json) => {
    const pod = runningPodOf(json);
    const isDown = !pod.isReady && (pod.isCrashing || pod.oomKills.size > 0);
    const obstacle = isDown && wouldGetMore(pod, sized) && budgetRefusal(json, survey.reader);
    return obstacle ? { name: pod.name, ...obstacle } : [];
  });
  const [first] = trapped;
  if (!first) return [];
  const others = trapped.length > 1 ? ` (like ${trapped.length - 1} more of its pods)` : '';
  const message = `pod ${first.name} keeps crashing${others} and would get more as a new pod, but it is never evicted: ${first.text}`;
  // The fallback evicts in every update mode, once it has recorded a bound.
  const isEvicting = !['Initial', 'InPlace'].includes(vpa.mode) || policies.bounds.length > 0;
  const wayOut = isEvicting ? `${first.wayOut}, or` : `updateMode ${vpa.mode} evicts no pod either, so`;
  const fix = `${wayOut} delete the pods now: kubectl delete pod -n ${namespace} ${trapped.map(({ name }) => name).join(' ')}`;
  return [{ code: 'budget-traps-pods', message, fix }];
}

function wouldGetMore(pod: RunningPod, next: Pod): boolean {
  const grows = (from: Size, to: Size): boolean =>
    nanosOf(to.request) > nanosOf(from.request) ||
    (nanosOf(from.limit) > 0n && (!nanosOf(to.limit) || nanosOf(to.limit) > nanosOf(from.limit)));
  return asReported(pod).containers.some(({ name, sizes }) =>
    RESOURCES.some((resource) => grows(sizes[resource], (containerSizes(next, name) ?? sizes)[resource])),
  );
}
