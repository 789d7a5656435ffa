import type { Context } from 'aws-lambda';
import { ApiReads } from '../cluster/client/api.ts';
import { ClusterWriter } from '../cluster/client/writer.ts';
import { enrol } from '../enrol/enrol.ts';
import { followInventory } from '../enrol/inventory.ts';
import { messageOf } from '../errors.ts';
import { untrustedAuthorities } from '../installation/authorities.ts';
import { leaseRenewer } from '../installation/keep-lease.ts';
import { type ProbeResult, probe } from '../installation/probe.ts';
import { WEBHOOK_CONFIGURATION } from '../manifests/names.ts';
import { type Environment, settingsFromEnvironment } from '../settings/environment.ts';
import { scopeOf } from '../settings/sizing.ts';
import { type SyncReport, sync } from '../sync/sync.ts';
import { embeddedMetrics } from '../telemetry/cloudwatch.ts';
import type { Log } from '../telemetry/log.ts';
import { METRICS } from '../telemetry/metric-names.ts';
import { errorFields } from '../telemetry/stack.ts';
import { LEASE_NAME } from '../vpa/vpa.ts';
import { connectByEnvironment } from './connect.ts';
import { fallbackBeat } from './fallback.ts';

const SYNC_MS = 25_000;
// The fallback and `auto-vpa` must finish before the next beat is due.
const WORK_MS = 25_000;
const ROOT_CA_MS = 5000;

// The probe lasts as long as the API server waits for the webhook, which is 30 s at most.
const CALL_MS = 32_000;

interface Beat {
  readonly renewed: boolean;
  readonly error?: string;
}

/** Each event runs one beat. A failed beat logs why and resolves, because the next is due sooner than any retry. */
export async function heartbeatHandler(
  env: Environment,
  log: Log,
): Promise<(event: unknown, context?: Partial<Context>) => Promise<Beat>> {
  const settings = settingsFromEnvironment('heartbeat', env, (notice) => log('warn', notice));
  const lease = { name: LEASE_NAME, namespace: settings.updaterNamespace };
  const enforcing = settings.mode === 'enforce';
  const connection = await connectByEnvironment(env);
  const api = new ApiReads(connection);
  const writer = new ClusterWriter(connection, CALL_MS);
  const count = embeddedMetrics(env);
  const syncTables =
    enforcing && settings.mutationPolicy ? () => sync(api, writer, settings, Date.now() + SYNC_MS) : undefined;
  const renewLease = leaseRenewer({ api, writer, lease, configurations: [WEBHOOK_CONFIGURATION] });

  /** A failed read of the cluster's CAs must not fail the beat. */
  const countUntrustedCas = async ({ trusts }: ProbeResult): Promise<object> => {
    const untrusted = await untrustedAuthorities(api, lease.namespace, trusts, Date.now() + ROOT_CA_MS).catch(
      () => undefined,
    );
    if (untrusted?.length)
      log('warn', 'the cluster has a CA that the webhook does not trust: deploy again', { untrusted });
    return untrusted ? { [METRICS.untrustedCas]: untrusted.length } : {};
  };

  const readInventory = followInventory(api);
  const enrolWorkloads = async (deadline: number): Promise<void> => {
    const access = { readInventory, writer, deadline };
    try {
      const enrolled = await enrol(access, settings, { scope: scopeOf(settings), leaseNamespace: lease.namespace });
      if (enrolled) log(enrolled.notes.length > 0 ? 'warn' : 'info', 'kept the VPAs of auto-vpa', { enrolled });
    } catch (cause) {
      log('error', 'the VPAs of auto-vpa were not kept', errorFields(cause));
    }
  };

  const renew = async (context?: Partial<Context>): Promise<Beat> => {
    let synced: SyncReport | undefined;
    try {
      // Sync first, so that the SizingTables stay current even while the webhook is down.
      synced = await syncTables?.();
      const holder = context?.functionName ?? 'vpa-webhook';
      const probed = await (enforcing ? renewLease(holder) : probe(writer, lease.namespace));
      // A beat that leaves the Lease alone is counted too, so that the alarm still tells whether the webhook works.
      const counts = count({ [METRICS.renewed]: 1, ...(await countUntrustedCas(probed)) });
      if (enforcing) log('info', 'renewed the Lease', { synced, ...counts });
      else log('info', 'left the Lease alone', { mode: settings.mode, ...counts });
      return { renewed: enforcing };
    } catch (cause) {
      const error = messageOf(cause);
      log('error', 'the Lease was not renewed', { ...errorFields(cause), synced, ...count({ [METRICS.renewed]: 0 }) });
      return { renewed: false, error };
    }
  };

  const isUndoing = enforcing && settings.fallback === 'auto';
  const undoFailedSizes = isUndoing ? fallbackBeat({ api, writer, settings, log, count, syncTables }) : undefined;

  return async (_, context) => {
    // A socket that died while Lambda froze the process would hang a write until its timeout, and miss a renewal.
    connection.dropIdleSockets();
    const beat = await renew(context);
    // The fallback and `auto-vpa` run last, so that they never delay the Lease. They get at most half of the function's
    // remaining time, which leaves the rest for a write in progress.
    const deadline = Date.now() + Math.min(WORK_MS, (context?.getRemainingTimeInMillis?.() ?? 2 * WORK_MS) / 2);
    await Promise.all([undoFailedSizes?.(deadline), !beat.error && enrolWorkloads(deadline)]);
    return beat;
  };
}
