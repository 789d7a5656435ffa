import * as z from 'zod/mini';
import type { ApiReads } from '../cluster/client/api.ts';
import type { Manifest } from '../kube/manifest.ts';
import { optional, parse, time } from '../kube/schema.ts';
import { LEASE_NAME } from '../vpa/vpa.ts';

export interface LeaseRef {
  readonly name: string;
  readonly namespace: string;
}

export interface StoredLease extends LeaseRef {
  /** The time since the Lease was last renewed, or else created. */
  readonly ageMs: number;
  readonly holderIdentity?: string;
  readonly leaseDurationSeconds?: number;
}

/** The updater evicts only while the Lease is younger than this. */
export const LEASE_SECONDS = 60;

const LEASES = { apiVersion: 'coordination.k8s.io/v1', plural: 'leases' };

export function leaseManifest(metadata: Manifest['metadata']): Manifest {
  return { apiVersion: LEASES.apiVersion, kind: 'Lease', metadata };
}

const lease = z.object({
  metadata: z.object({ name: z.string(), namespace: z.string(), creationTimestamp: time }),
  spec: optional(
    z.object({ holderIdentity: optional(z.string()), renewTime: time, leaseDurationSeconds: optional(z.number()) }),
  ),
});

function parseLease(json: unknown): StoredLease {
  const { metadata, spec: { renewTime, ...spec } = {} } = parse(lease, json, 'a Lease');
  const { name, namespace, creationTimestamp = 0 } = metadata;
  return { ...spec, name, namespace, ageMs: Date.now() - (renewTime ?? creationTimestamp) };
}

export async function readLease(api: ApiReads, ref: LeaseRef, deadline: number): Promise<StoredLease | undefined> {
  const json = await api.get({ ...LEASES, ...ref }, deadline);
  return json ? parseLease(json) : undefined;
}

/** The Leases of that name in every namespace, the freshest first. */
export async function findLeases(api: ApiReads, deadline: number, name = LEASE_NAME): Promise<StoredLease[]> {
  const { items } = await api.list(LEASES, deadline, parseLease, { fieldSelector: `metadata.name=${name}` });
  return items.sort((a, b) => a.ageMs - b.ageMs);
}
