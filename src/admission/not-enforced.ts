import type { Pod } from '../kube/pod.ts';
import { RESOURCES, sameSize } from '../kube/resources.ts';
import { claimsToBeSized, departuresOf, withObserved, withPreview, withWhy } from '../vpa/annotations/annotations.ts';
import { sizeLine } from '../vpa/annotations/record.ts';
import { describeOrigin } from '../vpa/policy/policy.ts';
import { asCreatedNow } from '../vpa/running/originals.ts';
import { type Sizing, withResults } from '../vpa/sizing/size.ts';
import { isEnforcing, type SizingOptions } from '../vpa/vpa.ts';
import { annotationsFit } from './annotation-limit.ts';
import type { Governed } from './governing.ts';
import type { Skipped } from './lookup.ts';
import { reasonOf } from './reasons.ts';

// How a pod is admitted in the modes `preview` and `off`.

/** The pod as it was before upstream's webhook sized it. In preview, that webhook also runs, and is called first. */
export function beforeUpstream(pod: Pod, { options, limitRanges, chain }: Governed): Pod {
  const isSized = !isEnforcing(options) && claimsToBeSized(pod);
  return isSized ? asCreatedNow(pod, limitRanges, chain.links[0]?.owner.template) : pod;
}

/** The pod with its sizes unchanged. In mode `preview`, an annotation gives the sizes that it would have had. */
export function leftUnsized(pod: Pod, { options, policies: { mode } }: Governed, sizing: Sizing): Pod {
  const isSpared = sizing.containers.some((each) =>
    RESOURCES.some((resource) => !sameSize(each[resource].original, each[resource].upstream)),
  );
  const marked = isEnforcing(options) ? withWhy(withObserved(pod), isSpared ? [describeOrigin(mode.origin)] : []) : pod;
  if (mode.value === 'off') return marked;
  const sizes = withResults(pod, sizing).containers.map(({ name, sizes }) => sizeLine(name, sizes));
  return withPreview(marked, { sizes, reason: reasonOf(sizing), departures: departuresOf(sizing) });
}

/** If upstream's webhook sized a pod that we would skip, adds a preview annotation so that `doctor` reports it. */
export function asSkipped(pod: Pod, { reason, message }: Skipped, options: SizingOptions): Pod {
  if (isEnforcing(options) || !claimsToBeSized(pod)) return pod;
  const previewed = withPreview(pod, { sizes: [], reason, departures: [message] });
  return annotationsFit(previewed) ? previewed : pod;
}
