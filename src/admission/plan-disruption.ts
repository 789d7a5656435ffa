import { isFailedRead, toFailure } from '../errors.ts';
import { refusesAnother } from '../kube/quota-use.ts';
import { sameSizes } from '../kube/resources.ts';
import type { RunningPod } from '../kube/running-pod.ts';
import { symptomPeriodMs } from '../vpa/fallback/symptoms.ts';
import type { PodChange } from '../vpa/running/next-size.ts';
import { limitsLoweredLive, resizeKeepingLimits, withBoostEnded } from '../vpa/running/partial-resize.ts';
import type { Call, Facts } from '../vpa/running/refusals.ts';
import { constraintsOnResize, type ResizeChange, restartsContainer } from '../vpa/running/resize.ts';
import { judgeWave, type WaveVerdict } from '../vpa/running/waves.ts';
import { someChange } from '../vpa/running/worthwhile.ts';
import type { SizingInputs } from '../vpa/sizing/propose.ts';
import type { Governed } from './governing.ts';
import type { Reading } from './namespace-limits.ts';
import { podsOf, type SizedAgain } from './size-running.ts';

/** A change, reduced to what the workload's other pods have proven and the cluster's version can do. */
export interface PlannedChange {
  readonly change: Facts['change'];
  readonly stuckLimit?: Facts['stuckLimit'];
}

/** Decides whether a change must wait for the pod's peers. Resolves with undefined under `proving-period: off`. */
type Judge = (change: PodChange) => Promise<WaveVerdict | undefined>;

interface JudgeInputs {
  readonly running: RunningPod;
  readonly call: Call;
  readonly governed: Governed;
  readonly reading: Reading;
  readonly sized: () => Promise<SizedAgain>;
  readonly freshSince?: number;
}

const NO_PEERS: WaveVerdict = { provers: 0, isLastWave: false };

/** Reads the workload's pods for `judgeWave`. A cached list misses disruptions that other processes just allowed. */
export function waveJudge({ running, call, governed, reading, sized, freshSince }: JudgeInputs): Judge {
  const { policies, chain, vpa, now } = governed;
  const period = policies.provingPeriod.value;
  const controller = chain.links[0]?.owner;
  if (period === 'off') return async () => undefined;
  const timing = { provingMs: period.ms, symptomMs: symptomPeriodMs(policies), now };

  const judge = async ({ to: next, restarts }: PodChange, notBefore?: number): Promise<WaveVerdict> => {
    const pods = await podsOf(governed, { ...reading, context: { ...reading.context, notBefore } });
    if (pods === 'unknown' || !controller) return NO_PEERS;
    const { inputs, quotas } = await sized();
    // A replacement can use its original or its next size, so the quota is full only if it refuses both.
    const isQuotaFull = [inputs.pod, next].every((pod) => quotas.some((quota) => refusesAnother(quota, pod)));
    return judgeWave({ running, call, next, restarts, vpa, controller, pods, isQuotaFull, ...timing });
  };
  return async (change) => {
    const cached = await judge(change);
    return cached.isLastWave || freshSince === undefined ? cached : judge(change, freshSince);
  };
}

interface PlanInputs {
  readonly running: RunningPod;
  readonly inputs: SizingInputs;
  readonly reading: Reading;
  readonly judge: Judge;
}

/** The first version of Kubernetes that lowers or adds a memory limit without a restart. */
const LOWERS_LIMITS_LIVE = 34;

async function isProven(change: PodChange, { judge }: PlanInputs): Promise<boolean> {
  return (await judge(change))?.provers !== 0;
}

async function lowersLimitsLive({ reading: { reader, context } }: PlanInputs): Promise<boolean> {
  return ((await reader.minorVersion?.(context)) ?? LOWERS_LIMITS_LIVE) >= LOWERS_LIMITS_LIVE;
}

/** A running container's memory limit is lowered only to one that a peer has started with. */
export async function planResize(change: ResizeChange, plan: PlanInputs): Promise<PlannedChange> {
  const { running, inputs } = plan;
  const limits = limitsLoweredLive(running, change.to);
  const proven = limits.length === 0 || (await isProven(change, plan));
  if (limits.length === 0 || (proven && (await lowersLimitsLive(plan)))) return { change };
  const reason = proven ? 'limit-needs-restart' : 'limit-unproven';
  const partial = resizeKeepingLimits(limits, reason, change, running, inputs);
  return partial ? { change: partial } : { change, stuckLimit: reason };
}

/** The resize that ends a boost is never refused, so it includes the rest of the next size only if that is proven. */
export async function planBoostEnd(change: ResizeChange, plan: PlanInputs): Promise<PlannedChange> {
  const { running, inputs, reading } = plan;
  const to = withBoostEnded(running, change.to, constraintsOnResize(inputs, running));
  const isSafe = async (): Promise<boolean> =>
    (await isProven(change, plan)) && (limitsLoweredLive(running, change.to).length === 0 || lowersLimitsLive(plan));
  const unsafeIfUnread = (error: unknown): false => {
    if (!isFailedRead(error)) throw error;
    reading.context.stale.push(toFailure(error));
    return false;
  };
  const carriesMore = someChange(to, change.to, (alone, whole) => !sameSizes(alone, whole));
  if (!carriesMore || (await isSafe().catch(unsafeIfUnread))) return { change };
  return { change: { ...change, to, reason: 'boost-ends-alone', restarts: restartsContainer(running, to) } };
}
