import { type Command, Option } from 'commander';
import { type Notify, readSettings, type SettingTexts, settingsOf } from '../settings/read.ts';
import { readSetting, toOneOf } from '../settings/readers.ts';
import { type Consumer, defaultText, flagOf, type Setting } from '../settings/setting.ts';
import type { SettingsOf } from '../settings/table.ts';
import { printError } from './terminal.ts';

/** A command's own flag, whose value is checked as it is read. `fallback` is its default, written as a user would. */
export function flag<T>(spec: string, description: string, read: (text: string) => T, fallback?: string): Option {
  const option = new Option(spec, description);
  option.argParser((text) => readSetting(option.long ?? spec, () => read(text)));
  return fallback === undefined ? option : option.default(read(fallback), fallback || 'none');
}

/** A setting's flag, whose value is left unparsed. A boolean is `--name` or `--name=true|false`, as in Go. */
export function settingFlag(name: string, setting: Setting, fallback: string | undefined): Option {
  const { type, help, group } = setting;
  const isBoolean = type.schema.type === 'boolean';
  const option = new Option(
    `${flagOf(name, setting)} ${isBoolean ? '[bool]' : `<${type.placeholder}>`}`,
    fallback ? `${help} (default: ${fallback})` : help,
  ).helpGroup(`${group}:`);
  if (type.accumulates) option.argParser((text: string, earlier?: string) => [earlier, text].filter(Boolean).join());
  return isBoolean ? option.preset('true') : option;
}

export function addSettingFlags(command: Command, ...consumers: Consumer[]): Command {
  for (const [name, setting] of settingsOf(...consumers))
    command.addOption(settingFlag(name, setting, defaultText(setting)));
  return command;
}

/** The settings that a command line gave. */
export function textsFromFlags(command: Command, ...consumers: Consumer[]): SettingTexts {
  return Object.fromEntries(
    settingsOf(...consumers).flatMap(([name, setting]) => {
      const text = command.getOptionValue(new Option(flagOf(name, setting)).attributeName());
      return text === undefined ? [] : [[name, text]];
    }),
  );
}

const toStandardError: Notify = (notice) => printError([`vpa-webhook: ${notice}`]);

export function settingsFromFlags<C extends Consumer>(
  command: Command,
  consumer: C,
  notify = toStandardError,
): SettingsOf<C> {
  return readSettings(consumer, textsFromFlags(command, consumer), flagOf, notify);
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

export interface FleetFlags {
  readonly fleet?: string;
}

export function addFleetFlag(command: Command): Command {
  const help = "every cluster of a fleet's file, as deploy reaches them: with AWS credentials, and no kubeconfig";
  return command.addOption(new Option('--fleet <file>', help).conflicts(['kubeconfig', 'context', 'filename']));
}

export function outputFlag(formats: readonly string[] = ['text', 'json'], help = 'text or json'): Option {
  return flag('-o, --output <format>', help, toOneOf(...formats), 'text');
}
