import { LRUCache } from 'lru-cache';
import type { PodRead, ReadContext } from '../../admission/reader.ts';
import { parseRunningPod, type RunningPod } from '../../kube/running-pod.ts';
import { formatSelector, type Labels, type Selector } from '../../kube/selector.ts';
import { asReplica, type Replica, type ReplicaSample, toReplica } from '../../vpa/fit/replica.ts';
import { policyAnnotationsOf } from '../../vpa/policy/annotations.ts';
import type { ApiReads, Listed, Selection, Terms } from '../client/api.ts';
import { loadedList, type ReadCache } from './cache.ts';
import { PODS, UNFINISHED } from './collections.ts';

/** A parsed pod keeps its spec, which is commonly this large. */
const POD_BYTES = 16 * 1024;

const SAMPLE_SIZE = 12;

/** More than one, because a pod that was created while the webhook was down has none of our annotations. */
const PODS_FOR_ANNOTATIONS = 3;

/** The STATUS that `kubectl get pods` shows for a pod that is being deleted. It is `Unknown` if the node is lost. */
const BEING_DELETED = new Set<unknown>(['Terminating', 'Unknown']);

/** Reads running pods. An expired cache entry is never used, even if a read fails. */
export class PodReads {
  readonly #api: ApiReads;
  readonly #cache: ReadCache;
  /** The selector of the last list that held each pod. */
  readonly #listedBy = new LRUCache<string, Selector>({ max: 8192 });

  constructor(api: ApiReads, cache: ReadCache) {
    this.#api = api;
    this.#cache = cache;
  }

  /** Reads one pod. The updater visits a workload's pods together, so a pod that was in a list is listed again. */
  async one(namespace: string, name: string, context: ReadContext): Promise<PodRead> {
    const selector = this.#listedBy.get(`${namespace}/${name}`);
    const isListed = selector && (!context.notBefore || this.#cache.has(listKeyOf(namespace, selector), context));
    const listed = isListed && (await this.matching(namespace, selector, context)).find((pod) => pod.name === name);
    if (listed) return listed;
    const address = { ...PODS, namespace, name };
    return this.#cache.get<PodRead>(`${namespace}/pod/${name}`, context, {
      address,
      load: async (terms) => {
        const json = await this.#api.get(address, terms);
        return json === undefined ? { value: 'missing' } : { value: parseRunningPod(json), bytes: POD_BYTES };
      },
    });
  }

  /** The pod as it was last listed, but only if that list has expired. */
  lastListed(namespace: string, name: string, context: ReadContext): RunningPod | undefined {
    const selector = this.#listedBy.get(`${namespace}/${name}`);
    const key = selector && listKeyOf(namespace, selector);
    if (!key || this.#cache.has(key, context)) return undefined;
    return this.#cache.last<readonly RunningPod[]>(key)?.find((pod) => pod.name === name);
  }

  /** Bypasses the API server's watch cache, which may not yet show that the updater has just evicted a pod. */
  matching(namespace: string, selector: Selector, context: ReadContext): Promise<readonly RunningPod[]> {
    const address = { ...PODS, namespace };
    return this.#cache.get(listKeyOf(namespace, selector), context, {
      address,
      load: async (terms) => {
        const listed = await this.#api.list(address, terms, parseRunningPod, unfinished(selector));
        for (const { name } of listed.items) this.#listedBy.set(`${namespace}/${name}`, selector);
        return loadedList(listed);
      },
    });
  }

  replicas(namespace: string, selector: Selector, context: ReadContext): Promise<Replica[]> {
    const selection = unfinished(selector);
    return this.#fresh(namespace, `replicas/${selection.labelSelector}`, context, async (terms) => {
      return (await this.#listReplicas(namespace, terms, selection)).items;
    });
  }

  /**
   * The count comes from the API server's watch cache, at a sixth of the cost. The controller learned from that same
   * cache that replicas are missing, and if it lacks a new pod, we only reserve more quota than needed.
   */
  async sample(namespace: string, selector: Selector, context: ReadContext): Promise<ReplicaSample> {
    const address = { ...PODS, namespace };
    const selection = unfinished(selector);
    const live = await this.#fresh(namespace, `count/${selection.labelSelector}`, context, async (terms) => {
      const statuses = await this.#api.column(address, terms, 'Status', { ...selection, resourceVersion: '0' });
      return statuses.filter((status) => !BEING_DELETED.has(status)).length;
    });
    if (live === 0) return { live, sample: [] };
    const firstPage = { ...selection, pageSize: SAMPLE_SIZE, maxPages: 1 };
    const anyAge = { ...context, notBefore: undefined };
    const sample = await this.#cache.get(`${namespace}/sample/${selection.labelSelector}`, anyAge, {
      address,
      load: (terms) => this.#listReplicas(namespace, terms, firstPage).then(loadedList),
    });
    return { live, sample };
  }

  annotations(namespace: string, selector: Selector, context: ReadContext): Promise<readonly Labels[]> {
    const address = { ...PODS, namespace };
    const options = {
      labelSelector: formatSelector(selector),
      pageSize: PODS_FOR_ANNOTATIONS,
      maxPages: 1,
      metadataOnly: true,
    };
    return this.#cache.get(`${namespace}/annotations/${options.labelSelector}`, context, {
      address,
      load: (terms) => this.#api.list(address, terms, policyAnnotationsOf, options).then(loadedList),
    });
  }

  /** Lists only metadata, as our annotation records a pod's size. Whole pods are listed if one was resized in place. */
  async #listReplicas(namespace: string, terms: Terms, options: Selection): Promise<Listed<Replica>> {
    const address = { ...PODS, namespace };
    const listed = await this.#api.list(address, terms, toReplica, { ...options, metadataOnly: true });
    if (!listed.items.some(({ resizedInPlace }) => resizedInPlace)) return listed;
    return this.#api.list(address, terms, (json) => asReplica(parseRunningPod(json)), options);
  }

  /** The answer is never cached. Callers share a read only while it still waits for the rate limit. */
  #fresh<T>(namespace: string, key: string, context: ReadContext, read: (terms: Terms) => Promise<T>): Promise<T> {
    const fromNow = { ...context, notBefore: context.notBefore ?? Date.now() };
    return this.#cache.get(`${namespace}/${key}`, fromNow, {
      address: { ...PODS, namespace },
      load: async (terms) => ({ value: await read(terms) }),
    });
  }
}

function unfinished(selector: Selector): { labelSelector: string; fieldSelector: string } {
  return { labelSelector: formatSelector(selector), fieldSelector: UNFINISHED };
}

function listKeyOf(namespace: string, selector: Selector): string {
  return `${namespace}/running/${formatSelector(selector)}`;
}
