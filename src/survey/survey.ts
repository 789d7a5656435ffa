import { ifWellFormed } from '../cluster/readers/object-reader.ts';
import { addTo } from '../kube/groups.ts';
import type { Hpa } from '../kube/hpa.ts';
import type { Manifest } from '../kube/manifest.ts';
import type { OwnerRef } from '../kube/owner.ts';
import { refTo } from '../kube/template.ts';
import { toCandidate } from '../vpa/match.ts';
import { diagnoseAll, type VpaFinding } from './check/diagnose.ts';
import { type Node, nodesIn } from './risks/nodes.ts';
import type { Source } from './source.ts';
import { placesIn } from './together.ts';
import { keyOf } from './workloads.ts';

/** A source, plus what is computed once for all of its workloads. Map keys come from `keyOf`. */
export interface Survey extends Source {
  /** The findings about the VPAs in the source's namespace. */
  readonly vpaFindings: readonly VpaFinding[];
  /** Findings by VPA, and by the workload that the VPA probably means, or that it targets but has no /scale. */
  readonly findingsAbout: ReadonlyMap<string, readonly VpaFinding[]>;
  /** The HPAs of a target, among the objects that are applied together with `beside`, such as the target's VPA. */
  readonly hpasOf: (beside: Manifest | undefined, target: OwnerRef) => Hpa[];
  readonly nodes: readonly Node[];
}

export async function survey(source: Source): Promise<Survey> {
  const { reader, namespace } = source;
  const all = await diagnoseAll(source);
  const findingsAbout = new Map<string, VpaFinding[]>();
  for (const finding of all) for (const key of subjectsOf(finding)) addTo(findingsAbout, key, finding);
  const vpaFindings = all.filter(({ object }) => !namespace || object.metadata.namespace === namespace);
  return { ...source, vpaFindings, findingsAbout, hpasOf: autoscalersIn(source), nodes: nodesIn(reader) };
}

export function autoscalersIn({ reader, files }: Source): Survey['hpasOf'] {
  const placeOf = placesIn(files);
  const all = new Map<string, Hpa[]>();
  for (const object of reader.objects.filter(({ kind }) => kind === 'HorizontalPodAutoscaler'))
    for (const hpa of ifWellFormed(object)) addTo(all, keyOf(placeOf(object), hpa.target), hpa);
  return (beside, target) => all.get(keyOf(placeOf(beside), target)) ?? [];
}

function subjectsOf({ object, code, meant }: VpaFinding): string[] {
  const { namespace } = object.metadata;
  const unscalable = code === 'target-unscalable' && toCandidate(object)?.target;
  const workload = meant ? keyOf(meant.namespace, meant) : unscalable && keyOf(namespace, unscalable);
  return [keyOf(namespace, refTo(object)), ...(workload ? [workload] : [])];
}
