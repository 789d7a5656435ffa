import { FieldError, MalformedError } from '../errors.ts';
import { withDefaults } from '../kube/defaults.ts';
import { parseHpa } from '../kube/hpa.ts';
import { parseLimitRange } from '../kube/limit-range.ts';
import type { Manifest } from '../kube/manifest.ts';
import { isDnsLabel, isDnsSubdomain } from '../kube/names.ts';
import { builtInOwner, parseBuiltInOwner } from '../kube/owner.ts';
import { parsePod } from '../kube/pod.ts';
import { parseQuota } from '../kube/quota.ts';
import { isObject } from '../kube/schema.ts';
import { fieldAt, isCore, podFromTemplate, refTo, templatePathOf } from '../kube/template.ts';
import { policyAnnotationsOf } from '../vpa/policy/annotations.ts';
import { isVpa } from '../vpa/vpa.ts';
import { checkFieldNames, hasCheckedFields } from './field-names.ts';
import { type InputFinding, toPath } from './input.ts';
import { affectsSizes, isHpa } from './kinds.ts';
import { hasPlaceholder, templateFindingFor } from './templates.ts';

const NAME_RULE = 'must be of small letters, digits and dashes';

const NUMBERS = ['minReplicas', 'minReplicaCount', 'scaleTargetRef', 'minAvailable', 'maxUnavailable'];

/** The finding for a custom kind whose template does not name its container, as Knative allows. */
const NAMELESS: InputFinding = {
  code: 'not-read',
  message: 'its controller names its containers, so explain one of its pods',
};

/** An object with what the API server and its controllers would fill in, or why it cannot be applied as it is. */
export function asApplied(written: Manifest): { object: Manifest } | InputFinding {
  if (affectsSizes(written) || podFromTemplate(written)) return withDefaultsAndChecks(written);
  // Report placeholders in an autoscaler's or a budget's numbers, or it would be misread and replicas miscounted.
  const isAutoscaler = fieldAt(written, 'spec.scaleTargetRef');
  const numbers = (isAutoscaler || written.kind === 'PodDisruptionBudget' ? NUMBERS : []).map((field) =>
    fieldAt(written.spec, field),
  );
  if (hasPlaceholder(numbers)) return templateFindingFor(numbers);
  if (!hasCheckedFields(written)) return { object: written };
  return findingIn(written, checkFieldNames) ?? findingIn(written, parseAsItsKind) ?? { object: written };
}

function withDefaultsAndChecks(written: Manifest): { object: Manifest } | InputFinding {
  const { name, namespace } = written.metadata;
  const essentials = [name, namespace, isVpa(written) && written.spec, [...policyAnnotationsOf(written).values()]];
  if (hasPlaceholder(essentials)) return templateFindingFor(essentials);
  const misspelt = !isVpa(written) && findingIn(written, checkFieldNames);
  if (misspelt) return misspelt;
  const object = { ...written, ...defaultsOf(written) };
  if (!affectsSizes(object) && fieldAt(podFromTemplate(object), 'spec.containers.0.name') === undefined)
    return NAMELESS;
  const lacks = missingPart(object);
  if (lacks) return { code: 'incomplete', message: `it has no ${lacks}, so it is a patch, or is not complete` };
  return (
    findingIn(object, checkNames) ??
    findingIn(object, parseAsItsKind) ??
    findingIn(object, checkPod, templatePathOf(object)) ?? { object }
  );
}

/** Turns an error from `check` into a finding. The error's field path is relative to `root`. */
function findingIn(object: Manifest, check: (object: Manifest) => void, root: string[] = []): InputFinding | undefined {
  try {
    check(object);
    return undefined;
  } catch (error) {
    if (!(error instanceof MalformedError)) throw error;
    if (!(error instanceof FieldError)) return { code: 'malformed', message: error.message };
    const field = [...root, error.field].join('.');
    const value = fieldAt(object, toPath(field).join('.'));
    return hasPlaceholder(value)
      ? { ...templateFindingFor(value), field }
      : { code: 'malformed', field, message: error.fault };
  }
}

