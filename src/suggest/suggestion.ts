import type { Hpa, Utilization } from '../kube/hpa.ts';
import type { Manifest } from '../kube/manifest.ts';
import type { Quantity } from '../kube/quantity.ts';
import type { Resource, Size } from '../kube/resources.ts';
import type { Amounts } from '../report/amounts.ts';
import type { Risk } from '../survey/finding.ts';
import type { Workload } from '../survey/workload.ts';

/** A new size for one resource of one container. */
export interface SuggestedChange {
  readonly container: string;
  readonly resource: Resource;
  /** The size that pods get from the manifest today, including LimitRange defaults. */
  readonly from: Size;
  readonly to: Size;
  readonly recommendation?: Quantity;
  /** The policies and constraints that make `to` differ from the recommendation. */
  readonly reasons: readonly string[];
}

/** An HPA, or a KEDA ScaledObject in place of the HPA that KEDA generates from it. */
export interface Autoscaler {
  /** `Kind/name` */
  readonly name: string;
  readonly object: Manifest;
  /** For a ScaledObject, each metric has the index of its trigger. */
  readonly hpa: Hpa;
}

/** A `Utilization` target that becomes an `AverageValue`. */
export interface TargetChange {
  readonly autoscaler: Autoscaler;
  readonly metric: Utilization;
  /** The current request, which the `Utilization` percentage refers to. */
  readonly request: Quantity;
  readonly averageValue: Quantity;
}

/** What one workload's manifests should say. Its sizes and its targets are changed together or not at all. */
export interface Suggestion {
  readonly workload: Workload;
  readonly sizes: readonly SuggestedChange[];
  readonly targets: readonly TargetChange[];
  /** The requests saved over all replicas. Negative if they grow. */
  readonly saving: Amounts;
  readonly risks: readonly Risk[];
}

export interface Reason {
  readonly code:
    | 'small-change'
    | 'learning'
    | 'failed-size'
    | 'policy'
    | 'autoscaler'
    | 'does-not-fit'
    | 'no-recommendation'
    | 'no-vpa'
    | 'no-template'
    | 'error';
  readonly message: string;
}

/** Why a workload stays as it is written, or one resource of one of its containers does. */
export interface LeftOut extends Reason {
  readonly namespace: string;
  /** `Kind/name` */
  readonly workload: string;
  readonly container?: string;
  readonly resource?: Resource;
}
