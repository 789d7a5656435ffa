import type { Command } from 'commander';
import { toOneOf } from '../../settings/readers.ts';
import { UPDATE_MODES } from '../../vpa/policy/keys.ts';
import { addInputFlags, withSettings } from '../explain/input-flags.ts';
import { addClusterFlags, flag } from '../options.ts';
import type { VpasFlags } from './run.ts';

const HELP = `
Examples:
  vpa-webhook vpas -n store > vpas.yaml
  vpa-webhook vpas -f clusters/prod --update-mode=InPlaceOrRecreate

It prints what auto-vpa would create, with no owner and no label, and a VPA for each custom workload that has a
/scale. It changes nothing. The annotation vpa-webhook.io/auto-vpa on a workload or a Namespace wins over
--update-mode. Standard error names what gets none. It exits 1 if a file is malformed.`;

export function vpasCommand(program: Command): void {
  const command = program.command('vpas').description('print a VPA for each workload that has none, to keep in git');
  addClusterFlags(addInputFlags(command))
    .addOption(flag('--update-mode <mode>', UPDATE_MODES.join(', '), toOneOf(...UPDATE_MODES), 'Off'))
    .addHelpText('after', HELP)
    .action(async (flags: VpasFlags) => {
      process.exitCode = await (await import('./run.ts')).runVpas(withSettings(flags, command));
    });
}
