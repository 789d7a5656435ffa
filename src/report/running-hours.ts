import { CronPattern } from 'croner';
import type { ObjectReader } from '../cluster/readers/object-reader.ts';
import { addTo } from '../kube/groups.ts';
import type { Manifest } from '../kube/manifest.ts';
import { builtInOwner } from '../kube/owner.ts';
import { fieldAt } from '../kube/template.ts';
import { HOUR_MS, parseDuration } from '../kube/time.ts';
import { memoize } from '../survey/memoize.ts';
import { workloadOf } from '../survey/workloads.ts';
import { HOURS_A_MONTH } from './amounts.ts';

const DAYS_A_MONTH = HOURS_A_MONTH / 24;

/** Undefined for a workload that runs all the time. 0 if nothing says how long a Job's pods run, or how often. */
export function hoursAMonthOf(workload: Manifest, reader: ObjectReader): number | undefined {
  const kind = builtInOwner(workload)?.kind;
  if (kind !== 'CronJob' && kind !== 'Job') return undefined;
  const runs = kind === 'Job' ? 1 : runsAMonth(String(fieldAt(workload, 'spec.schedule')));
  const lengths = runLengthsIn(reader).get(workload) ?? lengthOf(workload, 'lastScheduleTime', 'lastSuccessfulTime');
  const mean = lengths.reduce((sum, ms) => sum + ms, 0) / lengths.length;
  const hours = (runs * (mean || deadlineOf(fieldAt(workload, 'spec.jobTemplate') ?? workload))) / HOUR_MS;
  return Math.min(Number(hours.toPrecision(4)), HOURS_A_MONTH);
}

/** How long each Job that has completed ran, by its workload. */
const runLengthsIn = memoize((reader: ObjectReader) => {
  const lengths = new Map<Manifest, number[]>();
  for (const job of reader.objects.filter(({ kind }) => kind === 'Job'))
    for (const ms of lengthOf(job, 'startTime', 'completionTime')) addTo(lengths, workloadOf(job, reader), ms);
  return lengths;
});

function lengthOf(object: Manifest, start: string, end: string): number[] {
  const timeOf = (field: string): number => Date.parse(String(fieldAt(object, `status.${field}`)));
  const ms = timeOf(end) - timeOf(start);
  return ms > 0 ? [ms] : [];
}

/** The Job's activeDeadlineSeconds in ms, or else its pods' times the rounds that `completions` needs. 0 if unset. */
function deadlineOf(job: unknown): number {
  const at = (path: string): number => Number(fieldAt(job, `spec.${path}`));
  const rounds = Math.ceil(at('completions') / (at('parallelism') || 1)) || 1;
  const seconds = [at('activeDeadlineSeconds'), at('template.spec.activeDeadlineSeconds') * rounds];
  return (seconds.find((each) => each > 0) ?? 0) * 1000;
}

function runsAMonth(schedule: string): number {
  const text = schedule.replace(/^(CRON_)?TZ=\S+/, '').trim();
  const every = parseDuration(/^@every +(.*)/.exec(text)?.[1]);
  if (every) return (HOURS_A_MONTH * HOUR_MS) / every;
  let pattern: CronPattern;
  try {
    pattern = new CronPattern(text, undefined, { sloppyRanges: true });
  } catch {
    // The API server would refuse this schedule too. The report lists the CronJob as having no price.
    return 0;
  }
  const { minute, hour, day, month, dayOfWeek, starDOM, starDOW } = pattern;
  const count = (field: readonly number[]): number => field.filter(Boolean).length;
  const [byDate, byWeekday] = [Math.min(count(day) / DAYS_A_MONTH, 1), count(dayOfWeek) / 7];
  // Cron runs on a day that matches either field, unless one of them is a star.
  const days = starDOM || starDOW ? byDate * byWeekday : byDate + byWeekday - byDate * byWeekday;
  return count(minute) * count(hour) * days * DAYS_A_MONTH * (count(month) / 12);
}
