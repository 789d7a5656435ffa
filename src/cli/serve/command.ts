import type { Command } from 'commander';
import { addServeFlags, IGNORED_FLAGS, type ServeFlags } from './flags.ts';

export function serveCommand(program: Command): void {
  addServeFlags(program.command('serve'))
    .description("run the webhook over HTTPS, with the flags of upstream's admission controller")
    .addHelpText(
      'after',
      '\nWEBHOOK_TOKEN_SHA256, if set, lists the SHA-256 digests of the tokens that may be the path.',
    )
    .action(async (flags: ServeFlags, command: Command) => {
      const ignored = command.options
        .filter((option) => IGNORED_FLAGS.includes(option.name()) && option.attributeName() in flags)
        .map((option) => `--${option.name()}`);
      // Compiles the schemas that are defined after it. That pays in a server, and not in a Lambda's cold start.
      await import('zod/compile');
      await (await import('./run.ts')).serve(flags, ignored, process.env);
    });
}
