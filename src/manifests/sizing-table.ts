import * as z from 'zod/mini';
import type { Manifest } from '../kube/manifest.ts';
import { optional, tryParse } from '../kube/schema.ts';

/** The mutation policy's params: one SizingTable in each namespace, with the precomputed sizes of its workloads. */
export const TABLES = { apiVersion: 'vpa-webhook.io/v1', kind: 'SizingTable', plural: 'sizingtables' };
export const TABLE_NAME = 'vpa-webhook';

/** How the webhook would size one workload's pods, and how the mutation policy recognizes such a pod. */
export interface PreparedSizing {
  /** The pod's `sizeLines` before sizing, joined by `;`. */
  readonly original: string;
  /** The workload's selector. `present` says whether the pod must have the label (with one of `values`, if any). */
  readonly labels: readonly { readonly key: string; readonly values: readonly string[]; readonly present: boolean }[];
  /** The requests and limits to set. An empty value removes one. */
  readonly sizes: readonly {
    readonly container: number;
    readonly side: string;
    readonly resource: string;
    readonly value: string;
  }[];
  readonly annotations: Readonly<Record<string, string>>;
  /** The record annotation after the owner's UID, which the policy takes from the pod. Empty if no size changes. */
  readonly record: string;
  /** The Namespace's `freeze` annotation at sync time. If that changes, the entry stops applying at once. */
  readonly namespaceFreeze?: string;
}

/** By `apiVersion/Kind/name` of the workload. A name is known before its first pod is created, and a UID is not. */
export type PreparedSizings = Readonly<Record<string, PreparedSizing>>;

/** The settings that `sync` used, in flag syntax, so that `doctor` can compute the same entries. */
const settings = z.object({
  featureGates: z.string(),
  maxAllowedCpuBoost: z.string(),
  /** Any other sizing settings that were given. */
  others: optional(z.record(z.string(), z.string())),
});
export type TableSettings = z.infer<typeof settings>;

export interface SizingTable {
  readonly settings: TableSettings;
  readonly answers: PreparedSizings;
}

const table = z.object({ settings, answers: optional(z.record(z.string(), z.unknown())) });

/** The CRD's schema has validated each answer. */
export function readTable(object: unknown): SizingTable | undefined {
  const parsed = tryParse(table, object);
  return parsed && { ...parsed, answers: (parsed.answers ?? {}) as PreparedSizings };
}

export function tableManifest(namespace: string, content?: SizingTable, resourceVersion?: string): Manifest {
  const { apiVersion, kind } = TABLES;
  return { apiVersion, kind, metadata: { name: TABLE_NAME, namespace, resourceVersion }, ...content };
}
