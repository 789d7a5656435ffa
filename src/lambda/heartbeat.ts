import type { Context } from 'aws-lambda';
import { messageOf } from '../admission/failure.ts';
import { connectByEnvironment } from '../cluster/access.ts';
import { ApiReads } from '../cluster/api.ts';
import { probe, renewLease } from '../cluster/lease.ts';
import { ClusterWriter } from '../cluster/writer.ts';
import { LEASE_NAME } from '../manifests/names.ts';
import {
  type Environment,
  fromEnvironment,
  required,
  sizingFromEnvironment,
  toBoolean,
  toList,
  toNamespace,
} from '../settings.ts';
import { type SyncReport, sync } from '../sync/sync.ts';
import { embeddedMetrics } from '../telemetry/cloudwatch.ts';
import type { Log } from '../telemetry/log.ts';
import { METRICS } from '../telemetry/metric-names.ts';

const SYNC_MS = 25_000;

// The probe lasts as long as the API server waits for the webhook, which is 30 s at most.
const CALL_MS = 32_000;

/** One beat for each event. A beat that fails says why and resolves: the next is due sooner than any retry. */
export async function heartbeatHandler(
  env: Environment,
  log: Log,
): Promise<(event: unknown, context?: Partial<Context>) => Promise<{ renewed: boolean; error?: string }>> {
  const lease = { name: LEASE_NAME, namespace: required(env, 'LEASE_NAMESPACE', toNamespace) };
  const syncing = fromEnvironment(env, 'SYNC', toBoolean);
  const settings = {
    ...sizingFromEnvironment(env),
    namespaces: {
      only: fromEnvironment(env, 'NAMESPACES', toList(toNamespace)),
      except: fromEnvironment(env, 'IGNORED_NAMESPACES', toList(toNamespace)),
    },
  };
  const connection = await connectByEnvironment(env);
  const api = new ApiReads(connection);
  const writer = new ClusterWriter(connection, CALL_MS);
  const count = embeddedMetrics(env);

  return async (_, context) => {
    let synced: SyncReport | undefined;
    try {
      // First, so that the answers stay current even while the webhook is down.
      if (syncing) synced = await sync(api, writer, settings, Date.now() + SYNC_MS);
      await probe(writer, lease.namespace);
      await renewLease(writer, lease, context?.functionName ?? 'vpa-webhook');
      log('info', 'renewed the Lease', { synced, ...count({ [METRICS.renewed]: 1 }) });
      return { renewed: true };
    } catch (cause) {
      const error = messageOf(cause);
      log('error', 'the Lease was not renewed', { error, synced, ...count({ [METRICS.renewed]: 0 }) });
      return { renewed: false, error };
    }
  };
}
