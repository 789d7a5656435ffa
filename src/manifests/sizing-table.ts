import * as z from 'zod/mini';
import type { Manifest } from '../kube/manifest.ts';
import { optional, tryParse } from '../kube/schema.ts';

/** The mutation policy's params: one table of prepared answers in each namespace. */
export const TABLES = { apiVersion: 'vpa-webhook.io/v1', kind: 'SizingTable', plural: 'sizingtables' };
export const TABLE_NAME = 'vpa-webhook';

/** What the webhook does to one workload's pods, and how the policy knows such a pod. */
export interface PreparedSizing {
  /** The pod's `sizeLines` before sizing, joined by `;`. */
  readonly original: string;
  /** The pod has the label, with one of the values if any are listed, exactly when `present`. */
  readonly labels: readonly { readonly key: string; readonly values: readonly string[]; readonly present: boolean }[];
  /** An empty value removes the amount. */
  readonly sizes: readonly {
    readonly container: number;
    readonly side: string;
    readonly resource: string;
    readonly value: string;
  }[];
  readonly annotations: Readonly<Record<string, string>>;
  /** The record's text after the owner's UID, which only the pod can tell. Empty if no size changes. */
  readonly record: string;
  /** The Namespace's `freeze` annotation, if it had one. A new one takes effect at once, and not at the next sync. */
  readonly namespaceFreeze?: string;
}

/** By `apiVersion/Kind/name` of the workload. A name is known before its first pod is created, and a UID is not. */
export type PreparedSizings = Readonly<Record<string, PreparedSizing>>;

/** As flags, so that `doctor` can work the answers out as `sync` did. */
const settings = z.object({
  featureGates: z.string(),
  maxAllowedCpuBoost: z.string(),
  /** Whichever others that decide a size were given. */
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
