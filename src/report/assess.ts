import type { ObjectReader } from '../cluster/readers/object-reader.ts';
import { messageOf, toFailure } from '../errors.ts';
import type { Manifest } from '../kube/manifest.ts';
import { fieldAt } from '../kube/template.ts';
import { findingsOf } from '../survey/check/findings.ts';
import type { Finding } from '../survey/finding.ts';
import { QuotaSimulation } from '../survey/quota-simulation.ts';
import { reserveQuota, simulateRollout } from '../survey/rollout.ts';
import type { Note, Source } from '../survey/source.ts';
import { survey } from '../survey/survey.ts';
import { turnedOn } from '../survey/what-if.ts';
import { readWorkload, type Workload } from '../survey/workload.ts';
import { livePodsOf, workloadsOf } from '../survey/workloads.ts';
import { asksForBoost } from '../vpa/upstream/boost.ts';
import { type ReportOptions, rowOf, type WorkloadReport } from './row.ts';
import { isSelected } from './selection.ts';

export interface Assessment {
  readonly workloads: readonly WorkloadReport[];
  readonly notes: readonly Note[];
  /** What is wrong with the input or a VPA, and each workload that could not be sized. */
  readonly findings: readonly Finding[];
}

/** The written, running and next size of each workload. A workload that cannot be sized becomes a finding. */
export async function assess(source: Source, options: ReportOptions): Promise<Assessment> {
  const { now, selector = [], onProgress } = options;
  const surveyed = turnedOn(await survey(source));
  const { reader } = surveyed;
  const all = workloadsOf(reader, source.namespace);
  const simulation = new QuotaSimulation(reader);
  const workloads: WorkloadReport[] = [];
  const notes = new Map([source.files?.notSeen ?? []].flat().map((note) => [note.message, note]));
  const findings = findingsOf(source, surveyed.vpaFindings);
  const assessOne = async (workload: Workload): Promise<void> => {
    if (workload.error) throw workload.error;
    // Simulate before filtering, because a workload that the selector excludes still uses quota.
    const rollout = await simulateRollout(workload, surveyed, simulation);
    if (!isSelected(workload.object, selector, source)) return;
    for (const note of notesOn(workload, source)) notes.set(note.message, note);
    if (!rollout) return;
    const { outcome, failure } = rollout.prediction.verdict;
    if (outcome === 'failed') findings.push(notSized(workload, failure?.message));
    workloads.push(await rowOf(workload, rollout, surveyed, options));
  };

  // Charge every workload's pods to the quota before any grows. An unreadable quota fails again below, and is reported.
  for (const object of all.filter((each) => needsReserving(each, reader)))
    await reserveQuota(await readWorkload(object, surveyed, now), simulation).catch(() => {});
  for (const [index, object] of all.entries()) {
    onProgress?.(index, all.length);
    // Read one workload at a time, because all parsed pods together take as much memory as the rest of the cluster.
    const workload = await readWorkload(object, surveyed, now);
    await assessOne(workload).catch((error: unknown) => {
      if (toFailure(error).reason === 'internal') throw error;
      findings.push(notSized(workload, error));
    });
  }
  return {
    workloads,
    notes: [...notes.values()],
    findings: findings.filter(({ object }) => !object || isSelected(object, selector, source)),
  };
}

/** False if the workload's namespace has no quota, or if all its replicas exist, so that the quota counts them. */
function needsReserving(workload: Manifest, reader: ObjectReader): boolean {
  if (reader.all(workload.metadata.namespace ?? '', '', 'ResourceQuota').length === 0) return false;
  return !(livePodsOf(workload, reader).length >= Number(fieldAt(workload, 'spec.replicas')));
}

/** What was assumed in counting a workload. */
function notesOn({ namespace, name, object, template, replicas, vpa }: Workload, source: Source): Note[] {
  const isBoosted = vpa && asksForBoost(vpa);
  const assumptions = notesFrom({
    'no-template': !template && `in ${namespace}, ${name} is not counted: it has no pod template, and no pod was read`,
    'replicas-assumed':
      replicas.isGuess &&
      'a workload counts as one pod where nothing tells how many it wants, as for a DaemonSet with no Nodes',
    'cron-job-counted': object.kind === 'CronJob' && "a CronJob's requests are those of one run",
    'boost-left-out': isBoosted && 'the next sizes are those that pods have once their startup boost has ended',
  });
  return [...source.notes(namespace, [name]), ...assumptions];
}

/** A note for each code that has a message. */
export function notesFrom<Code extends string>(
  messages: Record<Code, string | false | undefined>,
): { code: Code; message: string }[] {
  const all = Object.entries(messages) as [Code, string | false | undefined][];
  return all.flatMap(([code, message]) => (message ? { code, message } : []));
}

function notSized({ namespace, name, object, location }: Workload, error: unknown): Finding {
  const message = `in ${namespace}, ${name} could not be sized: ${messageOf(error)}`;
  return { code: 'no-decision', message, object, location };
}
