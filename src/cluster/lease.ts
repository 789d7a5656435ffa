import { PROBE_NAME, PROBE_OK, PROBE_RESULT, PROBE_TRUSTS } from '../admission/probe.ts';
import type { Manifest } from '../kube/manifest.ts';
import { isObject } from '../kube/schema.ts';
import type { ClusterWriter } from './writer.ts';

export interface LeaseRef {
  readonly name: string;
  readonly namespace: string;
}

/** The updater evicts only while the Lease is younger than this. */
export const LEASE_SECONDS = 60;

/** The webhook could not be shown to work, so the updater must not be told that it does. */
class ProbeError extends Error {
  override readonly name = 'ProbeError';
}

export function leaseManifest(metadata: LeaseRef): Manifest {
  return { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata };
}

export interface ProbeAnswer {
  /** Undefined if the webhook did not answer. */
  readonly result?: string;
  readonly trusts: readonly string[];
}

export async function sendProbe(writer: ClusterWriter, namespace: string): Promise<ProbeAnswer> {
  const annotations = (await writer.dryRun(leaseManifest({ name: PROBE_NAME, namespace })))?.metadata.annotations;
  return { result: annotations?.[PROBE_RESULT], trusts: annotations?.[PROBE_TRUSTS]?.split(',') ?? [] };
}

/** Resolves only if the API server called the registered webhook, and the webhook could read the cluster. */
export async function probe(writer: ClusterWriter, namespace: string): Promise<void> {
  const { result } = await sendProbe(writer, namespace);
  if (result === undefined) {
    throw new ProbeError(
      'the API server got no answer from the webhook: its configuration is missing or lacks the rule for the probe, or its URL is wrong or cannot be reached',
    );
  }
  if (result !== PROBE_OK) throw new ProbeError(`the webhook cannot read the cluster: ${result}`);
}

/** Call it only after a probe. The updater trusts a Lease that was just created as it does one just renewed. */
export async function renewLease(writer: ClusterWriter, { name, namespace }: LeaseRef, holder: string): Promise<void> {
  const blank = leaseManifest({ name, namespace });
  const stored = await writer.get(blank);
  const spec = {
    ...(isObject(stored?.spec) ? stored.spec : {}),
    holderIdentity: holder,
    leaseDurationSeconds: LEASE_SECONDS,
    // The API server demands six fractional digits.
    renewTime: new Date().toISOString().replace('Z', '000Z'),
  };
  // A conflict means that another replica has renewed it this moment.
  await (stored ? writer.update({ ...stored, spec }) : writer.create({ ...blank, spec }));
}
