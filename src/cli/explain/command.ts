import type { Command } from 'commander';
import { toOneOf } from '../../settings/readers.ts';
import { addClusterFlags, addSettingFlags, flag } from '../options.ts';
import { addInputFlags, addWhatIfFlag, EXPLAIN_FORMATS, type ExplainFlags, withSettings } from './input-flags.ts';

const MORE = `
Examples:
  vpa-webhook explain deployment/shop -n store    the steps from the recommendation to the next pod's size
  vpa-webhook explain pod/shop-0 -n store         what a pod runs with, and what a new one would get
  vpa-webhook explain -A                          a table of every workload
  helm template ./chart | vpa-webhook explain -f -
  vpa-webhook explain -f . --strict -o github     guard a repository

With -f, each kustomization that no other includes is built with your kustomize or kubectl.
Against a cluster, a setting that is not given is the live webhook's.

Exit status: 0 explained; 1 a VPA or a named file's object is invalid, no decision could be made, or --strict
found a fault; 2 could not run.`;

export function explainCommand(program: Command): void {
  const command = program
    .command('explain')
    .description('show how a pod would be sized, or why it would not')
    .argument('[kind/name...]', 'a workload or a pod; without one, a table of all');
  addWhatIfFlag(addInputFlags(command))
    .addOption(
      flag('-o, --output <format>', 'text, json, or findings as github or sarif', toOneOf(...EXPLAIN_FORMATS), 'text'),
    )
    .option(
      '--strict',
      'also exit 1 for what the API server would refuse of a VPA, for what can never work, and if nothing was checked',
    );
  addSettingFlags(addClusterFlags(command), 'explain')
    .addHelpText('after', MORE)
    .action(async (words: string[], flags: ExplainFlags) => {
      process.exitCode = await (await import('./run.ts')).runExplain(words, withSettings(flags, command));
    });
}
