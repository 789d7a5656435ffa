import { Option } from 'commander';
import type { Quantity } from '../kube/quantity.ts';
import { readSetting, toBoolean, toCpu } from '../settings.ts';
import { GATES, type Gates, parseGates } from '../vpa/gates.ts';
import type { SizingOptions } from '../vpa/vpa.ts';

/** A flag whose value is checked as it is read. `fallback` is its default, spelled as a user would. */
export function flag<T>(spec: string, description: string, read: (text: string) => T, fallback?: string): Option {
  const option = new Option(spec, description);
  option.argParser((text) => readSetting(option.long ?? spec, () => read(text)));
  return fallback === undefined ? option : option.default(read(fallback), fallback || 'none');
}

/** `--name`, `--name=true` or `--name=false`, as in Go. */
export function toggle(name: string, description: string, fallback = false): Option {
  return flag(`${name} [bool]`, description, toBoolean, String(fallback)).preset('true');
}

export function oneOf<const T extends string>(...choices: T[]): (text: string) => T {
  return (text) => {
    const choice = choices.find((each) => each === text);
    if (choice === undefined) throw new RangeError(`"${text}" is not ${choices.join(' or ')}`);
    return choice;
  };
}

/** Charts pass `--flag=` for a value that is not set. */
export function unlessEmpty<T>(read: (text: string) => T): (text: string) => T | '' {
  return (text) => text && read(text);
}

export interface SizingFlags {
  readonly featureGates: Gates;
  readonly maxAllowedCpuBoost?: Quantity | '';
}

export function gatesFlag(): Option {
  return flag('--feature-gates <gates>', `NAME=true,… of ${GATES.join(', ')}`, parseGates, '');
}

export function boostFlag(): Option {
  return flag('--max-allowed-cpu-boost <cpu>', 'the most CPU that a startup boost may request', unlessEmpty(toCpu));
}

export function sizingOf({ featureGates, maxAllowedCpuBoost }: SizingFlags): SizingOptions {
  return { gates: featureGates, maxCpuBoost: maxAllowedCpuBoost || undefined };
}
