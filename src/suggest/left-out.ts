import { podFromTemplate } from '../kube/template.ts';
import { formatTime } from '../kube/time.ts';
import type { Prediction } from '../survey/predict.ts';
import type { Workload } from '../survey/workload.ts';
import { appliesTo, describeCause, endOf } from '../vpa/fallback/bound.ts';
import { describeOrigin } from '../vpa/policy/policy.ts';
import { learningEnds } from '../vpa/policy/requests.ts';
import type { SizingInputs } from '../vpa/sizing/propose.ts';
import type { Reason } from './suggestion.ts';

/** Why nothing at all is suggested for a workload. Undefined if the workload can be sized. */
export function whyNotReady(
  { object, vpas }: Workload,
  prediction: Prediction | undefined,
  now: number,
): Reason | undefined {
  if (vpas.length === 0) return { code: 'no-vpa', message: 'it has no VPA: `vpa-webhook vpas` prints one' };
  if (!prediction || !podFromTemplate(object))
    return { code: 'no-template', message: 'it has no pod template of its own' };
  if (object.kind === 'Job') return { code: 'no-template', message: "a Job's pod template cannot be changed" };
  const { matched, verdict } = prediction;
  if (!matched) {
    const message = verdict.message ?? verdict.failure?.message ?? verdict.reason;
    return { code: verdict.outcome === 'failed' ? 'error' : 'no-vpa', message };
  }
  const { vpa, policies } = matched;
  if (policies.mode.value === 'off') return { code: 'policy', message: describeOrigin(policies.mode.origin) };
  if (vpa.recommendations.length === 0)
    return { code: 'no-recommendation', message: 'its VPA has no recommendation yet' };
  const learnsUntil = learningEnds(vpa, policies) ?? now;
  const message = `it is still learning until ${formatTime(learnsUntil)}, by ${describeOrigin(policies.learningPeriod.origin)}`;
  return now < learnsUntil ? { code: 'learning', message } : undefined;
}

/**
 * The containers that get no suggestion. After a size has failed, neither CPU nor memory is edited, because any change
 * to the container's resources would end the fallback's bound.
 */
export function skippedContainers(
  { injected, failures }: Workload,
  { pod, policies, now }: SizingInputs,
): Map<string, Reason> {
  const unrecorded = failures.flatMap(({ bounds }) => bounds);
  return new Map(
    pod.containers.flatMap(({ name, sizes }): [string, Reason][] => {
      if (injected.includes(name))
        return [[name, { code: 'no-template', message: 'it is injected, and not in the manifest' }]];
      const bound = [...policies.bounds, ...unrecorded].find((each) => appliesTo(each, name, sizes, now));
      if (!bound) return [];
      const until = unrecorded.includes(bound) ? '' : `, and is left alone until ${formatTime(endOf(bound))}`;
      return [[name, { code: 'failed-size', message: `a size has failed: ${describeCause(bound)}${until}` }]];
    }),
  );
}
