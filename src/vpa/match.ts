import * as z from 'zod/mini';
import { MalformedError } from '../errors.ts';
import { groupBy } from '../kube/groups.ts';
import { nameOf, type OwnerRef } from '../kube/owner.ts';
import { lenient, optional, tryParse } from '../kube/schema.ts';
import { policyAnnotationsOf } from './policy/annotations.ts';
import { hasBoost, parseVpa, type Vpa } from './vpa.ts';

/** A VPA of which only the name, age and target are parsed. `read` parses the rest when a pod first needs it. */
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
  status: lenient(z.object({ recommendation: z.optional(z.unknown()), conditions: z.optional(z.unknown()) })),
});

/** Undefined for a VPA that names no target, and so can apply to no pod. */
export function toCandidate(json: unknown): Candidate | undefined {
  const { metadata, spec, status } = tryParse(header, json) ?? {};
  if (!metadata || !spec) return undefined;
  const annotations = Object.fromEntries(policyAnnotationsOf(json));
  let parsed: Vpa | MalformedError | undefined;
  return {
    name: metadata.name,
    // A VPA that is not created yet has no timestamp. `not yet` sorts after every timestamp, so it is the youngest.
    created: metadata.creationTimestamp ?? 'not yet',
    target: spec.targetRef,
    read: () => (parsed ??= parseVpa(metadata.name, { metadata: { ...metadata, annotations }, spec, status })),
  };
}

export function indexVpas(candidates: readonly Candidate[]): VpaIndex {
  const index = groupBy(candidates, ({ target }) => nameOf(target));
  // The API server's timestamps are all UTC and of one length, so they sort as text.
  for (const rivals of index.values()) rivals.sort((a, b) => compare(a.created, b.created) || compare(a.name, b.name));
  return index;
}

function compare(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}

/** Another VPA on the same target, and why it does not apply. */
export type IgnoredVpa = { readonly name: string } & (
  | { readonly reason: 'unreadable'; readonly error: MalformedError }
  | { readonly reason: 'update-mode-off'; readonly vpa: Vpa }
  | { readonly reason: 'outranked'; readonly by: string }
);

export interface Match {
  readonly winner?: Vpa;
  readonly ignored: readonly IgnoredVpa[];
  /** The errors of malformed VPAs that might otherwise have won. */
  readonly unreadable: readonly MalformedError[];
}

export function matchVpa(index: VpaIndex, target: OwnerRef): Match {
  let winner: Vpa | undefined;
  const ignored: IgnoredVpa[] = [];
  const unreadable: MalformedError[] = [];
  for (const { name, read } of index.get(nameOf(target)) ?? []) {
    const vpa = read();
    if (vpa instanceof MalformedError) {
      ignored.push({ name, reason: 'unreadable', error: vpa });
      if (!winner) unreadable.push(vpa);
    } else if (vpa.mode === 'Off' && !hasBoost(vpa)) {
      ignored.push({ name, reason: 'update-mode-off', vpa });
    } else if (winner) {
      ignored.push({ name, reason: 'outranked', by: winner.name });
    } else {
      winner = vpa;
    }
  }
  return { winner, ignored, unreadable };
}

/** Why no VPA applies to a pod. */
export const NO_VPA_REASONS = [
  'no-controller',
  'no-vpa',
  'owner-missing',
  'owner-unscalable',
  'owner-invalid',
  'owner-endless',
  'vpa-off',
  'vpa-unreadable',
  'no-selector',
  'labels-differ',
] as const;
