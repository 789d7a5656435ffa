import type { ApiReads } from '../cluster/client/api.ts';
import { failedWith } from '../errors.ts';
import { sameSizes } from '../kube/resources.ts';
import type { PreparedSizing } from '../manifests/sizing-table.ts';
import { tableKeyOf } from '../sync/prepare.ts';
import { storedTables } from '../sync/sync.ts';
import { parseRecord } from '../vpa/annotations/record.ts';
import { isRiskier } from '../vpa/fallback/bound.ts';
import { specOf } from '../vpa/fallback/repair.ts';
import type { Examined } from './examine.ts';
import type { Eviction } from './repairs.ts';

/** The workload's entry in its namespace's SizingTable, by which the mutation policy sizes its new pods. */
export async function tableEntryOf(
  api: ApiReads,
  { namespace, workload }: Examined,
  deadline: number,
): Promise<PreparedSizing | undefined> {
  const tables = await storedTables(api, namespace, deadline).catch((error: unknown) => {
    // The SizingTable CRD is installed only with the mutation policy.
    if (failedWith(error, 'not-found')) return undefined;
    throw error;
  });
  return tables?.get(namespace)?.answers?.[tableKeyOf(workload)];
}

/**
 * Whether the entry would give the pod's replacement a size that violates a bound. A policy's `max` or `min` overrides
 * a bound, so an entry is also accepted if it is as safe as the pod's next size, which takes both into account.
 */
export function isTableBehind(entry: PreparedSizing | undefined, { breach, next }: Eviction): boolean {
  const recorded = entry && parseRecord(`{"owner":"${entry.record}`, undefined);
  return breach.bounds.some((bound) => {
    const [written, sizes] = [recorded?.originals.get(bound.container), recorded?.results.get(bound.container)];
    // The bound does not apply to an entry for a template that has other sizes.
    if (!written || !sizes || !sameSizes(written, bound.written)) return false;
    return isRiskier(bound, sizes, bound.good) && isRiskier(bound, sizes, specOf(next, bound));
  });
}
