import * as z from 'zod/mini';
import type { ObjectReader } from '../cluster/readers/object-reader.ts';
import { groupBy } from '../kube/groups.ts';
import type { Manifest } from '../kube/manifest.ts';
import { optional, tryParse } from '../kube/schema.ts';
import { type Labels, labelSelector, matches } from '../kube/selector.ts';
import { fieldAt } from '../kube/template.ts';
import { memoize } from './memoize.ts';
import { conditionOf } from './pod-state.ts';
import { labelsOf, livePodsOf, runningPodOf, workloadOf } from './workloads.ts';

const count = z._default(z.number(), 0);
const podsOrPercent = optional(z.union([z.number(), z.string()]));
const budget = z.object({
  metadata: z.object({ name: z.string(), namespace: z.string(), uid: optional(z.string()) }),
  spec: z.object({
    selector: labelSelector,
    minAvailable: podsOrPercent,
    maxUnavailable: podsOrPercent,
    unhealthyPodEvictionPolicy: optional(z.string()),
  }),
  status: optional(z.object({ disruptionsAllowed: count, currentHealthy: count, desiredHealthy: count })),
});

type Budget = z.infer<typeof budget>;
type Status = NonNullable<Budget['status']>;

const budgetsByNamespace = memoize(({ objects }: ObjectReader) => {
  const all = objects.flatMap((each) => (each.kind === 'PodDisruptionBudget' && tryParse(budget, each)) || []);
  return groupBy(all, ({ metadata }) => metadata.namespace);
});

function budgetsSelecting(namespace: string, labels: Labels, reader: ObjectReader): Budget[] {
  return (
    budgetsByNamespace(reader)
      .get(namespace)
      ?.filter(({ spec }) => matches(spec.selector, labels)) ?? []
  );
}

/** A manifest has no status, or one of zeros from `kubectl create --dry-run`. */
function storedStatusOf({ metadata, status }: Budget): Status | undefined {
  return metadata.uid || Object.values(status ?? {}).some(Boolean) ? status : undefined;
}

/** The status that its controller would give it. Both percentages are rounded up. */
function statusFor(
  { spec: { minAvailable, maxUnavailable } }: Budget,
  replicas: number,
  unready = 0,
): Status | undefined {
  // Other workloads then share the budget, and their pods count too.
  if (Number(minAvailable) > replicas) return undefined;
  const pods = (value: number | string): number =>
    typeof value === 'number' ? value : Math.ceil((Number.parseInt(value, 10) * replicas) / 100);
  const desiredHealthy =
    maxUnavailable === undefined ? pods(minAvailable ?? 0) : Math.max(replicas - pods(maxUnavailable), 0);
  const currentHealthy = replicas - unready;
  return { currentHealthy, desiredHealthy, disruptionsAllowed: Math.max(currentHealthy - desiredHealthy, 0) };
}

/** The name of a budget that allows no eviction even while all of a workload's pods are ready. */
export function budgetAllowingNone(
  namespace: string,
  labels: Labels,
  replicas: number,
  reader: ObjectReader,
): string | undefined {
  return budgetsSelecting(namespace, labels, reader).find(
    (each) => statusFor(each, replicas)?.disruptionsAllowed === 0 && !each.status?.disruptionsAllowed,
  )?.metadata.name;
}

/** Why the API server would refuse to evict a pod, and what would let it be evicted if it is not ready. */
export function budgetInTheWay(
  pod: Manifest,
  reader: ObjectReader,
  replicas?: number,
): { code: 'disruption-budget'; text: string; wayOut: string } | undefined {
  const budgets = budgetsSelecting(pod.metadata.namespace ?? '', labelsOf(pod), reader);
  const [only] = budgets;
  if (!only || fieldAt(pod, 'status.phase') === 'Pending') return undefined;
  const code = 'disruption-budget';
  const names = budgets.map(({ metadata }) => metadata.name).join(' and ');
  if (budgets.length > 1) {
    const text = `the PodDisruptionBudgets ${names} each select it, and the API server evicts no pod that has more than one`;
    return { code, text, wayOut: 'keep only one of those budgets' };
  }
  const workload = workloadOf(pod, reader);
  const pods = livePodsOf(workload, reader);
  const wanted = replicas ?? Number(fieldAt(workload, 'spec.replicas') ?? pods.length);
  const status =
    storedStatusOf(only) ?? statusFor(only, wanted, pods.filter((each) => !runningPodOf(each).isReady).length);
  if (!status) return undefined;
  const { disruptionsAllowed, currentHealthy, desiredHealthy } = status;
  const takesUnready =
    only.spec.unhealthyPodEvictionPolicy === 'AlwaysAllow' || (desiredHealthy > 0 && currentHealthy >= desiredHealthy);
  if (disruptionsAllowed > 0 || (takesUnready && !conditionOf(pod, 'Ready'))) return undefined;
  return {
    code,
    text: `PodDisruptionBudget ${names} allows no disruption (${currentHealthy} pods are healthy, and it wants ${desiredHealthy})`,
    wayOut: `set unhealthyPodEvictionPolicy: AlwaysAllow on PodDisruptionBudget ${names}`,
  };
}
