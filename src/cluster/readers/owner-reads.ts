import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { likelyOwnerOf } from '../../admission/owners.ts';
import type { OwnerRead, ReadContext } from '../../admission/reader.ts';
import { failedWith } from '../../errors.ts';
import { builtInOwner, type OwnerRef, parseBuiltInOwner, parseScale } from '../../kube/owner.ts';
import type { Address, ApiReads } from '../client/api.ts';
import { discoverKind } from '../client/discovery.ts';
import type { ReadCache } from './cache.ts';
import { fieldOf, groupByField, withoutManagedFields } from './raw-json.ts';
import type { VpaReads } from './vpa-reads.ts';

// Only a selector and a few counts are kept of an owner.
const OWNER_BYTES = 1024;
const UID_LENGTH = 36;

/** Listing this many objects costs the API server about as much as one get. */
const OBJECTS_PER_GET = 100;
const MAX_PAGES = 4;

/** The least time between two lists of one collection, so that one list serves many new owners. */
const LIST_GAP_MS = 250;

/** How long we remember a collection's size. */
const MEMORY_MS = 300_000;

type Collection = Required<Pick<Address, 'apiVersion' | 'plural' | 'namespace'>>;
type OwnerList = ReadonlyMap<string, readonly unknown[]>;

/** Gets owners one by one, or lists a namespace's kind when many are needed and the rate limit is running low. */
export class OwnerReads {
  readonly #api: ApiReads;
  readonly #cache: ReadCache;
  readonly #vpas: VpaReads;
  readonly #lists = new LRUCache<string, { at: number; size: number }>({ max: 4096 });

  constructor(api: ApiReads, cache: ReadCache, vpas: VpaReads) {
    this.#api = api;
    this.#cache = cache;
    this.#vpas = vpas;
  }

  /** Whether this owner was read a moment ago, or is being read. */
  has(namespace: string, ref: OwnerRef, context: ReadContext): boolean {
    return this.#cache.has(keyOf(namespace, ref), context);
  }

  read(namespace: string, ref: OwnerRef, context: ReadContext): Promise<OwnerRead> {
    const builtIn = builtInOwner(ref);
    if (!builtIn) return this.#custom(namespace, ref, context);
    const collection = { apiVersion: builtIn.apiVersion, plural: builtIn.plural, namespace };
    return this.#shouldList(collection, ref, context)
      ? this.#fromList(collection, ref, context)
      : this.#get(collection, ref, context);
  }

  #shouldList(collection: Collection, ref: OwnerRef, context: ReadContext): boolean {
    const key = listKeyOf(collection);
    if (this.has(collection.namespace, ref, context)) return false;
    if (this.#cache.has(key, context)) return true;
    const last = this.#lists.get(key);
    const size = last && isRecent(last.at) ? last.size : 0;
    return this.#api.limit.isRunningLow && this.#cache.underWay(key) > Math.floor(size / OBJECTS_PER_GET);
  }

  async #fromList(collection: Collection, ref: OwnerRef, context: ReadContext): Promise<OwnerRead> {
    const find = async (terms: ReadContext): Promise<OwnerRead | undefined> => {
      const list = await this.#list(collection, terms).catch((error: unknown) => {
        // If the list fails, a get may still work. A 403 is reported, because permission to list is required.
        if (failedWith(error, 'forbidden')) throw error;
      });
      if (!list) return this.#get(collection, ref, context);
      const [json] = list.get(ref.name) ?? [];
      const isSame = !ref.uid || terms.notBefore || fieldOf(json, 'metadata', 'uid') === ref.uid;
      return json && isSame ? parseBuiltInOwner(ref, json) : undefined;
    };
    const listed = await find(context);
    if (listed) return listed;
    // The owner may have been created after the list was read.
    const now = { ...context, notBefore: Date.now() };
    if (!this.#shouldList(collection, ref, now)) return this.#get(collection, ref, context);
    return (await find(now)) ?? 'missing';
  }

  /** Undefined for a collection that is too large to be read whole. */
  #list(collection: Collection, context: ReadContext): Promise<OwnerList | undefined> {
    const key = listKeyOf(collection);
    return this.#cache.get(key, context, {
      address: collection,
      load: async (terms) => {
        const gapMs = (this.#lists.get(key)?.at ?? 0) + LIST_GAP_MS - Date.now();
        if (gapMs > 0) await sleep(Math.min(gapMs, LIST_GAP_MS));
        const { items, bytes, complete } = await this.#api.list(collection, terms, withoutManagedFields, {
          maxPages: MAX_PAGES,
        });
        this.#lists.set(key, { at: Date.now(), size: complete ? items.length : Number.POSITIVE_INFINITY });
        return complete ? { value: groupByField(items, 'metadata', 'name'), bytes } : { value: undefined };
      },
    });
  }

  async #custom(namespace: string, ref: OwnerRef, context: ReadContext): Promise<OwnerRead> {
    const key = `/${ref.apiVersion}/${ref.kind}`;
    const served = await this.#cache.get(
      key,
      { ...context, notBefore: undefined },
      {
        address: { apiVersion: ref.apiVersion },
        lane: () => this.#laneOf(key, namespace, ref),
        mayBeStale: true,
        load: async (terms) => {
          const value = await discoverKind(this.#api, ref, terms);
          return { value, bytes: value && OWNER_BYTES };
        },
      },
    );
    if (!served?.scalable) return 'unscalable';
    return this.#get({ apiVersion: served.apiVersion, plural: served.plural, namespace }, ref, context);
  }

  #get(collection: Collection, ref: OwnerRef, context: ReadContext): Promise<OwnerRead> {
    const [subresource, parse] = builtInOwner(ref) ? [undefined, parseBuiltInOwner] : ['scale', parseScale];
    const address = { name: ref.name, subresource, ...collection };
    const key = keyOf(collection.namespace, ref);
    return this.#cache.get<OwnerRead>(key, context, {
      address,
      lane: () => this.#laneOf(key, collection.namespace, ref),
      group: listKeyOf(collection),
      mayBeStale: true,
      load: async (terms) => {
        const json = await this.#api.get(address, terms);
        // A ReplicaSet or a Job is milliseconds old when its first pod arrives, so a miss is not remembered.
        return json === undefined ? { value: 'missing' } : { value: parse(ref, json), bytes: OWNER_BYTES };
      },
    });
  }

  /** A name that was never read, and that no VPA targets, may be forged. All such names share one rate-limit queue. */
  #laneOf(key: string, namespace: string, ref: OwnerRef): string | undefined {
    if (this.#cache.last(key)) return namespace;
    const isTargeted = [ref, likelyOwnerOf(ref)].some((each) => each && this.#vpas.targets(namespace, each.name));
    return isTargeted ? `${namespace}/new` : undefined;
  }
}

/** With the UID, a Job that is created again under its old name is read again. */
function keyOf(namespace: string, { apiVersion, kind, name, uid }: OwnerRef): string {
  return `${namespace}/${apiVersion}/${kind}/${name}/${uid?.slice(0, UID_LENGTH)}`;
}

function listKeyOf({ namespace, apiVersion, plural }: Collection): string {
  return `${namespace}/${apiVersion}/${plural}`;
}

function isRecent(time: number): boolean {
  return Math.abs(Date.now() - time) < MEMORY_MS;
}
