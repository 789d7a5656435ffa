import type { Command, Option } from 'commander';
import { TARGET_KEYS } from '../../deploy/target.ts';
import { toList, toOneOf } from '../../settings/readers.ts';
import type { Setting } from '../../settings/setting.ts';
import { flag, settingFlag } from '../options.ts';
import type { DeployFlags } from './run.ts';

const HELP = `
Examples:
  vpa-webhook deploy --cluster=prod --updater-namespace=vpa
  vpa-webhook deploy -f fleet.yaml --cluster=staging --yes

With a file, --cluster, --region and --profile choose among its clusters, and all other settings come from it.
Exit status: 0 every cluster is as asked, or this is a dry run; 1 one failed or was declined; 2 could not run.`;

export function deployCommand(program: Command): void {
  const toChecks = toList(toOneOf('token', 'bootstrap', 'subnets', 'egress', 'concurrency'));
  const command = program
    .command('deploy')
    .description('deploy to one EKS cluster or to a fleet, and prove that it works')
    .option('-f, --file <file>', "a fleet's file, in YAML")
    .option('-y, --yes', 'do not ask before changing')
    .option('--dry-run', 'check and show the diff, and change nothing')
    .option('--mend', "apply the cluster's side again even if nothing has changed, which undoes changes made by hand")
    .addOption(flag('--ignore-checks <check,…>', 'go on if these checks fail', toChecks))
    .option('--print-schema', "print the JSON Schema of a fleet's file");
  for (const [name, setting] of TARGET_KEYS) command.addOption(propFlag(name, setting));
  command.addHelpText('after', HELP).action(async (flags: DeployFlags) => {
    const given = Object.entries(command.opts<Record<string, string>>()).filter(([name]) => TARGET_KEYS.has(name));
    process.exitCode = await (await import('./run.ts')).runDeploy(flags, Object.fromEntries(given));
  });
}

/** A flag with the name and syntax of a CDK prop. A list's flag may be repeated. */
function propFlag(name: string, setting: Setting): Option {
  const { type, required } = setting;
  const placeholder = type.schema.type === 'integer' ? 'n' : type.placeholder;
  const asProp = { ...type, placeholder, accumulates: type.accumulates || type.schema.type === 'array' };
  return settingFlag(name, { ...setting, flag: undefined, type: asProp }, required ? undefined : setting.default);
}
