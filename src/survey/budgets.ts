import * as z from 'zod/mini';
import type { ObjectReader } from '../cluster/readers/object-reader.ts';
import { groupBy } from '../kube/groups.ts';
import type { Manifest } from '../kube/manifest.ts';
import { optional, tryParse } from '../kube/schema.ts';
import { type Labels, labelSelector, matches } from '../kube/selector.ts';
import { fieldAt } from '../kube/template.ts';
import { memoize } from './memoize.ts';
import { conditionOf } from './pod-state.ts';
import { labelsOf } from './workloads.ts';

const count = z._default(z.number(), 0);
const podsOrPercent = optional(z.union([z.number(), z.string()]));
const budget = z.object({
  metadata: z.object({ name: z.string(), namespace: z.string() }),
  spec: z.object({
    selector: labelSelector,
    minAvailable: podsOrPercent,
    maxUnavailable: podsOrPercent,
    unhealthyPodEvictionPolicy: optional(z.string()),
  }),
  status: optional(z.object({ disruptionsAllowed: count, currentHealthy: count, desiredHealthy: count })),
});

/** A PodDisruptionBudget. One from a manifest has no status. */
export type Budget = z.infer<typeof budget>;

const budgetsByNamespace = memoize(({ objects }: ObjectReader) => {
  const all = objects.flatMap((each) => (each.kind === 'PodDisruptionBudget' && tryParse(budget, each)) || []);
  return groupBy(all, ({ metadata }) => metadata.namespace);
});

export function budgetsSelecting(namespace: string, labels: Labels, reader: ObjectReader): Budget[] {
  return (
    budgetsByNamespace(reader)
      .get(namespace)
      ?.filter(({ spec }) => matches(spec.selector, labels)) ?? []
  );
}

/** Whether it allows no eviction even while all of `replicas` pods are ready. Both percentages are rounded up. */
export function allowsNone({ spec: { minAvailable, maxUnavailable } }: Budget, replicas: number): boolean {
  const pods = (value: number | string): number =>
    typeof value === 'number' ? value : Math.ceil((Number.parseInt(value, 10) * replicas) / 100);
  return maxUnavailable === undefined ? pods(minAvailable ?? 0) >= replicas : pods(maxUnavailable) === 0;
}

/** Why the API server would refuse to evict a pod, and what would let it be evicted if it is not ready. */
export function budgetInTheWay(
  pod: Manifest,
  reader: ObjectReader,
): { code: 'disruption-budget'; text: string; wayOut: string } | undefined {
  const budgets = budgetsSelecting(pod.metadata.namespace ?? '', labelsOf(pod), reader).filter(({ status }) => status);
  const [only] = budgets;
  if (!only?.status || fieldAt(pod, 'status.phase') === 'Pending') return undefined;
  const code = 'disruption-budget';
  const names = budgets.map(({ metadata }) => metadata.name).join(' and ');
  if (budgets.length > 1) {
    const text = `the PodDisruptionBudgets ${names} each select it, and the API server evicts no pod that has more than one`;
    return { code, text, wayOut: 'keep only one of those budgets' };
  }
  const { disruptionsAllowed, currentHealthy, desiredHealthy } = only.status;
  const takesUnready =
    only.spec.unhealthyPodEvictionPolicy === 'AlwaysAllow' || (desiredHealthy > 0 && currentHealthy >= desiredHealthy);
  if (disruptionsAllowed > 0 || (takesUnready && !conditionOf(pod, 'Ready'))) return undefined;
  return {
    code,
    text: `PodDisruptionBudget ${names} allows no disruption (${currentHealthy} pods are healthy, and it wants ${desiredHealthy})`,
    wayOut: `set unhealthyPodEvictionPolicy: AlwaysAllow on PodDisruptionBudget ${names}`,
  };
}
