import type { Matched } from '../admission/decide.ts';
import type { SkipReason } from '../admission/lookup.ts';
import { targetOf } from '../admission/owners.ts';
import { builtInOwner, nameOf } from '../kube/owner.ts';
import { RESOURCES } from '../kube/resources.ts';
import { refTo } from '../kube/template.ts';
import { ENROLLED_KINDS } from '../manifests/rbac.ts';
import { whyNoRecommendation } from '../survey/check/recommender.ts';
import type { FindingCode, Fixable } from '../survey/finding.ts';
import { borrowerOf } from '../survey/lent-template.ts';
import type { Prediction } from '../survey/predict.ts';
import type { Survey } from '../survey/survey.ts';
import { keyOf, vpaNamed } from '../survey/workloads.ts';
import { MODE_ANNOTATION } from '../vpa/policy/annotations.ts';
import { LEVELS, type PolicyLevel } from '../vpa/policy/policy.ts';
import { isResized } from '../vpa/sizing/size.ts';
import { recommendationFor, VPA_KIND } from '../vpa/vpa.ts';

export interface Advice {
  readonly code: SkipReason | FindingCode | 'boost-needs-gate' | 'controls-nothing' | 'not-enforced';
  readonly message: string;
}

const FIXES: Readonly<Record<Exclude<SkipReason, 'no-vpa'>, string>> = {
  'no-controller': 'VPA sizes only pods that have a controller: run this one from a Deployment, StatefulSet or Job',
  'owner-missing': 'check that the owner exists in this namespace; with -f, add it to the input',
  'owner-unscalable': "add a scale subresource with a labelSelectorPath to the owner's CRD",
  'owner-invalid': "correct the pod's ownerReferences",
  'owner-endless': "correct the owners' ownerReferences",
  'vpa-off': "set the VPA's updateMode to Initial, Recreate or InPlaceOrRecreate",
  'vpa-unreadable': 'correct the field of the VPA that is named above',
  'no-selector':
    "set labelSelectorPath in the CRD's scale subresource, and check that the owner's controller fills it in",
  'labels-differ': "give the pod the labels of its target's selector",
  'annotations-full': "shorten the pod's annotations: Kubernetes allows 256 KiB in all",
};

const usualFix = (code: keyof typeof FIXES): Advice => ({ code, message: FIXES[code] });
const toAdvice = ({ code, message, fix }: Fixable): Advice => ({ code, message: `${message}: ${fix}` });

/** Advice for a pod that is not sized as expected. If its VPA is Off, `ifOn` is the prediction with the VPA on. */
export function advise(prediction: Prediction, survey: Survey, ifOn = prediction): Advice[] {
  if (ifOn !== prediction) return [usualFix('vpa-off'), ...advise(ifOn, survey)];
  const { decision } = prediction.verdict;
  if (!decision) return [];
  if (decision.kind === 'matched') return adviseMatched(decision, prediction.namespace, survey);
  return decision.reason === 'no-vpa' ? adviseNoVpa(prediction, survey) : [usualFix(decision.reason)];
}

function adviseNoVpa({ chain, namespace }: Prediction, { findingsAbout, reader }: Survey): Advice[] {
  const target = targetOf(chain)?.ref;
  if (!target) return [usualFix(chain.end?.why === 'unscalable' ? 'owner-unscalable' : 'owner-missing')];
  const name = nameOf(target);
  const above = chain.end && keyOf(namespace, chain.end.ref);
  const aimedAbove = (above && findingsAbout.get(above)) || [];
  const advice = [
    ...aimedAbove.map(({ code, message }) => ({ code, message: `${message}: set its targetRef to ${name}` })),
    ...(findingsAbout.get(keyOf(namespace, target)) ?? []).map(toAdvice),
  ];
  if (advice.length > 0) return advice;
  const object = reader.find(namespace, target);
  const borrower = object && borrowerOf(object, reader);
  if (borrower)
    return [
      { code: 'not-topmost', message: `give it no VPA: ${nameOf(refTo(borrower))} runs the pods of its template` },
    ];
  const isPrinted = [undefined, ...ENROLLED_KINDS].includes(builtInOwner(target));
  const message = `create a VPA in namespace ${namespace} whose targetRef is ${name}${isPrinted ? ': `vpa-webhook vpas` prints one' : ''}`;
  return [{ code: 'no-vpa', message }];
}

const ABOUT_POLICIES: readonly FindingCode[] = [
  'no-such-container',
  'init-container',
  'injection-unconfirmed',
  'not-topmost',
];
const NO_NEW_RECOMMENDATION: readonly FindingCode[] = ['config-unsupported', 'no-recommender', 'no-metrics'];

function adviseMatched(decision: Matched, namespace: string, survey: Survey): Advice[] {
  const { vpa, sizing } = decision;
  const findings = survey.findingsAbout.get(keyOf(namespace, { kind: VPA_KIND, name: vpa.name })) ?? [];
  const unrecommended = adviseUnrecommended(decision, namespace, survey);
  const relevant = unrecommended.length > 0 ? ABOUT_POLICIES : [...ABOUT_POLICIES, ...NO_NEW_RECOMMENDATION];
  const advice = [
    ...adviseMode(decision),
    ...unrecommended,
    ...findings.filter(({ code }) => relevant.includes(code)).map(toAdvice),
  ];
  if (!survey.options.gates.has('CPUStartupBoost') && [vpa, ...vpa.policies].some((each) => each.startupBoost?.cpu)) {
    const message = 'the startup boost is ignored: it needs --feature-gates=CPUStartupBoost=true in the webhook';
    advice.push({ code: 'boost-needs-gate', message });
  }
  if (advice.length > 0 || isResized(sizing)) return advice;
  const exempt = sizing.containers.every((container) => RESOURCES.every((resource) => container[resource].exemption));
  const message =
    "the VPA controls nothing in this pod: check its updateMode, and its policies' mode and controlledResources";
  return exempt ? [{ code: 'controls-nothing', message }] : [];
}

function adviseMode({ policies: { mode } }: Matched): Advice[] {
  const { level } = mode.origin;
  const setOn = (holder: string): string => `set ${MODE_ANNOTATION} on ${holder} to enforce`;
  const fixes: Partial<Record<PolicyLevel, string>> = {
    pod: `remove ${MODE_ANNOTATION} from the pod's template`,
    namespace: setOn('the Namespace, or on this VPA alone,'),
    installation: "set the installation's mode to enforce",
  };
  const message = `to have it sized, ${fixes[level] ?? setOn(LEVELS[level])}`;
  return mode.value === 'enforce' ? [] : [{ code: 'not-enforced', message }];
}

function adviseUnrecommended({ vpa, sizing }: Matched, namespace: string, survey: Survey): Advice[] {
  const names = sizing.containers
    .filter((container) => !recommendationFor(vpa, container.name))
    .filter((container) => RESOURCES.some((resource) => container[resource].exemption === 'no-recommendation'))
    .map(({ name }) => name);
  const object = vpaNamed(vpa.name, namespace, survey.reader);
  if (names.length === 0 || !object) return [];
  const { code, message, fix } = whyNoRecommendation(object, survey);
  const state = `VPA ${vpa.name} has no recommendation yet for ${names.join(', ')}`;
  return [{ code, message: [state, message, fix].filter(Boolean).join(': ') }];
}
