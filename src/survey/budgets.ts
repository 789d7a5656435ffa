import * as z from 'zod/mini';
import type { ObjectReader } from '../cluster/readers/object-reader.ts';
import { groupBy } from '../kube/groups.ts';
import { LabelIndex } from '../kube/label-index.ts';
import type { Manifest } from '../kube/manifest.ts';
import { optional, tryParse } from '../kube/schema.ts';
import { type Labels, labelSelector, matches } from '../kube/selector.ts';
import { fieldAt } from '../kube/template.ts';
import { memoize } from './memoize.ts';
import { conditionOf } from './pod-state.ts';
import { labelsOf, livePodsOf, runningPodOf, templatePodOf, workloadOf, workloadsOf } from './workloads.ts';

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

/** The workload whose pods are to be evicted. */
interface Covered {
  readonly workload: Manifest | undefined;
  readonly replicas: number;
  readonly unready?: number;
}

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

/** A budget's real status. A manifest has none, or only zeros from `kubectl create --dry-run`. */
function storedStatusOf({ metadata, status }: Budget): Status | undefined {
  return metadata.uid || Object.values(status ?? {}).some(Boolean) ? status : undefined;
}

/** The workloads by the labels of their pods. A Job's pods come and go, so they are left out. */
const workloadsByLabels = memoize((reader: ObjectReader) => {
  const index = new LabelIndex<Manifest>();
  for (const workload of workloadsOf(reader, undefined)) {
    const pod = !workload.kind.endsWith('Job') && templatePodOf(workload, reader);
    if (pod) index.add(workload.metadata.namespace ?? '', labelsOf(pod), workload);
  }
  return index;
});

const statedReplicasOf = (workload: Manifest): number => Number(fieldAt(workload, 'spec.replicas') ?? 1);

/** The workloads that a budget selects. Cached, because a budget may select every workload of a namespace. */
const selectedBy = memoize((reader: ObjectReader) =>
  memoize(({ metadata, spec }: Budget) => {
    const workloads = [...workloadsByLabels(reader).matching(metadata.namespace, spec.selector)];
    return {
      workloads: new Set(workloads),
      replicas: workloads.reduce((sum, each) => sum + statedReplicasOf(each), 0),
    };
  }),
);

/** Computes a budget's status as Kubernetes would. Other workloads' pods count as ready; percentages round up. */
function statusFor(budget: Budget, own: Covered, reader: ObjectReader): Status {
  const { minAvailable, maxUnavailable } = budget.spec;
  const { workloads, replicas } = selectedBy(reader)(budget);
  const stated = own.workload && workloads.has(own.workload) ? statedReplicasOf(own.workload) : 0;
  const expected = replicas - stated + own.replicas;
  const pods = (value: number | string): number =>
    typeof value === 'number' ? value : Math.ceil((Number.parseInt(value, 10) * expected) / 100);
  const desiredHealthy =
    maxUnavailable === undefined ? pods(minAvailable ?? 0) : Math.max(expected - pods(maxUnavailable), 0);
  const currentHealthy = expected - (own.unready ?? 0);
  return { currentHealthy, desiredHealthy, disruptionsAllowed: Math.max(currentHealthy - desiredHealthy, 0) };
}

/** The budgets that allow no eviction even while all pods are ready. A pod with two budgets is never evicted. */
export function budgetsAllowingNone(namespace: string, labels: Labels, own: Covered, reader: ObjectReader): string[] {
  const budgets = budgetsSelecting(namespace, labels, reader);
  const allowsNone = (each: Budget): boolean =>
    budgets.length > 1 || !(each.status?.disruptionsAllowed || statusFor(each, own, reader).disruptionsAllowed);
  return budgets.filter(allowsNone).map(({ metadata }) => metadata.name);
}

/** Why a budget would block a pod's eviction. `wayOut` says how to allow the eviction of an unready pod. */
export function budgetRefusal(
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
  const unready = pods.filter((each) => !runningPodOf(each).isReady).length;
  const { disruptionsAllowed, currentHealthy, desiredHealthy } =
    storedStatusOf(only) ?? statusFor(only, { workload, replicas: wanted, unready }, reader);
  const takesUnready =
    only.spec.unhealthyPodEvictionPolicy === 'AlwaysAllow' || (desiredHealthy > 0 && currentHealthy >= desiredHealthy);
  if (disruptionsAllowed > 0 || (takesUnready && !conditionOf(pod, 'Ready'))) return undefined;
  return {
    code,
    text: `PodDisruptionBudget ${names} allows no disruption (${currentHealthy} pods are healthy, and it wants ${desiredHealthy})`,
    wayOut: `set unhealthyPodEvictionPolicy: AlwaysAllow on PodDisruptionBudget ${names}`,
  };
}
