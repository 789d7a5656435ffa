import { groupsOf } from '../../kube/groups.ts';
import { formatDuration } from '../../kube/time.ts';
import type { WorkloadReport } from '../../report/row.ts';
import { located, type Remark, type Shown, sentenceOf } from '../explain/findings.ts';
import { shortened } from './layout.ts';

const LONGEST_PLACE = 44;

/** The risks, findings or remarks that share a code. */
export interface Kind {
  readonly code: string;
  /** One sentence for each remark, which starts with its location and ends with its fix. */
  readonly sentences: readonly string[];
  /** The first sentence, shortened for one line. */
  readonly example: string;
  /** How many of these risks `guards: standard` would remove. */
  readonly removedByGuards: number;
  /** No action is needed. */
  readonly isHandled: boolean;
  /** A note on how the files were read. */
  readonly isNote: boolean;
}

type RiskRemark = Remark & { readonly removedByGuards?: boolean };

/** These risks waste resources, and take no pod down. */
const MINOR_RISKS = [
  'too-few-replicas',
  'limit-inflated',
  'qos-falls',
  'gomaxprocs-fixed',
  'exclusive-cpus-lost',
  'budget-allows-none',
];

/** The most urgent first: failures, then faults, then risks, and last the remarks that need no action. */
export function kindsOf(workloads: readonly (WorkloadReport & { name: string })[], findings: readonly Shown[]): Kind[] {
  const ofWorkloads = (pick: (row: WorkloadReport) => readonly RiskRemark[]): RiskRemark[] =>
    workloads.flatMap((row) =>
      pick(row).map((remark) => ({ ...remark, where: row.asIfOn ? `${row.name} (if on)` : row.name })),
    );
  const ofInput = (weight: Shown['weight']): RiskRemark[] =>
    findings.filter((each) => each.weight === weight).map(located);
  const toDo = [
    ofWorkloads(longWaitOf),
    ofWorkloads(({ undone }) => undone.map(({ message }) => ({ code: 'undone', message }))),
    ofInput('fault'),
    ofWorkloads(({ risks }) => risks.filter(({ code }) => !MINOR_RISKS.includes(code))),
    ofInput('warning'),
    ofWorkloads(({ risks }) => risks.filter(({ code }) => MINOR_RISKS.includes(code))),
  ];
  const notes = ofInput('note');
  const handled = [
    ofWorkloads(({ repairs }) => repairs.map(({ message }) => ({ code: 'repaired', message }))),
    ofWorkloads(({ guarded }) => guarded),
    notes,
  ];
  return [...toDo, ...handled].flatMap((remarks) =>
    groupsOf(remarks, ({ code }) => code)
      .sort((a, b) => b.length - a.length)
      .map((same) => ({
        code: same[0].code,
        sentences: same.map(sentenceOf),
        example: exampleOf(same[0]),
        removedByGuards: same.filter(({ removedByGuards }) => removedByGuards).length,
        isHandled: handled.includes(remarks),
        isNote: remarks === notes,
      })),
  );
}

/** A one-line example. It leaves out the file if the message names the object, because both would not fit. */
function exampleOf({ where = '', ...remark }: Remark & Pick<Shown, 'object'>): string {
  return sentenceOf({ ...remark, where: remark.object ? undefined : shortened(where, LONGEST_PLACE) });
}

function longWaitOf({ longWait }: WorkloadReport): Remark[] {
  if (!longWait) return [];
  const message = `its pods have waited ${formatDuration(longWait.seconds * 1000)} for their next size: ${longWait.message}`;
  return [{ code: 'long-wait', message }];
}

/** A heading with the code, the number of remarks, and how many of them the guards would remove. */
export function headingOf({ code, sentences, removedByGuards }: Kind): string {
  return `${code} (${sentences.length})${removedByGuards > 0 ? `: \`guards: standard\` would remove ${removedByGuards}` : ''}`;
}
