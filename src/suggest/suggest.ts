import type { Matched } from '../admission/decide.ts';
import { messageOf } from '../errors.ts';
import type { Manifest } from '../kube/manifest.ts';
import { type Pod, withSizes } from '../kube/pod.ts';
import { greater, nanosOf } from '../kube/quantity.ts';
import { perResource, RESOURCES } from '../kube/resources.ts';
import { isNoObjectCode, placeOf } from '../offline/input.ts';
import { type Amounts, amountsIn, costWeightOf, minus } from '../report/amounts.ts';
import type { ReportOptions } from '../report/row.ts';
import { isSelected } from '../report/selection.ts';
import { RISKS_OF_UPDATING, type Risk } from '../survey/finding.ts';
import { type Prediction, predict } from '../survey/predict.ts';
import { QuotaSimulation } from '../survey/quota-simulation.ts';
import { risksOf } from '../survey/risks/risks.ts';
import { currentSizeOf, reserveQuota } from '../survey/rollout.ts';
import type { Note, Source } from '../survey/source.ts';
import { type Survey, survey } from '../survey/survey.ts';
import { turnedOn } from '../survey/what-if.ts';
import { readWorkloads, type Workload } from '../survey/workload.ts';
import { keyOf } from '../survey/workloads.ts';
import type { SizingInputs } from '../vpa/sizing/propose.ts';
import { sizePod } from '../vpa/sizing/size.ts';
import { autoscalersByTarget, targetChangesOf } from './autoscalers.ts';
import { skippedContainers, whyNotReady } from './left-out.ts';
import { sizesToWrite } from './sizes.ts';
import type { Autoscaler, LeftOut, Reason, Suggestion } from './suggestion.ts';

export interface Suggestions {
  /** The largest saving first. */
  readonly suggestions: readonly Suggestion[];
  readonly leftOut: readonly LeftOut[];
  /** What was assumed, or could not be read. */
  readonly notes: readonly string[];
}

interface SuggestOptions extends Pick<ReportOptions, 'now' | 'selector' | 'onProgress'> {
  /** The cluster's KEDA ScaledObjects, which a source does not list. */
  readonly scaledObjects?: readonly Manifest[];
}

/** Without these lists, a new request could change what an autoscaler does, or repeat a size that is failing. */
const NEEDED_KINDS = ['HorizontalPodAutoscaler', 'Pod'];

/** The notes to show. The others say that the webhook does not act, which makes no difference to a manifest. */
const NOTES: readonly Note['code'][] = ['settings-from-flags', 'not-listed'];

/** What each workload's manifests should say, as if its VPA were on. */
export async function suggest(sources: readonly Source[], options: SuggestOptions): Promise<Suggestions> {
  const parts: Suggestions[] = [];
  for (const source of sources) parts.push(await suggestIn(source, options));
  return {
    suggestions: parts
      .flatMap(({ suggestions }) => suggestions)
      .sort((a, b) => costWeightOf(b.saving) - costWeightOf(a.saving)),
    leftOut: parts.flatMap(({ leftOut }) => leftOut),
    notes: [...new Set(parts.flatMap(({ notes }) => notes))],
  };
}

function notesOf({ notes, files }: Source): string[] {
  const faults = (files?.findings ?? []).filter(({ code }) => !isNoObjectCode(code));
  return [
    ...notes('', []).flatMap(({ code, message }) => (NOTES.includes(code) ? message : [])),
    ...faults.map(({ location, message }) => (location ? `${placeOf(location)}: ${message}` : message)),
  ];
}

async function suggestIn(source: Source, options: SuggestOptions): Promise<Suggestions> {
  const { now, selector = [], scaledObjects = [], onProgress } = options;
  const unlisted = NEEDED_KINDS.find((kind) => source.live?.unlisted?.has(kind));
  const notes = notesOf(source);
  if (unlisted)
    throw new Error([`nothing can be suggested safely without the list of ${unlisted}s`, ...notes].join('\n'));
  const surveyed = turnedOn(await survey(source));
  const workloads = await readWorkloads(surveyed, now);
  const autoscalers = autoscalersByTarget([...source.reader.objects, ...scaledObjects]);
  const quotas = new QuotaSimulation(surveyed.reader);
  for (const workload of workloads) await reserveQuota(workload, quotas);

  const suggestions: Suggestion[] = [];
  const leftOut: LeftOut[] = [];
  for (const [index, workload] of workloads.entries()) {
    onProgress?.(index, workloads.length);
    const { namespace, name, object, target } = workload;
    if (!target || !isSelected(object, selector, source)) continue;
    const context = { survey: surveyed, quotas, now, autoscalers: autoscalers.get(keyOf(namespace, target)) ?? [] };
    const { suggestion, reasons } = await suggestFor(workload, context);
    if (suggestion) suggestions.push(suggestion);
    leftOut.push(...reasons.map((reason) => ({ namespace, workload: name, ...reason })));
  }
  return { suggestions, leftOut, notes: suggestions.some(lowersUnguardedLimit) ? [...notes, GUARDS_NOTE] : notes };
}

const GUARDS_NOTE = 'limits fall with their requests. With --guards standard, none falls below what it is today';

