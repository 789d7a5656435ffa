import { SettingError } from '../errors.ts';
import { parseBoolean } from '../kube/boolean.ts';
import { isDnsLabel, isDnsSubdomain, isLabelKey, isLabelValue } from '../kube/names.ts';
import { MILLI, parseQuantity, type Quantity, roundUp } from '../kube/quantity.ts';
import { parseDuration } from '../kube/time.ts';

/** Runs `read`, and puts the setting's name in front of any error. */
export function readSetting<T>(setting: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof SettingError ? error : new SettingError(setting, error);
  }
}

// Each reader below throws a RangeError that says what it expected.

export function toBoolean(text: string): boolean {
  const value = parseBoolean(text);
  if (value === undefined) throw new RangeError(`"${text}" is not true or false`);
  return value;
}

export function toInteger(min: number, max: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new RangeError(`"${text}" is not a whole number from ${min} to ${max}`);
  };
}

export function toNumber(text: string): number {
  if (text.trim() !== '' && Number.isFinite(Number(text))) return Number(text);
  throw new RangeError(`"${text}" is not a number`);
}

/** A duration such as `10s` or `1m30s`, in milliseconds. */
export function toDuration(minMs: number, maxMs: number): (text: string) => number {
  return (text) => {
    const total = parseDuration(text);
    if (total !== undefined && total >= minMs && total <= maxMs) return total;
    throw new RangeError(`"${text}" is not a duration from ${minMs / 1000}s to ${maxMs / 1000}s`);
  };
}

export function toCpu(text: string): Quantity {
  const quantity = parseQuantity(text);
  if (quantity && /\d/.test(text) && quantity.nanos >= 0n) return roundUp(quantity, MILLI);
  throw new RangeError(`"${text}" is not an amount of CPU, such as 4 or 2500m`);
}

/** Makes a parser that returns its text unchanged if it passes `test`, and otherwise throws. */
export function toTextThat(test: (text: string) => boolean, expected: string): (text: string) => string {
  return (text) => {
    if (test(text)) return text;
    throw new RangeError(`"${text}" is not ${expected}`);
  };
}

export const toNamespace = toTextThat(isDnsLabel, "a namespace's name");
export const toName = toTextThat(isDnsSubdomain, "an object's name");
export const toClusterName = toTextThat((text) => /^[0-9A-Za-z][\w-]{0,99}$/.test(text), "an EKS cluster's name");

export function toList<T>(read: (text: string) => T): (text: string) => T[] {
  return (text) =>
    text
      .split(',')
      .map((item) => item.trim())
      .filter((item) => item !== '')
      .map((item) => read(item));
}

export function toOneOf<const T extends string>(...choices: T[]): (text: string) => T {
  return (text) => {
    const choice = choices.find((each) => each === text);
    if (choice === undefined) throw new RangeError(`"${text}" is not ${choices.join(' or ')}`);
    return choice;
  };
}

export function toEndpoint(text: string): string {
  if (text.startsWith('https://') && URL.canParse(text)) return text;
  throw new RangeError('is not an https:// URL');
}

export const toPort = toInteger(0, 65535);

export function toAddress(text: string): { host: string; port: number } {
  const [, host, port] = /^\[?(.*?)\]?:(\d+)$/.exec(text) ?? [];
  if (host === undefined || port === undefined) throw new RangeError(`"${text}" is not :PORT or HOST:PORT`);
  return { host, port: toPort(port) };
}

export function toLabels(text: string): Record<string, string> {
  const pairs = toList((pair): [string, string] => {
    const [key = '', value, ...rest] = pair.split(':').map((part) => part.trim());
    if (value !== undefined && rest.length === 0 && isLabelKey(key) && isLabelValue(value)) return [key, value];
    throw new RangeError(`"${pair}" is not a label written as key:value`);
  })(text.replace(/^"|"$/g, ''));
  return Object.fromEntries(pairs);
}

export function toUserName(text: string): string {
  if (/^[!-~]([ -~]{0,510}[!-~])?$/.test(text)) return text;
  throw new RangeError(`${JSON.stringify(text)} is not a user's name, such as system:serviceaccount:vpa:vpa-updater`);
}
