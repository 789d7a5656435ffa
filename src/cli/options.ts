import { type Command, Option } from 'commander';
import type { Quantity } from '../kube/quantity.ts';
import { oneOf, readSetting, toBoolean, toCpu, toList, toNamespace } from '../settings.ts';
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

/** Charts pass `--flag=` for a value that is not set. */
export function unlessEmpty<T>(read: (text: string) => T): (text: string) => T | '' {
  return (text) => text && read(text);
}

export interface ClusterFlags {
  readonly kubeconfig?: string;
  readonly context?: string;
}

export function addClusterFlags(command: Command): Command {
  return command
    .option('--kubeconfig <file>', 'the kubeconfig (default: $KUBECONFIG, or ~/.kube/config)')
    .option('--context <name>', 'the context to use');
}

export function outputFlag(): Option {
  return flag('-o, --output <format>', 'text or json', oneOf('text', 'json'), 'text');
}

export interface ScopeFlags {
  readonly namespaces?: string[];
  readonly ignoredNamespaces?: string[];
}

export function addScopeFlags(command: Command): Command {
  return command
    .addOption(
      flag('--namespaces <names>', 'size pods in these namespaces only', toList(toNamespace)).conflicts(
        'ignoredNamespaces',
      ),
    )
    .addOption(flag('--ignored-namespaces <names>', 'size pods in all namespaces but these', toList(toNamespace)));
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
