import { SettingError } from '../errors.ts';
import { readSetting } from './readers.ts';
import { brokenRelations, describeRelation } from './relations.ts';
import { type Consumer, defaultProp, defaultText, type PropValue, type Setting } from './setting.ts';
import { type DefaultedPropsOf, type PropsOf, SETTINGS, type SettingsOf } from './table.ts';

/** Settings by name, each in the syntax of a flag or a variable. */
export type SettingTexts = Readonly<Record<string, string | undefined>>;

/** Takes a warning about a part of a setting that is ignored. */
export type Notify = (notice: string) => void;

/** The settings that any of `consumers` takes, by name. */
export function settingsOf(...consumers: Consumer[]): [name: string, setting: Setting][] {
  return Object.entries<Setting>(SETTINGS).filter(([, { usedBy }]) => consumers.some((each) => usedBy.includes(each)));
}

/** Reads a consumer's settings, with their defaults. An error names the setting by its `labelOf`. */
export function readSettings<C extends Consumer>(
  consumer: C,
  given: SettingTexts,
  labelOf: (name: string, setting: Setting) => string = (name) => name,
  notify: Notify = () => {},
): SettingsOf<C> {
  const settings = new Map(settingsOf(consumer));
  const [broken] = brokenRelations((name) => (settings.has(name) ? given[name] : undefined));
  const labelled = (name: string): string => labelOf(name, settings.get(name) as Setting);
  if (broken) throw new SettingError(labelled(broken.setting), describeRelation(broken, labelled));
  const values: Record<string, unknown> = {};
  const texts: Record<string, string> = {};
  for (const [name, setting] of settings) {
    const label = labelOf(name, setting);
    if (given[name]) texts[name] = given[name];
    const text = given[name] ?? defaultText(setting);
    // Charts pass `--flag=` for a value that is not set.
    if (text === undefined || (text === '' && setting.default === undefined)) continue;
    values[name] = readSetting(label, () => setting.type.read(text));
    const notice = setting.type.notice?.(text);
    if (notice) notify(`${label}: ${notice}`);
  }
  return { ...values, texts } as SettingsOf<C>;
}

function propOf(props: object, name: string): PropValue | undefined {
  return (props as Readonly<Record<string, PropValue | null | undefined>>)[name] ?? undefined;
}

/** The props that a consumer uses, with defaults filled in. */
export function withDefaultProps<C extends Consumer>(consumer: C, props: PropsOf<C>): DefaultedPropsOf<C> {
  const entries = settingsOf(consumer).map(([name, setting]) => [name, propOf(props, name) ?? defaultProp(setting)]);
  return Object.fromEntries(entries) as DefaultedPropsOf<C>;
}

/** The settings among `props`, as text. */
export function toTexts(props: object): SettingTexts {
  return Object.fromEntries(
    Object.entries<Setting>(SETTINGS).flatMap(([name, { type }]) => {
      const prop = propOf(props, name);
      return prop === undefined ? [] : [[name, type.toText(prop)]];
    }),
  );
}
