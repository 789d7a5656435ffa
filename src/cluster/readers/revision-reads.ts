import { LRUCache } from 'lru-cache';
import type { ReadContext, RevisionsQuery } from '../../admission/reader.ts';
import { groupBy } from '../../kube/groups.ts';
import { parseRevision, REVISION_KINDS, type Revision } from '../../kube/revisions.ts';
import { formatSelector } from '../../kube/selector.ts';
import type { ApiReads } from '../client/api.ts';
import type { ReadCache } from './cache.ts';

type ByOwner = ReadonlyMap<string, readonly Revision[]>;

/** Groups revisions by `namespace/owner name`. */
export function groupRevisions(revisions: readonly Revision[]): ByOwner {
  return groupBy(revisions, ({ namespace, owner }) => `${namespace}/${owner?.name}`);
}

interface Listed {
  readonly byOwner: ByOwner;
  readonly complete: boolean;
  /** The revision of the pod that caused this list, if a fresher list could not change the answer for that pod. */
  readonly readFor?: string;
}

const MAX_NAME_LENGTH = 320;

// Only a few times and sizes are kept of a revision.
const REVISION_BYTES = 1024;

/** A longer list covers many workloads, or is of a namespace that never deletes its Jobs. */
const MAX_PAGES = 2;

/** Reads workloads' ReplicaSets, ControllerRevisions and Jobs, and remembers in which namespaces they are needed. */
export class RevisionReads {
  readonly #api: ApiReads;
  readonly #cache: ReadCache;
  readonly #isLearning = new LRUCache<string, boolean>({ max: 4096 });

  constructor(api: ApiReads, cache: ReadCache) {
    this.#api = api;
    this.#cache = cache;
  }

  /** True for a namespace's first pod, and after that only if `noteLearning` was called for it. */
  expectsLearning(namespace: string): boolean {
    const known = this.#isLearning.get(namespace);
    if (known === undefined) this.#isLearning.set(namespace, false);
    return known ?? true;
  }

  noteLearning(namespace: string): void {
    this.#isLearning.set(namespace, true);
  }

  async read(namespace: string, query: RevisionsQuery, context: ReadContext): Promise<readonly Revision[]> {
    const { including } = query;
    const fresh = { ...context, notBefore: Date.now() };
    const own = ({ byOwner }: Listed): readonly Revision[] => byOwner.get(`${namespace}/${query.owner}`) ?? [];
    // In a burst of workloads, those that wait for the rate limit share one list of the whole namespace.
    const isBurst =
      this.#api.limit.isRunningLow &&
      this.#cache.underWay(collectionOf(namespace, query)) > 0 &&
      !this.#cache.has(keyOf(namespace, query), context);
    const all = isBurst ? await this.#list(namespace, { ...query, selector: [] }, fresh) : undefined;
    if (all?.complete) return own(all);

    const listed = await this.#list(namespace, query, context);
    const isCurrent = !including || listed.readFor === including || own(listed).some(({ name }) => name === including);
    return own(isCurrent ? listed : await this.#list(namespace, query, fresh));
  }

  #list(namespace: string, query: RevisionsQuery, context: ReadContext): Promise<Listed> {
    const address = { ...REVISION_KINDS[query.kind], namespace };
    return this.#cache.get(keyOf(namespace, query), context, {
      address,
      group: collectionOf(namespace, query),
      mayBeStale: true,
      load: async (terms) => {
        // A list from etcd decodes every object in the namespace, so the first attempt uses the watch cache.
        const cached = !context.notBefore;
        const options = { labelSelector: formatSelector(query.selector), maxPages: MAX_PAGES, cached };
        const { items, complete } = await this.#api.list(address, terms, parseRevision, options);
        const byOwner = groupRevisions(items);
        // If the watch cache shows no revision of this owner, there is no earlier one to compare with.
        const isFinal = !cached || !byOwner.has(`${namespace}/${query.owner}`);
        const value = { byOwner, complete, readFor: isFinal ? query.including?.slice(0, MAX_NAME_LENGTH) : undefined };
        return { value, bytes: (items.length + 1) * REVISION_BYTES };
      },
    });
  }
}

function collectionOf(namespace: string, { kind }: RevisionsQuery): string {
  return `${namespace}/revisions/${kind}`;
}

function keyOf(namespace: string, query: RevisionsQuery): string {
  return `${collectionOf(namespace, query)}/${formatSelector(query.selector)}`;
}
