import type { ClusterWriter } from '../cluster/client/writer.ts';
import { VPAS } from '../cluster/readers/collections.ts';
import { ClusterError } from '../errors.ts';
import type { SizeBound } from '../vpa/fallback/bound.ts';
import { BOUNDS_ANNOTATION, BOUNDS_LABEL, formatBoundsRecord, parseBounds } from '../vpa/fallback/bounds-record.ts';
import { nextBounds } from '../vpa/fallback/failures.ts';
import type { Examined } from './examine.ts';

const ATTEMPTS = 5;

export function isRecordCurrent({ recorded, failures, pods }: Examined): boolean {
  return formatBoundsRecord(nextBounds(recorded, failures, pods, Date.now())) === formatBoundsRecord(recorded);
}

/**
 * Adds to the record as it is stored, and only if nobody wrote the VPA in between, so that two processes lose no bound.
 * A merge patch under our own field manager owns just these two keys, which Flux and Argo CD then leave alone.
 * Resolves with the bounds that this call added.
 */
export async function writeRecord(writer: ClusterWriter, examined: Examined): Promise<SizeBound[]> {
  const { namespace, vpa: name, failures, pods } = examined;
  const ref = { apiVersion: VPAS.apiVersion, kind: VPAS.kind, metadata: { namespace, name } };
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const stored = await writer.get(ref);
    if (!stored) return [];
    const { annotations, labels, resourceVersion } = stored.metadata;
    const { bounds: before, fault } = parseBounds(annotations?.[BOUNDS_ANNOTATION]);
    const now = Date.now();
    // Evictions wait from this time, so it is that of the write.
    const bounds = nextBounds(before, failures, pods, now).map((each) =>
      before.includes(each) ? each : { ...each, since: now },
    );
    const text = bounds.length > 0 ? formatBoundsRecord(bounds) : undefined;
    const isCurrent = text === annotations?.[BOUNDS_ANNOTATION] && !!text === !!labels?.[BOUNDS_LABEL];
    // A record that cannot be read may be a later release's. It is replaced only to undo a failure.
    if (isCurrent || (fault && !text)) return [];
    const patch = {
      metadata: {
        resourceVersion,
        annotations: { [BOUNDS_ANNOTATION]: text ?? null },
        labels: { [BOUNDS_LABEL]: text ? 'true' : null },
      },
    };
    if (await writer.mergeInto(ref, patch)) return bounds.filter((each) => !before.includes(each));
  }
  throw new ClusterError('refused', `something else keeps changing ${VPAS.kind}/${name}`);
}
