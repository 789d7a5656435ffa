import { type LimitRangeItem, withDefaultSizes } from '../../kube/limit-range.ts';
import { OUR_PREFIX } from '../../kube/names.ts';
import { nanosOf } from '../../kube/quantity.ts';
import { RESOURCES, type Resource, type Sizes } from '../../kube/resources.ts';
import type { Labels } from '../../kube/selector.ts';
import { formatTime, parseTime } from '../../kube/time.ts';

/** Someone raised a request in a workload's pod template. Times are in milliseconds since the epoch. */
export interface Raise {
  readonly container: string;
  readonly resource: Resource;
  readonly at: number;
}

/** A raise, and the end of the learning period that it started. */
export interface HeldRaise extends Raise {
  readonly until: number;
}

/** A pod template's sizes by container, and when the workload rolled it out. */
export interface DatedTemplate {
  readonly template: ReadonlyMap<string, Sizes>;
  readonly at: number;
}

/** Finds the requests that rose from one template to the next, after filling in LimitRange defaults. */
export function raisesBetween(templates: readonly DatedTemplate[], limitRanges: readonly LimitRangeItem[]): Raise[] {
  return templates.flatMap(({ template, at }, index) =>
    [...template].flatMap(([container, sizes]) => {
      const earlier = templates[index - 1]?.template.get(container);
      if (!earlier) return [];
      const [before, after] = [withDefaultSizes(earlier, limitRanges), withDefaultSizes(sizes, limitRanges)];
      const raised = RESOURCES.filter((each) => nanosOf(after[each].request) > nanosOf(before[each].request));
      return raised.map((resource) => ({ container, resource, at }));
    }),
  );
}

/** The latest raise of each request, if its learning period has not ended. */
export function heldRaises(raises: readonly Raise[], periodMs: number, now: number): HeldRaise[] {
  const latest = new Map<string, HeldRaise>();
  for (const raise of raises.toSorted((a, b) => a.at - b.at)) {
    const until = raise.at + periodMs;
    if (until > now) latest.set(`${raise.container}/${raise.resource}`, { ...raise, until });
  }
  return [...latest.values()];
}

/**
 * A pod annotation that lists the raises whose learning period had not ended when the pod was created, as
 * `app/cpu=2027-01-02T07:30:00Z` with commas between. Later pods read the raises from this annotation once
 * `revisionHistoryLimit` has removed the revisions that showed them.
 */
export const RAISES_ANNOTATION = `${OUR_PREFIX}raised`;

export function formatRaises(raises: readonly Raise[]): string {
  return raises.map(({ container, resource, at }) => `${container}/${resource}=${formatTime(at)}`).join();
}

/** An upper bound on the difference between the API server's clock and ours. */
const CLOCK_SKEW_MS = 60_000;
const MAX_RAISES = 512;

/** Anyone who may annotate a pod can forge a raise, so one that is malformed or lies in the future is ignored. */
export function raisesOnPod(annotations: Labels | undefined, now: number): Raise[] {
  return (annotations?.get(RAISES_ANNOTATION)?.split(',', MAX_RAISES) ?? []).flatMap((text) => {
    const [, container, name, time = ''] = /^([-a-z0-9]{1,63})\/(\w+)=([-\dT:]{19}Z)$/.exec(text) ?? [];
    const [resource, at] = [RESOURCES.find((each) => each === name), parseTime(time)];
    return container && resource && at <= now + CLOCK_SKEW_MS ? [{ container, resource, at }] : [];
  });
}
