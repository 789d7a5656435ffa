import { messageOf } from '../errors.ts';
import { type Cluster, clusterAt } from './cluster.ts';
import type { FleetFlags } from './options.ts';

/** The result or the error of one cluster. */
export type FleetResult<T> = { readonly name: string } & ({ readonly value: T } | { readonly error: string });

/**
 * Runs `work` on every cluster of a fleet file at once. A cluster that is unreachable or fails does not stop the
 * others. The results are in the file's order.
 */
export async function onFleet<T>(
  { fleet }: Required<FleetFlags>,
  work: (cluster: Cluster, name: string) => Promise<T>,
): Promise<FleetResult<T>[]> {
  // The AWS SDK is slow to load, and a command for one cluster needs none of it.
  const [{ targetName, targetsOf }, { connectTo }] = await Promise.all([
    import('./deploy/targets.ts'),
    import('../deploy/account.ts'),
  ]);
  return Promise.all(
    (await targetsOf(fleet, {})).map(async (target) => {
      const name = targetName(target);
      try {
        return { name, value: await work(clusterAt(await connectTo(target)), name) };
      } catch (error) {
        return { name, error: messageOf(error) };
      }
    }),
  );
}
