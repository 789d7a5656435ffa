import { LRUCache } from 'lru-cache';
import type {
  ClusterReader,
  OwnerRead,
  PodRead,
  PodsRead,
  ReadContext,
  ReplicasRead,
  RevisionsQuery,
} from '../../admission/reader.ts';
import { MalformedError } from '../../errors.ts';
import { type Hpa, parseHpa } from '../../kube/hpa.ts';
import { LabelIndex } from '../../kube/label-index.ts';
import { type LimitRangeItem, parseLimitRange } from '../../kube/limit-range.ts';
import type { Manifest } from '../../kube/manifest.ts';
import { groupOf } from '../../kube/names.ts';
import { builtInOwner, type Owner, type OwnerRef, parseBuiltInOwner } from '../../kube/owner.ts';
import { parseQuota, type Quota } from '../../kube/quota.ts';
import { parseRevision, REVISION_KINDS, type Revision } from '../../kube/revisions.ts';
import { parseRunningPod, type RunningPod } from '../../kube/running-pod.ts';
import { formatSelector, type Labels, type Selector } from '../../kube/selector.ts';
import { fieldAt } from '../../kube/template.ts';
import { oncePerKey } from '../../once.ts';
import { indexVpas, toCandidate, type VpaIndex } from '../../vpa/match.ts';
import { policyAnnotationsOf } from '../../vpa/policy/annotations.ts';
import { VPA_GROUP, VPA_KIND } from '../../vpa/vpa.ts';
import { HPAS } from './collections.ts';
import { groupRevisions } from './revision-reads.ts';

/** The reader that is asked for anything missing from the objects, and for an owner of a custom kind. */
export type BackingReader = Pick<ClusterReader, 'owner'> &
  Partial<
    Pick<
      ClusterReader,
      'namespaceAnnotations' | 'hpas' | 'pod' | 'pods' | 'replicas' | 'revisions' | 'podAnnotations' | 'minorVersion'
    >
  >;

/** Reads a fixed set of objects: a snapshot of a cluster, or manifests from files. */
export class ObjectReader implements ClusterReader {
  readonly objects: readonly Manifest[];
  readonly #byKind = new Map<string, Map<string, Manifest>>();
  readonly #vpas = new Map<string, VpaIndex>();
  readonly #hpas = new Map<string, readonly Hpa[]>();
  readonly #podIndexes = new Map<string, LabelIndex<Manifest>>();
  readonly #pods = new Map<string, readonly RunningPod[]>();
  readonly #revisions = new Map<string, ReturnType<typeof groupRevisions>>();
  readonly #owners = new LRUCache<Manifest, Owner>({ max: 16 });
  readonly #fallback: BackingReader;

