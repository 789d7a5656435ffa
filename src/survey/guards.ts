import type { Matched } from '../admission/decide.ts';
import { RESOURCES, type Resource } from '../kube/resources.ts';
import type { Labels } from '../kube/selector.ts';
import { BOUNDS_ANNOTATION } from '../vpa/fallback/bounds-record.ts';
import { POLICY_PREFIX } from '../vpa/policy/annotations.ts';
import { NAMES_BY_KEY, POLICY_NAMES, type Policies, policyKeyOf } from '../vpa/policy/keys.ts';
import { describeOrigin, type PolicyLevel, type PolicyOrigin } from '../vpa/policy/policy.ts';
import { resolvePolicies } from '../vpa/policy/resolve.ts';
import { sizePod, withResults } from '../vpa/sizing/size.ts';
import { type Risk, weightOf } from './finding.ts';
import type { Prediction } from './predict.ts';
import { risksAndNotesOf, risksOf } from './risks/risks.ts';
import type { Survey } from './survey.ts';
import type { Workload } from './workload.ts';

// What a pod would get with fewer guards, or with more. Each answer is the webhook's own sizing, run again.

interface Change {
  /** Whether to remove a policy key, such as `cpu-limit.app`, from a level, such as the VPA or the Namespace. */
  readonly removes: (level: PolicyLevel, key: string) => boolean;
  /** Policies to add at the installation's level. They override only presets and defaults. */
  readonly settings: Policies;
  readonly hpas?: Matched['hpas'];
}

/** The prediction with its policies resolved again after a change. Its `verdict` stays as it was. */
function sizedAfter(prediction: Prediction, { removes, settings, hpas }: Change): Prediction {
  const { matched, sized, pod } = prediction;
  if (!matched || !sized) return prediction;
  const { vpa, chain, namespaceAnnotations, options } = matched;
  const keptOn = (level: PolicyLevel, annotations: Labels = new Map()): Labels =>
    new Map([...annotations].filter(([key]) => !removes(level, key.slice(POLICY_PREFIX.length))));
  const kept = POLICY_NAMES.filter((name) => !removes('installation', policyKeyOf(name)) && options.policies?.[name]);
  const policies = resolvePolicies({
    vpa: keptOn('vpa', vpa.annotations),
    workload: keptOn('workload', chain.links.at(-1)?.owner.annotations),
    namespace: keptOn('namespace', namespaceAnnotations),
    installation: { ...settings, ...Object.fromEntries(kept.map((name) => [name, options.policies?.[name]])) },
    locked: options.lockedPolicies,
  });
  const inputs = { ...matched, policies, hpas: hpas ?? matched.hpas };
  const sizing = sizePod(inputs);
  return { ...prediction, matched: { ...inputs, sizing }, sized: withResults(pod, sizing) };
}

const UNGUARDED = resolvePolicies({ installation: { heap: 'ignore' } });
const GUARD_KEYS = /^(guards|heap|hpa|learning-period|(cpu|memory)-(limit|request))(\.|$)/;

const isGuarded = ({ matched }: Prediction): boolean =>
  !!matched?.sizing.containers.some(({ cpu, memory }) => cpu.isGuarded || memory.isGuarded);

/** The next size with no guard, request bound or limit rule. */
export function withoutGuards(prediction: Prediction): Prediction {
  if (!isGuarded(prediction)) return prediction;
  return sizedAfter(prediction, { removes: (_, key) => GUARD_KEYS.test(key), settings: { heap: 'ignore' } });
}

/** The next size under `guards: standard`. The learning period is skipped, because it only delays a risk. */
export function withStandardGuards(prediction: Prediction, { hpas }: Workload): Prediction {
  const settings = { guards: 'standard', learningPeriod: UNGUARDED.learningPeriod.value } as const;
  return sizedAfter(prediction, { removes: (_, key) => key === 'guards', settings, hpas });
}

/** Removes each policy where it was set, so that the next level applies. Presets and defaults are turned off. */
function withoutPolicies(prediction: Prediction, origins: readonly PolicyOrigin[]): Prediction {
  const implied = origins.filter(({ preset, level }) => preset || level === 'default');
  const names = implied.flatMap(({ key }) => NAMES_BY_KEY.get(key) ?? []);
  const places = origins.filter((origin) => !implied.includes(origin)).map(placeOf);
  return sizedAfter(prediction, {
    removes: (level, key) => places.includes(`${level} ${key}`),
    settings: Object.fromEntries(names.map((name) => [name, UNGUARDED[name]?.value])),
  });
}

/** The level and the key of the annotation or setting that holds a policy. */
function placeOf({ level, key, container }: PolicyOrigin): string {
  if (level === 'fallback') return `vpa ${BOUNDS_ANNOTATION.slice(POLICY_PREFIX.length)}`;
  return `${level === 'container' ? 'vpa' : level} ${key}${container ? `.${container}` : ''}`;
}

/** The policies that changed a resource, each with its full value. A sizing step has only the part that applied. */
function policiesApplied({ sizing, policies }: Matched, resource: Resource): PolicyOrigin[] {
  return sizing.containers.flatMap((container) =>
    container[resource].applied.map((origin) => {
      const name = origin.level !== 'fallback' && NAMES_BY_KEY.get(origin.key);
      return { ...origin, text: (name && policies.ofContainer(container.name)[name]?.origin.text) || origin.text };
    }),
  );
}

/** The risks that a pod would have without the policies that changed its size, and the HPAs that hold a request. */
export function guardedRisksOf(prediction: Prediction, survey: Survey): Risk[] {
  const { matched } = prediction;
  if (!matched || !isGuarded(prediction)) return [];
  const remarks = risksAndNotesOf(prediction, survey);
  const standing = new Set<Risk['code']>(['hpa-conflict', ...remarks.map(({ code }) => code)]);
  const removed = RESOURCES.flatMap((resource) => {
    const applied = policiesApplied(matched, resource);
    if (applied.length === 0) return [];
    const guards = [...new Set(applied.map(describeOrigin))].join(' and ');
    return risksOf(withoutPolicies(prediction, applied), survey)
      .filter(({ code }) => !standing.has(code))
      .map(({ message }) => `without ${guards}, ${message}`);
  });
  return [
    ...[...new Set(removed)].map((message): Risk => ({ code: 'guarded', message, fix: 'keep that policy' })),
    ...remarks.filter((each) => weightOf(each) === 'note'),
  ];
}
