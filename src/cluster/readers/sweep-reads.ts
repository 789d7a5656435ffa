import { LRUCache } from 'lru-cache';
import type { ReadContext } from '../../admission/reader.ts';
import { groupBy } from '../../kube/groups.ts';
import { oncePerKey } from '../../once.ts';
import type { Address, ApiReads } from '../client/api.ts';
import type { ReadCache } from './cache.ts';
import { fieldOf, withoutManagedFields } from './raw-json.ts';

/** This many separate reads of one collection within the cache's lifetime cost more than a list of one page. */
const READS_FOR_A_LIST = 8;
const MAX_BYTES = 4 * 2 ** 20;

/** How long to wait before listing a collection again, after it was too large, too slow or forbidden. */
const BACKOFF_MS = 300_000;

/** Objects grouped by namespace, or by namespace and name. */
type Groups = ReadonlyMap<string, unknown[]>;

/**
 * The updater sweeps the whole cluster each minute, in no order, so a cached read of one namespace or owner seldom
 * serves a second workload. During a sweep, a collection that fits one page is listed for the whole cluster instead.
 */
export class SweepReads {
  readonly #api: ApiReads;
  readonly #cache: ReadCache;
  readonly #ttlMs: number;
  /** For each collection, when each of the last few namespaces or objects was requested. */
  readonly #asked = new Map<string, LRUCache<string, number>>();
  readonly #failedAt = new Map<string, number>();
  readonly #parsed = new WeakMap<unknown[], unknown>();

  constructor(api: ApiReads, cache: ReadCache, ttlMs: number) {
    this.#api = api;
    this.#cache = cache;
    this.#ttlMs = ttlMs;
  }

  /** The objects at `address`, parsed. Undefined if they must be read in the usual way. */
  async read<T>(address: Address, context: ReadContext, parse: (objects: unknown[]) => T): Promise<T | undefined> {
    const { namespace, name, ...collection } = address;
    const [id, key] = [`/sweep/${collection.apiVersion}/${collection.plural}`, keyOf(namespace, name)];
    if (context.notBefore || !this.#isSwept(id, key)) return undefined;
    const groups = await this.#list(id, collection, name !== undefined, context);
    const group = groups?.get(key);
    // An object that is missing may have been created after the list was read.
    if (!group) return groups && name === undefined ? parse([]) : undefined;
    return oncePerKey(this.#parsed, group, () => parse(group)) as T;
  }

  #isSwept(id: string, key: string): boolean {
    const now = Date.now();
    const asked = oncePerKey(this.#asked, id, () => new LRUCache({ max: READS_FOR_A_LIST })).set(key, now);
    const recent = [...asked.values()].filter((at) => now - at < this.#ttlMs);
    return recent.length === READS_FOR_A_LIST && Math.abs(now - (this.#failedAt.get(id) ?? 0)) > BACKOFF_MS;
  }

  /** The list gets half of the time that is left, so that the usual read can follow if it fails. */
  async #list(
    id: string,
    collection: Address,
    byName: boolean,
    { deadline }: ReadContext,
  ): Promise<Groups | undefined> {
    const context = { deadline: (Date.now() + deadline) / 2, stale: [] };
    const groups = await this.#cache
      .get<Groups | undefined>(id, context, {
        address: collection,
        lane: () => '/sweep',
        load: async (terms) => {
          const { items, bytes, complete } = await this.#api.list(collection, terms, withoutManagedFields, {
            maxPages: 1,
          });
          return complete && bytes <= MAX_BYTES ? { value: grouped(items, byName), bytes } : { value: undefined };
        },
      })
      .catch(() => undefined);
    if (!groups) this.#failedAt.set(id, Date.now());
    return groups;
  }
}

function keyOf(namespace: unknown = '', name: unknown = ''): string {
  return `${namespace}/${name}`;
}

function grouped(objects: readonly unknown[], byName: boolean): Groups {
  return groupBy(objects, (object) =>
    keyOf(fieldOf(object, 'metadata', 'namespace'), byName ? fieldOf(object, 'metadata', 'name') : ''),
  );
}
