import { groupsOf } from '../kube/groups.ts';
import type { Manifest } from '../kube/manifest.ts';
import { builtInOwner, type OwnerRef } from '../kube/owner.ts';
import type { Quota } from '../kube/quota.ts';
import { refTo } from '../kube/template.ts';
import { isOfType, type WantedObject } from '../survey/open/wanted.ts';
import type { Source } from '../survey/source.ts';
import { survey } from '../survey/survey.ts';
import { readWorkloads, type Workload } from '../survey/workload.ts';
import { MODE_ANNOTATION } from '../vpa/policy/annotations.ts';
import { QuotaLedger } from './quota.ts';
import { leftForQuota, type Remedy, remedyFor } from './remedies.ts';
import { changedPods, isRolledOut, isServing, livePods, restartedAtOf } from './rollout.ts';

/** The plan for reverting one workload. */
export interface Reversal {
  /** `namespace/Kind/name` */
  readonly key: string;
  readonly workload: Workload;
  readonly remedy: Remedy;
  readonly isFailing: boolean;
  /** The rollout fits the quotas only once the earlier rollouts in its namespace have ended. */
  readonly waitsForQuota?: boolean;
}

export interface Choice {
  /** The one workload to revert. Without it, every workload that has a VPA or a changed pod. */
  readonly wanted?: WantedObject;
  /** The keys of workloads that will not be restarted after all, and so neither take nor free any quota. */
  readonly skipped?: ReadonlySet<string>;
}

export function isTurnedOff({ metadata }: Manifest): boolean {
  return metadata.annotations?.[MODE_ANNOTATION] === 'off';
}

/** Changes nothing. Within a namespace, the workloads to restart are in an order that the quotas allow. */
export async function planRevert(source: Source, choice: Choice = {}): Promise<Reversal[]> {
  const namespaces = groupsOf(await readWorkloads(await survey(source)), ({ namespace }) => namespace);
  const plans = namespaces.map(async (all) => planNamespace(all, await source.reader.quotas(all[0].namespace), choice));
  return (await Promise.all(plans)).flat();
}

function planNamespace(all: readonly Workload[], quotas: readonly Quota[], { wanted, skipped }: Choice): Reversal[] {
  const chosen = all
    .filter((each) => (wanted ? isWanted(each, wanted) : each.vpas.length + changedPods(each).length > 0))
    .map((workload) => toReversal(workload, !!wanted))
    .sort(failingFirst);
  const [atTheEnd, meanwhile] = [new QuotaLedger(quotas, all), new QuotaLedger(quotas, all)];
  const underWay = all.filter((each) => remedyFor(each, true).code === 'restarting');
  for (const workload of underWay) {
    atTheEnd.finish(workload);
    meanwhile.reserve(workload);
  }

  const waiting = new Set(chosen.filter(({ key, remedy }) => remedy.code === 'restart' && !skipped?.has(key)));
  const others = chosen.filter((each) => !waiting.has(each));
  const restarts: Reversal[] = [];
  const takeThoseThatFit = (candidates: readonly Reversal[]): boolean => {
    const before = waiting.size;
    for (const reversal of candidates) {
      if (atTheEnd.shortfallsOf(reversal.workload).length > 0) continue;
      atTheEnd.finish(reversal.workload);
      waiting.delete(reversal);
      restarts.push({ ...reversal, waitsForQuota: meanwhile.shortfallsOf(reversal.workload).length > 0 });
    }
    return waiting.size < before;
  };
  // A healthy workload that frees quota goes before one that uses more, because a failing workload may need it.
  const isUrgent = ({ isFailing, workload }: Reversal): boolean => isFailing || atTheEnd.freesQuota(workload);
  while (takeThoseThatFit([...waiting].filter(isUrgent)) || takeThoseThatFit([...waiting]));

  const blocked = [...waiting].map((reversal): Reversal => {
    const remedy = leftForQuota(reversal.workload, atTheEnd.shortfallsOf(reversal.workload));
    atTheEnd.finish(reversal.workload);
    return { ...reversal, remedy };
  });
  return [...restarts, ...blocked, ...others];
}

export const failingFirst = (a: Reversal, b: Reversal): number => Number(b.isFailing) - Number(a.isFailing);

function toReversal(workload: Workload, isNamed: boolean): Reversal {
  return {
    key: `${workload.namespace}/${workload.name}`,
    workload,
    remedy: remedyFor(workload, isNamed),
    isFailing: !!workload.failing || !livePods(workload).every(isServing),
  };
}

/** Whether an earlier run restarted the workload, and its old pods have gone but the new ones are not all ready. */
export function isUnfinished({ workload, remedy }: Reversal): boolean {
  const { vpas, object } = workload;
  return remedy.code === 'none' && vpas.every(isTurnedOff) && !!restartedAtOf(object) && !isRolledOut(workload);
}

/** Whether the user named this workload, by its own name or by that of the custom resource that owns it. */
function isWanted({ object, target }: Workload, { type, name }: WantedObject): boolean {
  const isIt = (ref: OwnerRef | undefined): boolean =>
    ref?.name === name && isOfType(type, ref, [`${ref.kind.toLowerCase()}s`, builtInOwner(ref)?.shortName]);
  return isIt(refTo(object)) || isIt(target);
}
