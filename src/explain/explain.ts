import type { Outcome } from '../admission/verdict.ts';
import { MalformedError } from '../errors.ts';
import type { Manifest } from '../kube/manifest.ts';
import { nameOf } from '../kube/owner.ts';
import { isCore, refTo } from '../kube/template.ts';
import type { Risk, Statement } from '../survey/finding.ts';
import { guardedRisksOf } from '../survey/guards.ts';
import { asStoredPod, type Prediction, predict } from '../survey/predict.ts';
import { risksOf } from '../survey/risks/risks.ts';
import type { Note } from '../survey/source.ts';
import type { Survey } from '../survey/survey.ts';
import { turnedOn } from '../survey/what-if.ts';
import { readWorkload, type Workload } from '../survey/workload.ts';
import { isFinished, isStoredPod, workloadOf } from '../survey/workloads.ts';
import { type IgnoredVpa, matchVpa } from '../vpa/match.ts';
import { withResults } from '../vpa/sizing/size.ts';
import { type Advice, advise } from './advice.ts';
import { causesOf } from './causes.ts';
import { type BoundExplanation, explainBounds, explainFallback, notCausedBySize, withFallback } from './fallback.ts';
import { notesOnPod, notesOnTotals } from './notes.ts';
import { type Path, pathOf } from './path.ts';
import { explainRunning, type Running } from './running.ts';
import { type ContainerExplanation, explainContainers, explainPolicies } from './steps.ts';
import { explainUpdater, type UpdaterExplanation } from './updater.ts';

export interface Explanation {
  readonly namespace: string;
  readonly subject: string;
  /** The folder of the kustomization that built the subject. */
  readonly kustomization?: string;
  /** For a running pod, this and `containers` say what it would get if recreated. `running` has its current size. */
  readonly outcome: Outcome;
  readonly reason: string;
  readonly message?: string;
  /** The chain of owners, starting with the pod's controller. */
  readonly owners: readonly string[];
  /** The next owner above `owners`, which a VPA cannot target. */
  readonly beyond?: string;
  readonly vpa?: { readonly name: string; readonly updateMode: string };
  /** Other VPAs of its target, and why each is ignored. */
  readonly passedOver: readonly (Pick<IgnoredVpa, 'name' | 'reason'> & { readonly why: string })[];
  readonly policies: ReturnType<typeof explainPolicies>;
  /** How each container is sized. In mode `preview` or `off`, or with updateMode Off, how it would be. */
  readonly containers: readonly ContainerExplanation[];
  readonly running?: Running;
  /** Only for a live pod that was asked about, and that has a VPA. */
  readonly updater?: UpdaterExplanation;
  readonly path: Path;
  readonly warnings: readonly string[];
  /** Why its pods are unhealthy. */
  readonly causes: readonly Risk[];
  readonly bounds: readonly BoundExplanation[];
  /** What the fallback will do about its pods. */
  readonly fallback: readonly Statement[];
  readonly risks: readonly Risk[];
  /** The risks that a guard removes. */
  readonly guarded: readonly Risk[];
  readonly advice: readonly Advice[];
  readonly notes: readonly Note[];
  /** The pod as the API server would store it. Absent in a table, and for a workload with no template and no pod. */
  readonly pod?: Manifest;
}

/** Runs the webhook's decision on a pod, or on a workload's next pod. A malformed pod gets the outcome `failed`. */
export async function explain(subject: Manifest, survey: Survey, withPod = true): Promise<Explanation> {
  const isPod = isCore(subject, 'Pod');
  const workload = await readWorkload(isPod ? workloadOf(subject, survey.reader) : subject, survey);
  const written = isPod ? subject : workload.template;
  try {
    if (!written && workload.error) throw workload.error;
    if (!written) return await explainOperated(subject, survey);
    const prediction = await predict(written, survey);
    const explanation = await explainPod(subject, written, prediction, workload, survey);
    return withPod ? { ...explanation, pod: asStoredPod(written, prediction, survey) } : explanation;
  } catch (error) {
    if (!(error instanceof MalformedError)) throw error;
    return { ...withoutPod(subject, survey), outcome: 'failed', reason: 'malformed', message: error.message };
  }
}

