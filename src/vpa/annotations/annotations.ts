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
import { check, readJson } from '../../kube/schema.ts';
import { PREVIEW_ANNOTATION, WHY_ANNOTATION } from '../policy/annotations.ts';
import { describeOrigin } from '../policy/policy.ts';
import { formatRaises, RAISES_ANNOTATION } from '../policy/raises.ts';
import { appliedPolicies, type ContainerSizing, isResized, type Sizing, withResults } from '../sizing/size.ts';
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

export function withAnnotation(pod: Pod, key: string, value: string): Pod {
  return { ...pod, annotations: new Map(pod.annotations).set(key, value) };
}

export function withObserved(pod: Pod): Pod {
  return withAnnotation(pod, OBSERVED, pod.containers.map(({ name }) => name).join(', '));
}

const MAX_WHY_LINES = 16;
const MAX_WHY_LINE_LENGTH = 400;

/** Controllers drop our warnings, so the pod itself says why its size is not upstream's. */
export function withWhy(pod: Pod, lines: readonly string[]): Pod {
  const annotations = new Map(pod.annotations);
  const text = lines.slice(0, MAX_WHY_LINES).map((line) => line.slice(0, MAX_WHY_LINE_LENGTH));
  if (text.length > 0) annotations.set(WHY_ANNOTATION, text.join('\n'));
  else annotations.delete(WHY_ANNOTATION);
  return { ...pod, annotations };
}

export function isObserved({ annotations }: Pod, container: string): boolean {
  return annotations?.get(OBSERVED)?.split(', ').includes(container) ?? true;
}

/** Whether a VPA's webhook, ours or upstream's, says that it changed the pod. */
export function claimsToBeSized({ annotations }: Pod): boolean {
  return annotations?.has(UPDATES) ?? false;
}

/** The pod as a sizing leaves it. Even one that keeps its size gets a record, because a resize cannot add one. */
export function applySizing(original: Pod, vpaName: string, sizing: Sizing): Pod {
  const annotations = new Map(withWhy(withObserved(original), departuresOf(sizing)).annotations);
  const sized = { ...withResults(original, sizing), annotations };
  for (const container of sizing.containers) {
    if (container.boosted) annotations.set(BOOST_PREFIX + container.name, beforeBoost(container));
  }
  if (isResized(sizing)) annotations.set(UPDATES, `Pod resources updated by ${vpaName}: ${describeUpdates(sizing)}`);
  if (sizing.raises.length > 0) annotations.set(RAISES_ANNOTATION, formatRaises(sizing.raises));
  else annotations.delete(RAISES_ANNOTATION);
  annotations.set(RECORD_ANNOTATION, formatRecord(original, sized));
  return sized;
}

/** A container's sizes before its boost. Undefined unless it is boosted. */
export function sizesBeforeBoost({ annotations }: Pod, container: string): Sizes | undefined {
  const parsed = check(requirements, readJson(annotations?.get(BOOST_PREFIX + container)));
  return 'value' in parsed && parsed.value ? toSizes(parsed.value) : undefined;
}

/** The updater ends a boost by this. */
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
    const updates = [...changesOf(container), ...cappingsOf(container)];
    if (updates.length > 0) described.push(`container ${index}: ${updates.join(', ')}`);
  });
  return described.join('; ');
}

function changesOf(container: ContainerSizing): string[] {
  const changes: string[] = [];
  for (const side of SIDES) {
    for (const resource of RESOURCES) {
      const { original, result } = container[resource];
      if (!sameAmount(original[side], result[side])) changes.push(`${resource} ${side}`);
    }
  }
  return changes;
}

function cappingsOf(container: ContainerSizing): string[] {
  const cappings: string[] = [];
  for (const resource of RESOURCES) {
    const { original, steps, wanted, result } = container[resource];
    if (sameSize(original, result)) continue;
    cappings.push(...steps.flatMap((step) => cappingOf(resource, step)));
    if (!sameSize(wanted, result)) cappings.push(`${resource} adjusted to fit`);
  }
  return cappings;
}

function cappingOf(resource: Resource, step: Step): string[] {
  if (step.code === 'recommendation') return [];
  if (step.code === 'boost') return ['cpu boosted'];
  return [`${resource} ${step.origin ? 'limited by' : 'capped to'} ${describeStep(step)}`];
}

/** Once its VPA has no boost any more, the updater no longer minds a pod's annotation. */
export function isBoosted(pod: Pod, container: string, vpa: Vpa): boolean {
  return hasBoost(vpa) && sizesBeforeBoost(pod, container) !== undefined;
}

export function describeRepairs({ repairs }: Sizing): string[] {
  return repairs.map(({ resource, constraints }) => `${resource} was adjusted to fit ${constraints.join(' and ')}`);
}

/** Each way in which the sizes depart from upstream's. */
export function departuresOf(sizing: Sizing): string[] {
  return [...new Set(appliedPolicies(sizing).map(describeOrigin)), ...describeRepairs(sizing)];
}
