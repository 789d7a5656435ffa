import { distance } from 'fastest-levenshtein';
import { FieldError } from '../errors.ts';
import type { Manifest } from '../kube/manifest.ts';
import { RESOURCES } from '../kube/resources.ts';
import { isObject } from '../kube/schema.ts';
import { fieldAt, listAt, templatePathOf } from '../kube/template.ts';
import { toPath } from './input.ts';
import { affectsSizes, FLUX_KUSTOMIZATION, typeOf } from './kinds.ts';

const OF_A_LIMIT = ['type', 'min', 'max', 'default', 'defaultRequest', 'maxLimitRequestRatio'];
const METADATA = ['namespace', 'labels', 'annotations'];

/** The field names that we read, by `group/Kind` and then by parent path. Workloads are handled separately. */
const FIELDS: Readonly<Record<string, Readonly<Record<string, readonly string[]>>>> = {
  '/Namespace': {},
  '/LimitRange': { spec: ['limits'] },
  '/ResourceQuota': { spec: ['hard', 'scopes', 'scopeSelector'] },
  'autoscaling/HorizontalPodAutoscaler': { spec: ['scaleTargetRef', 'minReplicas', 'maxReplicas', 'metrics'] },
  'policy/PodDisruptionBudget': { spec: ['selector', 'minAvailable', 'maxUnavailable'] },
  'argoproj.io/Application': { 'spec.destination': ['namespace'] },
  [FLUX_KUSTOMIZATION]: { spec: ['targetNamespace', 'namePrefix', 'nameSuffix', 'postBuild', 'patches', 'components'] },
};

export const hasCheckedFields = (object: Manifest): boolean => typeOf(object) in FIELDS;

/**
 * Throws for a misspelt name of a field that changes a result, such as `Namespace` or `request`. kubectl refuses such
 * an object, and to ignore the field would give a wrong size. A VPA's fields are checked against its whole schema.
 */
export function checkFieldNames(object: Manifest): void {
  const checkKeys = (path: string, names: readonly string[]): void => checkKeysAt(object, path, names);
  checkKeys('metadata', METADATA);
  for (const [path, names] of Object.entries(FIELDS[typeOf(object)] ?? {})) checkKeys(path, names);
  for (const index of listAt(object, 'spec.limits').keys()) checkKeys(`spec.limits[${index}]`, OF_A_LIMIT);
  if (!affectsSizes(object)) return;
  const pod = [...templatePathOf(object), 'spec'].join('.');
  checkKeys('', ['spec']);
  checkKeys('spec', ['replicas', 'selector', 'template', 'jobTemplate']);
  checkKeys(pod, ['containers', 'initContainers']);
  for (const list of [`${pod}.containers`, `${pod}.initContainers`]) {
    for (const index of listAt(object, list).keys()) {
      checkKeys(`${list}[${index}]`, ['resources']);
      checkKeys(`${list}[${index}].resources`, ['requests', 'limits']);
      for (const side of ['requests', 'limits']) checkKeys(`${list}[${index}].resources.${side}`, RESOURCES);
    }
  }
}

function checkKeysAt(object: Manifest, path: string, names: readonly string[]): void {
  const mapping = fieldAt(object, toPath(path).join('.'));
  for (const key of Object.keys(isObject(mapping) ? mapping : {})) {
    if (names.includes(key)) continue;
    // Allow no typo in a short name, which is one letter away from other valid names, as cpu is from gpu.
    const meant = names.find((name) => distance(name.toLowerCase(), key.toLowerCase()) <= (name.length > 3 ? 1 : 0));
    if (meant)
      throw new FieldError('the object', path ? `${path}.${key}` : key, `there is no such field: write ${meant}`);
  }
}
