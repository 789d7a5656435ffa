import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../admission/failure.ts';
import { ClusterWriter } from '../../cluster/writer.ts';
import { sync } from '../../sync/sync.ts';
import { stdoutLog } from '../../telemetry/log.ts';
import { connect, PATIENCE_MS } from '../cluster.ts';
import { type ClusterFlags, type ScopeFlags, type SizingFlags, sizingOf } from '../options.ts';
import { stopSignal } from '../stop.ts';

export interface SyncFlags extends ClusterFlags, ScopeFlags, SizingFlags {
  readonly once?: boolean;
  readonly interval: number;
}

export async function runSync(flags: SyncFlags): Promise<void> {
  const { api, connection } = await connect(flags);
  const writer = new ClusterWriter(connection);
  const settings = { ...sizingOf(flags), namespaces: { only: flags.namespaces, except: flags.ignoredNamespaces } };
  const once = async (): Promise<void> =>
    stdoutLog('info', 'synced', await sync(api, writer, settings, Date.now() + PATIENCE_MS));
  if (flags.once) return once();

  const signal = stopSignal();
  do {
    await once().catch((error: unknown) => stdoutLog('error', 'the sync failed', { error: messageOf(error) }));
  } while (await sleep(flags.interval, true, { signal }).catch(() => false));
}
