import type { Manifest } from '../kube/manifest.ts';
import { stringMap, tryParse } from '../kube/schema.ts';
import { type Labels, matches, type Selector } from '../kube/selector.ts';
import type { Source } from '../survey/source.ts';
import { namespaceOf, targetObjectOf, templatePodOf } from '../survey/workloads.ts';
import { isVpa } from '../vpa/vpa.ts';

/** A team's label may be on a workload, on its pods or on its Namespace. The first of those wins. */
export function teamLabelsOf(object: Manifest, { reader }: Source): Labels {
  const holders = [namespaceOf(object, reader), templatePodOf(object, reader), object];
  return new Map(holders.flatMap((each) => [...(tryParse(stringMap, each?.metadata.labels ?? {}) ?? [])]));
}

/** Whether the selector matches an object. A VPA is matched by its target's labels. */
export function isSelected(object: Manifest, selector: Selector, source: Source): boolean {
  if (selector.length === 0) return true;
  const target = isVpa(object) && targetObjectOf(object, source.reader);
  return matches(selector, teamLabelsOf(target || object, source));
}
