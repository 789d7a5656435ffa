import { type Cluster, connect } from '../cluster.ts';
import { onFleet } from '../fleet.ts';
import type { ClusterFlags, FleetFlags } from '../options.ts';
import { columns, print, printError } from '../terminal.ts';
import { pause, resume, type Say } from './switch.ts';

export type PauseFlags = ClusterFlags & FleetFlags;

const AFTER_A_PAUSE = [
  'Running pods keep their sizes. `vpa-webhook revert` gives them the sizes that they were written with.',
  'End the pause with `vpa-webhook resume`. A deploy does not end it.',
];

/** Resolves with the exit status, as `runResume` does. */
export async function runPause(flags: PauseFlags): Promise<number> {
  let paused = 0;
  const status = await onEach(flags, async (cluster, say) => {
    await pause(cluster, say);
    paused++;
    return undefined;
  });
  if (paused > 0) print(AFTER_A_PAUSE);
  return status;
}

export function runResume(flags: PauseFlags): Promise<number> {
  return onEach(flags, resume);
}

/** Runs `act` on the cluster, or on each cluster of a fleet with one line for each. It may resolve with a warning. */
async function onEach(
  { fleet, ...flags }: PauseFlags,
  act: (cluster: Cluster, say: Say) => Promise<string | undefined>,
): Promise<number> {
  if (fleet === undefined) {
    const warning = await act(await connect(flags), print);
    if (warning) printError([`vpa-webhook: ${warning}`]);
    return 0;
  }
  const results = await onFleet({ fleet }, async (cluster) => {
    const said: string[] = [];
    const warning = await act(cluster, (lines) => said.push(...lines));
    return warning ? ['warn', warning] : ['ok', said.join('; ')];
  });
  print(columns(results.map((each) => [each.name, ...('value' in each ? each.value : ['error', each.error])])));
  return results.some((each) => 'error' in each) ? 1 : 0;
}
