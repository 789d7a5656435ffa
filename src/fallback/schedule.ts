import { LRUCache } from 'lru-cache';
import { MINUTE_MS } from '../kube/time.ts';
import { dueSymptomsOf, symptomsOf } from '../vpa/fallback/symptoms.ts';
import type { Suspect } from './suspects.ts';

interface Visit {
  /** The suspect's symptoms and record at that visit. */
  readonly state: string;
  /** The workload's `symptomPeriodMs`. */
  readonly periodMs: number;
  readonly backoffMs: number;
  readonly dueAt: number;
}

// Exponential backoff for a workload that stays broken. The first wait ends before the next heartbeat on Lambda.
const BACKOFF_MS = { first: 20_000, longest: 10 * MINUTE_MS, toRetry: 50_000 };

/** Decides which suspects to examine: those whose symptoms or record have changed, and those whose backoff is over. */
export class Schedule {
  readonly #visits = new LRUCache<string, Visit>({ max: 20_000 });

  isDue(suspect: Suspect, now: number): boolean {
    const { vpa, troubled, key } = suspect;
    if (!vpa && !troubled.some((pod) => symptomsOf(pod, 0, now).length > 0)) return false;
    const visit = this.#visits.get(key);
    return !visit || now >= visit.dueAt || stateOf(suspect, visit.periodMs, now) !== visit.state;
  }

  /** `now` is when the visit began, so that a symptom that became due during the visit still counts as a change. */
  visited(suspect: Suspect, periodMs: number, now: number, mustRetry = false): void {
    const longestMs = mustRetry ? BACKOFF_MS.toRetry : BACKOFF_MS.longest;
    const [last, state] = [this.#visits.get(suspect.key), stateOf(suspect, periodMs, now)];
    const backoffMs = last?.state === state ? Math.min(last.backoffMs * 2, longestMs) : BACKOFF_MS.first;
    this.#visits.set(suspect.key, { state, periodMs, backoffMs, dueAt: now + backoffMs });
  }

  failed(suspect: Suspect, now: number): void {
    this.visited(suspect, this.#visits.get(suspect.key)?.periodMs ?? 0, now, true);
  }
}

function stateOf({ troubled, vpa }: Suspect, periodMs: number, now: number): string {
  const symptoms = troubled.flatMap((pod) =>
    dueSymptomsOf(pod, periodMs, now).map(({ container, symptom }) => [pod.uid, pod.isReady, container, symptom]),
  );
  return JSON.stringify([vpa?.record, symptoms.sort()]);
}
