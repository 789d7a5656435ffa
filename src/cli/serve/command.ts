import { type Command, Option } from 'commander';
import { addSettingFlags, settingsFromFlags } from '../options.ts';
import { stopSignal } from '../stop.ts';

/** Upstream's flags for profiling and for klog's files and formats. They are accepted, and do nothing. */
const IGNORED_FLAGS = [
  'add-dir-header',
  'alsologtostderr',
  'alsologtostderrthreshold',
  'legacy-stderr-threshold-behavior',
  'log-backtrace-at',
  'log-dir',
  'log-file',
  'log-file-max-size',
  'log-flush-frequency',
  'logtostderr',
  'one-output',
  'profiling',
  'skip-headers',
  'skip-log-headers',
  'stderrthreshold',
  'vmodule',
];

export function serveCommand(program: Command): void {
  const command = addSettingFlags(program.command('serve'), 'serve');
  const ignorable = IGNORED_FLAGS.map((name) => new Option(`--${name} [value]`).hideHelp());
  for (const option of ignorable) command.addOption(option);
  command
    .description("run the webhook over HTTPS, with the flags of upstream's admission controller")
    .addHelpText(
      'after',
      '\nWEBHOOK_TOKEN_SHA256, if set, lists the SHA-256 digests of the tokens that may be the path.',
    )
    .action(async (given: object) => {
      const notices: string[] = [];
      const settings = settingsFromFlags(command, 'serve', (notice) => notices.push(notice));
      const ignoredFlags = ignorable
        .filter((option) => option.attributeName() in given)
        .map((option) => `--${option.name()}`);
      // This import compiles every schema defined after it. That pays off in a server, but not in a Lambda cold start.
      await import('zod/compile');
      const { serve } = await import('../../serve/serve.ts');
      await serve(settings, { notices, ignoredFlags }, process.env, stopSignal());
    });
}

/** Converts the flag forms that Go also accepts: `-port=1`, `-v=4`, `-v4` and `--log_dir`. */
export function fromGoStyle(argument: string): string {
  return argument
    .replace(/^-v(?=\d+$)/, '--v=')
    .replace(/^--?(v|[a-z][\w-]+)(?==|$)/, (_, name: string) => `--${name.replaceAll('_', '-')}`);
}
