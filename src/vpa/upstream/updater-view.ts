import type { LimitRangeItem } from '../../kube/limit-range.ts';
import type { Pod } from '../../kube/pod.ts';
import { nanosOf, type Quantity } from '../../kube/quantity.ts';
import { RESOURCES, type Resource } from '../../kube/resources.ts';
import { HOUR_MS } from '../../kube/time.ts';
import { type EvictionRequirement, recommendationFor, type Vpa } from '../vpa.ts';
import { RECOMMENDED_FIELDS, type RecommendationField, recommend } from './recommend.ts';

// How upstream's updater sees a running pod. The updater knows nothing of our repairs or policies.

/** By default the updater acts on a pod of this age even if its requests are within the recommended bounds. */
export const OLD_POD_MS = 12 * HOUR_MS;

/** The target or one bound of each container's recommendation, after upstream's capping against the running pod. */
export function cappedFor(
  pod: Pod,
  vpa: Vpa,
  limitRanges: readonly LimitRangeItem[],
  resource: Resource,
  from: RecommendationField,
): (Quantity | undefined)[] {
  return recommend(vpa, pod.containers, limitRanges, resource, from).map((steps) =>
    typeof steps === 'string' ? undefined : steps.at(-1)?.request,
  );
}

/** For each container: is its request missing, or outside the recommended bounds? Then the updater acts at once. */
export function requestsOutsideBounds(
  pod: Pod,
  vpa: Vpa,
  limitRanges: readonly LimitRangeItem[],
  resource: Resource,
): boolean[] {
  const [target, lower, upper] = RECOMMENDED_FIELDS.map((from) => cappedFor(pod, vpa, limitRanges, resource, from));
  return pod.containers.map(({ sizes }, index) => {
    const { request } = sizes[resource];
    const nanos = nanosOf(request);
    const isOutside = !request || nanos < (lower?.[index]?.nanos ?? nanos) || nanos > (upper?.[index]?.nanos ?? nanos);
    return target?.[index] !== undefined && isOutside;
  });
}

/** Whether a container with a recommendation lacks a request, or its change meets all `evictionRequirements`. */
export function meetsRequirements(from: Pod, to: Pod, vpa: Vpa): boolean {
  return from.containers.some(({ name, sizes }, index) => {
    const change = (resource: Resource): bigint =>
      nanosOf(to.containers[index]?.sizes[resource].request) - nanosOf(sizes[resource].request);
    const isMet = ({ resources = [], changeRequirement }: EvictionRequirement): boolean =>
      RESOURCES.some(
        (each) =>
          resources.includes(each) &&
          (changeRequirement === 'TargetHigherThanRequests' ? change(each) > 0n : change(each) < 0n),
      );
    const lacksRequest = RESOURCES.some((each) => !sizes[each].request);
    return !!recommendationFor(vpa, name) && (lacksRequest || vpa.evictionRequirements.every(isMet));
  });
}

/** A Pod LimitRange scales the target and each bound by different factors, so the target may end up outside its bounds. */
export function isScaledByPodRange(pod: Pod, vpa: Vpa, limitRanges: readonly LimitRangeItem[]): boolean {
  return RESOURCES.some((resource) =>
    RECOMMENDED_FIELDS.some((from) =>
      recommend(vpa, pod.containers, limitRanges, resource, from).some(
        (steps) => typeof steps !== 'string' && steps.some(({ code }) => code.startsWith('pod-limit-range')),
      ),
    ),
  );
}
