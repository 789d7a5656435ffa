import type {
  ClusterReader,
  OwnerRead,
  PodRead,
  PodsRead,
  ReadContext,
  ReplicasRead,
  RevisionsQuery,
  SweepReader,
  VpasRead,
} from '../../admission/reader.ts';
import type { NamespaceScope } from '../../admission/scope.ts';
import { type Hpa, parseHpa } from '../../kube/hpa.ts';
import { type LimitRangeItem, parseLimitRange } from '../../kube/limit-range.ts';
import type { OwnerRef } from '../../kube/owner.ts';
import { parseQuota, type Quota } from '../../kube/quota.ts';
import type { Revision } from '../../kube/revisions.ts';
import { formatSelector, type Labels, type Selector } from '../../kube/selector.ts';
import { once } from '../../once.ts';
import type { ReplicaSample } from '../../vpa/fit/replica.ts';
import { policyAnnotationsOf } from '../../vpa/policy/annotations.ts';
import type { Address, ApiReads } from '../client/api.ts';
import { certificatesIn } from '../client/certificates.ts';
import { type CacheOptions, DEFAULT_TTL_MS, type Loaded, MAX_STALE_MS, ReadCache } from './cache.ts';
import { HPAS, LIMIT_RANGES, NAMESPACES, PODS, QUOTAS } from './collections.ts';
import { OwnerReads } from './owner-reads.ts';
import type { PodReads } from './pod-reads.ts';
import { RevisionReads } from './revision-reads.ts';
import { Verifier } from './verify.ts';
import { VpaReads } from './vpa-reads.ts';

// Only a few annotations are kept of a Namespace.
const NAMESPACE_BYTES = 1024;
const HPA_BYTES = 512;

/** The reads that sizing a pod needs besides its VPAs: two owners, LimitRanges, quotas and the Namespace. */
const READS_OF_A_POD = 5;

/** Reads a real cluster through a cache. docs/reference/webhook.md says how. */
export class LiveReader implements ClusterReader {
  readonly #api: ApiReads;
  readonly #cache: ReadCache;
  readonly #vpas: VpaReads;
  readonly #owners: OwnerReads;
  readonly #pods: () => Promise<PodReads>;
  readonly #revisions: RevisionReads;
  readonly #verifier: Verifier;
  readonly forSweep: () => Promise<SweepReader>;
  readonly #version = new ReadCache({ ttlMs: MAX_STALE_MS });

  constructor(api: ApiReads, cache: CacheOptions = { ttlMs: DEFAULT_TTL_MS }) {
    this.#api = api;
    this.#cache = new ReadCache(cache, (namespace) => this.#vpas.laneOf(namespace));
    this.#vpas = new VpaReads(api, this.#cache);
    this.#owners = new OwnerReads(api, this.#cache, this.#vpas);
    this.#revisions = new RevisionReads(api, this.#cache);
    // Loaded on demand: most cold starts delay a new pod, and few new pods need to read other pods.
    this.#pods = once(async () => new (await import('./pod-reads.ts')).PodReads(api, this.#cache));
    this.forSweep = once(async () => {
      const { sweepReader } = await import('./sweep-reader.ts');
      return sweepReader(this, await this.#pods(), api, this.#cache, cache.ttlMs);
    });
    this.#verifier = new Verifier(api);
  }

  /** False while reads are rate-limited, so that a forged review costs one read and not six. */
  expectsVpas(namespace: string): boolean {
    return this.#vpas.hasVpas(namespace) !== false && this.#api.limit.spare >= READS_OF_A_POD;
  }

  expectsLearning(namespace: string): boolean {
    return this.#revisions.expectsLearning(namespace);
  }

  noteLearning(namespace: string): void {
    this.#revisions.noteLearning(namespace);
  }

  lacksOwner(namespace: string, ref: OwnerRef, context: ReadContext): boolean {
    return !this.#owners.has(namespace, ref, context);
  }

  vpas(namespace: string, context: ReadContext, targetName?: string): Promise<VpasRead> {
    return this.#vpas.read(namespace, context, targetName);
  }

  owner(namespace: string, ref: OwnerRef, context: ReadContext): Promise<OwnerRead> {
    return this.#owners.read(namespace, ref, context);
  }

  limitRanges(namespace: string, context: ReadContext): Promise<readonly LimitRangeItem[]> {
    return this.#rules(LIMIT_RANGES, namespace, context, parseLimitRange);
  }

  quotas(namespace: string, context: ReadContext): Promise<readonly Quota[]> {
    return this.#rules(QUOTAS, namespace, context, (json) => [parseQuota(json)]);
  }

  namespaceAnnotations(name: string, context: ReadContext): Promise<Labels> {
    const address = { name, ...NAMESPACES };
    return this.#cache.get(`${name}/namespace`, context, {
      address,
      mayBeStale: true,
      load: async (terms) => ({
        value: policyAnnotationsOf(await this.#api.get(address, terms)),
        bytes: NAMESPACE_BYTES,
      }),
    });
  }

