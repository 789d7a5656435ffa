import type { Command } from 'commander';
import { toDuration } from '../../settings.ts';
import { addClusterFlags, addScopeFlags, boostFlag, flag, gatesFlag } from '../options.ts';
import type { SyncFlags } from './run.ts';

export function syncCommand(program: Command): void {
  const command = program
    .command('sync')
    .description("keep the mutation policy's answers up to date")
    .option('--once', 'sync once and exit')
    .addOption(flag('--interval <duration>', 'the time between syncs', toDuration(100, 3_600_000), '30s'));
  addScopeFlags(addClusterFlags(command))
    .addOption(gatesFlag())
    .addOption(boostFlag())
    .action(async (flags: SyncFlags) => (await import('./run.ts')).runSync(flags));
}
