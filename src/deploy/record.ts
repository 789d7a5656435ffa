import { type SettingTexts, settingsOf, toTexts } from '../settings/read.ts';
import { defaultText } from '../settings/setting.ts';

/** Under this key of its Metadata, a template holds the settings that it was made with. */
export const SETTINGS_METADATA = 'VpaWebhookSettings';

/** The settings among `props` that are not at their default, as text. */
export function chosenTexts(props: object): SettingTexts {
  const texts = toTexts(props);
  return Object.fromEntries(
    settingsOf('app', 'stack').flatMap(([name, setting]) =>
      name === 'cluster' || !texts[name] || texts[name] === defaultText(setting) ? [] : [[name, texts[name]]],
    ),
  );
}

export interface SettingChange {
  readonly name: string;
  readonly from?: string;
  readonly to?: string;
  /** The setting goes back to its default because it was not given. */
  readonly leftOut: boolean;
}

export function settingChanges(deployed: SettingTexts, props: object): SettingChange[] {
  const [given, wanted] = [toTexts(props), chosenTexts(props)];
  return settingsOf('app', 'stack')
    .filter(([name]) => deployed[name] !== wanted[name])
    .map(([name, setting]) => ({
      name,
      from: deployed[name] ?? defaultText(setting),
      to: wanted[name] ?? defaultText(setting),
      leftOut: given[name] === undefined,
    }));
}