  /** If two objects have the same name the later one wins, as it would with `kubectl apply`. */
  constructor(objects: readonly Manifest[], fallback: BackingReader) {
    this.#fallback = fallback;
    for (const object of objects) {
      const key = keyOf(
        isClusterScoped(object) ? '' : (object.metadata.namespace ?? ''),
        groupOf(object.apiVersion),
        object.kind,
      );
      oncePerKey(this.#byKind, key, () => new Map()).set(object.metadata.name, object);
    }
    this.objects = [...this.#byKind.values()].flatMap((byName) => [...byName.values()]);
  }

  all(namespace: string, group: string, kind: string): Manifest[] {
    return [...(this.#byKind.get(keyOf(namespace, group, kind))?.values() ?? [])];
  }

  find(namespace: string, { apiVersion, kind, name }: OwnerRef): Manifest | undefined {
    return this.#byKind.get(keyOf(namespace, groupOf(apiVersion), kind))?.get(name);
  }

  async vpas(namespace: string): Promise<VpaIndex> {
    return oncePerKey(this.#vpas, namespace, () =>
      indexVpas(this.all(namespace, VPA_GROUP, VPA_KIND).flatMap((vpa) => toCandidate(vpa) ?? [])),
    );
  }

  async limitRanges(namespace: string): Promise<readonly LimitRangeItem[]> {
    return this.all(namespace, '', 'LimitRange').flatMap(parseLimitRange);
  }

  async quotas(namespace: string): Promise<readonly Quota[]> {
    return this.all(namespace, '', 'ResourceQuota').map(parseQuota);
  }

  async owner(namespace: string, ref: OwnerRef, context: ReadContext): Promise<OwnerRead> {
    const object = builtInOwner(ref) && this.find(namespace, ref);
    if (!object) return this.#fallback.owner(namespace, ref, context);
    return oncePerKey<Manifest, Owner>(this.#owners, object, () => parseBuiltInOwner(ref, object));
  }

  async namespaceAnnotations(name: string, context: ReadContext): Promise<Labels> {
    const object = this.find('', { apiVersion: 'v1', kind: 'Namespace', name });
    return object ? policyAnnotationsOf(object) : (this.#fallback.namespaceAnnotations?.(name, context) ?? new Map());
  }

  async hpas(namespace: string, context: ReadContext): Promise<readonly Hpa[]> {
    const own = oncePerKey(this.#hpas, namespace, () =>
      this.all(namespace, groupOf(HPAS.apiVersion), HPAS.kind).flatMap(ifWellFormed),
    );
    return own.length > 0 ? own : (this.#fallback.hpas?.(namespace, context) ?? []);
  }

  async pod(namespace: string, name: string, context: ReadContext): Promise<PodRead> {
    const object = this.find(namespace, { apiVersion: 'v1', kind: 'Pod', name });
    return object ? parseRunningPod(object) : (this.#fallback.pod?.(namespace, name, context) ?? 'missing');
  }

  /** Gives `unknown` if fewer than two pods match, because the objects may lack the other replicas. */
  async pods(namespace: string, selector: Selector, context: ReadContext): Promise<PodsRead> {
    if (this.#fallback.pods) return this.#fallback.pods(namespace, selector, context);
    const matching = oncePerKey(this.#pods, `${namespace}/${formatSelector(selector)}`, () =>
      [...this.#podsIn(namespace).matching(namespace, selector)].map(parseRunningPod).filter((pod) => !pod.isFinished),
    );
    return matching.length > 1 ? matching : 'unknown';
  }

  #podsIn(namespace: string): LabelIndex<Manifest> {
    return oncePerKey(this.#podIndexes, namespace, () => {
      const index = new LabelIndex<Manifest>();
      for (const pod of this.all(namespace, '', 'Pod'))
        index.add(namespace, new Map(Object.entries(fieldAt(pod, 'metadata.labels') ?? {})), pod);
      return index;
    });
  }

  async replicas(namespace: string, selector: Selector, context: ReadContext): Promise<ReplicasRead> {
    return this.#fallback.replicas?.(namespace, selector, context) ?? 'unknown';
  }

  async revisions(namespace: string, query: RevisionsQuery, context: ReadContext): Promise<readonly Revision[]> {
    if (this.#fallback.revisions) return this.#fallback.revisions(namespace, query, context);
    const { apiVersion, kind } = REVISION_KINDS[query.kind];
    const stored = (): Manifest[] =>
      this.all(namespace, groupOf(apiVersion), kind).filter((each) => fieldAt(each, 'metadata.ownerReferences'));
    const byOwner = oncePerKey(this.#revisions, `${namespace}/${kind}`, () =>
      groupRevisions(stored().map(parseRevision)),
    );
    return byOwner.get(`${namespace}/${query.owner}`) ?? [];
  }

  async podAnnotations(namespace: string, selector: Selector, context: ReadContext): Promise<readonly Labels[]> {
    if (this.#fallback.podAnnotations) return this.#fallback.podAnnotations(namespace, selector, context);
    const pods = await this.pods(namespace, selector, context);
    return pods === 'unknown' ? [] : pods.flatMap(({ annotations }) => annotations ?? []);
  }

  async minorVersion(context: ReadContext): Promise<number | undefined> {
    return this.#fallback.minorVersion?.(context);
  }

  async verify(): Promise<readonly string[]> {
    return [];
  }
}

/** Skips a malformed HPA. Only a file can hold one, and no cluster would accept it. */
export function ifWellFormed(json: Manifest): Hpa[] {
  try {
    return [parseHpa(json)];
  } catch (error) {
    if (error instanceof MalformedError) return [];
    throw error;
  }
}

const CLUSTER_SCOPED = new Set(['/Namespace', '/Node', 'node.k8s.io/RuntimeClass']);

/** Covers only the kinds that we look up. They are stored under the namespace `''`, whatever their metadata says. */
function isClusterScoped({ apiVersion, kind }: Manifest): boolean {
  return CLUSTER_SCOPED.has(`${groupOf(apiVersion)}/${kind}`);
}

function keyOf(namespace: string, group: string, kind: string): string {
  return `${namespace}/${group}/${kind}`;
}
