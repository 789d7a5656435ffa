import { groupOf, isApiVersion, isDnsSubdomain } from '../kube/names.ts';
import { builtInOwner, nameOf, type Owner, type OwnerRef } from '../kube/owner.ts';
import type { ClusterReader, ReadContext } from './reader.ts';

export interface Link {
  readonly ref: OwnerRef;
  readonly owner: Owner;
}

export interface OwnerChain {
  /** The owners that count, from the pod's own up to the one that a VPA must target. */
  readonly links: readonly Link[];
  /** The reference at which the walk ended early, and why. */
  readonly end?: { readonly ref: OwnerRef; readonly why: 'missing' | 'unscalable' | 'invalid' | 'endless' };
}

const MAX_DEPTH = 10;

export function isNode({ apiVersion, kind }: OwnerRef): boolean {
  return kind === 'Node' && groupOf(apiVersion) === '';
}

export async function walkOwners(
  reader: ClusterReader,
  namespace: string,
  controller: OwnerRef,
  context: ReadContext,
): Promise<OwnerChain> {
  const links: Link[] = [];
  for (let next: OwnerRef | undefined = controller; next; ) {
    const ref: OwnerRef = next;
    if (!isApiVersion(ref.apiVersion) || !isDnsSubdomain(ref.name) || !/^[A-Za-z][-A-Za-z0-9]{0,62}$/.test(ref.kind)) {
      return { links, end: { ref, why: 'invalid' } };
    }
    if (links.length === MAX_DEPTH || links.some((link) => isSame(link.ref, ref))) {
      return { links, end: { ref, why: 'endless' } };
    }
    const owner = await reader.owner(namespace, ref, context);
    if (typeof owner === 'string') return { links, end: { ref, why: owner } };
    links.push({ ref, owner });
    // Only the pod's own owner is told apart by UID. Those above it are shared by name across revisions.
    next = owner.controller && {
      apiVersion: owner.controller.apiVersion,
      kind: owner.controller.kind,
      name: owner.controller.name,
    };
  }
  return { links };
}

function isSame(a: OwnerRef, b: OwnerRef): boolean {
  return nameOf(a) === nameOf(b) && groupOf(a.apiVersion) === groupOf(b.apiVersion);
}

/** The topmost owner that counts. A custom owner that does not count leaves the one below it on top. */
export function targetOf({ links, end }: OwnerChain): Link | undefined {
  if (end && (end.why === 'invalid' || end.why === 'endless' || builtInOwner(end.ref))) return undefined;
  return links.at(-1);
}
