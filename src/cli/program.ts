import { Command, CommanderError } from 'commander';
import { messageOf } from '../errors.ts';
import { VERSION } from '../version.ts';
import { demoCommand } from './demo/command.ts';
import { deployCommand } from './deploy/command.ts';
import { doctorCommand } from './doctor/command.ts';
import { explainCommand } from './explain/command.ts';
import { manifestsCommand } from './manifests/command.ts';
import { pauseCommand, resumeCommand } from './pause/command.ts';
import { reportCommand } from './report/command.ts';
import { revertCommand } from './revert/command.ts';
import { fromGoStyle, serveCommand } from './serve/command.ts';
import { suggestCommand } from './suggest/command.ts';
import { syncCommand } from './sync/command.ts';
import { printError } from './terminal.ts';
import { vpasCommand } from './vpas/command.ts';

/** The exit status of a command that could not run. Status 1 means that it ran and found something wrong. */
const COULD_NOT_RUN = 2;

// Each command loads its own code only when it runs, so that `serve` starts quickly and stays small.
const COMMANDS = [
  demoCommand,
  serveCommand,
  explainCommand,
  reportCommand,
  suggestCommand,
  vpasCommand,
  doctorCommand,
  manifestsCommand,
  syncCommand,
  deployCommand,
  pauseCommand,
  resumeCommand,
  revertCommand,
];

/**
 * Runs a command line. A command that ran sets `process.exitCode` itself. If it was cut short, by an error or by
 * `--help`, this resolves with the status to exit with.
 */
export async function runCommandLine(args: readonly string[]): Promise<number | undefined> {
  const program = new Command('vpa-webhook')
    .description("The Vertical Pod Autoscaler's admission webhook, outside the cluster.")
    .version(VERSION)
    .enablePositionalOptions()
    .configureOutput({
      outputError: (text) =>
        complain(
          text
            .replace(/^error: /, '')
            .trim()
            .replace('\n', ' '),
        ),
    })
    .exitOverride();
  for (const define of COMMANDS) define(program);

  try {
    await program.parseAsync(args[0] === 'serve' ? args.map(fromGoStyle) : args, { from: 'user' });
    return undefined;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : COULD_NOT_RUN;
    complain(messageOf(error));
    return COULD_NOT_RUN;
  }
}

/** Prints an error. Later lines are indented, so that text quoted from a file or a cluster cannot pass for ours. */
function complain(message: string): void {
  printError(message.split('\n').map((line, index) => `${index === 0 ? 'vpa-webhook:' : ' '} ${line}`));
}
