import type { AppSettings } from '../../src/deploy/target.ts';
import { SettingError } from '../../src/errors.ts';
import { settingsOf } from '../../src/settings/read.ts';
import { readSetting } from '../../src/settings/readers.ts';
import type { Setting } from '../../src/settings/setting.ts';

/** Reads the app's settings from CDK's context. A misspelt key throws, or its default would be deployed silently. */
export function readContext(context: Readonly<Record<string, unknown>>): AppSettings {
  const table = settingsOf('app', 'stack');
  const settings: Record<string, unknown> = {};
  for (const [key, value] of Object.entries(context)) {
    const [meant, setting] =
      table.find(([name]) => name.toLowerCase() === key.replace(/[-_]/g, '').toLowerCase()) ?? [];
    if (setting && meant === key) settings[key] = readSetting(key, () => toProp(setting, String(value)));
    else if (meant) throw new SettingError(key, `write it as ${meant}`);
    // CDK's own keys all have punctuation.
    else if (/^[a-z]+$/i.test(key))
      throw new SettingError(key, `there is no such setting; there are ${table.map(([name]) => name).join(', ')}`);
  }
  for (const [name, { required }] of table) {
    if (required && !settings[name])
      throw new SettingError(name, 'is required: npm run deploy -- -c cluster=NAME -c updaterNamespace=NAMESPACE');
  }
  return settings as AppSettings;
}

/** Only the app's own settings are validated here. The construct validates its props itself, all at once. */
function toProp({ type, usedBy }: Setting, text: string): unknown {
  if (usedBy.includes('app')) type.read(text);
  return type.toProp(text);
}
