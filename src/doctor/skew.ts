import { isDeepStrictEqual } from 'node:util';
import { installedSettings } from '../installation/webhooks.ts';
import { VERSION_ANNOTATION, WEBHOOK_CONFIGURATION } from '../manifests/names.ts';
import { type SettingTexts, settingsOf } from '../settings/read.ts';
import { defaultText } from '../settings/setting.ts';
import { VERSION } from '../version.ts';
import type { CheckContext } from './facts.ts';
import { type CheckOutcome, type Findings, orOk, REAPPLY, warn } from './outcome.ts';

/** The only release that does not report its version. */
const FIRST_RELEASE = '0.1.0';

/** Whether the webhook, the objects in the cluster and this command are of one release, with the same settings. */
export function checkSkew({ webhook, probed }: CheckContext<'webhook' | 'probed'>): Findings {
  const { version: running = FIRST_RELEASE, settings } = probed;
  // `serve` creates its own webhook configuration, so that is assumed to be of the running release.
  const unmarked = webhook.configuration === WEBHOOK_CONFIGURATION ? FIRST_RELEASE : running;
  const installed = webhook.annotations?.[VERSION_ANNOTATION] ?? unmarked;

  const findings = [
    installed !== running &&
      warn(`the webhook is release ${running}, and ${webhook.configuration} is from ${installed}`, REAPPLY),
    running !== VERSION &&
      warn(
        `the webhook is release ${running}, and this command is ${VERSION}`,
        `deploy ${VERSION}, or use the command of ${running}`,
      ),
    ...(settings ? differences(settings, installedSettings(webhook)) : []),
  ];
  return orOk(findings, `the webhook, its configuration and this command are release ${VERSION}`);
}

function differences(running: SettingTexts, installed: SettingTexts): CheckOutcome[] {
  return settingsOf('admission').flatMap(([name, setting]) => {
    // The webhook reports every setting that `explain` uses, so only for those does a missing value mean the default.
    if (running[name] === undefined && !setting.usedBy.includes('explain')) return [];
    const [ours, theirs] = [running[name] ?? defaultText(setting) ?? '', installed[name]];
    if (theirs === undefined || ours === theirs) return [];
    const meaning = (text: string): unknown => (text || setting.default === '' ? setting.type.read(text) : undefined);
    if (isDeepStrictEqual(meaning(ours), meaning(theirs))) return [];
    const message = `${name} is ${JSON.stringify(ours)} in the webhook, and ${JSON.stringify(theirs)} in the cluster's objects`;
    return [warn(message, REAPPLY)];
  });
}
