import * as z from 'zod/mini';
import type { Pod } from './pod.ts';
import { nanosOf, sumBy } from './quantity.ts';
import { RESOURCES, type Resource } from './resources.ts';
import { optional, parse } from './schema.ts';

/** An HPA metric on CPU or memory. Without `container` it covers all of the pod's containers. */
export interface ResourceMetric {
  readonly resource: Resource;
  readonly container?: string;
  /** The metric's index in `spec.metrics`. Absent for an HPA that lists none. */
  readonly index?: number;
}

/** A metric of type `Utilization`, which measures usage as a percentage of the request. */
export interface Utilization extends ResourceMetric {
  readonly percent: number;
}

/** The fields of a HorizontalPodAutoscaler that sizing reads. */
export interface Hpa {
  readonly name: string;
  readonly target: { readonly kind: string; readonly name: string };
  readonly minReplicas: number;
  readonly maxReplicas?: number;
  readonly utilization: readonly Utilization[];
  /** All metrics on CPU or memory, including those with an `AverageValue` target. */
  readonly resourceMetrics: readonly ResourceMetric[];
}

const count = optional(z.number());
const usage = optional(
  z.object({
    name: z.string(),
    container: optional(z.string()),
    target: optional(z.object({ type: optional(z.string()), averageUtilization: count })),
    // This field is from autoscaling/v2beta1, which old manifests still use.
    targetAverageUtilization: count,
  }),
);
const hpa = z.object({
  metadata: z.object({ name: z.string() }),
  spec: z.object({
    scaleTargetRef: z.object({ kind: z.string(), name: z.string() }),
    minReplicas: count,
    maxReplicas: count,
    targetCPUUtilizationPercentage: count,
    metrics: optional(z.array(z.object({ resource: usage, containerResource: usage }))),
  }),
});

const DEFAULT_PERCENT = 80;

export function parseHpa(json: unknown): Hpa {
  const { metadata, spec } = parse(hpa, json, 'a HorizontalPodAutoscaler');
  const { metrics = [], minReplicas = 1, targetCPUUtilizationPercentage: cpuPercent = DEFAULT_PERCENT } = spec;
  const stated = metrics.flatMap((metric, index): (ResourceMetric | Utilization)[] => {
    const { name, container, target, targetAverageUtilization } = metric.resource ?? metric.containerResource ?? {};
    const resource = RESOURCES.find((each) => each === name);
    const percent = target?.averageUtilization ?? targetAverageUtilization;
    const isUtilization = target?.type === 'Utilization' || percent !== undefined;
    return resource
      ? [{ resource, container, index, ...(isUtilization && { percent: percent ?? DEFAULT_PERCENT }) }]
      : [];
  });
  // With no metrics, and always in autoscaling/v1, an HPA scales on CPU utilization.
  const resourceMetrics: typeof stated = metrics.length > 0 ? stated : [{ resource: 'cpu', percent: cpuPercent }];
  const utilization = resourceMetrics.filter((each) => 'percent' in each);
  const { scaleTargetRef: target, maxReplicas } = spec;
  return { name: metadata.name, target, minReplicas, maxReplicas, utilization, resourceMetrics };
}

export function measures(metric: ResourceMetric, container: string, resource: Resource): boolean {
  return metric.resource === resource && (metric.container ?? container) === container;
}

/** Whether changing this request would change how many replicas the HPA wants. */
export function scalesOn({ utilization }: Hpa, container: string, resource: Resource): boolean {
  return utilization.some((each) => measures(each, container, resource));
}

/**
 * The request that an HPA measures utilization against, in billionths: the pod-level request, or else the sum over
 * containers and native sidecars. Undefined if one of those has no request, so the HPA cannot scale on this metric.
 */
export function measuredRequest(metric: ResourceMetric, pod: Pod): bigint | undefined {
  const { resource, container } = metric;
  const ofPod = container ? undefined : pod.podLevel[resource].request;
  const requests = [...pod.containers, ...pod.initContainers.filter(({ sidecar }) => sidecar)]
    .filter(({ name }) => measures(metric, name, resource))
    .map(({ sizes }) => sizes[resource].request);
  const total = requests.includes(undefined) ? 0n : sumBy(requests, nanosOf);
  return nanosOf(ofPod) || total || undefined;
}

/** The `AverageValue` target, in billionths, that scales at the same load as this `Utilization` metric. */
export function usageAtTarget(metric: Utilization, pod: Pod): bigint | undefined {
  const request = measuredRequest(metric, pod);
  return request && (request * BigInt(Math.round(metric.percent))) / 100n;
}
