import { MalformedError } from '../errors.ts';
import { groupBy } from '../kube/groups.ts';
import { measuredRequest, measures, parseHpa, type Utilization, usageAtTarget } from '../kube/hpa.ts';
import type { Manifest } from '../kube/manifest.ts';
import { nameOf } from '../kube/owner.ts';
import type { Pod } from '../kube/pod.ts';
import { formatQuantity, MEBI, MILLI, type Quantity } from '../kube/quantity.ts';
import type { Resource } from '../kube/resources.ts';
import { fieldAt, refTo } from '../kube/template.ts';
import { hpaOfScaledObject } from '../offline/keda.ts';
import { controllerRefOf, keyOf } from '../survey/workloads.ts';
import type { FieldEdit } from './field-edit.ts';
import type { Autoscaler, SuggestedChange, TargetChange } from './suggestion.ts';

const SCALED_OBJECT = 'ScaledObject';
const KEDA_LABEL = 'scaledobject.keda.sh/name';

/** Parses an HPA or a ScaledObject. Undefined for other kinds, and for a malformed object, which scales nothing. */
export function toAutoscaler(object: Manifest): Autoscaler | undefined {
  const hpa = object.kind === 'HorizontalPodAutoscaler' ? object : hpaOfScaledObject(object);
  try {
    return hpa && { name: nameOf(refTo(object)), object, hpa: parseHpa(hpa) };
  } catch (error) {
    if (error instanceof MalformedError) return undefined;
    throw error;
  }
}

/** `Kind/name` of the object from which a controller generates `object`. That controller would undo an edit. */
export function generatorOf(object: Manifest): string | undefined {
  const name = object.kind === SCALED_OBJECT ? undefined : object.metadata.labels?.[KEDA_LABEL];
  const owner = controllerRefOf(object) ?? (name && { kind: SCALED_OBJECT, name });
  return owner ? nameOf(owner) : undefined;
}

/** Autoscalers by the `keyOf` of their target. KEDA's generated HPA is left out if its ScaledObject is known. */
export function autoscalersByTarget(objects: readonly Manifest[]): Map<string, Autoscaler[]> {
  const all = objects.flatMap((object) => toAutoscaler(object) ?? []);
  const known = new Set(all.map(({ object, name }) => `${object.metadata.namespace}/${name}`));
  const isOriginal = ({ object }: Autoscaler): boolean =>
    !known.has(`${object.metadata.namespace}/${generatorOf(object)}`);
  return groupBy(all.filter(isOriginal), ({ object, hpa }) => keyOf(object.metadata.namespace, hpa.target));
}

/** Why a target cannot become an `AverageValue`, in which case the requests that it measures must stay. */
export function whyNotConvertible({ name, object }: Autoscaler, metric: Utilization, pod: Pod): string | undefined {
  const generator = generatorOf(object);
  const hasHiddenMetrics = Object.keys(object.metadata.annotations ?? {}).some((key) =>
    /^autoscaling\.alpha\.kubernetes\.io\/(?:metrics|behavior)$/.test(key),
  );
  const scales = `${name} scales on ${metric.resource} utilization`;
  if (generator) return `${scales}, and is generated from ${generator}`;
  if (object.apiVersion === 'autoscaling/v2beta1' || (object.apiVersion === 'autoscaling/v1' && hasHiddenMetrics))
    return `${scales}, and must first be rewritten as autoscaling/v2`;
  if (measuredRequest(metric, pod) === undefined)
    return `${scales}, which it cannot measure while a container has no ${metric.resource} request`;
  return undefined;
}

/** The metrics whose meaning these changes would alter. */
export function affectedMetrics({ hpa }: Autoscaler, sizes: readonly SuggestedChange[]): Utilization[] {
  const moved = sizes.filter(({ from, to }) => from.request?.nanos !== to.request?.nanos);
  return hpa.utilization.filter((metric) =>
    moved.some(({ container, resource }) => measures(metric, container, resource)),
  );
}

export function targetChangesOf(
  autoscaler: Autoscaler,
  sizes: readonly SuggestedChange[],
  written: Pod,
): TargetChange[] {
  return affectedMetrics(autoscaler, sizes).map((metric) => ({
    autoscaler,
    metric,
    request: asTarget(measuredRequest(metric, written) ?? 0n, metric.resource),
    averageValue: asTarget(usageAtTarget(metric, written) ?? 0n, metric.resource),
  }));
}

/** Rounds a target down, by less than 1% or a millicore, so that the HPA never scales out later than it did. */
function asTarget(nanos: bigint, resource: Resource): Quantity {
  const ofMemory = nanos % MEBI === 0n || nanos >= 100n * MEBI ? MEBI : MEBI / 1024n;
  const unit = resource === 'cpu' ? MILLI : ofMemory;
  return { nanos: (nanos / unit || 1n) * unit, format: resource === 'cpu' ? 'DecimalSI' : 'BinarySI' };
}

export function targetEdits({ autoscaler: { object }, metric, averageValue }: TargetChange): FieldEdit[] {
  const { index, container } = metric;
  const value = formatQuantity(averageValue);
  if (index === undefined) {
    const metrics = [
      { type: 'Resource', resource: { name: 'cpu', target: { type: 'AverageValue', averageValue: value } } },
    ];
    // autoscaling/v1 supports only a CPU percentage, so the HPA is upgraded to v2.
    const percentage = ['spec', 'targetCPUUtilizationPercentage'];
    const upgrade = [
      { path: ['apiVersion'], value: 'autoscaling/v2' },
      ...(fieldAt(object, percentage.join('.')) ? [{ path: percentage, value: undefined }] : []),
    ];
    return [...(object.apiVersion === 'autoscaling/v1' ? upgrade : []), { path: ['spec', 'metrics'], value: metrics }];
  }
  if (object.kind === SCALED_OBJECT) {
    const trigger = ['spec', 'triggers', index];
    // KEDA refuses a trigger that has both `metricType` and the older `metadata.type`.
    const type = fieldAt(object, `spec.triggers.${index}.metricType`) ? ['metricType'] : ['metadata', 'type'];
    return [
      { path: [...trigger, ...type], value: 'AverageValue' },
      { path: [...trigger, 'metadata', 'value'], value },
    ];
  }
  const target = ['spec', 'metrics', index, container ? 'containerResource' : 'resource', 'target'];
  return [
    { path: [...target, 'type'], value: 'AverageValue' },
    { path: [...target, 'averageUtilization'], newKey: 'averageValue', value },
  ];
}
