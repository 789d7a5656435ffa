import { LRUCache } from 'lru-cache';
import type { ReadContext, VpasRead } from '../../admission/reader.ts';
import { failedWith } from '../../errors.ts';
import type { ApiReads } from '../client/api.ts';
import type { ReadCache } from './cache.ts';
import { ofTarget, VPAS } from './collections.ts';
import { groupByField, withoutManagedFields } from './raw-json.ts';
import { VpaList } from './vpa-list.ts';

/** How long the CRD is assumed to lack the selectable field, after the API server has rejected the selector. */
const REFUSAL_MS = 60_000;

/** More reads than one pod starts, so only a process that serves many calls at once has this many waiting. */
const FLOOD = 16;

const EVERYWHERE = '/vpas';

// These errors make the caller read another way. They are not failed reads, so the cache serves no expired entry.
const NOT_SELECTABLE = new Error('the VPA CRD lacks the selectable field');
const NO_LONGER_NEEDED = new Error('the VPAs of one target were read first');

/** Reads VPAs in the cheapest way possible: one target's, a namespace's, or in a flood the whole cluster's. */
export class VpaReads {
  readonly #api: ApiReads;
  readonly #cache: ReadCache;
  /** Whether each namespace had VPAs when last read. Two caches, so that forged namespaces cannot evict real ones. */
  readonly #withVpas = new LRUCache<string, true>({ max: 4096 });
  readonly #withoutVpas = new LRUCache<string, true>({ max: 4096 });
  /** Whether `spec.targetRef.name` is a selectable field of the CRD. */
  #selectable = false;
  #triedAt = 0;

  constructor(api: ApiReads, cache: ReadCache) {
    this.#api = api;
    this.#cache = cache;
  }