  /** Like VPAs, HPAs come from the API server's watch cache, and an expired entry is used if the read fails. */
  hpas(namespace: string, context: ReadContext): Promise<readonly Hpa[]> {
    const address = { namespace, ...HPAS };
    return this.#cache.get(`${namespace}/${address.plural}`, context, {
      address,
      mayBeStale: true,
      load: async (terms) => {
        const { items } = await this.#api.list(address, terms, parseHpa, { cached: true });
        return { value: items, bytes: (items.length + 1) * HPA_BYTES };
      },
    });
  }

  async pod(namespace: string, name: string, context: ReadContext): Promise<PodRead> {
    return (await this.#pods()).one(namespace, name, context);
  }

  async pods(namespace: string, selector: Selector, context: ReadContext): Promise<PodsRead> {
    return (await this.#pods()).matching(namespace, selector, context);
  }

  async replicas(namespace: string, selector: Selector, context: ReadContext): Promise<ReplicasRead> {
    return (await this.#pods()).replicas(namespace, selector, context);
  }

  minorVersion({ deadline, stale }: ReadContext): Promise<number> {
    const load = async (): Promise<Loaded<number>> => ({ value: await this.#api.minorVersion(deadline), bytes: 1 });
    return this.#version.get('', { deadline, stale }, { address: { apiVersion: 'v1' }, load });
  }

  revisions(namespace: string, query: RevisionsQuery, context: ReadContext): Promise<readonly Revision[]> {
    return this.#revisions.read(namespace, query, context);
  }

  async podAnnotations(namespace: string, selector: Selector, context: ReadContext): Promise<readonly Labels[]> {
    return (await this.#pods()).annotations(namespace, selector, context);
  }

  async sampleReplicas(namespace: string, selector: Selector, context: ReadContext): Promise<ReplicaSample> {
    return (await this.#pods()).sample(namespace, selector, context);
  }

  async storedPod(namespace: string, selector: Selector, deadline: number): Promise<unknown> {
    const options = { labelSelector: formatSelector(selector), firstOnly: true };
    return (await this.#api.list({ ...PODS, namespace }, deadline, (pod) => pod, options)).items[0];
  }

  async verify(deadline: number, scope: NamespaceScope): Promise<readonly string[]> {
    await this.#verifier.verify(deadline, scope);
    return certificatesIn(this.#api.connection.trustedCa).map(({ fingerprint256 }) => fingerprint256);
  }

  /** The API server enforces LimitRanges and quotas after us, so they are read from etcd, and never used once expired. */
  #rules<T>(
    collection: Address,
    namespace: string,
    context: ReadContext,
    parse: (json: unknown) => readonly T[],
  ): Promise<readonly T[]> {
    const address = { namespace, ...collection };
    return this.#cache.get(`${namespace}/${address.plural}`, context, {
      address,
      load: async (terms) => {
        const { items, bytes } = await this.#api.list(address, terms, parse);
        return { value: items.flat(), bytes };
      },
    });
  }
}
