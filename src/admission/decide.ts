import { columnOf, isBestEffort, quotaUse, type Surroundings } from '../kube/constraints.ts';
import { nameOf } from '../kube/owner.ts';
import type { Pod } from '../kube/pod.ts';
import { countedBy, quotaApplies } from '../kube/quota.ts';
import { formatSelector, matches } from '../kube/selector.ts';
import { applySizing } from '../vpa/annotations.ts';
import { type Match, matchVpa } from '../vpa/match.ts';
import { isResized, type Sizing, sizePod } from '../vpa/size.ts';
import type { SizingOptions, Vpa } from '../vpa/vpa.ts';
import { isNode, type Link, type OwnerChain, targetOf, walkOwners } from './owners.ts';
import type { ClusterReader, ReadContext } from './reader.ts';

export type SkipReason =
  | 'no-controller'
  | 'no-vpa'
  | 'owner-missing'
  | 'owner-unscalable'
  | 'owner-invalid'
  | 'owner-endless'
  | 'vpa-off'
  | 'vpa-unreadable'
  | 'no-selector'
  | 'labels-differ'
  | 'annotations-full';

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

export interface Matched extends Required<Trail> {
  readonly kind: 'matched';
  readonly vpa: Vpa;
  readonly surroundings: Surroundings;
  readonly sizing: Sizing;
  /** The pod as it should be stored. */
  readonly sized: Pod;
}

/** What to do with a pod, and why. The patch, the warnings, the log line and `explain` are all views of it. */
export type Decision = Skipped | Matched;

function skip(reason: SkipReason, message: string, trail: Trail = {}): Skipped {
  return { kind: 'skipped', reason, message, ...trail };
}

/** Rejects if something that the decision needs cannot be read. */
export async function decide(
  pod: Pod,
  namespace: string,
  reader: ClusterReader,
  options: SizingOptions,
  context: ReadContext,
): Promise<Decision> {
  const startedAt = Date.now();
  const { controller } = pod;
  if (!controller) return skip('no-controller', 'the pod has no controller');
  if (isNode(controller)) return skip('no-controller', 'the pod is the mirror of a static pod');
  const vpas = await reader.vpas(namespace, context);
  if (vpas.size === 0) return skip('no-vpa', 'the namespace has no VPA');

  // These go out with the owner's read, to save a round trip. A failure matters only if a VPA applies.
  const rules = Promise.all([reader.limitRanges(namespace, context), reader.quotas(namespace, context)]);
  rules.catch(() => {});
  const chain = await walkOwners(reader, namespace, controller, context);
  const target = targetOf(chain);
  const [direct] = chain.links;
  if (!target || !direct) return withoutTarget(chain);

  const match = matchVpa(vpas, target.ref);
  const { winner: vpa } = match;
  if (!vpa) return withoutVpa(target, { chain, match });
  const mismatch = selectorMismatch(pod, target, { chain, match });
  if (mismatch) return mismatch;

  const [limitRanges, quotas] = await rules;
  let surroundings = {
    limitRanges,
    quotas,
    lackingReplicas: lacking(direct.owner),
    outOfDate: context.stale.length > 0,
  };
  let sizing = sizePod(pod, vpa, surroundings, options);
  if (!surroundings.outOfDate && isNearQuota(pod, sizing, surroundings)) {
    const now = { ...context, notBefore: startedAt };
    const [current, owner] = await Promise.all([
      reader.quotas(namespace, now),
      reader.owner(namespace, controller, now),
    ]);
    const lackingReplicas = lacking(typeof owner === 'string' ? direct.owner : owner);
    surroundings = { limitRanges, quotas: current, lackingReplicas, outOfDate: context.stale.length > 0 };
    sizing = sizePod(pod, vpa, surroundings, options);
  }

  const sized = applySizing(pod, vpa.name, sizing);
  if (annotationBytes(sized) > MAX_ANNOTATION_BYTES) {
    return skip('annotations-full', "the pod's annotations leave no room for those of VPA", { chain, match });
  }
  return { kind: 'matched', chain, match, vpa, surroundings, sizing, sized };
}

function withoutTarget(chain: OwnerChain): Skipped {
  const name = chain.end ? nameOf(chain.end.ref) : 'the owner';
  switch (chain.end?.why) {
    case 'invalid':
      return skip('owner-invalid', 'an owner reference has a name, kind or apiVersion that no object can have', {
        chain,
      });
    case 'endless':
      return skip('owner-endless', `the owners go round in a loop, or on too long, at ${name}`, { chain });
    case 'unscalable':
      return skip('owner-unscalable', `${name} has no /scale subresource`, { chain });
    default:
      return skip('owner-missing', `${name} does not exist`, { chain });
  }
}

function withoutVpa(target: Link, trail: Required<Trail>): Skipped {
  const name = nameOf(target.ref);
  const { unreadable, passedOver } = trail.match;
  if (unreadable.length > 0) return skip('vpa-unreadable', `the VPA of ${name} cannot be read`, trail);
  if (passedOver.length > 0) return skip('vpa-off', `the VPA of ${name} has updateMode Off`, trail);
  return skip('no-vpa', `no VPA targets ${name}`, trail);
}

function selectorMismatch(pod: Pod, { ref, owner: { selector } }: Link, trail: Trail): Skipped | undefined {
  if (!selector) return skip('no-selector', `the /scale of ${nameOf(ref)} has no usable status.selector`, trail);
  if (matches(selector, pod.labels)) return undefined;
  return skip('labels-differ', `the pod's labels do not match ${formatSelector(selector)} of ${nameOf(ref)}`, trail);
}

function lacking({ replicas }: Link['owner']): number {
  return Math.max(0, Math.trunc(replicas.wanted - replicas.current) - 1);
}

// About as many pods as a controller, at its default rate, creates while a cached quota is still in use.
const PODS_PER_CACHE_PERIOD = 100;

/** Would the pod grow under a quota that others may have filled since it was read? */
function isNearQuota(pod: Pod, sizing: Sizing, { quotas, lackingReplicas }: Surroundings): boolean {
  const pods = BigInt(lackingReplicas + PODS_PER_CACHE_PERIOD);
  return quotas.some((quota) => {
    if (!quotaApplies(quota, pod, false)) return false;
    if (isBestEffort(pod) && !quotaApplies(quota, pod, true) && isResized(sizing)) return true;
    return [...quota.left].some(([key, left]) => {
      const { resource, side } = countedBy(key) ?? {};
      if (!resource || !side) return false;
      const wanted = quotaUse(
        pod,
        resource,
        side,
        sizing.containers.map((container) => container[resource].wanted),
      );
      return wanted > quotaUse(pod, resource, side, columnOf(pod, resource)) && left < wanted * pods;
    });
  });
}

const MAX_ANNOTATION_BYTES = 256 * 1024;

function annotationBytes({ annotations }: Pod): number {
  let bytes = 0;
  for (const [key, value] of annotations ?? []) bytes += key.length + Buffer.byteLength(value);
  return bytes;
}
