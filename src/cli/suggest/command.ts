import type { Command } from 'commander';
import { addInputFlags, withSettings } from '../explain/input-flags.ts';
import { addClusterFlags, addSettingFlags, outputFlag } from '../options.ts';
import { selectorFlag } from '../report/command.ts';
import type { SuggestFlags } from './run.ts';

const MORE = `
Examples:
  vpa-webhook suggest -n store                                  what each manifest should say, and why
  vpa-webhook suggest -n store --guards standard                never lower a limit, and wait for a day of history
  vpa-webhook suggest -n store --write . --dry-run              the diff
  vpa-webhook suggest -A --write . -o markdown > pull-request.md
  vpa-webhook suggest -n store -o patch > sizes.yaml            patches, for kubectl or Kustomize

It needs only VPAs, in any update mode, and changes nothing in the cluster. A setting that is not given is the live
webhook's, if there is one.

Exit status: 0 done, even if some changes could only be printed; 1 a workload could not be sized; 2 could not run, and
no file was changed.`;

export function suggestCommand(program: Command): void {
  const command = program
    .command('suggest')
    .description("print the sizes and HPA targets that each workload's manifest should have, or write them there");
  addInputFlags(command)
    .addOption(selectorFlag())
    .addOption(outputFlag(['text', 'patch', 'json', 'markdown'], 'text, patch, json or markdown'))
    .option('--write <folder>', "edit the manifests in this folder, which is best your repository's root")
    .option('--dry-run', 'with --write, print the diff and edit nothing');
  addSettingFlags(addClusterFlags(command), 'explain')
    .addHelpText('after', MORE)
    .action(async (flags: SuggestFlags) => {
      process.exitCode = await (await import('./run.ts')).runSuggest(withSettings(flags, command));
    });
}
