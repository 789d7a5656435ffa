import * as z from 'zod/mini';
import type { Manifest } from '../kube/manifest.ts';
import { optional, tryParse } from '../kube/schema.ts';
import { typeOf } from './kinds.ts';

const text = optional(z.string());
const trigger = z.object({
  type: z.string(),
  metricType: text,
  metadata: optional(z.object({ type: text, value: z.optional(z.unknown()), containerName: text })),
});
const scaledObject = z.object({
  spec: z.object({
    scaleTargetRef: z.object({ apiVersion: text, kind: text, name: z.string() }),
    minReplicaCount: optional(z.number()),
    advanced: optional(z.object({ horizontalPodAutoscalerConfig: optional(z.object({ name: text })) })),
    triggers: z.array(trigger).check(z.minLength(1)),
  }),
});

/** The HPA that KEDA makes of a ScaledObject. Undefined for any other object. */
export function hpaOfScaledObject(object: Manifest): Manifest | undefined {
  const parsed = typeOf(object) === 'keda.sh/ScaledObject' && tryParse(scaledObject, object);
  if (!parsed) return undefined;
  const { scaleTargetRef, minReplicaCount, advanced, triggers } = parsed.spec;
  const { apiVersion = 'apps/v1', kind = 'Deployment', name } = scaleTargetRef;
  return {
    apiVersion: 'autoscaling/v2',
    kind: 'HorizontalPodAutoscaler',
    metadata: {
      name: advanced?.horizontalPodAutoscalerConfig?.name ?? `keda-hpa-${object.metadata.name}`,
      namespace: object.metadata.namespace,
      labels: { 'scaledobject.keda.sh/name': object.metadata.name },
    },
    spec: {
      scaleTargetRef: { apiVersion, kind, name },
      minReplicas: minReplicaCount || 1,
      metrics: triggers.map(toMetric),
    },
  };
}

function toMetric({ type: name, metricType, metadata = {} }: z.infer<typeof trigger>): object {
  if (name !== 'cpu' && name !== 'memory') return { type: 'External' };
  const type = metricType ?? metadata.type;
  const target =
    type === 'Utilization'
      ? { type, averageUtilization: Number(metadata.value) || undefined }
      : { type: 'AverageValue' };
  const container = metadata.containerName;
  return container
    ? { type: 'ContainerResource', containerResource: { name, container, target } }
    : { type: 'Resource', resource: { name, target } };
}
