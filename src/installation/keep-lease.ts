import type { V1OwnerReference } from '@kubernetes/client-node';
import type { ApiReads } from '../cluster/client/api.ts';
import type { ClusterWriter } from '../cluster/client/writer.ts';
import { ProbeError } from '../errors.ts';
import type { Manifest } from '../kube/manifest.ts';
import { isObject } from '../kube/schema.ts';
import { configurationNamed, UPDATER_CONDITION, UPDATER_WEBHOOK_NAME } from '../manifests/names.ts';
import { webhookEntryOf } from '../manifests/webhook.ts';
import { LEASE_SECONDS, type LeaseRef, leaseManifest } from './lease.ts';
import { type ProbeResult, probe } from './probe.ts';
import { UpdaterGuard } from './unreviewed-updater.ts';

export interface LeaseOptions {
  readonly api: ApiReads;
  readonly writer: ClusterWriter;
  readonly lease: LeaseRef;
  /** The names that our webhook configuration may have. */
  readonly configurations: readonly string[];
  readonly signal?: AbortSignal;
}

/** Renews the Lease, or rejects with the reason why the updater must not act. */
export type RenewLease = (holder: string) => Promise<ProbeResult>;

export function leaseRenewer({ api, writer, lease, configurations, signal }: LeaseOptions): RenewLease {
  const guard = new UpdaterGuard(api, signal);
  const blank = leaseManifest({ name: lease.name, namespace: lease.namespace });

  return async (holder) => {
    // Read the Lease and the configurations before the probe. If a pause then deletes the Lease, our write conflicts
    // and does not restore it. If a configuration is deleted, the garbage collector deletes the Lease that we write.
    const stored = await writer.get(blank);
    const read = await Promise.all(configurations.map((name) => writer.get(configurationNamed(name))));
    const owners = read
      .filter((each) => each !== undefined)
      .filter((each) => webhookEntryOf(each, UPDATER_WEBHOOK_NAME));

    const probed = await probe(writer, lease.namespace);
    const conditions = webhookEntryOf(owners[0], UPDATER_WEBHOOK_NAME)?.matchConditions;
    const condition = conditions?.find(({ name }) => name === UPDATER_CONDITION)?.expression;
    await guard.check({ lease, updaterUser: probed.settings?.updaterUser, condition });
    signal?.throwIfAborted();

    const renewed = renew(stored ?? blank, holder, owners);
    const written = await (stored ? writer.update(renewed) : writer.create(renewed));
    // If the Lease still exists after a conflict, another replica has renewed it meanwhile.
    if (!(written ?? (await writer.get(blank)))) throw new ProbeError('the Lease was deleted during the probe');
    return probed;
  };
}

function renew(lease: Manifest, holder: string, owners: readonly Manifest[]): Manifest {
  const ownerReferences = owners.map(
    ({ apiVersion, kind, metadata: { name, uid = '' } }): V1OwnerReference => ({ apiVersion, kind, name, uid }),
  );
  return {
    ...lease,
    metadata: { ...lease.metadata, ...(owners.length > 0 && { ownerReferences }) },
    spec: {
      ...(isObject(lease.spec) ? lease.spec : {}),
      holderIdentity: holder,
      leaseDurationSeconds: LEASE_SECONDS,
      // The API server demands six fractional digits.
      renewTime: new Date().toISOString().replace('Z', '000Z'),
    },
  };
}
