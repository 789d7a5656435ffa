import type { Manifest } from '../../kube/manifest.ts';
import { builtInOwner } from '../../kube/owner.ts';
import { fieldAt, isCore, podFromTemplate, templatePathOf } from '../../kube/template.ts';
import { POLICY_PREFIX, policyAnnotationsOf, readPolicies } from '../../vpa/policy/annotations.ts';
import { NAMES_BY_KEY, type PolicyName } from '../../vpa/policy/keys.ts';
import type { Holder } from '../../vpa/policy/policy.ts';
import { isVpa } from '../../vpa/vpa.ts';
import type { Finding } from '../finding.ts';
import { controllerRefOf } from '../workloads.ts';

export type BadPolicy = Finding & { readonly isBadValue?: boolean };

const ignored = (path: string, key: string, why: string): Finding => ({
  code: 'bad-policy',
  field: `${path}[${key}]`,
  message: `${key} is ignored: ${why}`,
});

function faultsIn(json: Manifest, holder: Holder, path: string, locked?: readonly PolicyName[]): BadPolicy[] {
  return readPolicies(policyAnnotationsOf(json), holder, locked).faults.map(({ annotation, message, code }) => ({
    ...ignored(`${path}.annotations`, annotation, message),
    isBadValue: code === 'bad-value',
  }));
}

function holderOf(object: Manifest): Holder | undefined {
  if (isCore(object, 'Namespace')) return 'namespace';
  if (isVpa(object)) return 'vpa';
  const controller = controllerRefOf(object);
  // A ReplicaSet or a Job that has a built-in owner holds only copies of that owner's annotations.
  return podFromTemplate(object) && !(controller && builtInOwner(controller)) ? 'workload' : undefined;
}

/** The policy keys of a Namespace, a VPA, a workload or its pod template that the webhook ignores. */
export function badAnnotations(object: Manifest, locked?: readonly PolicyName[]): BadPolicy[] {
  const holder = holderOf(object);
  const isRead = holder && (holder !== 'workload' || builtInOwner(object));
  return [...(isRead ? faultsIn(object, holder, 'metadata', locked) : []), ...strayPolicies(object, locked)];
}

/** The policy keys that are ignored in a pod template, in labels, or in other metadata that holds no policy. */
function strayPolicies(object: Manifest, locked?: readonly PolicyName[]): BadPolicy[] {
  if (!holderOf(object)) return [];
  const template = podFromTemplate(object);
  const path = [...templatePathOf(object), 'metadata'].join('.');
  const inLabels = (metadata: string): BadPolicy[] =>
    misplacedIn(object, `${metadata}.labels`, 'it is a label: make it an annotation');
  if (!template) return inLabels('metadata');
  const onCustomKind = 'a workload of a custom kind holds no policy, so put it on the VPA';
  return [
    ...inLabels('metadata'),
    ...(builtInOwner(object) ? [] : misplacedIn(object, 'metadata.annotations', onCustomKind)),
    ...misplacedIn(object, 'spec.jobTemplate.metadata.annotations', "it belongs on the CronJob's own metadata"),
    ...[...faultsIn(template, 'pod', path, locked), ...inLabels(path)].map((finding) => ({
      ...finding,
      message: `on its pod template, ${finding.message}`,
    })),
  ];
}

/** The policy keys in the labels or annotations at `path`, where the webhook reads no policy. */
function misplacedIn(object: Manifest, path: string, why: string): BadPolicy[] {
  const isPolicy = (key: string): boolean =>
    key.startsWith(POLICY_PREFIX) && NAMES_BY_KEY.has(key.slice(POLICY_PREFIX.length).replace(/\..*/, ''));
  return Object.keys(fieldAt(object, path) ?? {})
    .filter(isPolicy)
    .map((key) => ignored(path, key, why));
}
