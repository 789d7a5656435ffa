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
  /** Every read settles by then. */
  readonly deadline: number;
  /** Only a read that was sent at that time or later will do. */
  readonly notBefore?: number;
  /** The time at which to judge learning periods, trials and windows, if it is not the present. */
  readonly now?: number;
  /** Receives the failure behind each answer that is older than it should be. */
  readonly stale: Failure[];
}

/** `missing`: there is no such object. `unscalable`: its kind is unknown, or has no /scale. */
export type OwnerRead = Owner | 'missing' | 'unscalable';

/** `unknown`: the source has no pods, because it is a set of files. */
export type ReplicasRead = readonly Replica[] | 'unknown';

export type PodsRead = readonly RunningPod[] | 'unknown';

export type PodRead = RunningPod | 'missing';

/** With `onlyFor`, it holds only the VPAs whose target has that name. Without, all of the namespace's. */
export type VpasRead = VpaIndex & { readonly onlyFor?: string };

/** Asks for the revisions that one workload owns. */
export interface RevisionsQuery {
  readonly kind: RevisionKind;
  /** The workload's name. */
  readonly owner: string;
  /** Selects at least the revisions of that workload. */
  readonly selector: Selector;
  /** A revision that exists, so an answer from before it was created will not do. */
  readonly including?: string;
}

/** Everything that a decision may ask of a cluster. A read that has no answer rejects with the reason. */
export interface ClusterReader {
  /** A reader may leave out those whose target has another name than `targetName`. */
  vpas(namespace: string, context: ReadContext, targetName?: string): Promise<VpasRead>;
  owner(namespace: string, ref: OwnerRef, context: ReadContext): Promise<OwnerRead>;
  limitRanges(namespace: string, context: ReadContext): Promise<readonly LimitRangeItem[]>;
  quotas(namespace: string, context: ReadContext): Promise<readonly Quota[]>;
  /** The Namespace's annotations that start with `vpa-webhook.io/`. */
  namespaceAnnotations(namespace: string, context: ReadContext): Promise<Labels>;
  hpas(namespace: string, context: ReadContext): Promise<readonly Hpa[]>;
  pod(namespace: string, name: string, context: ReadContext): Promise<PodRead>;
  /** The live pods that match a selector, whole. */
  pods(namespace: string, selector: Selector, context: ReadContext): Promise<PodsRead>;
  /** The same pods, reduced to what a quota counts. This read never comes from the cache. */
  replicas(namespace: string, selector: Selector, context: ReadContext): Promise<ReplicasRead>;
  /** The result may include revisions of a workload that has the same name and another kind. */
  revisions(namespace: string, query: RevisionsQuery, context: ReadContext): Promise<readonly Revision[]>;
  /** Our annotations on a few of the pods that match, finished ones included. */
  podAnnotations(namespace: string, selector: Selector, context: ReadContext): Promise<readonly Labels[]>;
  /** 34 for Kubernetes 1.34, where the source knows it. */
  minorVersion?(context: ReadContext): Promise<number | undefined>;
  /** Proves, with no help from a cache, that each kind of read works. Gives the trusted CAs' fingerprints. */
  verify(deadline: number, scope: NamespaceScope): Promise<readonly string[]>;

  // The rest are optional: only a reader of a live cluster has them.

  /** Like `replicas`, but for a workload that is too large to list for each new pod. */
  sampleReplicas?(namespace: string, selector: Selector, context: ReadContext): Promise<ReplicaSample>;
  /** A reader for the updater's calls, which come for every workload of the cluster in turn. */
  forSweep?(): Promise<SweepReader>;
  /** Any one pod that matches, as it is stored. */
  storedPod?(namespace: string, selector: Selector, deadline: number): Promise<unknown>;
  /** Whether it pays to start a pod's other reads before it is known that the namespace has a VPA. */
  expectsVpas?(namespace: string): boolean;
  /** Whether it pays to read a pod's revisions before it is known to have a learning period. */
  expectsLearning?(namespace: string): boolean;
  /** Tells `expectsLearning` that a workload in this namespace has one. */
  noteLearning?(namespace: string): void;
  /** Whether this owner is still to be read, so that it pays to guess the one above it. */
  lacksOwner?(namespace: string, ref: OwnerRef, context: ReadContext): boolean;
}

export interface SweepReader extends ClusterReader {
  /** The expired copy of a pod that must be read again. Its owner shows which other reads can start at the same time. */
  lastListedPod(namespace: string, name: string, context: ReadContext): RunningPod | undefined;
}
