import { closest } from 'fastest-levenshtein';
import * as z from 'zod/mini';
import { isDnsLabel, OUR_PREFIX } from '../../kube/names.ts';
import { optional, ourAnnotations, tryParse } from '../../kube/schema.ts';
import type { Labels } from '../../kube/selector.ts';
import { RECORD_ANNOTATION } from '../annotations/record.ts';
import type { SizeBound } from '../fallback/bound.ts';
import { BOUNDS_ANNOTATION, parseBounds } from '../fallback/bounds-record.ts';
import { NAMES_BY_KEY, POLICY_KEYS, type Policies, type PolicyKey, type PolicyName, policyKeyOf } from './keys.ts';
import { type Holder, LEVELS } from './policy.ts';
import { RAISES_ANNOTATION } from './raises.ts';

export const POLICY_PREFIX = OUR_PREFIX;
export const MODE_ANNOTATION = `${POLICY_PREFIX}mode`;
export const FREEZE_ANNOTATION = `${POLICY_PREFIX}freeze`;
export const PREVIEW_ANNOTATION = `${POLICY_PREFIX}preview`;
export const WHY_ANNOTATION = `${POLICY_PREFIX}why`;

/** Annotations under our prefix that the webhook or the fallback writes. */
const NOT_POLICIES = [RECORD_ANNOTATION, PREVIEW_ANNOTATION, WHY_ANNOTATION, BOUNDS_ANNOTATION, RAISES_ANNOTATION];

function isPolicyAnnotation(key: string): boolean {
  return key.startsWith(POLICY_PREFIX) && !NOT_POLICIES.includes(key);
}

export function setsPolicies(annotations: Labels | undefined): boolean {
  return [...(annotations?.keys() ?? [])].some(isPolicyAnnotation);
}

const annotated = z.object({ metadata: z.object({ annotations: optional(ourAnnotations) }) });

/** An object's `vpa-webhook.io/` annotations. */
export function policyAnnotationsOf(json: unknown): Labels {
  return tryParse(annotated, json)?.metadata.annotations ?? new Map();
}

/** A `vpa-webhook.io/` annotation that is ignored, and why. */
export interface PolicyFault {
  readonly holder: Holder;
  readonly code: 'bad-value' | 'unknown-key' | 'misplaced' | 'locked' | 'bad-record';
  readonly annotation: string;
  readonly message: string;
}

/** The policies in one object's annotations. */
export interface Annotated {
  readonly holder: Holder;
  readonly policies: Policies;
  readonly forContainers: ReadonlyMap<string, Policies>;
  /** The fallback's bounds, which are recorded only on a VPA. */
  readonly bounds: readonly SizeBound[];
  readonly faults: readonly PolicyFault[];
}

// Enough for every per-container key on the largest pod, and few enough that one object cannot tie up the process.
const MAX_ANNOTATIONS = 1100;

/** `locked` are the keys that only a Namespace or the installation may set. */
export function readPolicies(
  annotations: Labels | undefined,
  holder: Holder,
  locked: readonly PolicyName[] = [],
): Annotated {
  let policies: Policies = {};
  const forContainers = new Map<string, Policies>();
  const faults: PolicyFault[] = [];
  const ours = [...(annotations ?? [])].filter(([key]) => isPolicyAnnotation(key));
  for (const [annotation, text] of ours.slice(0, MAX_ANNOTATIONS)) {
    const [key = '', ...name] = annotation.slice(POLICY_PREFIX.length, 128).split('.');
    const container = name.length > 0 ? name.join('.') : undefined;
    const read = readOne(holder, key, container, text, locked);
    if ('code' in read) faults.push({ holder, annotation: annotation.slice(0, 128), ...read });
    else if (container) forContainers.set(container, { ...forContainers.get(container), ...read });
    else policies = { ...policies, ...read };
  }
  const { bounds, fault } = parseBounds(holder === 'vpa' ? annotations?.get(BOUNDS_ANNOTATION) : undefined);
  if (fault) faults.push({ holder, code: 'bad-record', annotation: BOUNDS_ANNOTATION, message: fault });
  return { holder, policies, forContainers, bounds, faults };
}

function readOne(
  holder: Holder,
  key: string,
  container: string | undefined,
  text: string,
  locked: readonly PolicyName[],
): Policies | Pick<PolicyFault, 'code' | 'message'> {
  const name = NAMES_BY_KEY.get(key);
  if (!name) {
    const meant = [closest(key.toLowerCase(), [...NAMES_BY_KEY.keys()]), container].filter(Boolean).join('.');
    return { code: 'unknown-key', message: `there is no such policy: did you mean ${POLICY_PREFIX}${meant}?` };
  }
  const misplaced = whyMisplaced(name, holder, container);
  if (misplaced) return { code: 'misplaced', message: misplaced };
  if (holder !== 'namespace' && locked.includes(name))
    return { code: 'locked', message: `the installation's locked-policies keeps ${key} for the Namespace and itself` };
  try {
    const policies: Policies = { [name]: POLICY_KEYS[name].syntax.read(text) };
    const optsIn = holder === 'pod' && policies.mode === 'enforce';
    return optsIn ? { code: 'bad-value', message: 'a pod can only opt out, with preview or off' } : policies;
  } catch (error) {
    if (error instanceof RangeError) return { code: 'bad-value', message: error.message };
    throw error;
  }
}

function whyMisplaced(name: PolicyName, holder: Holder, container: string | undefined): string | undefined {
  const { holders, perContainer }: PolicyKey = POLICY_KEYS[name];
  if (!holders.includes(holder)) {
    const places = holders.map((each) => (each === 'workload' ? "the workload's own metadata" : LEVELS[each]));
    return `it belongs on ${places.slice(0, -1).join(', ')} or ${places.at(-1)}`;
  }
  if (container === undefined) return undefined;
  if (!perContainer) return `it is for whole pods: write ${POLICY_PREFIX}${policyKeyOf(name)}`;
  return isDnsLabel(container) ? undefined : 'what follows the dot must be the name of a container';
}
