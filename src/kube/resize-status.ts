import { RESOURCES, SIDES, type Sizes, unitsOf } from './resources.ts';
import type { StoredPod } from './stored-pod.ts';

/** The kubelet's progress on an unfinished in-place resize. */
export interface ResizeStatus {
  /**
   * `unanswered`: the kubelet has not yet reported on the latest resize. `below-usage`: the kubelet refuses to lower a
   * memory limit below the usage, and applies none of the resize. `error`: the resize failed for another reason.
   */
  readonly state: 'unanswered' | 'in-progress' | 'below-usage' | 'error' | 'deferred' | 'infeasible';
  /** In milliseconds since the epoch. */
  readonly since?: number;
  /**
   * For `below-usage`, the containers that the kubelet names. Empty if it names only the pod's total. The kubelet prints
   * the whole pod's usage for each, which may be zero or stale, so a figure below the refused limit is left out.
   */
  readonly overLimit?: readonly { readonly container: string; readonly usageBytes?: bigint }[];
}

/** The kubelet reports whole millicores and bytes, even where the spec has a fraction. */
export function runsWith(spec: Sizes, inEffect: Sizes): boolean {
  return RESOURCES.every((resource) =>
    SIDES.every((side) => {
      const [wanted, has] = [spec[resource][side], inEffect[resource][side]];
      return (wanted ? unitsOf(wanted, resource) : 0n) === (has ? unitsOf(has, resource) : 0n);
    }),
  );
}

const CONTAINER_OVER_LIMIT = /container "([^"]+)" memory limit \((\d+)\) below current usage \((\d+)\)/g;

/** The kubelet's message while it has no memory statistics yet. It tries again within seconds. */
const USAGE_UNKNOWN = /missing .*memory usage|unable to read memory usage/;

/** `isApplied` says that every container runs with the sizes in its spec. */
export function resizeStatusOf({ metadata, status }: StoredPod, isApplied: boolean): ResizeStatus | undefined {
  const { generation = 0, managedFields: resizedAt } = metadata;
  const { conditions = [], observedGeneration } = status ?? {};
  // If both conditions are true, PodResizePending is about the later resize.
  const answer = ['PodResizePending', 'PodResizeInProgress']
    .map((type) => conditions.find((each) => each.type === type && each.status === 'True'))
    .find(Boolean);
  if (!answer && isApplied) return undefined;
  // Kubelets report `observedGeneration` from 1.34.
  const isSeen = observedGeneration === undefined ? !!answer : observedGeneration >= generation;
  if (!isSeen) return { state: 'unanswered', since: resizedAt };
  const { type, reason, message = '', lastTransitionTime: since = resizedAt } = answer ?? {};
  if (type === 'PodResizePending') return { state: reason === 'Infeasible' ? 'infeasible' : 'deferred', since };
  if (reason !== 'Error') return { state: 'in-progress', since };
  if (!message.includes('below current usage'))
    return { state: USAGE_UNKNOWN.test(message) ? 'in-progress' : 'error', since };
  const overLimit = [...message.matchAll(CONTAINER_OVER_LIMIT)].map(([, container = '', limit = '0', usage = '0']) => ({
    container,
    usageBytes: BigInt(usage) >= BigInt(limit) ? BigInt(usage) : undefined,
  }));
  return { state: 'below-usage', since, overLimit };
}