function missingPart(object: Manifest): string | undefined {
  if (isCore(object, 'Pod')) return fieldAt(object, 'spec.containers') ? undefined : 'containers';
  if (!builtInOwner(object)) return undefined;
  if (!fieldAt(object, `${templatePathOf(object).join('.')}.spec.containers`)) return 'pod template with containers';
  return object.kind === 'CronJob' || fieldAt(object, 'spec.selector') ? undefined : 'selector';
}

/** To YAML an unquoted `off` or `1` is not a string, and kubectl refuses an object with such a label or annotation. */
function checkMetadata({ metadata }: Manifest): void {
  if (!metadata.name) throw new MalformedError('it needs a metadata.name');
  for (const map of ['labels', 'annotations'] as const) {
    const [key] =
      Object.entries(metadata[map] ?? {}).find(([, value]) => value !== null && typeof value !== 'string') ?? [];
    if (key !== undefined)
      throw new FieldError('the object', `metadata.${map}[${key}]`, 'must be a string: put it in quotes');
  }
}

/** Checks the name and the namespace. A VPA's are checked further with the rest of its schema. */
function checkNames(object: Manifest): void {
  const { name, namespace } = object.metadata;
  if (typeof name !== 'string' || typeof namespace !== 'string')
    throw new MalformedError('it needs a metadata.name, and its name and namespace must be strings');
  if (isVpa(object)) return;
  checkMetadata(object);
  if (!isDnsLabel(namespace)) throw new MalformedError(`no namespace can be named ${namespace}`);
  // A generateName may end in a dash.
  if (!isDnsSubdomain(name.replace(/-$/, '')))
    throw new MalformedError(`its name ${NAME_RULE}, with dots between them if wanted`);
}

function parseAsItsKind(object: Manifest): void {
  if (isCore(object, 'Namespace')) checkMetadata(object);
  // An HPA with no scaleTargetRef is a patch, and is not checked.
  if (isHpa(object) && fieldAt(object, 'spec.scaleTargetRef')) parseHpa(object);
  if (isCore(object, 'LimitRange')) checkLimitRange(object);
  if (isCore(object, 'ResourceQuota')) parseQuota(object);
  if (builtInOwner(object)) parseBuiltInOwner(refTo(object), object);
}

/** Rejects a LimitRange item of an unknown type. The API server refuses it, and we would silently ignore it. */
function checkLimitRange(object: Manifest): void {
  const at = parseLimitRange(object).findIndex(
    ({ type }) => !/^(?:Container|Pod|PersistentVolumeClaim)$|\//.test(type),
  );
  if (at >= 0)
    throw new FieldError('the object', `spec.limits[${at}].type`, 'must be Container, Pod or PersistentVolumeClaim');
}

function checkPod(object: Manifest): void {
  const pod = isCore(object, 'Pod') ? object : podFromTemplate(object);
  if (!pod && builtInOwner(object)) throw new MalformedError('its pod template has no list of containers');
  const containers = pod ? parsePod(withDefaults(pod, [], 'written')).containers : [];
  const misnamed = containers.findIndex(({ name }) => !isDnsLabel(name));
  if (misnamed >= 0) throw new FieldError('the pod', `spec.containers[${misnamed}].name`, NAME_RULE);
}

function defaultsOf(object: Manifest): object {
  const spec = isObject(object.spec) ? object.spec : {};
  if (isCore(object, 'LimitRange') && Array.isArray(spec.limits)) {
    const withDefault = (item: unknown): unknown =>
      isObject(item) && item.type === 'Container'
        ? { ...item, default: { ...(item.max as object), ...(item.default as object) } }
        : item;
    return { spec: { limits: spec.limits.map(withDefault) } };
  }
  if (isCore(object, 'ResourceQuota')) {
    const hard = fieldAt(object, 'status.hard') ?? spec.hard ?? {};
    const unused = Object.fromEntries(Object.keys(hard).map((key) => [key, 0]));
    return { status: { hard, used: { ...unused, ...(fieldAt(object, 'status.used') as object) } } };
  }
  if (!builtInOwner(object) || spec.selector) return {};
  if (object.kind === 'Job') return { spec: { ...spec, selector: {} } };
  return object.kind === 'ReplicationController'
    ? { spec: { ...spec, selector: fieldAt(spec, 'template.metadata.labels') } }
    : {};
}
