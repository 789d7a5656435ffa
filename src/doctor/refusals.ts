import type { Verdict } from '../admission/verdict.ts';
import { messageOf } from '../errors.ts';
import type { Updater } from '../installation/updater.ts';
import { groupsOf } from '../kube/groups.ts';
import { formatDuration, parseDuration } from '../kube/time.ts';
import { attemptsOn, similarityKeyOf } from '../survey/attempts.ts';
import type { Source } from '../survey/source.ts';
import { updaterFor } from '../survey/updater.ts';
import type { Workload } from '../survey/workload.ts';
import { isFinished } from '../survey/workloads.ts';
import type { LivePod } from '../survey/written.ts';
import { SIZE_FAILING } from '../vpa/running/wait.ts';
import { type CheckOutcome, commandFor, type Findings, firstOf, note, ok, orOk, someOf, warn } from './outcome.ts';

/** A pod that the webhook would not let the updater disturb. */
export interface Refused {
  readonly namespace: string;
  /** The updater wants to change the pod, so it retries in every loop. */
  readonly isAsked: boolean;
  /** One verdict for each call: a refused resize may be followed by an eviction. */
  readonly verdicts: readonly Verdict[];
  /** The workload has pods that fail because of their size. */
  readonly isSizeAtFault?: boolean;
}

export interface Reviews {
  readonly refused: Refused[];
  /** The workloads that could not be judged, each with the cause. */
  readonly unjudged: string[];
}

/** Runs the webhook's review of each call that the updater would send, once for each group of similar pods. */
export async function reviewPods(workload: Workload, source: Source): Promise<Reviews> {
  const { namespace, name, vpas, pods, failing, error } = workload;
  const refused: Refused[] = [];
  if (vpas.length === 0) return { refused, unjudged: [] };
  try {
    if (error) throw error;
    const live = pods.filter(({ json }) => !isFinished(json));
    for (const alike of groupsOf(live, (pod) => similarityKeyOf({ pod: pod.running, live: pod }))) {
      const refusal = await refusalOf(alike[0], source);
      if (refusal) refused.push(...alike.map(() => ({ isSizeAtFault: !!failing, ...refusal })));
    }
    return { refused, unjudged: [] };
  } catch (cause) {
    return { refused, unjudged: [`${namespace}/${name} (${messageOf(cause)})`] };
  }
}

async function refusalOf({ json, running: { namespace } }: LivePod, source: Source): Promise<Refused | undefined> {
  const { predicted, attempts = [] } = (await attemptsOn(json, source)) ?? {};
  const verdicts = attempts.flatMap(({ verdict }) => (verdict?.outcome === 'denied' ? [verdict] : []));
  return verdicts.length > 0 ? { namespace, isAsked: predicted?.action !== 'none', verdicts } : undefined;
}

export function checkTrials({ refused, unjudged }: Reviews): CheckOutcome[] {
  const byWorkload = groupsOf(refused, ({ namespace, verdicts }) => `${namespace}/${verdicts[0]?.workload}`);
  const findings = byWorkload.flatMap((pods) => {
    const [{ namespace, isSizeAtFault }] = pods;
    const stuck = pods.flatMap(({ verdicts }) => verdicts).find(({ reason }) => reason === SIZE_FAILING);
    if (stuck?.workload) {
      const named = { namespace, name: stuck.workload };
      const [cause, fix] = isSizeAtFault
        ? [
            'on a size that fails',
            `change the VPA's bounds, or set guards: standard; to go back now, ${commandFor('revert', named)}`,
          ]
        : [
            'behind a pod that is down',
            `nothing shows that the size is the cause, so find out why that pod is down; ${commandFor('explain', named)} says more`,
          ];
      return warn(`in ${namespace}, ${stuck.workload} is stuck ${cause}: ${stuck.message}`, fix);
    }
    const late = pods.flatMap(({ isAsked, verdicts }) => (isAsked ? verdicts : [])).find(({ overdueMs }) => overdueMs);
    if (!late?.workload) return [];
    return warn(
      `in ${namespace}, the pods of ${late.workload} have waited ${formatDuration(late.overdueMs ?? 0)} for their next size (${late.reason}): ${late.message}`,
      `fix or delete the pod that they wait for; ${commandFor('explain', { namespace, name: late.workload })} says more`,
    );
  });
  return [
    ...orOk(firstOf(findings), 'no workload is stuck on a size that fails, or has waited five proving periods'),
    ...(unjudged.length > 0 ? [note(`these workloads could not be judged: ${someOf(unjudged, 1)}`)] : []),
  ];
}

// How many refused pods the webhook is benchmarked for, and the updater's default rate and interval.
const PODS_A_MINUTE = 2000;
const CALLS_A_SECOND = 50;
const LOOP_MS = 60_000;
const WARN_AT_SHARE = 0.75;

/** Warns of too many refusals: the updater retries each in one serial loop, and abandons it after its interval. */
export function checkLoad(refused: readonly Refused[], source: Pick<Source, 'live'>): Findings {
  const asked = refused.filter(({ isAsked }) => isAsked);
  const updaters = source.live?.upstream?.updaters ?? [];
  if (updaters.length === 0) return loadOf(asked, new Map());
  return updaters.flatMap((updater) =>
    loadOf(
      asked.filter(({ namespace }) => updaterFor(namespace, source) === updater),
      updater.flags,
    ),
  );
}

function loadOf(asked: readonly Refused[], flags: Updater['flags']): Findings {
  const seconds = (parseDuration(flags.get('updater-interval')) ?? LOOP_MS) / 1000;
  const mostPods = Math.floor((PODS_A_MINUTE * seconds) / 60);
  const mostCalls = Math.floor((Number(flags.get('kube-api-qps')) || CALLS_A_SECOND) * seconds);
  const calls = asked.flatMap(({ verdicts }) => verdicts).length;
  const load = `the updater is refused ${asked.length} pods in each loop, in ${calls} calls; a loop can carry ${mostPods} pods and ${mostCalls} calls`;
  const rate = Number(flags.get('eviction-rate-limit'));
  return [
    asked.length >= WARN_AT_SHARE * mostPods || calls >= WARN_AT_SHARE * mostCalls
      ? warn(
          `${load}, so pods that do need a change may never be reached. The reasons: ${someOf(commonestReasons(asked))}`,
          "set updateMode Initial on the VPAs whose pods are always refused, or raise the updater's --updater-interval",
        )
      : ok(load),
    rate > 0 &&
      warn(
        `the updater has --eviction-rate-limit=${rate}, and each refusal takes one of its ${Math.floor(rate * seconds)} turns in a loop; ${asked.length} pods are refused now`,
        'remove the flag, and pace changes with proving-period, window or a PodDisruptionBudget',
      ),
  ];
}

function commonestReasons(asked: readonly Refused[]): string[] {
  return groupsOf(
    asked.flatMap(({ verdicts }) => verdicts.slice(-1)),
    ({ reason }) => reason,
  )
    .sort((a, b) => b.length - a.length)
    .map((alike) => `${alike[0].reason} (${alike.length})`);
}
