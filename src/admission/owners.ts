import { groupOf, isApiVersion, isDnsSubdomain } from '../kube/names.ts';
import { builtInOwner, deploymentNameOf, nameOf, type Owner, type OwnerRef } from '../kube/owner.ts';
import type { ClusterReader, ReadContext } from './reader.ts';

export interface Link {
  readonly ref: OwnerRef;
  readonly owner: Owner;
}

export interface OwnerChain {
  /** The pod's owners, from its controller up to the owner that a VPA must target. */
  readonly links: readonly Link[];
  /** The reference at which the walk ended early, and why. */
  readonly end?: { readonly ref: OwnerRef; readonly why: 'missing' | 'unscalable' | 'invalid' | 'endless' };
}

const MAX_DEPTH = 10;

export function isNode({ apiVersion, kind }: OwnerRef): boolean {
  return kind === 'Node' && groupOf(apiVersion) === '';
}

/** Guesses the Deployment of a ReplicaSet, or the CronJob of a Job, from its name. Only a read can confirm it. */
export function likelyOwnerOf(ref: OwnerRef): OwnerRef | undefined {
  const kind = isValid(ref) && builtInOwner(ref)?.kind;
  const deployment = kind === 'ReplicaSet' && deploymentNameOf(ref.name);
  if (deployment) return { apiVersion: 'apps/v1', kind: 'Deployment', name: deployment };
  // A CronJob names each Job after the minute for which it was scheduled.
  const cronJob = kind === 'Job' && /^(.*[a-z0-9])-\d{8,}$/.exec(ref.name)?.[1];
  return cronJob ? { apiVersion: 'batch/v1', kind: 'CronJob', name: cronJob } : undefined;
}

/** The name of the target that a pod's VPA probably has. Undefined if the owner reference is invalid. */
export function likelyTargetNameOf(controller: OwnerRef): string | undefined {
  return isValid(controller) ? (likelyOwnerOf(controller) ?? controller).name : undefined;
}

export async function walkOwners(
  reader: ClusterReader,
  namespace: string,
  controller: OwnerRef,
  context: ReadContext,
): Promise<OwnerChain> {
  const guess = reader.lacksOwner?.(namespace, controller, context) ? likelyOwnerOf(controller) : undefined;
  const guessed = guess && reader.owner(namespace, guess, context);
  guessed?.catch(() => {});

  const links: Link[] = [];
  for (let next: OwnerRef | undefined = controller; next; ) {
    const ref: OwnerRef = next;
    if (!isValid(ref)) return { links, end: { ref, why: 'invalid' } };
    if (links.length === MAX_DEPTH || links.some((link) => isSame(link.ref, ref))) {
      return { links, end: { ref, why: 'endless' } };
    }
    const owner = await (guessed && isSame(guess, ref) ? guessed : reader.owner(namespace, ref, context));
    if (typeof owner === 'string') return { links, end: { ref, why: owner } };
    links.push({ ref, owner });
    // Only the pod's controller is identified by UID. Higher owners are identified by name, so revisions share them.
    next = owner.controller && {
      apiVersion: owner.controller.apiVersion,
      kind: owner.controller.kind,
      name: owner.controller.name,
    };
  }
  return { links };
}

function isValid({ apiVersion, kind, name }: OwnerRef): boolean {
  return isApiVersion(apiVersion) && isDnsSubdomain(name) && /^[A-Za-z][-A-Za-z0-9]{0,62}$/.test(kind);
}

function isSame(a: OwnerRef, b: OwnerRef): boolean {
  return nameOf(a) === nameOf(b) && groupOf(a.apiVersion) === groupOf(b.apiVersion);
}

/** The owner that a VPA must target: the topmost one, or the one below a custom owner that has no /scale. */
export function targetOf({ links, end }: OwnerChain): Link | undefined {
  if (end && (end.why === 'invalid' || end.why === 'endless' || builtInOwner(end.ref))) return undefined;
  return links.at(-1);
}
