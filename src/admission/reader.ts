import type { LimitRangeItem } from '../kube/limit-range.ts';
import type { Owner, OwnerRef } from '../kube/owner.ts';
import type { Quota } from '../kube/quota.ts';
import type { VpaIndex } from '../vpa/match.ts';
import type { Failure } from './failure.ts';

/** The terms on which one decision reads the cluster. Times are wall-clock milliseconds. */
export interface ReadContext {
  /** Every read settles by then. */
  readonly deadline: number;
  /** A cached answer from before then will not do. */
  readonly notBefore?: number;
  /** Receives the failure behind each answer that is older than it should be. */
  readonly stale: Failure[];
}

/** `missing`: there is no such object. `unscalable`: its kind is unknown, or has no /scale. */
export type OwnerRead = Owner | 'missing' | 'unscalable';

/** Everything that a decision may ask of a cluster. A read that has no answer rejects with the reason. */
export interface ClusterReader {
  vpas(namespace: string, context: ReadContext): Promise<VpaIndex>;
  owner(namespace: string, ref: OwnerRef, context: ReadContext): Promise<OwnerRead>;
  limitRanges(namespace: string, context: ReadContext): Promise<readonly LimitRangeItem[]>;
  quotas(namespace: string, context: ReadContext): Promise<readonly Quota[]>;
  /** Proves, with no help from a cache, that each kind of read works. Gives the trusted CAs' fingerprints. */
  verify(namespace: string, deadline: number): Promise<readonly string[]>;
}
