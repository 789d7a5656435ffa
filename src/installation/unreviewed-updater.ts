import type { ApiReads } from '../cluster/client/api.ts';
import { ProbeError } from '../errors.ts';
import { celIsUpdater, isUpdater } from '../vpa/running/updater-user.ts';
import type { LeaseRef } from './lease.ts';
import { findUpstream, type Updater } from './updater.ts';

/** What decides whether an installation reviews an updater's evictions and resizes. */
export interface UpdaterReview {
  readonly lease: LeaseRef;
  /** The webhook's `updaterUser` setting. */
  readonly updaterUser?: string;
  /** The match condition by which the API server picks the calls to send, if it is known. */
  readonly condition?: string;
}

export function isReviewed({ user }: Updater, { lease, updaterUser, condition }: UpdaterReview): boolean {
  const byName = { updaterNamespace: lease.namespace };
  const isSent = [byName, { ...byName, updaterUser: user }].some(
    (identity) => isUpdater(user, identity) && (condition ?? celIsUpdater(identity)) === celIsUpdater(identity),
  );
  return isSent && isUpdater(user, { ...byName, updaterUser });
}

/** Whether an updater may act on this Lease. One with --kubeconfig has another identity, and maybe another cluster. */
function mayUse(lease: LeaseRef, { namespace, lease: its, replicas, readyReplicas, flags }: Updater): boolean {
  const readsIt = its.namespace === lease.namespace && its.name === lease.name;
  return replicas + readyReplicas > 0 && !flags.get('kubeconfig') && (namespace === lease.namespace || readsIt);
}

/**
 * The updater that keeps the Lease from being renewed, if there is one. Any tenant can give a Deployment the updater's
 * name, so one outside the Lease's namespace counts only while no reviewed updater runs.
 */
export function unreviewedUpdater(updaters: readonly Updater[], review: UpdaterReview): Updater | undefined {
  const running = updaters.filter((each) => mayUse(review.lease, each));
  const unreviewed = running.filter((each) => !isReviewed(each, review));
  const local = unreviewed.find(({ namespace }) => namespace === review.lease.namespace);
  return local ?? (unreviewed.length === running.length ? unreviewed[0] : undefined);
}

const LIST_MS = 10_000;
const SEARCH_INTERVAL_MS = 300_000;

/** Checks before each renewal of the Lease that the updater is reviewed, and remembers where the updaters run. */
export class UpdaterGuard {
  readonly #api: ApiReads;
  readonly #signal?: AbortSignal;
  #updaters?: readonly Updater[];
  #searchedAt = Number.NEGATIVE_INFINITY;

  constructor(api: ApiReads, signal?: AbortSignal) {
    this.#api = api;
    this.#signal = signal;
  }

  /** Rejects, naming the setting to fix, if renewing the Lease would let an updater evict or resize unreviewed. */
  async check(review: UpdaterReview): Promise<void> {
    // If the list fails, use the last result. With no earlier result, nothing shows that renewing is safe.
    const updaters = await this.#find(review.lease).catch((error: unknown) => {
      if (!this.#updaters) throw error;
      return this.#updaters;
    });
    this.#updaters = updaters;
    const { namespace, name, user } = unreviewedUpdater(updaters, review) ?? {};
    if (!user) return;
    throw new ProbeError(
      `the updater ${namespace}/${name} runs as an account whose evictions and resizes are not reviewed: set updaterUser to ${user}, or for serve set --updater-user=${user}`,
    );
  }

  async #find(lease: LeaseRef): Promise<Updater[]> {
    const list = async (namespace?: string): Promise<Updater[]> => {
      const terms = { deadline: Date.now() + LIST_MS, signal: this.#signal };
      // Large pages of Deployments grow a server's heap, and the process keeps that memory.
      const { updaters } = await findUpstream(this.#api, terms, { namespace, pageSize: 50 });
      return updaters.filter((each) => mayUse(lease, each));
    };
    const namespaces = new Set([lease.namespace, ...(this.#updaters ?? []).map(({ namespace }) => namespace)]);
    const found = (await Promise.all([...namespaces].map(list))).flat();
    if (found.length > 0 || Date.now() - this.#searchedAt < SEARCH_INTERVAL_MS) return found;
    // A cluster-wide list of Deployments is costly, so it is rare. If it fails, the Lease is still renewed.
    this.#searchedAt = Date.now();
    return list().catch(() => []);
  }
}
