import { oneOf, readSetting, SettingError, toBoolean, toInteger, toList } from '../../src/settings.ts';
import { toClusterName } from '../settings.ts';

const count = toInteger(0, Number.MAX_SAFE_INTEGER);

/** How each setting is read from `-c name=value`. The construct judges the values. */
const READERS = {
  cluster: toClusterName,
  updaterNamespace: String,
  subnets: toList(String),
  alarmTopicArn: String,
  endpoint: oneOf('function-url', 'http-api'),
  provisionedConcurrency: count,
  reservedConcurrency: count,
  memorySize: count,
  namespaces: toList(String),
  ignoredNamespaces: toList(String),
  failurePolicy: oneOf('Ignore', 'Fail'),
  timeoutSeconds: count,
  reinvocationPolicy: oneOf('IfNeeded', 'Never'),
  featureGates: String,
  maxAllowedCpuBoost: String,
  cacheTtlSeconds: count,
  validationPolicy: toBoolean,
  mutationPolicy: toBoolean,
  flowSchema: toBoolean,
  installer: toBoolean,
  tokenVersions: toList(count),
  logRetentionDays: count,
};

type All = { readonly [Name in keyof typeof READERS]: ReturnType<(typeof READERS)[Name]> };
export type AppSettings = Partial<All> & Pick<All, 'cluster' | 'updaterNamespace'>;

/** Reads the app's settings from CDK's context. A misspelt one would otherwise deploy a default in silence. */
export function readContext(context: Readonly<Record<string, unknown>>): AppSettings {
  const names = Object.keys(READERS);
  const settings: Record<string, unknown> = {};
  for (const [key, value] of Object.entries(context)) {
    const meant = names.find((name) => name.toLowerCase() === key.replace(/[-_]/g, '').toLowerCase());
    if (meant === key) settings[key] = readSetting<unknown>(key, () => READERS[key as keyof All](String(value)));
    else if (meant) throw new SettingError(key, `write it as ${meant}`);
    // CDK's own keys all have punctuation.
    else if (/^[a-z]+$/i.test(key))
      throw new SettingError(key, `there is no such setting; there are ${names.join(', ')}`);
  }
  for (const name of ['cluster', 'updaterNamespace']) {
    if (!settings[name])
      throw new SettingError(name, 'is required: npm run deploy -- -c cluster=NAME -c updaterNamespace=NAMESPACE');
  }
  return settings as AppSettings;
}
