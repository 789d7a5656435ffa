import { explainBounds, explainFallback, notCausedBySize } from '../explain/fallback.ts';
import { describeCut, describeSymptoms } from '../survey/failing.ts';
import { predict } from '../survey/predict.ts';
import { risksOf } from '../survey/risks/risks.ts';
import type { Survey } from '../survey/survey.ts';
import type { Workload } from '../survey/workload.ts';
import { REASONS_TO_LEAVE } from '../vpa/fallback/repair.ts';
import type { Surveyed } from './facts.ts';
import { type CheckOutcome, commandFor, firstOf, note, orOk, warn } from './outcome.ts';

// These checks read only the pods' status and the VPAs, so they work whether or not the updater is running.

/** The workloads whose pods fail at a size that a VPA gave them. `report` lists the same. */
export function checkShrunk({ survey, workloads }: Surveyed): CheckOutcome[] {
  const findings = workloads.flatMap((workload) => {
    const { namespace, name, failing } = workload;
    if (!failing) return [];
    const change = failing.unschedulable === failing.pods ? 'grown' : 'shrunk';
    const message = `in ${namespace}, ${name} was ${change} (${describeCut(failing.cut)}) and is failing: ${describeSymptoms(failing)}`;
    const guard = change === 'grown' ? 'pod-max' : 'guards: standard';
    return warn(message, `${commandFor('revert', workload)}; then set ${guard} before you turn it on again`);
  });
  const pods = workloads.reduce((sum, { pods }) => sum + pods.length, 0);
  const unread = survey.notes('', []).filter(({ code }) => code === 'not-listed');
  return [
    ...orOk(firstOf(findings), `no pod is failing at a size that a VPA gave it (${pods} checked)`),
    ...unread.map(({ message }) => note(message)),
  ];
}

/** Reports failed pods that nothing will replace, the fallback's bounds, and failures that the size does not cause. */
export async function checkFallback({ survey, workloads }: Surveyed): Promise<CheckOutcome[]> {
  const affected = workloads.filter(
    ({ vpa, error, bounds, failures }) => vpa && !error && bounds.length + failures.length > 0,
  );
  const about = ({ namespace, name }: Workload, text: string): string => `in ${namespace}, ${name}: ${text}`;
  const left: CheckOutcome[] = [];
  for (const workload of affected)
    for (const { message, fix } of await podsLeftIn(workload, survey)) left.push(warn(about(workload, message), fix));
  const bounds = affected.flatMap((workload) =>
    explainBounds(workload).map(({ message, fix }) =>
      warn(
        about(workload, `a size failed and was undone: ${message}`),
        `raise the VPA's minAllowed or set a policy, so that it is not tried again; ${fix}`,
      ),
    ),
  );
  const unrelated = affected.flatMap((workload) =>
    notCausedBySize(workload.object, workload).map(({ message }) => note(about(workload, message))),
  );
  return orOk(
    [left, bounds, unrelated].flatMap(firstOf),
    'no bound is in force, and no pod is left at a size that failed',
  );
}

async function podsLeftIn(workload: Workload, survey: Survey): Promise<{ message: string; fix: string }[]> {
  const next = workload.template && (await predict(workload.template, survey));
  if (!next) return [];
  const trapped = risksOf(next, survey).filter(({ code }) => code === 'budget-traps-pods');
  const left = explainFallback(workload.object, workload, next, survey)
    .filter(
      ({ code }) =>
        code === 'fallback-off' || (code in REASONS_TO_LEAVE && (code !== 'disruption-budget' || trapped.length === 0)),
    )
    .map(({ code, text }) => ({
      message: code === 'fallback-off' ? `its size fails, and ${text}` : text,
      fix:
        code === 'fallback-off' || code === 'no-better'
          ? commandFor('revert', workload)
          : 'delete that pod: its replacement keeps the bound',
    }));
  return [...trapped, ...left];
}
