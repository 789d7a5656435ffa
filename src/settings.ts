import { messageOf } from './admission/failure.ts';
import { isDnsLabel, isDnsSubdomain } from './kube/names.ts';
import { MILLI, parseQuantity, type Quantity, roundUp } from './kube/quantity.ts';
import { parseGates } from './vpa/gates.ts';
import type { SizingOptions } from './vpa/vpa.ts';

/** A fault that the user can mend. Its message is one line that names the cause and the setting to change. */
export class SettingError extends Error {
  override readonly name = 'SettingError';

  constructor(setting: string, cause: unknown) {
    super(
      `${setting}: ${messageOf(cause)
        .trim()
        .replace(/\s*\n\s*/g, ' ')}`,
      { cause },
    );
  }
}

/** Runs `read`, and blames whatever it throws on `setting`. */
export function readSetting<T>(setting: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof SettingError ? error : new SettingError(setting, error);
  }
}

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

export function sizingFromEnvironment(env: Environment): SizingOptions {
  return {
    gates: fromEnvironment(env, 'FEATURE_GATES', parseGates) ?? new Set(),
    maxCpuBoost: fromEnvironment(env, 'MAX_ALLOWED_CPU_BOOST', toCpu),
  };
}

// Each reader below throws a RangeError that says what it expected.

export function toBoolean(text: string): boolean {
  if (!/^(true|false|t|f|1|0)$/i.test(text)) throw new RangeError(`"${text}" is not true or false`);
  return /^[t1]/i.test(text);
}

export function toInteger(min: number, max: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new RangeError(`"${text}" is not a whole number from ${min} to ${max}`);
  };
}

export function toPositive(text: string): number {
  if (Number.isFinite(Number(text)) && Number(text) > 0) return Number(text);
  throw new RangeError(`"${text}" is not a number above 0`);
}

const MILLISECONDS: Readonly<Record<string, number>> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

/** A duration such as `10s` or `1m30s`, in milliseconds. */
export function toDuration(minMs: number, maxMs: number): (text: string) => number {
  return (text) => {
    const parts = [...text.matchAll(/(\d+(?:\.\d+)?)(ms|s|m|h)/gy)];
    const total = parts.reduce((sum, [, count, unit = '']) => sum + Number(count) * (MILLISECONDS[unit] ?? 0), 0);
    const complete = text === '0' || (parts.length > 0 && parts.map(([part]) => part).join('') === text);
    if (complete && total >= minMs && total <= maxMs) return total;
    throw new RangeError(`"${text}" is not a duration from ${minMs / 1000}s to ${maxMs / 1000}s`);
  };
}

export function toCpu(text: string): Quantity {
  const quantity = parseQuantity(text);
  if (quantity && /\d/.test(text) && quantity.nanos >= 0n) return roundUp(quantity, MILLI);
  throw new RangeError(`"${text}" is not an amount of CPU, such as 4 or 2500m`);
}

export function toNamespace(text: string): string {
  if (isDnsLabel(text)) return text;
  throw new RangeError(`"${text}" is not a namespace's name`);
}

export function toName(text: string): string {
  if (isDnsSubdomain(text)) return text;
  throw new RangeError(`"${text}" is not an object's name`);
}

export function toList<T>(read: (text: string) => T): (text: string) => T[] {
  return (text) =>
    text
      .split(',')
      .map((item) => item.trim())
      .filter((item) => item !== '')
      .map((item) => read(item));
}

export function oneOf<const T extends string>(...choices: T[]): (text: string) => T {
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
