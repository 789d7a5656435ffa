import type { Pod } from '../kube/pod.ts';
import type { RunningPod } from '../kube/running-pod.ts';
import { once } from '../once.ts';
import { applySizing, hasBoostedContainer } from '../vpa/annotations/annotations.ts';
import { changeByEviction, replacementOf, wouldBeAdmitted, wouldBeUndoneAgain } from '../vpa/running/eviction.ts';
import { resizeKeeping } from '../vpa/running/partial-resize.ts';
import type { Call, Facts } from '../vpa/running/refusals.ts';
import { changeByResize, type ResizeChange } from '../vpa/running/resize.ts';
import { cutsWhileDown, waitForKubelet, waitForReadiness, waitForUsage } from '../vpa/running/wait.ts';
import { annotationsFit } from './annotation-limit.ts';
import type { Governed } from './governing.ts';
import type { Reading } from './namespace-limits.ts';
import { type PlannedChange, planBoostEnd, planResize, waveJudge } from './plan-disruption.ts';
import { type SizedAgain, sizeAgain } from './size-running.ts';

/** What the updater asks for: a resize to the sizes in `asked`, or an eviction if `asked` is absent. */
export interface Disruption {
  readonly running: RunningPod;
  readonly asked?: Pod;
}

export const callOf = ({ asked }: Disruption): Call => (asked ? 'resize' : 'eviction');

/** Each fact, as a function that loads it. */
export type FactLoaders = { readonly [Name in keyof Facts]: () => Facts[Name] | Promise<Facts[Name]> };

export interface DisruptionFacts extends FactLoaders {
  readonly sized: () => Promise<SizedAgain>;
  /** The change that the pod gets if no rule refuses the call. */
  readonly plan: () => Promise<PlannedChange>;
}

/** The facts about a pod that has a VPA. Reads that could allow the call are no older than `freshSince`. */
export function factsOf(
  disruption: Disruption,
  governed: Governed,
  reading: Reading,
  freshSince?: number,
): DisruptionFacts {
  const { running, asked } = disruption;
  const { policies, now, vpa } = governed;
  const call = callOf(disruption);
  const hasTrial = policies.provingPeriod.value !== 'off';
  const isBoostEnd = !!asked && hasBoostedContainer(running, vpa);
  const sized = once(() => sizeAgain(running, call, governed, reading, freshSince !== undefined));
  const replacement = once(async () => replacementOf((await sized()).inputs));
  const judge = waveJudge({ running, call, governed, reading, sized, freshSince });

  const resize = once(async (): Promise<ResizeChange | undefined> => {
    if (!asked) return undefined;
    const { inputs, next } = await sized();
    const whole = changeByResize(inputs, { running, asked }, next);
    const cuts = hasTrial && !isBoostEnd ? cutsWhileDown(running, whole.to, now) : [];
    return (cuts.length > 0 && whole.worth && resizeKeeping(cuts, 'pod-not-ready', whole, running, inputs)) || whole;
  });
  const change = once(async () => {
    const { inputs, next } = await sized();
    return (await resize()) ?? changeByEviction(inputs, running, next, await replacement());
  });
  const plan = once(async (): Promise<PlannedChange> => {
    const [{ inputs }, whole] = [await sized(), await resize()];
    if (!whole) return { change: await change() };
    return (isBoostEnd ? planBoostEnd : planResize)(whole, { running, inputs, reading, judge });
  });

  return {
    sized,
    plan,
    call: () => call,
    now: () => now,
    isInScope: () => true,
    running: () => running,
    noVpa: () => undefined,
    failure: () => reading.context.stale[0],
    policies: () => policies,
    updateMode: () => vpa.mode,
    change,
    replacement: once(async () => {
      const [{ inputs, next, quotas }, pod] = [await sized(), await replacement()];
      return {
        annotationsFit: annotationsFit(applySizing(inputs.pod, inputs.vpa.name, next.sizing)),
        isAdmitted: wouldBeAdmitted(pod, running, inputs, quotas),
        isUndone: wouldBeUndoneAgain(running, pod),
      };
    }),
    kubeletWait: () => waitForKubelet(running, now),
    ownWait: async () => {
      const { to } = await change();
      return waitForUsage(running, to, now) ?? (hasTrial ? waitForReadiness(running, to, now) : undefined);
    },
    peerWait: async () => (await judge((await plan()).change))?.wait,
    stuckLimit: async () => (await plan()).stuckLimit,
  };
}
