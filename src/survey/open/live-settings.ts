import type { ClusterWriter } from '../../cluster/client/writer.ts';
import { messageOf } from '../../errors.ts';
import { sendProbe } from '../../installation/probe.ts';
import { probeNamespace, type Webhook } from '../../installation/webhooks.ts';
import { readSettings, type SettingTexts } from '../../settings/read.ts';
import { sizingOf } from '../../settings/sizing.ts';
import type { SizingOptions } from '../../vpa/vpa.ts';
import type { Note } from '../source.ts';

/**
 * The settings that the live webhook reports to a probe, overridden by `given`. `ours` is undefined if the user may not
 * read the webhook configurations.
 */
export async function liveSettings(
  writer: ClusterWriter,
  ours: readonly Webhook[] | undefined,
  namespace: string | undefined,
  given: SettingTexts,
): Promise<{ options: SizingOptions; notes: Note[] }> {
  const read = (live: SettingTexts): SizingOptions => sizingOf(readSettings('explain', { ...live, ...given }));
  const fromFlags = (why: string): { options: SizingOptions; notes: Note[] } => ({
    options: read({}),
    notes: [{ code: 'settings-from-flags', message: `the settings are those of the flags, because ${why}` }],
  });
  if (ours?.length === 0) return fromFlags('there is no webhook to ask');
  try {
    // The user is most likely to have permissions in the namespace that they asked about.
    const { result, settings } = await sendProbe(writer, probeNamespace(ours?.at(-1), namespace ?? 'default'));
    if (settings) return { options: read(settings), notes: [] };
    return fromFlags(result === undefined ? 'the webhook did not answer the probe' : 'the webhook reports none');
  } catch (error) {
    return fromFlags(`the webhook could not be asked: ${messageOf(error)}`);
  }
}
