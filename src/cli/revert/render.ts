import { groupsOf } from '../../kube/groups.ts';
import { failingFirst, isTurnedOff, type Reversal } from '../../revert/plan.ts';
import { describeOutage, type Remedy } from '../../revert/remedies.ts';
import type { RevertStep } from '../../revert/revert.ts';
import { changedPods, goesToZero } from '../../revert/rollout.ts';
import type { Workload } from '../../survey/workload.ts';
import { MODE_ANNOTATION } from '../../vpa/policy/annotations.ts';
import { paint, table } from '../terminal.ts';

/** Gives a workload's name, with its namespace if the run covers all namespaces. */
export type Namer = (workload: Workload) => string;

const REMEDIES: Readonly<Record<Remedy['code'], string>> = {
  none: 'not needed',
  restart: 'yes',
  restarting: 'under way already',
  left: 'left to you',
};

export function renderPlan(reversals: readonly Reversal[], nameOf: Namer): string[] {
  const rows = reversals
    .toSorted(failingFirst)
    .map(({ workload, remedy, isFailing }) => [
      nameOf(workload),
      workload.vpas.map((vpa) => `${vpa.metadata.name}${isTurnedOff(vpa) ? ' (off already)' : ''}`).join(', ') || '-',
      String(changedPods(workload).length),
      REMEDIES[remedy.code] + (isFailing && remedy.code !== 'none' ? ' (failing)' : ''),
    ]);
  const outages = reversals
    .filter(({ workload, remedy }) => remedy.code === 'restart' && goesToZero(workload))
    .map(({ workload }) => paint('yellow', `Warning: ${nameOf(workload)}: ${describeOutage(workload)}.`));
  return [...table([['WORKLOAD', 'VPA TO TURN OFF', 'CHANGED PODS', 'RESTART'], ...rows]), ...outages];
}

const STEPS = {
  'turned-off': 'sizing is off',
  restarted: 'restarted',
  restored: 'back at its written size, and ready',
} as const;

export function renderStep(step: RevertStep, nameOf: Namer): string {
  if (step.code === 'waiting') return 'Waiting for the webhook to obey.';
  const name = nameOf(step.workload);
  return step.code === 'left' ? paint('red', `${name}: not restored: ${step.why}`) : `${name}: ${STEPS[step.code]}`;
}

export function renderLeft(reversals: readonly Reversal[], nameOf: Namer): string[] {
  const lines = reversals.flatMap(({ workload, remedy }) =>
    remedy.code === 'left' ? [`${nameOf(workload)}: ${remedy.why}`, `  ${remedy.command}`] : [],
  );
  return lines.length > 0 ? ['', paint('yellow', 'These are left to you:'), ...lines] : [];
}

/** The commands that turn sizing back on. A VPA that was annotated `preview` or `enforce` gets that mode back. */
export function renderUndoCommands(reversals: readonly Reversal[]): string[] {
  const changes = [...new Set(reversals.flatMap(({ workload }) => workload.vpas))].map(({ metadata }) => {
    const was = metadata.annotations?.[MODE_ANNOTATION];
    return {
      ...metadata,
      change: MODE_ANNOTATION + (was === 'preview' || was === 'enforce' ? `=${was} --overwrite` : '-'),
    };
  });
  if (changes.length === 0) return [];
  return [
    '',
    `A GitOps tool may undo the annotation ${MODE_ANNOTATION}: off. If one manages these VPAs, commit it too.`,
    'To turn sizing back on:',
    ...groupsOf(changes, ({ namespace, change }) => `${namespace} ${change}`).map(
      (vpas) =>
        `  kubectl annotate vpa -n ${vpas[0].namespace} ${vpas.map(({ name }) => name).join(' ')} ${vpas[0].change}`,
    ),
  ];
}
