import * as z from 'zod/mini';
import type { ReadContext, RevisionsQuery } from '../../admission/reader.ts';
import type { Manifest } from '../../kube/manifest.ts';
import { parseRevision, REVISION_KINDS, type Revision, type RevisionKind } from '../../kube/revisions.ts';
import { optional, parse } from '../../kube/schema.ts';
import { fieldAt } from '../../kube/template.ts';
import type { ApiReads } from '../client/api.ts';
import { MAX_STALE_MS } from './cache.ts';
import { LIMIT_RANGES, QUOTAS, VPAS } from './collections.ts';
import { LiveReader } from './live-reader.ts';
import { ObjectReader } from './object-reader.ts';
import { groupRevisions } from './revision-reads.ts';

export interface Collection {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
}

const named = z.looseObject({ metadata: z.looseObject({ name: z.string(), namespace: optional(z.string()) }) });

/** A whole collection, in one namespace or in all. */
export function listObjects(
  api: ApiReads,
  collection: Collection,
  namespace: string | undefined,
  deadline: number,
  wanted: (object: Manifest) => boolean = () => true,
): Promise<Manifest[]> {
  return listSlim(api, collection, namespace, deadline, (object) => (wanted(object) ? object : undefined));
}

/**
 * Lists a collection, and keeps what `slim` returns for each object. Only the name is validated here, so that a
 * malformed object fails where it is used, and does not fail the whole list.
 */
export async function listSlim(
  api: ApiReads,
  { apiVersion, kind, plural }: Collection,
  namespace: string | undefined,
  deadline: number,
  slim: (object: Manifest) => Manifest | undefined,
  fieldSelector?: string,
): Promise<Manifest[]> {
  const keep = (item: unknown): Manifest | undefined => {
    // The copy that parsing makes is changed in place: on Node 20, spreading it into a new object is several times slower.
    const object = Object.assign(parse(named, item, `a ${kind}`), { apiVersion, kind });
    const { managedFields } = object.metadata;
    object.metadata.managedFields = neededManagedFields(
      kind,
      object,
      Array.isArray(managedFields) ? managedFields : [],
    );
    return slim(object);
  };
  const { items } = await api.list(
    { apiVersion, plural, namespace },
    deadline,
    keep,
    fieldSelector ? { fieldSelector } : {},
  );
  return items.filter((object) => object !== undefined);
}

/** managedFields are large, so they are kept only to date a resize or a rollback, or to find pod-level amounts. */
function neededManagedFields(
  kind: string,
  object: unknown,
  entries: readonly unknown[],
): readonly unknown[] | undefined {
  if (kind === 'ReplicaSet' || kind === 'ControllerRevision')
    return entries.filter((each) => !fieldAt(each, 'subresource')).map((each) => ({ time: fieldAt(each, 'time') }));
  const wasResized = entries.some((each) => fieldAt(each, 'subresource') === 'resize');
  return kind === 'Pod' && (wasResized || fieldAt(object, 'spec.resources')) ? entries : undefined;
}

/** The VPAs, LimitRanges and quotas of one namespace or of all. */
export async function listRules(api: ApiReads, namespace: string | undefined, deadline: number): Promise<Manifest[]> {
  const collections = [VPAS, LIMIT_RANGES, QUOTAS];
  return (await Promise.all(collections.map((collection) => listObjects(api, collection, namespace, deadline)))).flat();
}

/** Reads objects that were listed, and asks the cluster once for each owner that is not among them. */
export function snapshotReader(api: ApiReads, objects: readonly Manifest[]): ObjectReader {
  return new ObjectReader(objects, new LiveReader(api, { ttlMs: MAX_STALE_MS }));
}

/** Like `snapshotReader`, for a caller that goes through every workload in a cluster. */
export function wholeClusterReader(api: ApiReads, objects: readonly Manifest[]): ObjectReader {
  return new ObjectReader(objects, new BulkRevisionsReader(api));
}

/** Lists the whole cluster's revisions when the first workload needs its own, so that the others need no read. */
class BulkRevisionsReader extends LiveReader {
  readonly #api: ApiReads;
  readonly #lists = new Map<RevisionKind, Promise<ReadonlyMap<string, readonly Revision[]>>>();

  constructor(api: ApiReads) {
    super(api, { ttlMs: MAX_STALE_MS });
    this.#api = api;
  }

  override async revisions(
    namespace: string,
    { kind, owner }: RevisionsQuery,
    { deadline }: ReadContext,
  ): Promise<readonly Revision[]> {
    const list =
      this.#lists.get(kind) ??
      this.#api.list(REVISION_KINDS[kind], deadline, parseRevision).then(({ items }) => groupRevisions(items));
    this.#lists.set(kind, list);
    return (await list).get(`${namespace}/${owner}`) ?? [];
  }
}
