import type { LimitRangeItem } from '../kube/limit-range.ts';
import { nameOf, type OwnerRef } from '../kube/owner.ts';
import type { Pod } from '../kube/pod.ts';
import type { Quota } from '../kube/quota.ts';
import { formatSelector, type Labels, matches } from '../kube/selector.ts';
import { type Match, matchVpa, type NO_VPA_REASONS } from '../vpa/match.ts';
import type { Vpa } from '../vpa/vpa.ts';
import { isNode, type Link, likelyTargetNameOf, type OwnerChain, targetOf, walkOwners } from './owners.ts';
import type { ClusterReader, ReadContext } from './reader.ts';

export type SkipReason = (typeof NO_VPA_REASONS)[number] | 'annotations-full';

interface Trail {
  /** Absent if the decision needed no owner. */
  readonly chain?: OwnerChain;
  readonly match?: Match;
}

export interface Skipped extends Trail {
  readonly kind: 'skipped';
  readonly reason: SkipReason;
  readonly message: string;
}

/** A pod's VPA, and its namespace's LimitRanges, quotas and policies. */
export interface Found extends Required<Trail> {
  readonly kind: 'found';
  readonly vpa: Vpa;
  readonly limitRanges: readonly LimitRangeItem[];
  readonly quotas: readonly Quota[];
  readonly namespaceAnnotations: Labels;
}

export function skipPod(reason: SkipReason, message: string, trail: Trail = {}): Skipped {
  return { kind: 'skipped', reason, message, ...trail };
}

/** Reads a pod's VPA, owners, LimitRanges, quotas and Namespace concurrently. Rejects if a required read fails. */
export async function lookUp(
  pod: Pod,
  namespace: string,
  reader: ClusterReader,
  context: ReadContext,
  matchesOffVpas = false,
): Promise<Skipped | Found> {
  const { controller } = pod;
  if (!controller) return skipPod('no-controller', 'the pod has no controller');
  if (isNode(controller)) return skipPod('no-controller', 'the pod is the mirror of a static pod');
  const reading = reader.vpas(namespace, context, likelyTargetNameOf(controller));
  const readTheRest = (): Reads => startReads(reader, namespace, controller, context);
  const early = reader.expectsVpas?.(namespace) ? readTheRest() : undefined;
  const likely = await reading;
  if (likely.size === 0 && likely.onlyFor === undefined) return skipPod('no-vpa', 'no VPA targets its workload');

  const { owners, rules } = early ?? readTheRest();
  const chain = await owners;
  const target = targetOf(chain);
  if (!target) return withoutTarget(chain);

  const { name } = target.ref;
  const vpas = (likely.onlyFor ?? name) === name ? likely : await reader.vpas(namespace, context, name);
  const match = matchVpa(vpas, target.ref);
  const vpa = match.winner ?? (matchesOffVpas ? match.ignored.find((each) => 'vpa' in each)?.vpa : undefined);
  if (!vpa) return withoutVpa(target, { chain, match });
  const mismatch = selectorMismatch(pod, target, { chain, match });
  if (mismatch) return mismatch;

  const [limitRanges, quotas, namespaceAnnotations] = await rules;
  return { kind: 'found', chain, match, vpa, limitRanges, quotas, namespaceAnnotations };
}

interface Reads {
  readonly owners: Promise<OwnerChain>;
  readonly rules: Promise<[Found['limitRanges'], Found['quotas'], Labels]>;
}

function startReads(reader: ClusterReader, namespace: string, controller: OwnerRef, context: ReadContext): Reads {
  const owners = walkOwners(reader, namespace, controller, context);
  const rules = Promise.all([
    reader.limitRanges(namespace, context),
    reader.quotas(namespace, context),
    reader.namespaceAnnotations(namespace, context),
  ]);
  // Avoids an unhandled rejection. A failed read matters only if the decision later awaits it.
  for (const read of [owners, rules]) read.catch(() => {});
  return { owners, rules };
}

function withoutTarget(chain: OwnerChain): Skipped {
  const name = chain.end ? nameOf(chain.end.ref) : 'the owner';
  switch (chain.end?.why) {
    case 'invalid':
      return skipPod('owner-invalid', 'an owner reference has a name, kind or apiVersion that no object can have', {
        chain,
      });
    case 'endless':
      return skipPod('owner-endless', `the owners go round in a loop, or on too long, at ${name}`, { chain });
    case 'unscalable':
      return skipPod('owner-unscalable', `${name} has no /scale subresource`, { chain });
    default:
      return skipPod('owner-missing', `${name} does not exist`, { chain });
  }
}

function withoutVpa(target: Link, trail: Required<Trail>): Skipped {
  const name = nameOf(target.ref);
  const { unreadable, ignored } = trail.match;
  if (unreadable.length > 0) return skipPod('vpa-unreadable', `the VPA of ${name} cannot be read`, trail);
  if (ignored.length > 0) return skipPod('vpa-off', `the VPA of ${name} has updateMode Off`, trail);
  return skipPod('no-vpa', `no VPA targets ${name}`, trail);
}

function selectorMismatch(pod: Pod, { ref, owner: { selector } }: Link, trail: Trail): Skipped | undefined {
  if (!selector) return skipPod('no-selector', `the /scale of ${nameOf(ref)} has no usable status.selector`, trail);
  if (matches(selector, pod.labels)) return undefined;
  return skipPod('labels-differ', `the pod's labels do not match ${formatSelector(selector)} of ${nameOf(ref)}`, trail);
}
