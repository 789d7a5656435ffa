import { distance } from 'fastest-levenshtein';
import { FieldError } from '../errors.ts';
import type { Manifest } from '../kube/manifest.ts';
import { RESOURCES } from '../kube/resources.ts';
import { isObject } from '../kube/schema.ts';
import { fieldAt, templatePathOf } from '../kube/template.ts';
import { listAt } from './gitops/values.ts';
import { toPath } from './input.ts';
import { bearsOnSizes, FLUX_KUSTOMIZATION, typeOf } from './kinds.ts';

const METADATA = ['namespace', 'labels', 'annotations'];
const OF_FLUX = ['targetNamespace', 'namePrefix', 'nameSuffix', 'postBuild', 'patches', 'components'];

/**
 * Throws for a misspelt name of a field that changes a result, such as `Namespace` or `request`. kubectl refuses such
 * an object, and to ignore the field would give a wrong size. A VPA's fields are checked against its whole schema.
 */
export function checkFieldNames(object: Manifest): void {
  const checkKeys = (path: string, names: readonly string[]): void => {
    const mapping = fieldAt(object, toPath(path).join('.'));
    for (const key of Object.keys(isObject(mapping) ? mapping : {})) {
      // A short name is one letter away from other words, as cpu is from gpu.
      const meant = names.find((name) => distance(name.toLowerCase(), key.toLowerCase()) <= (name.length > 3 ? 1 : 0));
      if (meant && meant !== key)
        throw new FieldError('the object', path ? `${path}.${key}` : key, `there is no such field: write ${meant}`);
    }
  };
  checkKeys('metadata', METADATA);
  if (typeOf(object) === FLUX_KUSTOMIZATION) checkKeys('spec', OF_FLUX);
  if (!bearsOnSizes(object)) return;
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
