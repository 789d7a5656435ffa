import { PROBE_NAME } from '../../admission/probe.ts';
import type { NamespaceScope } from '../../admission/scope.ts';
import { ClusterError, failedWith } from '../../errors.ts';
import { BUILT_IN_OWNERS } from '../../kube/owner.ts';
import { REVISION_KINDS } from '../../kube/revisions.ts';
import { type Address, type ApiReads, actionOf } from '../client/api.ts';
import { byDeadline } from '../client/deadline.ts';
import { HPAS, LIMIT_RANGES, NAMESPACES, PODS, QUOTAS, VPAS } from './collections.ts';

/** The probe reads a namespace that does not exist, so no tenant can affect it. A 404 still proves permission. */
const NO_NAMESPACE = PROBE_NAME;

/** A made-up kind, to test the permission to get the /scale subresource of any kind. */
const ANY_SCALE = { apiVersion: 'vpa-webhook.io/v1', plural: 'anyowners', subresource: 'scale' };

/** Every kind of read that sizing makes, in three round trips, as many as a pod near a quota needs. */
function roundTripsIn(namespace: string): Address[][] {
  const list = (collection: Address): Address => ({ ...collection, namespace });
  const get = (collection: Address): Address => ({ ...collection, namespace, name: PROBE_NAME });
  return [
    [...[VPAS, LIMIT_RANGES, QUOTAS, HPAS].map(list), { ...NAMESPACES, name: namespace }],
    [...BUILT_IN_OWNERS, ANY_SCALE, PODS].map(get),
    [...BUILT_IN_OWNERS, REVISION_KINDS.ControllerRevision, PODS].map(list),
  ];
}

const READS = roundTripsIn(NO_NAMESPACE).flat().length;

/** How many namespaces are tried when the webhook is limited to a list of them. */
const MAX_NAMESPACES = 3;

/** While the rate limit is running low, probes share one result for this long. */
const SHARED_MS = 1000;

/** The longest that an API server waits for a webhook. Probes share a run, so one caller's deadline must not end it. */
const RUN_MS = 30_000;

/** Proves that the cluster can be read. The sender of a probe cannot choose what is read, or for how long. */
export class Verifier {
  readonly #api: ApiReads;
  #latest?: { readonly outcome: Promise<void>; readonly at: number };

  constructor(api: ApiReads) {
    this.#api = api;
  }

  /** Rejects if a read fails. These reads bypass the rate limit, so a flood of pods cannot fail the probe. */
  verify(deadline: number, scope: NamespaceScope): Promise<void> {
    const now = Date.now();
    if (this.#api.limit.takeSpare(READS) || !this.#latest || Math.abs(now - this.#latest.at) > SHARED_MS) {
      this.#latest = { outcome: this.#run(scope, now + RUN_MS), at: now };
    }
    return byDeadline(this.#latest.outcome, deadline, "make a decision's reads");
  }

  async #run({ only = [] }: NamespaceScope, deadline: number): Promise<void> {
    try {
      await this.#readIn(NO_NAMESPACE, deadline);
    } catch (error) {
      if (!failedWith(error, 'forbidden') || only.length === 0) throw error;
      // The webhook may have permissions only in the namespaces that it serves. One readable namespace is enough.
      const attempts = only.slice(0, MAX_NAMESPACES).map((namespace) => this.#readIn(namespace, deadline));
      await Promise.any(attempts).catch(() => attempts[0]);
    }
  }

  async #readIn(namespace: string, deadline: number): Promise<void> {
    const forbidden = new Set<Address>();
    const roundTrips = roundTripsIn(namespace);
    for (const addresses of roundTrips) {
      const reads = addresses.map((address) =>
        this.#read(address, deadline).catch((error: unknown) => {
          if (failedWith(error, 'forbidden')) forbidden.add(address);
          // The /scale is of a made-up kind, so any error but a 403 is expected.
          else if (!address.subresource) throw error;
        }),
      );
      await Promise.all(reads);
    }
    const missing = roundTrips.flat().filter((address) => forbidden.has(address));
    if (missing.length > 0) throw missingPermissions(missing, namespace);
  }

  #read(address: Address, deadline: number): Promise<unknown> {
    const terms = { deadline, unlimited: true };
    if (address.name) return this.#api.get(address, terms);
    return this.#api.list(address, terms, () => true, { firstOnly: true });
  }
}

function missingPermissions(addresses: readonly Address[], namespace: string): ClusterError {
  const rights = addresses.map((address) =>
    address.subresource ? 'get */scale' : actionOf({ ...address, namespace: undefined }),
  );
  const where =
    namespace === NO_NAMESPACE
      ? ': grant it in all namespaces, or limit the webhook to those that it may read'
      : ` in namespace ${namespace}`;
  return new ClusterError('forbidden', `the right to ${rights.join(', ')} is missing (403)${where}`);
}
