import { LRUCache } from 'lru-cache';
import type { AdmissionRequest } from '../admission/review.ts';
import type { Verdict } from '../admission/verdict.ts';
import type { Log } from './log.ts';
import { admissionFields, isRefusedDisruption, levelOf, type Observer } from './observer.ts';

/** How long repeats go unlogged. Under an alarm's period, so any process counts a lasting refusal in each period. */
const QUIET_MS = 3 * 60_000;
/** How long repeats are summed: more than the updater spends on a workload, less than the time between probes. */
const HOLD_MS = 20_000;
const MAX_WORKLOADS = 10_000;

/** Extra fields for a log line that covers `times` verdicts. `request` is set only for a line about one call. */
export type FieldsOf = (verdict: Verdict, times: number, request?: AdmissionRequest) => object;

/**
 * Logs a line for each admission. The updater retries every refused pod each minute, so a workload's refusal is logged
 * once and its repeats are only counted. A frozen Lambda process runs no timers, so a later call logs the counts once
 * they are due by the wall clock.
 */
export function admissionLog(log: Log, fieldsOf: FieldsOf = () => ({})): Observer['admitted'] {
  const writtenAt = new LRUCache<string, number>({ max: MAX_WORKLOADS });
  const repeats = new Map<string, { readonly verdict: Verdict; readonly since: number; times: number }>();

  const writeRepeats = (now: number): void => {
    for (const [key, { verdict, since, times }] of repeats) {
      if (now - since < HOLD_MS) continue;
      repeats.delete(key);
      const { subject: kind, outcome, reason, failure } = verdict;
      const fields = { kind, outcome, reason, cause: failure?.reason, times, ...fieldsOf(verdict, times) };
      log(levelOf(verdict), 'refusals repeated', fields);
    }
  };

  const isRepeat = ({ namespace = '' }: AdmissionRequest, verdict: Verdict, now: number): boolean => {
    const refusal = [verdict.subject, verdict.reason, verdict.failure?.reason, verdict.overdueMs !== undefined].join();
    const key = [refusal, namespace.slice(0, 63), verdict.workload?.slice(0, 320)].join();
    if (now - (writtenAt.get(key) ?? 0) >= QUIET_MS) {
      writtenAt.set(key, now);
      return false;
    }
    const counted = repeats.get(refusal) ?? { verdict, since: now, times: 0 };
    counted.times++;
    repeats.set(refusal, counted);
    return true;
  };

  return (request, verdict, timing) => {
    const now = Date.now();
    writeRepeats(now);
    if (isRefusedDisruption(verdict) && isRepeat(request, verdict, now)) return;
    log(levelOf(verdict), 'admission', {
      ...admissionFields(request, verdict, timing),
      ...fieldsOf(verdict, 1, request),
    });
  };
}
