import { hostname } from 'node:os';
import { ApiReads } from '../cluster/client/api.ts';
import type { Connection } from '../cluster/client/connection.ts';
import { ClusterWriter } from '../cluster/client/writer.ts';
import { leaseRenewer } from '../installation/keep-lease.ts';
import { ENFORCING_CONFIGURATIONS, SERVE_CONFIGURATION } from '../manifests/names.ts';
import type { Log } from '../telemetry/log.ts';
import { errorFields } from '../telemetry/stack.ts';
import type { Registration } from './registration.ts';
import { repeat } from './repeat.ts';

// The API server takes a moment to notice a new configuration, so the first few tries come quickly.
const FIRST_WAITS_MS = [1000, 1000, 2000, 4000];

/** Probes the webhook and renews the Lease until `signal` aborts. */
export function keepLease(
  connection: Connection,
  { flags, leaseNamespace }: Registration,
  log: Log,
  count: (renewed: boolean) => void,
  signal: AbortSignal,
): Promise<void> {
  const { statusLeaseName, statusLeaseUpdateInterval: intervalMs } = flags;
  const lease = { name: statusLeaseName, namespace: leaseNamespace };
  const renewLease = leaseRenewer({
    // A separate client, so that these reads do not count against admission's rate limit.
    api: new ApiReads(connection),
    // The probe lasts as long as the API server waits for the webhook.
    writer: new ClusterWriter(connection, flags.webhookTimeoutSeconds * 1000 + 5000),
    lease,
    configurations: flags.registerWebhook ? [SERVE_CONFIGURATION] : ENFORCING_CONFIGURATIONS,
    signal,
  });
  const waits = [...FIRST_WAITS_MS];
  const name = `${lease.namespace}/${lease.name}`;
  let renewing = false;
  const nextWaitMs = (): number => Math.min(waits.shift() ?? intervalMs, intervalMs);
  return repeat(nextWaitMs, signal, async () => {
    try {
      await renewLease(hostname());
      if (!renewing) log('info', 'renewing the Lease', { lease: name });
      renewing = true;
      waits.length = 0;
    } catch (error) {
      if (signal.aborted) return;
      log('error', 'the Lease was not renewed', { lease: name, ...errorFields(error) });
      renewing = false;
    }
    count(renewing);
  });
}
