import { targetOf, walkOwners } from '../admission/owners.ts';
import type { ApiReads } from '../cluster/client/api.ts';
import { LIMIT_RANGES, NAMESPACES, PODS, UNFINISHED, VPAS } from '../cluster/readers/collections.ts';
import type { ObjectReader } from '../cluster/readers/object-reader.ts';
import { listObjects, snapshotReader } from '../cluster/readers/snapshot.ts';
import { messageOf } from '../errors.ts';
import type { Manifest } from '../kube/manifest.ts';
import { BUILT_IN_OWNERS, builtInOwner, nameOf, type OwnerRef } from '../kube/owner.ts';
import type { RunningPod } from '../kube/running-pod.ts';
import { refTo } from '../kube/template.ts';
import { isOfType, type Wanted } from '../survey/open/wanted.ts';
import { toCandidate } from '../vpa/match.ts';
import { isVpa } from '../vpa/vpa.ts';
import { isChanged, toRunningPod } from './pods.ts';
import { type Remedy, remedyFor } from './remedies.ts';

/** What reverting one workload takes. */
export interface Reversal {
  readonly ref: OwnerRef;
  /** Absent for a custom kind. */
  readonly workload?: Manifest;
  /** All that target it, or the next in line would take over. */
  readonly vpas: readonly Manifest[];
  /** Its pods that a VPA has given another size than they were written with. */
  readonly changed: readonly RunningPod[];
  readonly remedy: Remedy;
}

export interface RevertRequest {
  readonly namespace: string;
  /** Without it, every workload of the namespace that has a VPA or a changed pod. */
  readonly wanted?: Wanted;
  readonly deadline: number;
}

interface Found {
  readonly ref: OwnerRef;
  readonly vpas: Manifest[];
  readonly pods: RunningPod[];
  readonly changed: RunningPod[];
}

/** It only reads. `notes` name the pods that could not be judged. */
export async function planRevert(
  api: ApiReads,
  { namespace, wanted, deadline }: RevertRequest,
): Promise<{ reversals: Reversal[]; notes: string[] }> {
  const [namespaceExists, pods, ...lists] = await Promise.all([
    // A team's own rights may not cover the Namespace itself.
    api.get({ ...NAMESPACES, name: namespace }, deadline).catch(() => true),
    api.list({ ...PODS, namespace }, deadline, toRunningPod, { fieldSelector: UNFINISHED }),
    ...[VPAS, LIMIT_RANGES, ...BUILT_IN_OWNERS].map((kind) => listObjects(api, kind, namespace, deadline)),
  ]);
  if (!namespaceExists) throw new Error(`there is no namespace ${namespace}`);
  const reader = snapshotReader(api, lists.flat());

  const { found, notes } = await byWorkload(
    pods.items.flatMap((pod) => pod ?? []),
    reader,
    { namespace, deadline },
  );

  const chosen = wanted
    ? choose(found, wanted, reader, namespace)
    : found.filter(({ vpas, changed }) => vpas.length + changed.length > 0);
  const reversals = chosen.map(({ ref, vpas, pods: all, changed }): Reversal => {
    const workload = reader.find(namespace, ref);
    return { ref, workload, vpas, changed, remedy: remedyFor({ namespace, workload, pods: all, changed }) };
  });
  return { reversals: reversals.sort((a, b) => (nameOf(a.ref) < nameOf(b.ref) ? -1 : 1)), notes };
}

/** A pod belongs to the owner that a VPA would have to target. */
async function byWorkload(
  pods: readonly RunningPod[],
  reader: ObjectReader,
  { namespace, deadline }: RevertRequest,
): Promise<{ found: Found[]; notes: string[] }> {
  const found = new Map<string, Found>();
  const entryOf = (ref: OwnerRef): Found => {
    const entry = found.get(nameOf(ref)) ?? { ref, vpas: [], pods: [], changed: [] };
    found.set(nameOf(ref), entry);
    return entry;
  };
  const notes: string[] = [];
  const limitRanges = await reader.limitRanges(namespace);
  for (const pod of pods) {
    if (!pod.controller || pod.beingDeleted) continue;
    try {
      const chain = await walkOwners(reader, namespace, pod.controller, { deadline, stale: [] });
      const entry = entryOf(targetOf(chain)?.ref ?? pod.controller);
      entry.pods.push(pod);
      if (isChanged(pod, limitRanges, chain.links[0]?.owner.template)) entry.changed.push(pod);
    } catch (error) {
      notes.push(`the owner of pod ${pod.name} cannot be read: ${messageOf(error)}`);
    }
  }
  for (const vpa of reader.objects.filter(isVpa)) {
    const target = toCandidate(vpa)?.target;
    if (target) entryOf({ ...target, apiVersion: target.apiVersion ?? 'apps/v1' }).vpas.push(vpa);
  }
  return { found: [...found.values()], notes };
}

function choose(found: readonly Found[], { type, name }: Wanted, reader: ObjectReader, namespace: string): Found[] {
  const isWanted = (ref: OwnerRef): boolean =>
    ref.name === name && isOfType(type, ref, [`${ref.kind.toLowerCase()}s`, builtInOwner(ref)?.shortName]);
  const chosen = found.filter(({ ref }) => isWanted(ref));
  if (chosen.length > 0) return chosen;
  const exists = reader.objects.some((object) => builtInOwner(object) && isWanted(refTo(object)));
  throw new Error(
    exists
      ? `${type}/${name} has no VPA and no pods of its own: if it has an owner, name that`
      : `there is no workload ${type}/${name} in namespace ${namespace}`,
  );
}
