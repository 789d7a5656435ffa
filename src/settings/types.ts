import { GATES, type Gates, parseGates, unknownGates } from '../vpa/gates.ts';
import { toBoolean, toDuration, toInteger, toList, toNamespace, toOneOf } from './readers.ts';
import type { SettingType } from './setting.ts';

const toCount = toInteger(0, Number.MAX_SAFE_INTEGER);

/** A setting type whose prop is a string, in the same syntax as its flag. */
export function text<Value>(
  placeholder: string,
  read: (text: string) => Value,
  pattern?: string,
): SettingType<Value, string> {
  return { placeholder, schema: { type: 'string', pattern }, read, toText: String, toProp: String };
}

export const boolean: SettingType<boolean, boolean> = {
  placeholder: 'bool',
  schema: { type: 'boolean' },
  read: toBoolean,
  toText: String,
  toProp: toBoolean,
};

export function integer(minimum: number, maximum: number): SettingType<number, number> {
  const schema = { type: 'integer', minimum, maximum } as const;
  return { placeholder: 'n', schema, read: toInteger(minimum, maximum), toText: String, toProp: toCount };
}

/** Whole seconds as a prop, a duration such as `1m30s` as text, and milliseconds once it is read. */
export function seconds(maximum: number): SettingType<number, number> {
  return {
    ...integer(0, maximum),
    placeholder: 'duration',
    read: toDuration(0, maximum * 1000),
    toText: (count) => `${count}s`,
  };
}

export function choice<const T extends string>(...choices: T[]): SettingType<T, T> {
  const read = toOneOf(...choices);
  return { ...text(choices.join('|'), read), schema: { type: 'string', enum: choices }, toProp: read };
}

export function list<Value>(item: SettingType<Value, string>): SettingType<readonly Value[], readonly string[]>;
export function list<Value>(item: SettingType<Value, number>): SettingType<readonly Value[], readonly number[]>;
export function list(item: SettingType<unknown, string | number>): SettingType {
  return {
    placeholder: `${item.placeholder},…`,
    schema: { type: 'array', items: item.schema },
    read: toList(item.read),
    toText: String,
    toProp: (texts) => toList(item.toProp)(texts) as string[] | number[],
  };
}

export const namespaceName = text('name', toNamespace, '^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$');

export const gates: SettingType<Gates, string> = {
  ...text(
    'gates',
    parseGates,
    String.raw`^\s*(\w+\s*=\s*([tT]([rR][uU][eE])?|[fF]([aA][lL][sS][eE])?|0|1)\s*)?(,\s*(\w+\s*=\s*([tT]([rR][uU][eE])?|[fF]([aA][lL][sS][eE])?|0|1)\s*)?)*$`,
  ),
  accumulates: true,
  notice: (given) => {
    const unknown = unknownGates(given).map((name) => JSON.stringify(name));
    return unknown.length > 0 ? `unknown gate ${unknown.join(', ')}: the gates are ${GATES.join(', ')}` : undefined;
  },
};
