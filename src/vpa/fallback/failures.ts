import { REVISION_LABEL } from '../../kube/owner.ts';
import { indexOfContainer, type Pod } from '../../kube/pod.ts';
import { type Sizes, sameSizes } from '../../kube/resources.ts';
import type { RunningPod } from '../../kube/running-pod.ts';
import { sizesBeforeBoost } from '../annotations/annotations.ts';
import { appliesTo, endOf, isRiskier, isSameAmount, type SizeBound, SYMPTOMS, type Symptom, sideOf } from './bound.ts';
import { MAX_BOUNDS } from './bounds-record.ts';
import { type ContainerSymptom, dueSymptomsOf, isLimitUncertain } from './symptoms.ts';

/** A running pod, and the same pod with the sizes in its manifest. */
export interface SizedPod {
  readonly running: RunningPod;
  readonly written: Pod;
}

/** One container that fails. */
export interface ContainerFailure {
  readonly pod: RunningPod;
  readonly container: string;
  readonly symptom: Symptom;
  /** The container fails at the sizes in its manifest, not at sizes that a VPA gave it. */
  readonly isAtWrittenSize: boolean;
  /** The bounds that would prevent the same failure in other pods. Empty if the size is not the cause. */
  readonly bounds: readonly SizeBound[];
}

export interface WorkloadFailures {
  readonly failures: readonly ContainerFailure[];
  /** Whether the pod's revision also fails at a bound's good size, so that a new pod would fare no better. */
  readonly failsAtGoodSize: (pod: RunningPod, bound: SizeBound) => boolean;
}

/** Whether one container of one revision runs, or fails, at one size. */
interface Observation {
  readonly revision: string;
  readonly written: Sizes;
  readonly sizes: Sizes;
  /** Absent where the container is healthy. */
  readonly symptom?: Symptom;
}

/** The failures among a workload's pods, each with its bounds. The fallback and the commands all use this. */
export function findFailures(pods: readonly SizedPod[], periodMs: number, now: number): WorkloadFailures {
  const examined = pods.map((pod) => ({ ...pod, symptoms: dueSymptomsOf(pod.running, periodMs, now) }));
  const observed = new Map<string, Observation[]>();
  for (const { running, written, symptoms } of examined) {
    for (const [container, observation] of observe(running, written, symptoms, now)) {
      const known = observed.get(container) ?? [];
      if (!known.some((each) => isSame(each, observation))) observed.set(container, [...known, observation]);
    }
  }

  const failsAtGoodSize = (pod: RunningPod, bound: SizeBound): boolean => {
    const revision = revisionOf(pod);
    const atGoodSize = (observed.get(bound.container) ?? []).filter(
      (each) => each.revision === revision && !isRiskier(bound, each.sizes, bound.good),
    );
    return atGoodSize.some(({ symptom }) => explains(symptom, bound)) && atGoodSize.every(({ symptom }) => symptom);
  };
  const failures = examined.flatMap(({ running: pod, written, symptoms }) =>
    symptoms.map((found): ContainerFailure => {
      const { container, symptom } = found;
      const writtenSizes = written.containers[indexOfContainer(written, container)]?.sizes ?? found.sizes;
      const isAtWrittenSize = sameSizes(found.sizes, writtenSizes);
      if (isAtWrittenSize) return { pod, container, symptom, isAtWrittenSize, bounds: [] };
      const healthy = (observed.get(container) ?? []).filter(
        (each) => !each.symptom && sameSizes(each.written, writtenSizes),
      );
      const against = (goodSizes: readonly Sizes[]): SizeBound[] =>
        boundsAgainst(goodSizes, found, writtenSizes, now).filter((bound) => !failsAtGoodSize(pod, bound));
      const byReadyPods = against(healthy.map(({ sizes }) => sizes));
      const isSettled = byReadyPods.length > 0 || isBadRelease(pod, found, healthy);
      return { pod, container, symptom, isAtWrittenSize, bounds: isSettled ? byReadyPods : against([writtenSizes]) };
    }),
  );
  return { failures, failsAtGoodSize };
}

/**
 * Whether a new release, and not the size, is the cause: the container exits by itself or cannot start, and only
 * another revision is ready, with limits that are no higher. Without this check, every bad release of a workload that
 * has shrunk would count as a failed size.
 */
