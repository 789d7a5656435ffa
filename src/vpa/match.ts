import * as z from 'zod/mini';
import { nameOf, type OwnerRef } from '../kube/owner.ts';
import { check, MalformedError, optional } from '../kube/schema.ts';
import { parseVpa, type Vpa } from './vpa.ts';

/** A VPA that is known by its target and age. The rest is parsed when a pod first needs it. */
export interface Candidate {
  readonly name: string;
  readonly created: string;
  readonly target: { readonly apiVersion?: string; readonly kind: string; readonly name: string };
  readonly read: () => Vpa | MalformedError;
}

/** A namespace's VPAs by `Kind/name` of their target, oldest first. */
export type VpaIndex = ReadonlyMap<string, readonly Candidate[]>;

const header = z.object({
  metadata: z.object({ name: z.string(), creationTimestamp: optional(z.string()) }),
  spec: z.object({
    targetRef: z.object({ apiVersion: optional(z.string()), kind: z.string(), name: z.string() }),
    updatePolicy: z.optional(z.unknown()),
    resourcePolicy: z.optional(z.unknown()),
    startupBoost: z.optional(z.unknown()),
  }),
  status: z.catch(optional(z.object({ recommendation: z.optional(z.unknown()) })), undefined),
});

/** Undefined for a VPA that names no target, and so can apply to no pod. */
export function toCandidate(json: unknown): Candidate | undefined {
  const result = check(header, json);
  if (!('value' in result)) return undefined;
  const { metadata, spec, status } = result.value;
  let parsed: Vpa | MalformedError | undefined;
  return {
    name: metadata.name,
    // A manifest that is not stored yet has no timestamp, and is younger than any that is.
    created: metadata.creationTimestamp ?? 'not yet',
    target: spec.targetRef,
    read: () => (parsed ??= parseVpa(metadata.name, { spec, status })),
  };
}

export function indexVpas(candidates: readonly Candidate[]): VpaIndex {
  const index = new Map<string, Candidate[]>();
  for (const candidate of candidates) {
    const key = nameOf(candidate.target);
    const rivals = index.get(key);
    if (rivals) rivals.push(candidate);
    else index.set(key, [candidate]);
  }
  // The API server's timestamps are all UTC and of one length, so they sort as text.
  for (const rivals of index.values()) rivals.sort((a, b) => compare(a.created, b.created) || compare(a.name, b.name));
  return index;
}

function compare(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}

export interface Match {
  readonly winner?: Vpa;
  /** The other VPAs on the same target. */
  readonly passedOver: readonly { readonly name: string; readonly why: string }[];
  /** Those that might have won if they could be read. */
  readonly unreadable: readonly MalformedError[];
}

export function matchVpa(index: VpaIndex, target: OwnerRef): Match {
  let winner: Vpa | undefined;
  const passedOver: { name: string; why: string }[] = [];
  const unreadable: MalformedError[] = [];
  for (const { name, read } of index.get(nameOf(target)) ?? []) {
    const vpa = read();
    if (vpa instanceof MalformedError) {
      passedOver.push({ name, why: `it cannot be read (${vpa.message})` });
      if (!winner) unreadable.push(vpa);
    } else if (vpa.mode === 'Off' && !hasBoost(vpa)) {
      passedOver.push({ name, why: 'its updateMode is Off' });
    } else if (winner) {
      passedOver.push({ name, why: `${winner.name} comes first: the oldest wins, then the first by name` });
    } else {
      winner = vpa;
    }
  }
  return { winner, passedOver, unreadable };
}

function hasBoost({ startupBoost, policies }: Vpa): boolean {
  return startupBoost !== undefined || policies.some((policy) => policy.startupBoost);
}
