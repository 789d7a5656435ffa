import { messageOf } from '../errors.ts';
import { type Cluster, clusterAt } from './cluster.ts';
import type { FleetFlags } from './options.ts';

/** What came of one cluster. */
export type FleetResult<T> = { readonly name: string } & ({ readonly value: T } | { readonly error: string });

/**
 * Works on every cluster of a fleet's file at once. One that cannot be reached, or whose work rejects, stops no other.
 * The results are in the file's order.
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
