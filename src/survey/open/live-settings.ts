import type { ClusterWriter } from '../../cluster/client/writer.ts';
import { messageOf } from '../../errors.ts';
import { sendProbe } from '../../installation/probe.ts';
import { probeNamespace, type Webhook } from '../../installation/webhooks.ts';
import { readSettings, type SettingTexts } from '../../settings/read.ts';
import { sizingOf } from '../../settings/sizing.ts';
import type { SizingOptions } from '../../vpa/vpa.ts';
import type { Note } from '../source.ts';

/**
 * The settings that the live webhook reports to a probe, under those that were `given`. `ours` is undefined if the
 * webhook configurations may not be read.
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
    // The namespace that was asked about is the one in which the user is most likely to have rights.
    const { result, settings } = await sendProbe(writer, probeNamespace(ours?.at(-1), namespace ?? 'default'));
    if (settings) return { options: read(settings), notes: [] };
    return fromFlags(result === undefined ? 'the webhook did not answer the probe' : 'the webhook reports none');
  } catch (error) {
    return fromFlags(`the webhook could not be asked: ${messageOf(error)}`);
  }
}