  /** Whether the namespace had VPAs when it was last read. Undefined if it never was. */
  hasVpas(namespace: string): boolean | undefined {
    if (this.#withVpas.get(namespace)) return true;
    return this.#withoutVpas.get(namespace) ? false : undefined;
  }

  /** Whether a VPA was seen to target this name. */
  targets(namespace: string, name: string): boolean {
    const lists = [
      this.#cache.last<VpaList>(keyOf(namespace)),
      this.#cache.last<VpaList>(keyOf(namespace, name)),
      this.#cache.last<ReadonlyMap<string, VpaList>>(EVERYWHERE)?.get(namespace),
    ];
    return lists.some((list) => list?.targets(name));
  }

  /** A namespace that has VPAs gets its own rate-limit queue. All other namespaces share one. */
  laneOf(namespace: string): string | undefined {
    return this.#withVpas.has(namespace) ? namespace : undefined;
  }

  async read(namespace: string, context: ReadContext, targetName?: string): Promise<VpasRead> {
    const isKnown = this.hasVpas(namespace) || this.#cache.has(keyOf(namespace), context);
    if (!isKnown && (this.#api.limit.spare < -FLOOD || this.#cache.has(EVERYWHERE, context))) {
      const everywhere = await this.#everywhere(context).catch(() => undefined);
      if (everywhere) return indexOf(everywhere.get(namespace), targetName);
    }
    try {
      return await this.#inNamespace(namespace, context, targetName);
    } catch (error) {
      if (error !== NO_LONGER_NEEDED) throw error;
      return this.read(namespace, context, targetName);
    }
  }

  #inNamespace(namespace: string, context: ReadContext, targetName?: string): Promise<VpasRead> {
    const all = async (signal?: AbortSignal): Promise<VpasRead> =>
      indexOf(await this.#list(namespace, context, undefined, signal), targetName);
    if (targetName === undefined || this.#prefersAll(namespace, context, targetName)) return all();
    if (this.#selectable) {
      return this.#selected(namespace, context, targetName).catch((error: unknown) => {
        if (error !== NOT_SELECTABLE) throw error;
        return all();
      });
    }
    if (Math.abs(Date.now() - this.#triedAt) < REFUSAL_MS) return all();

    // Try the field selector and the full list at once, so that testing for the selectable field adds no round trip.
    this.#triedAt = Date.now();
    const loser = new AbortController();
    const selected = this.#selected(namespace, context, targetName);
    const whole = all(loser.signal);
    selected.then(
      () => loser.abort(NO_LONGER_NEEDED),
      () => {},
    );
    return Promise.any([selected, whole]).catch(() => whole);
  }

  #prefersAll(namespace: string, context: ReadContext, targetName: string): boolean {
    if (this.#selectable && this.#cache.has(keyOf(namespace, targetName), context)) return false;
    if (this.#cache.has(keyOf(namespace), context) || this.hasVpas(namespace) === false) return true;
    return this.#api.limit.isRunningLow && this.#cache.underWay(keyOf(namespace)) > 0;
  }

  async #selected(namespace: string, context: ReadContext, targetName: string): Promise<VpasRead> {
    return (await this.#list(namespace, context, targetName)).index(targetName);
  }

  #list(namespace: string, context: ReadContext, targetName?: string, signal?: AbortSignal): Promise<VpaList> {
    const address = { namespace, ...VPAS };
    const options = { cached: true, ...(targetName && ofTarget(targetName)) };
    return this.#cache.get(keyOf(namespace, targetName), context, {
      address,
      group: keyOf(namespace),
      mayBeStale: true,
      load: async (terms) => {
        const reading = this.#api.list(address, { ...terms, signal }, withoutManagedFields, options);
        const { items, bytes } = await (targetName ? this.#learnFrom(reading) : reading);
        if (!targetName || items.length > 0) this.#note(namespace, items.length > 0);
        else if (this.hasVpas(namespace) === undefined) this.#lookForAny(namespace, terms.deadline);
        return { value: new VpaList(items), bytes };
      },
    });
  }

  async #learnFrom<T>(selecting: Promise<T>): Promise<T> {
    try {
      const answer = await selecting;
      this.#selectable = true;
      return answer;
    } catch (error) {
      if (!failedWith(error, 'refused')) throw error;
      this.#selectable = false;
      this.#triedAt = Date.now();
      throw NOT_SELECTABLE;
    }
  }

  /**
   * Checks in the background whether the namespace has any VPA, which one target's empty list does not show. The answer
   * makes later pods cheaper to size.
   */
  #lookForAny(namespace: string, deadline: number): void {
    if (this.#api.limit.isRunningLow) return;
    this.#api
      .list({ ...VPAS, namespace }, deadline, () => true, { firstOnly: true, metadataOnly: true })
      .then(({ items }) => this.#note(namespace, items.length > 0))
      .catch(() => {});
  }

  #note(namespace: string, hasVpas: boolean): void {
    this.#withVpas.set(namespace, hasVpas || undefined);
    this.#withoutVpas.set(namespace, !hasVpas || undefined);
  }

  /** One cluster-wide list, which serves any number of unknown namespaces. Undefined if that list is forbidden. */
  #everywhere(context: ReadContext): Promise<ReadonlyMap<string, VpaList> | undefined> {
    return this.#cache.get<ReadonlyMap<string, VpaList> | undefined>(EVERYWHERE, context, {
      address: VPAS,
      lane: () => EVERYWHERE,
      load: async (terms) => {
        try {
          const { items, bytes } = await this.#api.list(VPAS, terms, withoutManagedFields, { cached: true });
          const groups = [...groupByField(items, 'metadata', 'namespace')];
          for (const [namespace] of groups) this.#note(namespace, true);
          return { value: new Map(groups.map(([namespace, vpas]) => [namespace, new VpaList(vpas)])), bytes };
        } catch (error) {
          if (!failedWith(error, 'forbidden')) throw error;
          return { value: undefined, bytes: 0 };
        }
      },
    });
  }
}

function keyOf(namespace: string, targetName = ''): string {
  return `${namespace}/vpas/${targetName}`;
}

/** A namespace with no VPAs gives an index without `onlyFor`, which tells the caller that no owner needs to be read. */
function indexOf(list: VpaList | undefined, targetName?: string): VpasRead {
  return !list || list.isEmpty ? new Map() : list.index(targetName);
}
