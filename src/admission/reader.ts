import type { Failure } from '../errors.ts';
import type { Hpa } from '../kube/hpa.ts';
import type { LimitRangeItem } from '../kube/limit-range.ts';
import type { Owner, OwnerRef } from '../kube/owner.ts';
import type { Quota } from '../kube/quota.ts';
import type { Revision, RevisionKind } from '../kube/revisions.ts';
import type { RunningPod } from '../kube/running-pod.ts';
import type { Labels, Selector } from '../kube/selector.ts';
import type { Replica, ReplicaSample } from '../vpa/fit/replica.ts';
import type { VpaIndex } from '../vpa/match.ts';
import type { NamespaceScope } from './scope.ts';

/** The deadline and freshness of one decision's reads. Times are wall-clock milliseconds. */
export interface ReadContext {
  /** The time by which every read must succeed or fail. */
  readonly deadline: number;
  /** A cached result is used only if its request was sent at this time or later. */
  readonly notBefore?: number;
  /** The time at which to judge learning periods, trials and windows, if it is not the present. */
  readonly now?: number;
  /** Collects the failure of each read for which a stale cached result was used instead. */
  readonly stale: Failure[];
}

/** `missing`: there is no such object. `unscalable`: its kind is unknown, or has no /scale. */
export type OwnerRead = Owner | 'missing' | 'unscalable';

/** `unknown`: the source has no pods, because it is a set of files. */
export type ReplicasRead = readonly Replica[] | 'unknown';

export type PodsRead = readonly RunningPod[] | 'unknown';

export type PodRead = RunningPod | 'missing';

/** A namespace's VPAs. If `onlyFor` is set, only the VPAs whose target has that name. */
export type VpasRead = VpaIndex & { readonly onlyFor?: string };

/** Asks for the revisions that one workload owns. */
export interface RevisionsQuery {
  readonly kind: RevisionKind;
  /** The workload's name. */
  readonly owner: string;
  /** Selects at least the revisions of that workload. */
  readonly selector: Selector;
  /** The name of a revision that is known to exist. A cached list from before its creation must not be used. */
  readonly including?: string;
}

/** Every read that a decision can make. A read that fails rejects with the cause. */
export interface ClusterReader {
  /** The namespace's VPAs. A reader may omit those whose target is not named `targetName`. */
  vpas(namespace: string, context: ReadContext, targetName?: string): Promise<VpasRead>;
  owner(namespace: string, ref: OwnerRef, context: ReadContext): Promise<OwnerRead>;
  limitRanges(namespace: string, context: ReadContext): Promise<readonly LimitRangeItem[]>;
  quotas(namespace: string, context: ReadContext): Promise<readonly Quota[]>;
  /** The Namespace's annotations that start with `vpa-webhook.io/`. */
  namespaceAnnotations(namespace: string, context: ReadContext): Promise<Labels>;
  hpas(namespace: string, context: ReadContext): Promise<readonly Hpa[]>;
  pod(namespace: string, name: string, context: ReadContext): Promise<PodRead>;
  /** The live pods that match a selector, with their spec and status. */
  pods(namespace: string, selector: Selector, context: ReadContext): Promise<PodsRead>;
  /** Like `pods`, but only the fields that a quota counts. This read never comes from the cache. */
  replicas(namespace: string, selector: Selector, context: ReadContext): Promise<ReplicasRead>;
  /** The result may include revisions of a workload that has the same name and another kind. */
  revisions(namespace: string, query: RevisionsQuery, context: ReadContext): Promise<readonly Revision[]>;
  /** Our annotations on a few of the pods that match, finished ones included. */
  podAnnotations(namespace: string, selector: Selector, context: ReadContext): Promise<readonly Labels[]>;
  /** The API server's minor version, such as 34 for Kubernetes 1.34, if it is known. */
  minorVersion?(context: ReadContext): Promise<number | undefined>;
  /** Checks, without the cache, that each kind of read works. Returns the fingerprints of the trusted CAs. */
  verify(deadline: number, scope: NamespaceScope): Promise<readonly string[]>;

  // The rest are optional: only a reader of a live cluster has them.

  /** Like `replicas`, but for a workload that is too large to list for each new pod. */
  sampleReplicas?(namespace: string, selector: Selector, context: ReadContext): Promise<ReplicaSample>;
  /** A reader for the updater's evictions and resizes, which come for each workload in the cluster in turn. */
  forSweep?(): Promise<SweepReader>;
  /** Any one pod that matches, as it is stored. */
  storedPod?(namespace: string, selector: Selector, deadline: number): Promise<unknown>;
  /** Whether the namespace probably has a VPA, so that a pod's other reads should start without waiting. */
  expectsVpas?(namespace: string): boolean;
  /** Whether the namespace probably uses a learning period, so that the read of revisions should start early. */
  expectsLearning?(namespace: string): boolean;
  /** Tells `expectsLearning` that a workload in this namespace has a learning period. */
  noteLearning?(namespace: string): void;
  /** Whether this owner is not cached, so that its own owner should be guessed and read at the same time. */
  lacksOwner?(namespace: string, ref: OwnerRef, context: ReadContext): boolean;
}

export interface SweepReader extends ClusterReader {
  /** The expired copy of a pod that must be read again. Its owner shows which other reads can start at the same time. */
  lastListedPod(namespace: string, name: string, context: ReadContext): RunningPod | undefined;
}
