import { RESOURCES } from '../kube/resources.ts';
import { NAMES_BY_KEY, POLICY_NAMES, type PolicyName } from '../vpa/policy/keys.ts';
import { describeOrigin } from '../vpa/policy/policy.ts';
import { type Resolved, resolvePolicies } from '../vpa/policy/resolve.ts';
import type { SizingInputs } from '../vpa/sizing/propose.ts';
import { sizePod, withResults } from '../vpa/sizing/size.ts';
import { type Risk, weightOf } from './finding.ts';
import type { Prediction } from './predict.ts';
import { remarksOn, risksOf } from './risks/risks.ts';
import type { Survey } from './survey.ts';
import type { Workload } from './workload.ts';

// What a pod would get with fewer guards, or with more. Each answer is the webhook's own sizing, run again.

/** The prediction under other policies. Its `verdict` stays as it was. */
function sizedAgain(
  prediction: Prediction,
  change: (of: Resolved) => Resolved,
  hpas?: SizingInputs['hpas'],
): Prediction {
  const { matched, sized, pod } = prediction;
  if (!matched || !sized) return prediction;
  const { policies: own } = matched;
  const policies = { ...own, ...change(own), ofContainer: (name: string) => change(own.ofContainer(name)) };
  const inputs = { ...matched, policies, hpas: hpas ?? matched.hpas };
  const sizing = sizePod(inputs);
  return { ...prediction, matched: { ...inputs, sizing }, sized: withResults(pod, sizing) };
}

const UNGUARDED = resolvePolicies({ installation: { heap: 'ignore' } });
const STANDARD = resolvePolicies({ installation: { guards: 'standard' } });
const GUARDS: readonly PolicyName[] = [
  'cpuLimit',
  'memoryLimit',
  'cpuRequest',
  'memoryRequest',
  'learningPeriod',
  'heap',
  'hpa',
];

function taking(from: Resolved, names: readonly PolicyName[], policies: Resolved): Resolved {
  return { ...policies, ...Object.fromEntries(names.map((name) => [name, from[name]])) };
}

/** The next size with these policies unset: by default every guard, request bound and limit rule. */
export function withoutGuards(prediction: Prediction, names = GUARDS): Prediction {
  const isGuarded = prediction.matched?.sizing.containers.some(({ cpu, memory }) => cpu.isGuarded || memory.isGuarded);
  return isGuarded ? sizedAgain(prediction, (policies) => taking(UNGUARDED, names, policies)) : prediction;
}

/** The next size under `guards: standard`, after its learning period, which only puts a risk off. */
export function withStandardGuards(prediction: Prediction, { hpas }: Workload): Prediction {
  const isUnset = (policies: Resolved, name: PolicyName): boolean =>
    name !== 'learningPeriod' && policies[name]?.origin.level === 'default';
  const change = (policies: Resolved): Resolved =>
    taking(
      STANDARD,
      POLICY_NAMES.filter((name) => isUnset(policies, name)),
      policies,
    );
  return sizedAgain(prediction, change, hpas);
}

/** The risks that a pod would have without the policies that changed its size, and the HPAs that hold a request. */
export function guardedRisksOf(prediction: Prediction, survey: Survey): Risk[] {
  const containers = prediction.matched?.sizing.containers ?? [];
  if (!containers.some(({ cpu, memory }) => cpu.isGuarded || memory.isGuarded)) return [];
  const remarks = remarksOn(prediction, survey);
  const standing = new Set<Risk['code']>(['hpa-conflict', ...remarks.map(({ code }) => code)]);
  const removed = RESOURCES.flatMap((resource) => {
    const applied = containers.flatMap((each) => each[resource].applied);
    const names = applied.flatMap(({ key }) => NAMES_BY_KEY.get(key) ?? []);
    if (names.length === 0) return [];
    const guards = [...new Set(applied.map(describeOrigin))].join(' and ');
    return risksOf(withoutGuards(prediction, names), survey)
      .filter(({ code }) => !standing.has(code))
      .map(({ message }) => `without ${guards}, ${message}`);
  });
  return [
    ...[...new Set(removed)].map((message): Risk => ({ code: 'guarded', message, fix: 'keep that policy' })),
    ...remarks.filter((each) => weightOf(each) === 'note'),
  ];
}
