import type { ApiReads } from '../cluster/client/api.ts';
import type { ClusterWriter } from '../cluster/client/writer.ts';
import type { Manifest, ManifestRef } from '../kube/manifest.ts';
import { ADMISSION_API, configurationNamed, MUTATION_POLICY, PREVIEW_CONFIGURATION } from '../manifests/names.ts';
import { pausedSince, withPause } from '../manifests/pause.ts';
import { LEASE_NAME } from '../vpa/vpa.ts';
import { edit } from './edit.ts';
import { findLeases, type LeaseRef, leaseManifest } from './lease.ts';
import { servedMutationVersion } from './mutation-version.ts';
import { findUpstream } from './updater.ts';
import { installedSettings, isOurs, listWebhooks, type Webhook } from './webhooks.ts';

export interface Access {
  readonly api: ApiReads;
  readonly writer: ClusterWriter;
  readonly deadline: number;
  /** Aborts the work before the deadline. */
  readonly signal?: AbortSignal;
}

/** The objects that a pause covers: our webhook configurations, and the mutation policy if there is one. */
export function readPausable(access: Access): Promise<Manifest[]> {
  return forEachPausable(access, (object) => access.writer.get(object));
}

/** Pauses as of `since`, or with undefined, resumes. Resolves with the objects as they were. */
export function setPause(access: Access, since: string | undefined): Promise<Manifest[]> {
  // No admission webhook is called for these objects, so they can be written while ours is down.
  return forEachPausable(access, (object) =>
    edit(access.writer, object, (stored) => withPause(stored, since && (pausedSince(stored) ?? since))),
  );
}

async function forEachPausable(
  { api, deadline }: Access,
  act: (object: ManifestRef) => Promise<Manifest | undefined>,
): Promise<Manifest[]> {
  const onWebhooks = async (): Promise<(Manifest | undefined)[]> =>
    Promise.all(
      (await listWebhooks(api, deadline)).filter(isOurs).map((each) => act(configurationNamed(each.configuration))),
    );
  const onPolicy = async (): Promise<Manifest | undefined> => {
    const version = await servedMutationVersion(api, deadline);
    const metadata = { name: MUTATION_POLICY };
    return version && act({ apiVersion: `${ADMISSION_API}/${version}`, kind: 'MutatingAdmissionPolicy', metadata });
  };
  // Wait for both, so that a failure to pause one does not keep the other from being paused.
  const both = [onWebhooks(), onPolicy()];
  await Promise.allSettled(both);
  return (await Promise.all(both)).flat().filter((object) => object !== undefined);
}

/** The Leases that our installations renew. */
export async function findOurLeases(access: Access): Promise<LeaseRef[]> {
  const ours = (await listWebhooks(access.api, access.deadline)).filter(isOurs).filter(keepsLease);
  return (await Promise.all(ours.map((each) => leasesOf(each, access)))).flat();
}

/**
 * Stops the updater at once, and resolves with the Leases that existed. They are deleted because the updater trusts a
 * Lease created under a minute ago, whatever its renewTime. The heartbeat recreates it once its probe passes.
 */
export async function dropLeases(writer: ClusterWriter, leases: readonly LeaseRef[]): Promise<LeaseRef[]> {
  const dropped: LeaseRef[] = [];
  for (const lease of leases) {
    if (!(await writer.get(leaseManifest(lease)))) continue;
    await writer.delete(leaseManifest(lease));
    dropped.push(lease);
  }
  return dropped;
}

/** If our installation does not enforce, upstream's admission controller renews the Lease. */
function keepsLease(webhook: Webhook): boolean {
  const { mode = 'enforce' } = installedSettings(webhook);
  return mode === 'enforce' && webhook.configuration !== PREVIEW_CONFIGURATION;
}

async function leasesOf(webhook: Webhook, { api, deadline }: Access): Promise<LeaseRef[]> {
  const { updaterNamespace } = installedSettings(webhook);
  if (updaterNamespace) return [{ name: LEASE_NAME, namespace: updaterNamespace }];
  const leases = await findLeases(api, deadline);
  if (leases.length > 0) return leases.map(({ name, namespace }) => ({ name, namespace }));
  // The Lease is already gone, or `serve` renews it under another name, so see which one the updater reads.
  const upstream = await findUpstream(api, deadline).catch(() => undefined);
  return upstream?.updaters.slice(0, 1).map(({ lease }) => lease) ?? [];
}
