import { whatGoverns } from '../admission/governing.ts';
import { sizeAgain } from '../admission/size-running.ts';
import { messageOf } from '../errors.ts';
import { addTo } from '../kube/groups.ts';
import { nameOf } from '../kube/owner.ts';
import { sameSizes } from '../kube/resources.ts';
import type { RunningPod } from '../kube/running-pod.ts';
import type { Source } from '../survey/source.ts';
import { claimsToBeSized, departuresOf, previewOf } from '../vpa/annotations/annotations.ts';
import { parseSizeLines, sizeLine } from '../vpa/annotations/record.ts';
import type { CheckContext } from './facts.ts';
import { type CheckOutcome, firstOf, ok, skip, warn } from './outcome.ts';

/** In mode `preview`, counts the running pods that we would size as upstream did, and explains the others. */
export async function checkPreview({ probed, survey, workloads }: CheckContext): Promise<CheckOutcome[]> {
  const mode = probed?.settings?.mode;
  if (mode === 'off')
    return [warn("the installation's mode is off, so it does nothing", 'set mode to preview or enforce')];
  if (mode !== 'preview') return [];
  if (!survey || !workloads) return [skip('the workloads could not be read')];

  const pods = workloads
    .flatMap((workload) => workload.pods.map(({ running }) => running))
    .filter((pod) => !pod.beingDeleted && !pod.isFinished && (previewOf(pod) || claimsToBeSized(pod)));
  // The pods of a workload mostly differ in the same way, so each difference is listed once.
  const differing = new Map<string, string[]>();
  for (const pod of pods) {
    const difference =
      previewedDifference(pod) ??
      (await presentDifference(pod, survey).catch((error: unknown) => `could not be compared: ${messageOf(error)}`));
    const key = `${pod.namespace}: ${pod.controller && nameOf(pod.controller)}: ${difference}`;
    if (difference) addTo(differing, key, pod.name);
  }

  const count = [...differing.values()].flat().length;
  const fix = 'if that is what you want there is nothing to do; `vpa-webhook explain` shows the steps';
  return [
    ok(
      `in preview: ${pods.length - count} of ${pods.length} running pods would have had upstream's size, and ${count} would differ`,
    ),
    ...firstOf(
      [...differing].map(([key, [name, ...others]]) =>
        warn(`${key} (pod ${name}${others.length > 0 ? ` and ${others.length} more` : ''})`, fix),
      ),
    ),
  ];
}

/** How a pod's size differs from its preview. Empty if it does not. Undefined with no preview, or after a resize. */
function previewedDifference(pod: RunningPod): string | undefined {
  const preview = pod.resizedInPlace ? undefined : previewOf(pod);
  if (!preview) return undefined;
  if (preview.sizes.length === 0) return `would not have been sized, because ${preview.departures.join('; ')}`;
  const ours = parseSizeLines(preview.sizes);
  const differences = pod.containers.flatMap(({ name, sizes }) => {
    const would = ours.get(name) ?? sizes;
    return sameSizes(sizes, would) ? [] : [`has ${sizeLine(name, sizes)}, and would have had ${sizeLine(name, would)}`];
  });
  const unexplained = claimsToBeSized(pod)
    ? 'upstream read another recommendation, or a later webhook changed the pod'
    : 'upstream did not size it';
  return differences.length > 0
    ? `${differences.join('; ')}, because ${preview.departures.length > 0 ? `of this: ${preview.departures.join('; ')}` : unexplained}`
    : '';
}

/** Compares our size and upstream's for today's recommendation, which has changed since the pod was sized. */
async function presentDifference(pod: RunningPod, { reader, options, deadline }: Source): Promise<string> {
  const reading = { namespace: pod.namespace, reader, context: { deadline, stale: [] } };
  const governed = await whatGoverns(pod, reading, options);
  if (governed.kind === 'skipped') return `would not be sized, because ${governed.message}`;
  const departures = departuresOf((await sizeAgain(pod, 'eviction', governed, reading)).next.sizing);
  return departures.length > 0 ? `would depart from upstream's size: ${departures.join('; ')}` : '';
}
