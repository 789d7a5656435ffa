import type { ClusterReader, OwnerRead, ReadContext } from '../admission/reader.ts';
import { type LimitRangeItem, parseLimitRange } from '../kube/limit-range.ts';
import type { Manifest } from '../kube/manifest.ts';
import { groupOf } from '../kube/names.ts';
import { builtInOwner, type OwnerRef, parseBuiltInOwner } from '../kube/owner.ts';
import { parseQuota, type Quota } from '../kube/quota.ts';
import { indexVpas, toCandidate, type VpaIndex } from '../vpa/match.ts';
import { VPA_GROUP, VPA_KIND } from '../vpa/vpa.ts';

/** Answers for an owner that is of a custom kind, or is not among the objects. */
export type OtherOwners = ClusterReader['owner'];

/** Reads a fixed set of objects: a snapshot of a cluster, or manifests from files. */
export class ObjectReader implements ClusterReader {
  readonly objects: readonly Manifest[];
  readonly #byKind = new Map<string, Map<string, Manifest>>();
  readonly #vpas = new Map<string, VpaIndex>();
  readonly #otherOwners: OtherOwners;

  /** Of two objects with one name the later stands, as it would after `kubectl apply`. */
  constructor(objects: readonly Manifest[], otherOwners: OtherOwners) {
    this.#otherOwners = otherOwners;
    for (const object of objects) {
      const key = keyOf(object.metadata.namespace ?? '', groupOf(object.apiVersion), object.kind);
      this.#byKind.set(key, (this.#byKind.get(key) ?? new Map()).set(object.metadata.name, object));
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
    const index =
      this.#vpas.get(namespace) ??
      indexVpas(this.all(namespace, VPA_GROUP, VPA_KIND).flatMap((vpa) => toCandidate(vpa) ?? []));
    this.#vpas.set(namespace, index);
    return index;
  }

  async limitRanges(namespace: string): Promise<readonly LimitRangeItem[]> {
    return this.all(namespace, '', 'LimitRange').flatMap(parseLimitRange);
  }

  async quotas(namespace: string): Promise<readonly Quota[]> {
    return this.all(namespace, '', 'ResourceQuota').map(parseQuota);
  }

  async owner(namespace: string, ref: OwnerRef, context: ReadContext): Promise<OwnerRead> {
    const object = builtInOwner(ref) && this.find(namespace, ref);
    return object ? parseBuiltInOwner(ref, object) : this.#otherOwners(namespace, ref, context);
  }

  async verify(): Promise<readonly string[]> {
    return [];
  }
}

function keyOf(namespace: string, group: string, kind: string): string {
  return `${namespace}/${group}/${kind}`;
}