async function explainPod(
  subject: Manifest,
  written: Manifest,
  prediction: Prediction,
  workload: Workload,
  survey: Survey,
): Promise<Explanation> {
  const { namespace, pod, verdict, chain, matched } = prediction;
  const { warnings = [], decision } = verdict;
  const shown = isVpaOff(prediction) ? await predict(written, turnedOn(survey)) : prediction;
  const live = isStoredPod(subject) ? await explainRunning(subject, prediction, workload, survey) : undefined;
  const { running, next = prediction } = live ?? {};
  const fallback = explainFallback(subject, workload, next, survey);
  const owners = chain.links.map(({ ref }) => nameOf(ref));
  const end = chain.end && nameOf(chain.end.ref);
  return {
    namespace,
    subject: nameOf(refTo(subject)),
    kustomization: survey.kustomization,
    ...outcomeOf(prediction, workload),
    owners,
    beyond: chain.end && `${end} (${chain.end.why.replace('unscalable', 'no /scale')})`,
    vpa: matched && { name: matched.vpa.name, updateMode: matched.vpa.mode },
    passedOver: (decision?.match?.ignored ?? []).map(explainIgnored),
    policies: explainPolicies(shown.matched),
    containers: explainContainers(shown.matched),
    running,
    updater:
      matched && isAskedAbout(subject, survey)
        ? withFallback(await explainUpdater(subject, survey), fallback)
        : undefined,
    path: pathOf(pod, decision, survey.policy(namespace)),
    warnings,
    causes: shown.matched ? await causesOf(subject, workload, next.sized, survey) : [],
    bounds: explainBounds(workload),
    fallback,
    risks: isOff(prediction) ? risksIfOn(shown, survey) : risksOf(next, survey),
    guarded: guardedRisksOf(next, survey),
    advice: advise(prediction, survey, shown),
    notes: [
      ...(running && matched ? notesOnPod(subject) : []),
      ...notCausedBySize(subject, workload),
      ...(await notesOnTotals(workload, shown === prediction ? next : shown, survey)),
      ...survey.notes(namespace, owners.concat(end ?? [])),
    ],
  };
}

/** A VPA that is Off still applies to pods if it has a startup boost, even one that changes nothing. */
function isVpaOff({ verdict, matched }: Prediction): boolean {
  return verdict.reason === 'vpa-off' || (matched?.vpa.mode === 'Off' && verdict.outcome !== 'sized');
}

const isAskedAbout = (pod: Manifest, { subject }: Survey): boolean =>
  pod === subject && isStoredPod(pod) && !isFinished(pod);

const isOff = (prediction: Prediction): boolean => isVpaOff(prediction) || prediction.verdict.reason === 'mode-off';

/** The risks that the size would have if sizing were on. Only when the user asked about a single workload. */
function risksIfOn(shown: Prediction, survey: Survey): Risk[] {
  if (!shown.matched || !survey.subject) return [];
  return risksOf({ ...shown, sized: withResults(shown.pod, shown.matched.sizing) }, survey).map((risk) => ({
    ...risk,
    message: `if sizing were on, ${risk.message}`,
  }));
}

function outcomeOf(
  prediction: Prediction,
  { findings, replicas }: Workload,
): Pick<Explanation, 'outcome' | 'reason' | 'message'> {
  const { verdict, matched } = prediction;
  if (matched && isVpaOff(prediction))
    return { outcome: verdict.outcome, reason: 'vpa-off', message: 'its VPA has updateMode Off' };
  const { outcome, reason, message = outcome === 'failed' ? verdict.failure?.message : undefined } = verdict;
  const isLent = verdict.vpa && replicas.wanted === 0 && findings.some(({ code }) => code === 'not-topmost');
  return isLent
    ? { outcome: 'skipped', reason: 'template-lent', message: 'it has no pods, and only lends its template' }
    : { outcome, reason, message };
}

/** Explains an operator's custom resource, which has no pod template to read. That is not an error. */
async function explainOperated(subject: Manifest, survey: Survey): Promise<Explanation> {
  const vpas = await survey.reader.vpas(subject.metadata.namespace ?? '');
  const name = nameOf(refTo(subject));
  if (!vpas.has(name)) throw new Error(`${name} has no pod template: explain one of its pods`);
  const { winner, ignored } = matchVpa(vpas, refTo(subject));
  return {
    ...withoutPod(subject, survey),
    outcome: 'skipped',
    reason: 'no-template',
    message: 'it has no pod template: explain one of its pods',
    vpa: winner && { name: winner.name, updateMode: winner.mode },
    passedOver: ignored.map(explainIgnored),
  };
}

function withoutPod(subject: Manifest, survey: Survey): Omit<Explanation, 'outcome' | 'reason'> {
  const { namespace = '' } = subject.metadata;
  const name = nameOf(refTo(subject));
  return {
    namespace,
    subject: name,
    kustomization: survey.kustomization,
    owners: isCore(subject, 'Pod') ? [] : [name],
    passedOver: [],
    policies: [],
    containers: [],
    path: { via: 'webhook', why: 'there is no pod to decide on' },
    warnings: [],
    causes: [],
    bounds: [],
    fallback: [],
    risks: [],
    guarded: [],
    advice: [],
    notes: survey.notes(namespace, [name]),
  };
}

function explainIgnored(vpa: IgnoredVpa): Explanation['passedOver'][number] {
  const because = (why: string): Explanation['passedOver'][number] => ({ name: vpa.name, reason: vpa.reason, why });
  if (vpa.reason === 'unreadable') return because(`it cannot be read (${vpa.error.message})`);
  if (vpa.reason === 'outranked') return because(`${vpa.by} comes first: the oldest wins, then the first by name`);
  return because('its updateMode is Off');
}
