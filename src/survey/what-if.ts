import { ObjectReader } from '../cluster/readers/object-reader.ts';
import type { Manifest } from '../kube/manifest.ts';
import { fieldAt } from '../kube/template.ts';
import { toCandidate } from '../vpa/match.ts';
import { MODE_ANNOTATION, POLICY_PREFIX, policyAnnotationsOf } from '../vpa/policy/annotations.ts';
import { policyKeyOf } from '../vpa/policy/keys.ts';
import { resolvePolicies } from '../vpa/policy/resolve.ts';
import { withoutBoost } from '../vpa/sizing/size.ts';
import { isVpa } from '../vpa/vpa.ts';
import { memoize } from './memoize.ts';
import type { Note, Source } from './source.ts';
import { autoscalersIn, type Survey } from './survey.ts';
import { keyOf, namespaceOf, targetObjectOf } from './workloads.ts';

type Annotations = Readonly<Record<string, string>>;

/** The source as it would be if every VPA had these policy annotations, which outrank all others, even locked ones. */
export function withPolicyAnnotations(source: Source, annotations: Annotations): Source {
  const given = Object.entries(annotations).map(([key, value]) => `${key}: ${value}`);
  if (given.length === 0) return source;
  const note: Note = { code: 'what-if', message: `this is as if every VPA had ${given.join(' and ')}` };
  const notes: Source['notes'] = (...about) => [note, ...source.notes(...about)];
  const lockedPolicies = source.options.lockedPolicies?.filter(
    (name) => !(POLICY_PREFIX + policyKeyOf(name) in annotations),
  );
  const options = { ...source.options, lockedPolicies };
  const changed = { ...withVpas(source, (vpa) => annotated(vpa, annotations)), notes, options };
  return MODE_ANNOTATION in annotations ? { ...enforcing(changed), ignoresPodMode: true } : changed;
}

export interface TurnedOn extends Survey {
  /** The setting that keeps the real VPA from sizing pods: its updateMode Off, or mode `preview`. */
  readonly whyNotOn: (namespace: string, vpa: string) => 'off' | 'preview' | undefined;
}

/**
 * The survey as if its VPAs were turned on and startup boosts had ended. An Off VPA stays Off if its target has an
 * active VPA too, because it is there only to recommend. Mode `off` is kept. The findings are still the real VPAs'.
 */
export const turnedOn = memoize((survey: Survey): TurnedOn => {
  const taken = new Set(survey.reader.objects.filter((each) => isVpa(each) && !isOff(each)).map(targetKeyOf));
  const reasons = new Map<string, 'off' | 'preview'>();
  const inPreview = survey.options.policies?.mode === 'preview';
  const on = withVpas(inPreview ? enforcing(survey) : survey, (vpa) => {
    const [wasOff, wasPreview] = [isOff(vpa) && !taken.has(targetKeyOf(vpa)), isPreviewed(vpa, survey)];
    if (wasOff || wasPreview || inPreview)
      reasons.set(`${vpa.metadata.namespace}/${vpa.metadata.name}`, wasOff ? 'off' : 'preview');
    const enforced = wasPreview ? annotated(vpa, { [MODE_ANNOTATION]: 'enforce' }) : vpa;
    if (!wasOff) return enforced;
    const updatePolicy = { ...(fieldAt(vpa, 'spec.updatePolicy') as object), updateMode: 'Recreate' };
    return { ...enforced, spec: { ...(vpa.spec as object), updatePolicy } };
  });
  return {
    ...survey,
    ...on,
    options: withoutBoost(on.options),
    hpasOf: autoscalersIn(on),
    whyNotOn: (namespace, vpa) => reasons.get(`${namespace}/${vpa}`),
  };
});

const isOff = (vpa: Manifest): boolean => fieldAt(vpa, 'spec.updatePolicy.updateMode') === 'Off';

function targetKeyOf(vpa: Manifest): string | undefined {
  const target = toCandidate(vpa)?.target;
  return target && keyOf(vpa.metadata.namespace, target);
}

function isPreviewed(vpa: Manifest, { reader }: Source): boolean {
  const { mode } = resolvePolicies({
    vpa: policyAnnotationsOf(vpa),
    workload: policyAnnotationsOf(targetObjectOf(vpa, reader)),
    namespace: policyAnnotationsOf(namespaceOf(vpa, reader)),
  });
  return mode.value === 'preview';
}

/** Adds annotations to a VPA. Removes their per-container forms, such as `cpu-limit.app`, which would override them. */
function annotated(vpa: Manifest, annotations: Annotations): Manifest {
  const isReplaced = (key: string): boolean => Object.keys(annotations).some((given) => key.startsWith(`${given}.`));
  const own = Object.entries(vpa.metadata.annotations ?? {}).filter(([key]) => !isReplaced(key));
  return { ...vpa, metadata: { ...vpa.metadata, annotations: { ...Object.fromEntries(own), ...annotations } } };
}

/** Sets the installation's mode to `enforce`, because its `preview` or `off` would override every annotation. */
function enforcing(source: Source): Source {
  return { ...source, options: { ...source.options, policies: { ...source.options.policies, mode: 'enforce' } } };
}

function withVpas(source: Source, change: (vpa: Manifest) => Manifest): Source {
  const { reader, files } = source;
  const changed = new Map(reader.objects.filter(isVpa).map((vpa) => [vpa, change(vpa)]));
  if ([...changed].every(([before, after]) => before === after)) return source;
  const locations = new Map([...(files?.locations ?? [])].map(([object, at]) => [changed.get(object) ?? object, at]));
  return {
    ...source,
    reader: new ObjectReader([...reader.objects, ...changed.values()], reader),
    files: files && { ...files, locations },
  };
}