function lowersUnguardedLimit({ workload: { policies }, sizes }: Suggestion): boolean {
  return sizes.some(
    ({ container, resource, from, to }) =>
      nanosOf(to.limit) < nanosOf(from.limit) &&
      policies?.ofContainer(container)[`${resource}Limit`].origin.level === 'default',
  );
}

interface Context {
  readonly survey: Survey;
  readonly quotas: QuotaSimulation;
  readonly autoscalers: readonly Autoscaler[];
  readonly now: number;
}

interface Outcome {
  readonly suggestion?: Suggestion;
  readonly reasons: readonly Omit<LeftOut, 'namespace' | 'workload'>[];
}

async function suggestFor(workload: Workload, context: Context): Promise<Outcome> {
  const { survey, quotas, autoscalers, now } = context;
  const leaveOut = (code: Reason['code'], message: string): Outcome => ({ reasons: [{ code, message }] });
  if (workload.error) return leaveOut('error', messageOf(workload.error));
  const prediction = workload.template && (await predict(workload.template, survey));
  const notReady = whyNotReady(workload, prediction, now);
  if (notReady || !prediction?.matched) return { reasons: notReady ? [notReady] : [] };

  const { matched, pod } = prediction;
  const inputs = await forAllReplicas(workload, matched, quotas);
  const sized = { inputs, sizing: sizePod(inputs), autoscalers, skipped: skippedContainers(workload, inputs) };
  const columns = perResource((resource) => sizesToWrite(sized, resource));
  const all = pod.containers.flatMap((_, index) =>
    RESOURCES.flatMap((resource) => columns[resource].sized[index] ?? []),
  );
  const sizes = all.filter(({ leftOut }) => !leftOut);
  const reasons = all.flatMap(({ container, resource, leftOut }) =>
    leftOut ? [{ container, resource, ...leftOut }] : [],
  );
  if (sizes.length === 0) return { reasons };
  const broken = columns.cpu.broken ?? columns.memory.broken;
  if (broken) return leaveOut('does-not-fit', `its pods would break ${broken.name()}`);

  const next = withSizes(pod, (each, index) =>
    perResource((resource) => columns[resource].sized[index]?.to ?? each.sizes[resource]),
  );
  await chargeGrowth(workload, pod, next, quotas);
  const requestsOf = (each: Pod): Amounts => amountsIn([{ pod: each, count: workload.replicas.wanted }], 'request');
  const suggestion = {
    workload,
    sizes,
    targets: autoscalers.flatMap((autoscaler) => targetChangesOf(autoscaler, sizes, pod)),
    saving: minus(requestsOf(pod), requestsOf(next)),
    risks: risksAt(next, prediction, matched, survey),
  };
  return { suggestion, reasons };
}

/**
 * The webhook sizes one pod. A manifest sizes every replica and the surge pods of its rollout alike, so they share a
 * quota equally. `hpa: hold` does not apply, because the HPA's target is changed too.
 */
async function forAllReplicas(
  workload: Workload,
  matched: Matched,
  simulation: QuotaSimulation,
): Promise<SizingInputs> {
  const { namespace, replicas } = workload;
  const { namespaceLimits, pod } = matched;
  const { existing, missing } = currentSizeOf(workload, pod);
  const chargeOwnPods = async (sign: number): Promise<void> => {
    for (const batch of [...existing, missing]) await simulation.charge(namespace, batch.pod, sign * batch.count);
  };
  await chargeOwnPods(-1);
  const quotas = await simulation.quotas(namespace);
  await chargeOwnPods(1);
  const others = Math.max(replicas.wanted, 1) + namespaceLimits.reserve.surgePods - 1;
  const reserve = { ...namespaceLimits.reserve, lackingReplicas: others, surgePods: 0 };
  return { ...matched, hpas: [], namespaceLimits: { ...namespaceLimits, quotas, reserve } };
}

/** Charges the quota for growth, and credits no saving: another workload's change may be merged without this one. */
async function chargeGrowth(
  { namespace, replicas }: Workload,
  from: Pod,
  to: Pod,
  quotas: QuotaSimulation,
): Promise<void> {
  const larger = withSizes(to, ({ sizes }, index) =>
    perResource((resource) => {
      const { request, limit } = from.containers[index]?.sizes[resource] ?? {};
      return { request: greater(sizes[resource].request, request), limit: greater(sizes[resource].limit, limit) };
    }),
  );
  await quotas.charge(namespace, larger, replicas.wanted);
  await quotas.charge(namespace, from, -replicas.wanted);
}

function risksAt(next: Pod, prediction: Prediction, matched: Matched, survey: Survey): Risk[] {
  const containers = matched.sizing.containers.map((each, index) => ({
    ...each,
    ...perResource((resource) => ({ ...each[resource], result: next.containers[index]?.sizes[resource] ?? {} })),
  }));
  const decision = { ...matched, sizing: { ...matched.sizing, containers } };
  const atNext = { ...prediction, matched: decision, sized: next };
  return risksOf(atNext, survey).filter(({ code }) => !RISKS_OF_UPDATING.includes(code));
}
