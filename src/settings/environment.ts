import { SettingError } from '../errors.ts';
import { type Notify, readSettings, type SettingTexts, settingsOf } from './read.ts';
import { readSetting } from './readers.ts';
import { type Consumer, variableOf } from './setting.ts';
import type { SettingsOf } from './table.ts';

export type Environment = Readonly<Record<string, string | undefined>>;

/** An environment variable's value, or undefined if it is unset or empty. */
export function fromEnvironment<T>(env: Environment, name: string, read: (text: string) => T): T | undefined {
  const text = env[name];
  return text ? readSetting(name, () => read(text)) : undefined;
}

export function required<T>(env: Environment, name: string, read: (text: string) => T): T {
  const value = fromEnvironment(env, name, read);
  if (value === undefined) throw new SettingError(name, 'must be set');
  return value;
}

/** Reads a Lambda function's settings from its environment variables. */
export function settingsFromEnvironment<C extends Consumer>(
  consumer: C,
  env: Environment,
  notify: Notify,
  labelOf = variableOf,
): SettingsOf<C> {
  const texts = settingsOf(consumer).map(([name, setting]) => {
    const variable = variableOf(name, setting);
    const isRequired = setting.required && setting.optionalFor !== consumer;
    return [name, isRequired ? required(env, variable, String) : env[variable] || undefined];
  });
  return readSettings(consumer, Object.fromEntries(texts), labelOf, notify);
}

/** The environment variables for those settings in `texts` that the function uses. */
export function toEnvironment(consumer: Consumer, texts: SettingTexts): Record<string, string> {
  return Object.fromEntries(
    settingsOf(consumer).flatMap(([name, setting]) => (texts[name] ? [[variableOf(name, setting), texts[name]]] : [])),
  );
}
