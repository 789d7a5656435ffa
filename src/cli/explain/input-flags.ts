import type { Command } from 'commander';
import type { SettingTexts } from '../../settings/read.ts';
import { readSetting, toNamespace } from '../../settings/readers.ts';
import type { SettingsOf } from '../../settings/table.ts';
import { POLICY_PREFIX, readPolicies } from '../../vpa/policy/annotations.ts';
import { type ClusterFlags, flag, settingsFromFlags, textsFromFlags } from '../options.ts';

/** The flags that choose the input of `explain`, `report`, `suggest` and `vpas`. */
export interface InputFlags extends ClusterFlags {
  readonly namespace?: string;
  readonly allNamespaces?: boolean;
  readonly filename?: readonly string[];
  readonly exclude?: readonly string[];
  /** From `--what-if`: policy annotations that every VPA is assumed to have. */
  readonly whatIf?: Readonly<Record<string, string>>;
  readonly settings: SettingsOf<'explain'>;
  /** The text of the settings that were given on the command line, including empty ones. */
  readonly givenSettings: SettingTexts;
}

const repeated = (value: string, all: string[] = []): string[] => [...all, value];

export function addInputFlags(command: Command): Command {
  return command
    .addOption(flag('-n, --namespace <name>', "the namespace (default: the context's)", toNamespace))
    .option('-A, --all-namespaces', 'every namespace')
    .option('-f, --filename <path>', 'read a file, a folder or - and no cluster; may be repeated', repeated)
    .option(
      '--exclude <glob>',
      "leave files or folders out, such as charts or '*.values.yaml'; may be repeated",
      repeated,
    );
}

export function addWhatIfFlag(command: Command): Command {
  const help = 'preview a policy as an annotation of every VPA, over those that are set: mode=enforce; may be repeated';
  return command.option('--what-if <key=value>', help, (text, all: InputFlags['whatIf']) => ({
    ...all,
    ...readSetting('--what-if', () => toAnnotation(text)),
  }));
}

function toAnnotation(text: string): Record<string, string> {
  const [, key, value = ''] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (!key) throw new RangeError(`${JSON.stringify(text)} is not KEY=VALUE, such as guards=standard`);
  const annotation = key.startsWith(POLICY_PREFIX) ? key : POLICY_PREFIX + key;
  const [fault] = readPolicies(new Map([[annotation, value]]), 'vpa').faults;
  if (fault) throw new RangeError(`${key}: ${fault.message}`);
  return { [annotation]: value };
}

export function withSettings<Flags>(flags: Flags, command: Command): Flags & InputFlags {
  return {
    ...flags,
    settings: settingsFromFlags(command, 'explain'),
    givenSettings: textsFromFlags(command, 'explain'),
  };
}
export const EXPLAIN_FORMATS = ['text', 'json', 'github', 'sarif'] as const;

export interface ExplainFlags {
  readonly output: (typeof EXPLAIN_FORMATS)[number];
  readonly strict?: boolean;
}
