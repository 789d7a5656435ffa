import type { ClusterWriter } from '../cluster/client/writer.ts';
import { sendProbe } from '../installation/probe.ts';
import { installedSettings } from '../installation/webhooks.ts';
import { configurationNamed, ENFORCING_CONFIGURATIONS } from '../manifests/names.ts';
import { type SettingTexts, settingsOf } from '../settings/read.ts';

/** The sizing settings that the live webhook reports. Undefined if it cannot be probed, or is down. */
export async function sizingSettingsOfWebhook(writer: ClusterWriter): Promise<SettingTexts | undefined> {
  const read = ENFORCING_CONFIGURATIONS.map((name) => writer.get(configurationNamed(name)).catch(() => undefined));
  const { annotations } = (await Promise.all(read)).find(Boolean)?.metadata ?? {};
  const namespace = installedSettings({ annotations }).updaterNamespace || 'kube-system';
  const { settings } = (await sendProbe(writer, namespace).catch(() => undefined)) ?? {};
  // A webhook that only previews must not switch off the SizingTables of the one that enforces.
  if (!settings || (settings.mode ?? 'enforce') !== 'enforce') return undefined;
  return Object.fromEntries(settingsOf('explain').map(([name]) => [name, settings[name]]));
}
