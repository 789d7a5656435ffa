import * as z from 'zod/mini';
import type { ApiReads, Terms } from '../cluster/client/api.ts';
import { NAMESPACES, VPAS } from '../cluster/readers/collections.ts';
import { Mirror } from '../cluster/readers/mirror.ts';
import { fieldOf } from '../cluster/readers/raw-json.ts';
import type { Collection } from '../cluster/readers/snapshot.ts';
import { failedWith } from '../errors.ts';
import { controllerRef, type OwnerRef } from '../kube/owner.ts';
import { optional, parse } from '../kube/schema.ts';
import type { Labels } from '../kube/selector.ts';
import { ENROLLED_KINDS } from '../manifests/rbac.ts';
import { toCandidate } from '../vpa/match.ts';
import { policyAnnotationsOf } from '../vpa/policy/annotations.ts';

/** The fields of a Namespace, a workload or a VPA that enrolment reads. */
export interface Entry extends OwnerRef {
  readonly namespace: string;
  readonly controller?: OwnerRef;
  readonly beingDeleted: boolean;
  /** Only the `vpa-webhook.io/` annotations. */
  readonly annotations: Labels;
}

export interface VpaEntry extends Entry {
  readonly managedBy: unknown;
  readonly target?: Omit<OwnerRef, 'apiVersion'> & { readonly apiVersion?: string };
  readonly updateMode: unknown;
}

export interface Inventory {
  readonly namespaces: readonly Entry[];
  readonly workloads: readonly Entry[];
  readonly vpas: readonly VpaEntry[];
  /** Workloads in an Argo Rollout's `workloadRef`. The Rollout owns the pods, so a VPA for these would size nothing. */
  readonly lenders?: readonly string[];
}

export const MANAGED_BY = 'app.kubernetes.io/managed-by';

const text = optional(z.string());
const header = z.object({
  metadata: z.object({
    name: z.string(),
    namespace: text,
    uid: text,
    deletionTimestamp: text,
    // An object with too many ownerReferences to parse must not fail the list. It counts as owned by something else.
    ownerReferences: z.catch(controllerRef, { apiVersion: '', kind: '', name: '' }),
  }),
});

export function toEntry({ apiVersion, kind }: Pick<Collection, 'apiVersion' | 'kind'>, json: unknown): Entry {
  const { name, namespace = '', uid, deletionTimestamp, ownerReferences } = parse(header, json, `a ${kind}`).metadata;
  const annotations = policyAnnotationsOf(json);
  return {
    apiVersion,
    kind,
    name,
    namespace,
    uid,
    controller: ownerReferences,
    beingDeleted: !!deletionTimestamp,
    annotations,
  };
}

export function toVpaEntry(json: unknown): VpaEntry {
  const entry = toEntry(VPAS, json);
  return {
    ...entry,
    managedBy: fieldOf(json, 'metadata', 'labels', MANAGED_BY),
    // Pass only the name: the Kubernetes client turns `creationTimestamp` into a Date, which `toCandidate` rejects.
    target: toCandidate({ metadata: { name: entry.name }, spec: fieldOf(json, 'spec') })?.target,
    updateMode: fieldOf(json, 'spec', 'updatePolicy', 'updateMode'),
  };
}

export type InventoryReader = (terms: Terms) => Promise<Inventory>;

const ROLLOUTS = { apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout', plural: 'rollouts' };

/** The workload in an Argo Rollout's `spec.workloadRef`, as `namespace/Kind/name`. */
export function lenderKeyOf(json: unknown): string | undefined {
  const [kind, name] = ['kind', 'name'].map((field) => fieldOf(json, 'spec', 'workloadRef', field));
  return name ? `${fieldOf(json, 'metadata', 'namespace')}/${kind}/${name}` : undefined;
}

/**
 * The first read lists each kind, as metadata only except for VPAs and Rollouts. Later reads fetch only the changes. A
 * read rejects unless every list is complete, because a plan made from partial lists would be wrong.
 */
export function followInventory(api: ApiReads): InventoryReader {
  const follow = (collection: Collection): Mirror<Entry> =>
    new Mirror(api, collection, (json) => toEntry(collection, json), { metadataOnly: true });
  const vpas = new Mirror(api, VPAS, toVpaEntry);
  const rollouts = new Mirror(api, ROLLOUTS, lenderKeyOf);
  const mirrors = [NAMESPACES, ...ENROLLED_KINDS].map(follow);
  // Most clusters have no Argo Rollouts, and a hand-written role may lack permission to list them.
  const ifAbsent = (error: unknown): string[] => {
    if (failedWith(error, 'not-found', 'forbidden')) return [];
    throw error;
  };
  return async (terms) => {
    const [ofVpas, lenders, namespaces = [], ...workloads] = await Promise.all([
      vpas.read(terms),
      rollouts.read(terms).catch(ifAbsent),
      ...mirrors.map((each) => each.read(terms)),
    ]);
    return { namespaces, workloads: workloads.flat(), vpas: ofVpas, lenders };
  };
}
