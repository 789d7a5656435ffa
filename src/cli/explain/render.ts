import type { Explanation } from '../../explain/explain.ts';
import type { Running } from '../../explain/running.ts';
import type { ContainerExplanation, ResourceExplanation } from '../../explain/steps.ts';
import { RESOURCES, type Resource } from '../../kube/resources.ts';
import type { ReadableSize } from '../../survey/sizes.ts';
import { labelled, paint, table } from '../terminal.ts';
import { sentenceOf } from './findings.ts';

const UNCHANGED: Readonly<Record<string, string>> = {
  'already-sized': 'the pod already has the recommended size',
  'no-recommendation': 'there is no recommendation yet',
  'not-controlled': 'the VPA controls none of its resources',
  repaired: 'no other size would be admitted',
};

function whyNot({ reason, message }: Explanation): string {
  return message ?? UNCHANGED[reason] ?? reason;
}

function verdictOf(explanation: Explanation): string {
  const { outcome, running } = explanation;
  if (running) return paint(running.sized ? 'green' : 'yellow', running.message);
  return outcome === 'sized' ? paint('green', 'sized') : paint('yellow', `not resized: ${whyNot(explanation)}`);
}

export function renderDetail(explanation: Explanation): string[] {
  const { subject, namespace, outcome, owners, beyond, vpa, passedOver, path, running, updater } = explanation;
  const isEnforced = outcome !== 'previewed' && !['mode-off', 'vpa-off', 'template-lent'].includes(explanation.reason);
  const setAside = explanation.containers
    .flatMap(({ cpu, memory }) => [cpu.setAside, memory.setAside])
    .flatMap((each) => (each?.code === 'guaranteed' ? each.message : []));
  const closing = [
    ...explanation.warnings.map((text) => labelled('Warning', text, 'yellow')),
    ...explanation.risks.map((each) => labelled('Risk', sentenceOf(each), 'yellow')),
    ...explanation.guarded.map((each) => labelled('Guarded', sentenceOf(each))),
    ...explanation.advice.map(({ message }) => labelled('To do', message)),
    ...[...new Set(setAside), ...explanation.notes.map(({ message }) => message)].map((text) => labelled('Note', text)),
  ];
  const isNewPodUnsized = running && outcome !== 'sized' && !(isEnforced && running.newPod.some(isChanged));
  const lines = [
    `${paint('bold', subject)} in namespace ${namespace}: ${verdictOf(explanation)}`,
    explanation.causes.map((each) => labelled('Failing', sentenceOf(each), 'red')),
    explanation.bounds.map((each) => labelled('Bound', sentenceOf(each), 'yellow')),
    explanation.fallback.map(({ text }) => labelled('Undo', text)),
    explanation.kustomization && labelled('Built', `from ${explanation.kustomization}, by Kustomize`),
    labelled('Owners', ['Pod', ...owners, ...(beyond ? [beyond] : [])].join(' → ')),
    labelled('VPA', vpa ? `${vpa.name} (updateMode ${vpa.updateMode})` : 'none applies'),
    passedOver.map(({ name, why }) => `         not ${name}: ${why}`),
    explanation.policies.map(({ message }) => labelled('Policy', message)),
    (vpa || path.via === 'policy') && labelled('Path', `${path.via} (${path.why})`),
    isNewPodUnsized && labelled('New pod', `not resized: ${whyNot(explanation)}`),
    updater && labelled('Updater', updater.action.text),
    updater && labelled('Answer', updater.answer.text),
    updater && labelled('Outcome', updater.forecast.text),
    running && ['', ...renderRunning(running, explanation)],
    stepsOf(explanation).flatMap((each) => ['', ...renderSteps(each, !!running, isEnforced)]),
    closing.length > 0 && ['', ...closing],
  ];
  return lines.flatMap((each) => each || []);
}

/** The containers whose sizing steps are shown. For a running pod, they are those of its replacement. */
const stepsOf = ({ running, reason, containers }: Explanation): readonly ContainerExplanation[] =>
  running?.newPod.length && reason !== 'vpa-off' ? running.newPod : containers;

const isChanged = (container: ContainerExplanation): boolean => RESOURCES.some((each) => container[each].changed);

const cells = ({ request, limit }: ReadableSize): string[] => [request ?? '-', limit ?? '-'];

