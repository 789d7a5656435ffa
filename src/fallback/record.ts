import type { ClusterWriter } from '../cluster/client/writer.ts';
import { VPAS } from '../cluster/readers/collections.ts';
import { edit } from '../installation/edit.ts';
import type { SizeBound } from '../vpa/fallback/bound.ts';
import { BOUNDS_ANNOTATION, BOUNDS_LABEL, formatBoundsRecord, parseBounds } from '../vpa/fallback/bounds-record.ts';
import { nextBounds } from '../vpa/fallback/failures.ts';
import type { Examined } from './examine.ts';

export function isRecordCurrent({ recorded, failures, pods }: Examined): boolean {
  return formatBoundsRecord(nextBounds(recorded, failures, pods, Date.now())) === formatBoundsRecord(recorded);
}

/**
 * Adds the new bounds to the VPA's stored record. The write is conditional, so two processes cannot lose a bound.
 * A merge patch under our own field manager owns just these two keys, which Flux and Argo CD then leave alone.
 * Resolves with the bounds that this call added.
 */
export async function writeRecord(writer: ClusterWriter, examined: Examined): Promise<SizeBound[]> {
  const { namespace, vpa: name, failures, pods } = examined;
  const ref = { apiVersion: VPAS.apiVersion, kind: VPAS.kind, metadata: { namespace, name } };
  let added: SizeBound[] = [];
  const found = await edit(writer, ref, ({ metadata: { annotations, labels, resourceVersion } }) => {
    const { bounds: before, fault } = parseBounds(annotations?.[BOUNDS_ANNOTATION]);
    const now = Date.now();
    const bounds = nextBounds(before, failures, pods, now);
    const kept = bounds.filter((each) => before.includes(each));
    // The delay before an eviction is counted from `since`, so `since` must be the time of this write.
    added = bounds.filter((each) => !before.includes(each)).map((each) => ({ ...each, since: now }));
    const text = bounds.length > 0 ? formatBoundsRecord([...kept, ...added]) : null;
    const isCurrent = text === (annotations?.[BOUNDS_ANNOTATION] ?? null) && !!text === !!labels?.[BOUNDS_LABEL];
    // An unparsable record may come from a newer release, so it is overwritten only if there is a bound to add.
    if (isCurrent || (fault && !text)) return undefined;
    const keys = { annotations: { [BOUNDS_ANNOTATION]: text }, labels: { [BOUNDS_LABEL]: text && 'true' } };
    return { patch: { metadata: { resourceVersion, ...keys } } };
  });
  return found ? added : [];
}
