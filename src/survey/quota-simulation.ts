import type { OwnerRead, ReadContext, ReplicasRead } from '../admission/reader.ts';
import { ObjectReader } from '../cluster/readers/object-reader.ts';
import { nameOf, type Owner, type OwnerRef } from '../kube/owner.ts';
import type { Pod } from '../kube/pod.ts';
import type { Quota } from '../kube/quota.ts';
import { withoutPod } from '../kube/quota-use.ts';

/** Simulates creating and deleting pods, so that each new pod sees the quota that the earlier pods left. */
export class QuotaSimulation extends ObjectReader {
  readonly #reader: ObjectReader;
  readonly #quotas = new Map<string, readonly Quota[]>();
  #workload?: { readonly name: string; readonly replicas: Owner['replicas'] };

  constructor(reader: ObjectReader) {
    super([], reader);
    this.#reader = reader;
  }

  /** Sets the desired and current replicas of the workload whose pods are being created. */
  setReplicas(workload: OwnerRef, replicas: Owner['replicas']): void {
    this.#workload = { name: nameOf(workload), replicas };
  }

  /** Adds `count` such pods to the usage of the namespace's quotas. A negative count releases that usage. */
  async charge(namespace: string, pod: Pod, count: number): Promise<void> {
    const charged = (await this.quotas(namespace)).map((quota) => {
      const freed = withoutPod(quota, pod).left;
      const left = [...quota.left].map(([key, now]) => {
        const next = now - ((freed.get(key) ?? now) - now) * BigInt(count);
        // A quota from a file may never have counted the released pod, so the remaining quota is capped by `hard`.
        const hard = quota.hard.get(key) ?? next;
        return [key, next < hard ? next : hard] as const;
      });
      return { ...quota, left: new Map(left) };
    });
    this.#quotas.set(namespace, charged);
  }

  override async quotas(namespace: string): Promise<readonly Quota[]> {
    return this.#quotas.get(namespace) ?? this.#reader.quotas(namespace);
  }

  override vpas(namespace: string): ReturnType<ObjectReader['vpas']> {
    return this.#reader.vpas(namespace);
  }

  override limitRanges(namespace: string): ReturnType<ObjectReader['limitRanges']> {
    return this.#reader.limitRanges(namespace);
  }

  /** Only the simulation changes anything, so a cached read is always fresh enough. */
  override async owner(namespace: string, ref: OwnerRef, context: ReadContext): Promise<OwnerRead> {
    const owner = await super.owner(namespace, ref, { ...context, notBefore: undefined });
    const isSimulated = typeof owner !== 'string' && nameOf(ref) === this.#workload?.name;
    return isSimulated && this.#workload ? { ...owner, replicas: this.#workload.replicas } : owner;
  }

  override async replicas(): Promise<ReplicasRead> {
    return 'unknown';
  }
}
