import { setTimeout as sleep } from 'node:timers/promises';
import { ClusterWriter } from '../../cluster/client/writer.ts';
import { readSettings, type SettingTexts } from '../../settings/read.ts';
import type { SettingsOf } from '../../settings/table.ts';
import { sync } from '../../sync/sync.ts';
import { sizingSettingsOfWebhook } from '../../sync/webhook-settings.ts';
import { stdoutLog } from '../../telemetry/log.ts';
import { errorFields } from '../../telemetry/stack.ts';
import { connect, TIMEOUT_MS } from '../cluster.ts';
import type { ClusterFlags } from '../options.ts';
import { stopSignal } from '../stop.ts';

export interface SyncFlags extends ClusterFlags {
  readonly once?: boolean;
  readonly interval: number;
}

export async function runSync(flags: SyncFlags, given: SettingsOf<'sync'>): Promise<void> {
  const { api, connection } = await connect(flags);
  const writer = new ClusterWriter(connection);
  let ofWebhook: SettingTexts | undefined;
  const once = async (): Promise<void> => {
    // The SizingTables must apply the webhook's guards, so its last known settings fill in for missing flags.
    ofWebhook = (await sizingSettingsOfWebhook(writer)) ?? ofWebhook;
    const settings = readSettings('sync', { ...ofWebhook, ...given.texts });
    stdoutLog('info', 'synced', await sync(api, writer, settings, Date.now() + TIMEOUT_MS));
  };
  if (flags.once) return once();

  const signal = stopSignal();
  do {
    await once().catch((error: unknown) => stdoutLog('error', 'the sync failed', errorFields(error)));
  } while (await sleep(flags.interval, true, { signal }).catch(() => false));
}
