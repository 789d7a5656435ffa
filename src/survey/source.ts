import type { ObjectReader } from '../cluster/readers/object-reader.ts';
import type { Updater, Upstream } from '../installation/updater.ts';
import type { Manifest } from '../kube/manifest.ts';
import type { OwnerRef } from '../kube/owner.ts';
import type { PerResource } from '../kube/resources.ts';
import type { PreparedSizings } from '../manifests/sizing-table.ts';
import type { Located } from '../offline/input.ts';
import type { OfflineCluster } from '../offline/offline-cluster.ts';
import type { SizingOptions } from '../vpa/vpa.ts';
import type { Whereabouts } from './open/tree.ts';

/** Something that was assumed, or could not be read. */
export interface Note {
  readonly code:
    | 'assumed-scale'
    | 'assumed-updater'
    | 'as-if-created-now'
    | 'pod-ended'
    | 'webhooks-unreadable'
    | 'not-registered'
    | 'paused'
    | 'namespace-not-selected'
    | 'settings-from-flags'
    | 'not-listed'
    | 'not-seen'
    | 'no-template'
    | 'replicas-assumed'
    | 'cron-job-counted'
    | 'containers-injected'
    | 'pod-total'
    | 'quota-shared'
    | 'size-not-the-cause'
    | 'what-if'
    | 'boost-left-out';
  readonly message: string;
}

/** A cluster, or a set of files, to explain pods in. */
export interface Source {
  readonly reader: ObjectReader;
  readonly origin: 'stored' | 'written';
  readonly options: SizingOptions;
  readonly deadline: number;
  /** The namespace that was asked about. Undefined for all. */
  readonly namespace?: string;
  /** The workload or pod that was asked about, if one was. */
  readonly subject?: Manifest;
  /** Whether the mutation policy is in force in a namespace, and its SizingTable's entries if they are known. */
  readonly policy: (namespace: string) => PreparedSizings | 'off' | 'assume synced';
  /** Whether the webhook is registered but does not select this namespace. */
  readonly ignores: (namespace: string) => boolean;
  /** The assumptions and failed reads that concern a namespace and the owners that were read. */
  readonly notes: (namespace: string, owners: readonly string[]) => Note[];
  /** The cluster's name in the kubeconfig. */
  readonly cluster?: string;
  /** The API server's minor version, such as 34, if it is known. */
  readonly minor?: number;
  /** A pod's own `mode` annotation is to be ignored, because the user asked what another mode would do. */
  readonly ignoresPodMode?: boolean;
  readonly live?: Live;
  /** The folder of the kustomization that made these objects. */
  readonly kustomization?: string;
  readonly files?: Files;
}

/** Facts that only a live cluster has. Each is absent if it could not be read. */
export interface Live {
  readonly upstream?: Upstream;
  /** The updaters that do nothing, because the webhook's Lease that they check is missing or has expired. */
  readonly halted: ReadonlySet<Updater>;
  readonly whyNoMetrics?: string;
  /** The kinds that could not be listed, such as `Pod` or `HorizontalPodAutoscaler`. */
  readonly unlisted?: ReadonlySet<string>;
  /** What the pods of each node request, in billionths. It is read only for DaemonSets and local volumes. */
  readonly requested?: ReadonlyMap<string, PerResource<bigint>>;
}

export interface Files extends Pick<OfflineCluster, 'locations' | 'unplaced' | 'findings'> {
  /** Whether any file mentions a VPA, even one that could not be parsed. */
  readonly mentionsVpa: boolean;
  /** The updaters that the repository deploys. */
  readonly updaters: readonly Updater[];
  /** Looks in the rest of the repository for a VPA's target that these files lack. */
  readonly whereabouts: (vpa: Manifest, target: OwnerRef) => Whereabouts;
  /** A VPA in another part of the repository that may be meant for a workload. */
  readonly vpaElsewhere: (workload: Manifest) => Located | undefined;
  /** Counts the charts, releases and other sources whose workloads cannot be seen. */
  readonly notSeen?: Note;
}