function renderRunning({ containers }: Running, { causes }: Explanation): string[] {
  const cell = (size: ReadableSize | undefined): string => (size ? cells(size).join(' / ') : '');
  const isStuck = causes.some(({ code }) => code === 'resize-stuck');
  const rows = containers.flatMap((container) =>
    RESOURCES.map((resource) => {
      const { template, running, pending, newPod } = container[resource];
      const now = cell(running) + (pending ? ` (${cell(pending)} ${isStuck ? 'was asked for' : 'is pending'})` : '');
      return [`  ${container.name}`, resource, cell(template), now, cell(newPod)];
    }),
  );
  return table([['request / limit', '', 'template', 'running', 'a new pod'], ...rows]);
}

function renderSteps(container: ContainerExplanation, ofNewPod: boolean, isEnforced: boolean): string[] {
  return table([
    [`Container ${container.name}`, ofNewPod ? 'in a new pod' : '', 'request', 'limit'],
    ...RESOURCES.flatMap((resource) => stepRows(resource, container[resource], isEnforced)),
  ]);
}

function stepRows(
  resource: Resource,
  { original, exemption, steps, refused, constraintCodes = [], result }: ResourceExplanation,
  isEnforced: boolean,
): string[][] {
  if (steps.length === 0) return [[`  ${resource}`, `left alone: ${exemption}`, ...cells(original)]];
  const unfit = constraintCodes.join() === 'pod-max' ? 'would pass pod-max' : 'would be refused';
  const last = refused ? 'adjusted to fit' : 'final';
  return [
    [`  ${resource}`, 'as written', ...cells(original)],
    ...steps.map(({ cause, request, limit = '' }) => ['', cause, request, limit]),
    ...(refused ? [['', unfit, ...cells(refused)]] : []),
    ['', isEnforced ? last : 'would be', ...cells(result)],
  ];
}

export function renderTable(explanations: readonly Explanation[], withNamespace: boolean): string[] {
  if (explanations.length === 0) return ['No workloads found.'];
  const isBuilt = explanations.some(({ kustomization }) => kustomization);
  const place = (kustomization = '-', namespace = ''): string[] => [
    ...(isBuilt ? [kustomization] : []),
    ...(withNamespace ? [namespace] : []),
  ];
  const rows = explanations.map((each) => [
    ...place(each.kustomization, each.namespace),
    each.subject,
    (each.vpa ?? each.passedOver[0])?.name ?? '-',
    ...outcomeCells(each),
  ]);
  const heading = [...place('KUSTOMIZATION', 'NAMESPACE'), 'WORKLOAD', 'VPA', 'OUTCOME', 'REQUESTS, OR WHY NOT'];
  const notes = new Set(explanations.flatMap((each) => each.notes.map(({ message }) => message)));
  const lacksVpa = explanations.some(({ advice }) => advice.some(({ code }) => code === 'no-vpa'));
  return [
    ...table([heading, ...rows]),
    ...explanations.flatMap(({ subject, bounds }) =>
      bounds.map(({ message }) => labelled('Bound', `${subject}: ${message}`)),
    ),
    ...(lacksVpa ? [labelled('To do', '`vpa-webhook vpas` prints a VPA for each workload that has none')] : []),
    ...[...notes].map((text) => labelled('Note', text)),
  ];
}

function outcomeCells(explanation: Explanation): string[] {
  const { outcome, running } = explanation;
  if (outcome === 'previewed') return [outcome, `would be: ${summarize(explanation) || 'unchanged'}`];
  const ifOn = ['mode-off', 'vpa-off'].includes(explanation.reason) && summarize(explanation);
  if (outcome !== 'sized') return [outcome, whyNot(explanation) + (ifOn ? `; would be: ${ifOn}` : '')];
  return running ? [running.state, `a new pod: ${summarize(explanation)}`] : [outcome, summarize(explanation)];
}

function summarize({ containers, reason }: Explanation): string {
  const changes = containers.flatMap((container) => {
    const changed = RESOURCES.filter((resource) => container[resource].changed);
    const parts = changed.map(
      (each) => `${each} ${container[each].original.request ?? '-'} → ${container[each].result.request ?? '-'}`,
    );
    return parts.length > 0 ? [`${container.name}: ${parts.join(', ')}`] : [];
  });
  return changes.join('; ') + (reason === 'repaired' ? ' (adjusted to fit)' : '');
}
