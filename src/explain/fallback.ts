import { groupsOf } from '../kube/groups.ts';
import type { Manifest } from '../kube/manifest.ts';
import { sameSizes } from '../kube/resources.ts';
import { formatTime } from '../kube/time.ts';
import { budgetRefusal } from '../survey/budgets.ts';
import type { Statement } from '../survey/finding.ts';
import type { Prediction } from '../survey/predict.ts';
import { containerSizes } from '../survey/sizes.ts';
import type { Note, Source } from '../survey/source.ts';
import { narrowedTo, type Workload } from '../survey/workload.ts';
import { isStoredPod } from '../survey/workloads.ts';
import { describeCause, describeEffect, endOf, isSameAmount, type SizeBound, sideOf } from '../vpa/fallback/bound.ts';
import { BOUNDS_ANNOTATION } from '../vpa/fallback/bounds-record.ts';
import { describeFailure, findFailures } from '../vpa/fallback/failures.ts';
import { type Breach, breachOf, REASONS_TO_LEAVE, type ReasonToLeave, reasonToLeave } from '../vpa/fallback/repair.ts';
import { symptomPeriodMs } from '../vpa/fallback/symptoms.ts';
import { describeOrigin } from '../vpa/policy/policy.ts';
import type { UpdaterExplanation } from './updater.ts';

/** A size that failed, and that the fallback prevents new pods from getting. Times are RFC 3339. */
export interface BoundExplanation extends Pick<SizeBound, 'container' | 'resource' | 'symptom'> {
  readonly side: 'request' | 'limit';
  readonly since: string;
  readonly until: string;
  readonly message: string;
  /** How to remove the bound. */
  readonly fix: string;
}

export function explainBounds({ bounds, vpa, namespace }: Workload): BoundExplanation[] {
  return bounds.map((bound) => {
    const { container, resource, symptom } = bound;
    const [since, until] = [formatTime(bound.since), formatTime(endOf(bound))];
    const message = `${describeCause(bound)} at ${since}, so ${describeEffect(bound)} until ${until}, or until its written resources change`;
    const fix = `to remove the bound now, run \`kubectl annotate vpa ${vpa?.name} -n ${namespace} ${BOUNDS_ANNOTATION}-\``;
    return { container, resource, symptom, side: sideOf(bound), since, until, message, fix };
  });
}

/** What the fallback will do about a pod, or about the pods of a workload. Each outcome names its first pod. */
export function explainFallback(subject: Manifest, workload: Workload, next: Prediction, source: Source): Statement[] {
  const { pods, failures, bounds, written } = workload;
  const { matched } = next;
  if (!matched || !written || bounds.length + failures.length === 0) return [];
  const { policies, now } = matched;
  const own = narrowedTo(subject, workload);
  const failure = own.failures.find((each) => each.bounds.length > 0);
  const inactive = [policies.mode, policies.fallback].find(({ value }) => value === 'off' || value === 'preview');
  if (inactive && !failure) return [];
  if (inactive) return [{ code: 'fallback-off', text: `nothing is undone, under ${describeOrigin(inactive.origin)}` }];

  const found = findFailures(pods, symptomPeriodMs(policies), now);
  const coming = (failure?.bounds ?? []).filter((bound) => !bounds.some((each) => isSameAmount(each, bound)));
  const isDue = found.failures.some(({ pod }) => pod.name === failure?.pod.name);
  const text = `${isDue ? '' : 'if this lasts, '}the VPA will get a bound for container ${failure?.container}: ${coming.map(describeEffect).join(' and ')}`;
  // The predicted size ignores a bound that is not recorded yet, so use the written size, which satisfies it.
  const [inForce, replacement] =
    isDue && coming.length > 0 ? [[...bounds, ...coming], written] : [bounds, next.sized ?? written];
  const repairs = own.pods.flatMap((pod) => {
    const breach = breachOf(pod, inForce, found, now);
    if (!breach) return [];
    const budget = budgetRefusal(pod.json, source.reader);
    return describeRepair(breach, reasonToLeave(breach, replacement, policies, now) ?? budget?.code);
  });
  return [
    ...(coming.length > 0 && (isDue || !failure?.pod.isReady) ? [{ code: 'bound-coming', text }] : []),
    ...groupsOf(repairs, ({ code }) => code).map(([first]) => first),
  ];
}

function describeRepair({ call, pod: { name } }: Breach, reason: ReasonToLeave | undefined): Statement {
  if (call === 'resize')
    return {
      code: 'resized',
      text: `pod ${name} will be resized in place to keep the bound, if that restarts nothing`,
    };
  return reason
    ? { code: reason, text: `pod ${name} is left at the size that failed, because ${REASONS_TO_LEAVE[reason]}` }
    : { code: 'evicted', text: `pod ${name} will be evicted, and its replacement keeps the bound` };
}

/** The fallback may evict or resize a pod that the updater leaves alone, and the forecast then says so. */
export function withFallback(
  updater: UpdaterExplanation | undefined,
  fallback: readonly Statement[],
): UpdaterExplanation | undefined {
  const outcome = (['evicted', 'resized'] as const).find((fate) => fallback.some(({ code }) => code === fate));
  if (!updater || !outcome || updater.forecast.outcome !== 'left-alone') return updater;
  const text = `it will be ${outcome} by the fallback, which undoes a size that failed`;
  return { ...updater, forecast: { outcome, withUpdater: outcome, reason: 'fallback', text } };
}

/** A note for pods that fail, and would fail at their written size too. */
export function notCausedBySize(subject: Manifest, workload: Workload): Note[] {
  const {
    failures: [failure],
    pods,
    failing,
    vpa,
    written,
  } = narrowedTo(subject, workload);
  if (!vpa || !failure || failure.cut || (failing && !isStoredPod(subject))) return [];
  // A pod that was written with another size than today's template says nothing about that template.
  const live = pods.find(({ running }) => running.name === failure.pod.name);
  const [then, now] = [live?.written, written].map((pod) => containerSizes(pod, failure.container));
  if (!then || !now || !sameSizes(then, now)) return [];
  const message = `${describeFailure(failure)}, and the VPA's size is not the cause: it would do no better as it was written, so nothing is undone`;
  return [{ code: 'size-not-the-cause', message }];
}
