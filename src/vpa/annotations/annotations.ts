import * as z from 'zod/mini';
import type { Pod } from '../../kube/pod.ts';
import { formatAsWritten } from '../../kube/quantity.ts';
import {
  perResource,
  RESOURCES,
  type Resource,
  requirements,
  SIDES,
  type Side,
  type Sizes,
  sameAmount,
  sameSize,
  toSizes,
} from '../../kube/resources.ts';
import { listOf, readJson, tryParse } from '../../kube/schema.ts';
import { PREVIEW_ANNOTATION, WHY_ANNOTATION } from '../policy/annotations.ts';
import { describeOrigin } from '../policy/policy.ts';
import { formatRaises, RAISES_ANNOTATION } from '../policy/raises.ts';
import {
  appliedPolicies,
  type ContainerSizing,
  isResized,
  type ResourceSizing,
  type Sizing,
  withResults,
} from '../sizing/size.ts';
import { describeStep, type Step } from '../sizing/steps.ts';
import { BOOST_PREFIX } from '../upstream/boost.ts';
import { hasBoost, type Vpa } from '../vpa.ts';
import { formatRecord, RECORD_ANNOTATION } from './record.ts';

const OBSERVED = 'vpaObservedContainers';
const UPDATES = 'vpaUpdates';

export function isOurAnnotation(key: string): boolean {
  return (
    [OBSERVED, UPDATES, RECORD_ANNOTATION, PREVIEW_ANNOTATION, WHY_ANNOTATION, RAISES_ANNOTATION].includes(key) ||
    key.startsWith(BOOST_PREFIX)
  );
}

function withAnnotation(pod: Pod, key: string, value: string): Pod {
  return { ...pod, annotations: new Map(pod.annotations).set(key, value) };
}

const observedIn = ({ containers }: Pod): string => containers.map(({ name }) => name).join(', ');

export function withObserved(pod: Pod): Pod {
  return withAnnotation(pod, OBSERVED, observedIn(pod));
}

const MAX_WHY_LINES = 16;
const MAX_WHY_LINE_LENGTH = 400;

/** Controllers discard admission warnings, so an annotation says why the pod's size differs from upstream's. */
function setWhy(annotations: Map<string, string>, lines: readonly string[]): Map<string, string> {
  const text = lines.slice(0, MAX_WHY_LINES).map((line) => line.slice(0, MAX_WHY_LINE_LENGTH));
  if (text.length > 0) return annotations.set(WHY_ANNOTATION, text.join('\n'));
  annotations.delete(WHY_ANNOTATION);
  return annotations;
}

export function withWhy(pod: Pod, lines: readonly string[]): Pod {
  return { ...pod, annotations: setWhy(new Map(pod.annotations), lines) };
}

export function isObserved({ annotations }: Pod, container: string): boolean {
  return annotations?.get(OBSERVED)?.split(', ').includes(container) ?? true;
}

/** Whether the pod has `vpaUpdates`, which our webhook and upstream's both set on a pod that they change. */
export function claimsToBeSized({ annotations }: Pod): boolean {
  return annotations?.has(UPDATES) ?? false;
}

/** The pod with its new sizes and annotations. An unchanged pod also gets a record, as a resize cannot add one. */
export function applySizing(original: Pod, vpaName: string, sizing: Sizing): Pod {
  const annotations = setWhy(new Map(original.annotations).set(OBSERVED, observedIn(original)), departuresOf(sizing));
  const sized = withResults({ ...original, annotations }, sizing);
  for (const container of sizing.containers) {
    if (container.boosted) annotations.set(BOOST_PREFIX + container.name, beforeBoost(container));
  }
  if (isResized(sizing)) annotations.set(UPDATES, `Pod resources updated by ${vpaName}: ${describeUpdates(sizing)}`);
  if (sizing.raises.length > 0) annotations.set(RAISES_ANNOTATION, formatRaises(sizing.raises));
  else annotations.delete(RAISES_ANNOTATION);
  annotations.set(RECORD_ANNOTATION, formatRecord(original, sized));
  return sized;
}

/** A container's sizes before its boost. Undefined unless the container is boosted. */
export function sizesBeforeBoost({ annotations }: Pod, container: string): Sizes | undefined {
  const resources = tryParse(requirements, readJson(annotations?.get(BOOST_PREFIX + container)));
  return resources && toSizes(resources);
}

/** The value of the boost annotation: the original resources, which the updater reads to end the boost. */
function beforeBoost(container: ContainerSizing): string {
  const list = (side: Side): object =>
    perResource((resource) => {
      const amount = container[resource].original[side];
      return amount && formatAsWritten(amount);
    });
  return JSON.stringify({ requests: list('request'), limits: list('limit') });
}

function describeUpdates({ containers }: Sizing): string {
  const described: string[] = [];
  containers.forEach((container, index) => {
    const updates = updatesOf(container);
    if (updates.length > 0) described.push(`container ${index}: ${updates.join(', ')}`);
  });
  return described.join('; ');
}

/** Lists the requests and limits that changed, and then each cap that affected them. */
function updatesOf(container: ContainerSizing): string[] {
  const updates: string[] = [];
  for (const side of SIDES) {
    for (const resource of RESOURCES) {
      const { original, result } = container[resource];
      if (!sameAmount(original[side], result[side])) updates.push(`${resource} ${side}`);
    }
  }
  for (const resource of RESOURCES) updates.push(...cappingsOf(resource, container[resource]));
  return updates;
}

function cappingsOf(resource: Resource, { original, steps, wanted, result }: ResourceSizing): string[] {
  if (sameSize(original, result)) return [];
  const describe = (step: Step): string =>
    step.code === 'boost'
      ? 'cpu boosted'
      : `${resource} ${step.origin ? 'limited by' : 'capped to'} ${describeStep(step)}`;
  const cappings = steps.filter(({ code }) => code !== 'recommendation').map(describe);
  return sameSize(wanted, result) ? cappings : [...cappings, `${resource} adjusted to fit`];
}

/** The updater ignores a pod's boost annotation once the VPA has no `startupBoost`. */
export function isBoosted(pod: Pod, container: string, vpa: Vpa): boolean {
  return hasBoost(vpa) && sizesBeforeBoost(pod, container) !== undefined;
}

export function hasBoostedContainer(pod: Pod, vpa: Vpa): boolean {
  return pod.containers.some(({ name }) => isBoosted(pod, name, vpa));
}

export function describeRepairs({ repairs }: Sizing): string[] {
  return repairs.map(({ resource, constraints }) => `${resource} was adjusted to fit ${constraints.join(' and ')}`);
}

/** A line for each policy and each repair that made the sizes differ from upstream's. */
export function departuresOf(sizing: Sizing): string[] {
  return [...new Set(appliedPolicies(sizing).map(describeOrigin)), ...describeRepairs(sizing)];
}

const preview = z.object({
  /** A line for each container, as in the record. */
  sizes: listOf(z.string()),
  /** The `reason` that would have been logged in mode `enforce`. */
  reason: z.string(),
  /** A line for each policy and each repair that made the sizes differ from upstream's. */
  departures: listOf(z.string()),
});

/** What mode `enforce` would have done to a pod. Pods in users' clusters store this, so fields may only be added. */
export type Preview = z.infer<typeof preview>;

export function withPreview(pod: Pod, content: Preview): Pod {
  return withAnnotation(pod, PREVIEW_ANNOTATION, JSON.stringify(content));
}

export function previewOf({ annotations }: Pod): Preview | undefined {
  return tryParse(preview, readJson(annotations?.get(PREVIEW_ANNOTATION)));
}
