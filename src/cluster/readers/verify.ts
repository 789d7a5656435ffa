import { PROBE_NAME } from '../../admission/probe.ts';
import type { NamespaceScope } from '../../admission/scope.ts';
import { ClusterError, failedWith } from '../../errors.ts';
import { BUILT_IN_OWNERS } from '../../kube/owner.ts';
import { REVISION_KINDS } from '../../kube/revisions.ts';
import { type Address, type ApiReads, actionOf } from '../client/api.ts';
import { byDeadline } from '../client/deadline.ts';
import { HPAS, LIMIT_RANGES, NAMESPACES, PODS, QUOTAS, VPAS } from './collections.ts';

/** The probe reads in a namespace that does not exist, so no tenant can affect it. A 404 still proves the right to read. */
const NO_NAMESPACE = PROBE_NAME;

/** A made-up kind stands for all that have a /scale. */
const ANY_SCALE = { apiVersion: 'vpa-webhook.io/v1', plural: 'anyowners', subresource: 'scale' };

/** Each kind of read that a decision makes. A pod near a quota takes three round trips, so these do too. */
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

/** Of the namespaces that a webhook is limited to, how many are tried. */
const MAX_NAMESPACES = 3;

/** While reads are short, probes share one run for this long. */
const SHARED_MS = 1000;

/** The longest that an API server waits for a webhook. A run is shared, so no one caller's time may end it. */
const RUN_MS = 30_000;

/** Proves that the cluster can be read. The sender of a probe cannot choose what is read, or for how long. */
export class Verifier {
  readonly #api: ApiReads;
  #latest?: { readonly outcome: Promise<void>; readonly at: number };

  constructor(api: ApiReads) {
    this.#api = api;
  }

  /** Rejects if a read fails. Its reads never wait for a turn, so a flood of pods cannot fail it. */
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
      // It may have rights in its own namespaces alone. One of them that cannot be read stops no other.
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
    if (missing.length > 0) throw missingRights(missing, namespace);
  }

  #read(address: Address, deadline: number): Promise<unknown> {
    const terms = { deadline, unlimited: true };
    if (address.name) return this.#api.get(address, terms);
    return this.#api.list(address, terms, () => true, { firstOnly: true });
  }
}

function missingRights(addresses: readonly Address[], namespace: string): ClusterError {
  const rights = addresses.map((address) =>
    address.subresource ? 'get */scale' : actionOf({ ...address, namespace: undefined }),
  );
  const where =
    namespace === NO_NAMESPACE
      ? ': grant it in all namespaces, or limit the webhook to those that it may read'
      : ` in namespace ${namespace}`;
  return new ClusterError('forbidden', `the right to ${rights.join(', ')} is missing (403)${where}`);
}