function isBadRelease(pod: RunningPod, found: ContainerSymptom, healthy: readonly Observation[]): boolean {
  const { container, symptom, resources, sizes } = found;
  const wasKilled = pod.health.find(({ name }) => name === container)?.lastRun?.wasKilled;
  if (symptom !== 'not-created' && (symptom !== 'crash-loop' || wasKilled)) return false;
  const isNoHigher = (each: Observation): boolean =>
    !resources.some((resource) => isRiskier({ resource, symptom }, sizes, each.sizes));
  return healthy.some(isNoHigher) && healthy.every(({ revision }) => revision !== revisionOf(pod));
}

/** A ready pod shows that its sizes work, even while its resize is refused. A failing pod shows that they fail. */
function observe(
  pod: RunningPod,
  written: Pod,
  symptoms: readonly ContainerSymptom[],
  now: number,
): [string, Observation][] {
  if (pod.beingDeleted) return [];
  return written.containers.flatMap(({ name, sizes }, index): [string, Observation][] => {
    const found = symptoms.find(({ container, symptom }) => container === name && symptom !== 'resize-refused');
    if (pod.isReady === !!found || found?.resources.length === 0) return [];
    // Skip a failing container whose cgroup limit is uncertain, and a boosted one, whose boost must not become a floor.
    if (found ? isLimitUncertain(pod, name, now) : sizesBeforeBoost(pod, name)) return [];
    const has = found?.sizes ?? pod.inEffect[index] ?? sizes;
    return [[name, { revision: revisionOf(pod), written: sizes, sizes: has, symptom: found?.symptom }]];
  });
}

function isSame(a: Observation, b: Observation): boolean {
  const isAtSameSize = sameSizes(a.sizes, b.sizes) && sameSizes(a.written, b.written);
  return isAtSameSize && a.revision === b.revision && a.symptom === b.symptom;
}

function revisionOf({ controller, labels }: Pod): string {
  return [controller?.uid, ...[...labels].filter(([key]) => REVISION_LABEL.test(key))].join();
}

/** Whether `symptom` could explain the bound's symptom. An OOM kill explains a crash loop, but not the reverse. */
function explains(symptom: Symptom | undefined, bound: SizeBound): boolean {
  if (!symptom) return false;
  const isVague = bound.symptom === 'crash-loop' || bound.symptom === 'not-ready';
  return isVague ? sideOf({ symptom }) === 'limit' : symptom === bound.symptom;
}

/** The bounds for one symptom. Each uses the safest of `goodSizes`, so that the pod is replaced only once. */
function boundsAgainst(goodSizes: readonly Sizes[], found: ContainerSymptom, written: Sizes, now: number): SizeBound[] {
  const { container, symptom, resources, sizes: failed } = found;
  return resources.flatMap((resource) => {
    const amount = { resource, symptom };
    const good = goodSizes.reduce((safest, sizes) => (isRiskier(amount, safest, sizes) ? sizes : safest), failed);
    return good === failed ? [] : { container, resource, symptom, written, failed, good, since: now };
  });
}

/** `container app of pod shop-1 kept crashing` */
export function describeFailure({ pod, container, symptom }: ContainerFailure): string {
  const subject = symptom === 'unschedulable' ? '' : `container ${container} of `;
  return `${subject}pod ${pod.name} ${SYMPTOMS[symptom]}`;
}

/**
 * The bounds that a VPA should have now. Only a safer bound replaces another, so a continuing failure changes nothing.
 * A bound is dropped when it expires, or when the workload has unfinished pods and none has the bound's manifest sizes.
 */
export function nextBounds(
  recorded: readonly SizeBound[],
  failures: readonly ContainerFailure[],
  pods: readonly SizedPod[],
  now: number,
): SizeBound[] {
  const unfinished = pods.filter(({ running }) => !running.isFinished);
  const isInUse = (bound: SizeBound): boolean =>
    unfinished.length === 0
      ? now < endOf(bound)
      : unfinished.some(({ written }) =>
          written.containers.some(({ name, sizes }) => appliesTo(bound, name, sizes, now)),
        );
  let bounds = recorded.filter(isInUse);
  for (const bound of failures.flatMap((failure) => failure.bounds).filter(isInUse)) {
    const known = bounds.find((each) => isSameAmount(each, bound));
    if (!known || isRiskier(bound, known.good, bound.good))
      bounds = [...bounds.filter((each) => each !== known), bound];
  }
  // Above the maximum, the oldest bounds are kept. Keeping the newest would rewrite the annotation on every pass.
  return bounds.slice(0, MAX_BOUNDS);
}
