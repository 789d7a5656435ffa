import { LRUCache } from 'lru-cache';
import type { ClusterWriter } from '../cluster/client/writer.ts';
import { toFailure } from '../errors.ts';
import { nameOf } from '../kube/owner.ts';
import { MINUTE_MS } from '../kube/time.ts';
import type { Level, Log } from '../telemetry/log.ts';
import type { FallbackAction } from '../telemetry/observer.ts';
import { errorFields } from '../telemetry/stack.ts';
import { describeCause, describeEffect, type SizeBound } from '../vpa/fallback/bound.ts';
import type { Breach } from '../vpa/fallback/repair.ts';
import type { Examined } from './examine.ts';
import { eventOf, type Notice, podLeft } from './notices.ts';
import { writeRecord } from './record.ts';
import type { PodRepair } from './repairs.ts';

/** The most repairs that one process makes in one heartbeat, so that a bug cannot evict a whole cluster's pods. */
const MOST_PER_BEAT = { evict: 50, resize: 200 };
const BEAT_MS = 29_000;

// The API server deletes an Event after an hour, so an Event that still applies is resent at this interval.
const RESEND_MS = 15 * MINUTE_MS;

type About = Pick<Examined, 'namespace' | 'workload'>;

/** Makes every write of the fallback, with its log line and its metric. */
export class Actions {
  readonly #writer: ClusterWriter;
  readonly #log: Log;
  readonly #count: (action: FallbackAction) => void;
  readonly #sentAt = new LRUCache<string, number>({ max: 10_000 });
  readonly #recent = { evict: [] as number[], resize: [] as number[] };

  constructor(writer: ClusterWriter, log: Log, count: (action: FallbackAction) => void) {
    this.#writer = writer;
    this.#log = log;
    this.#count = count;
  }

  async record(examined: Examined): Promise<SizeBound[]> {
    const added = await writeRecord(this.#writer, examined);
    for (const bound of added) {
      const { container, symptom } = bound;
      const fields = { container, symptom, cause: describeCause(bound), bound: describeEffect(bound) };
      this.#logAbout('warn', 'a size failed, and was undone', examined, fields);
      this.#count('recorded');
    }
    return added;
  }

  /** The time from which `MOST_PER_BEAT` allows another repair of this kind. */
  allowedAt(action: keyof typeof MOST_PER_BEAT): number {
    return (this.#recent[action].at(-MOST_PER_BEAT[action]) ?? 0) + BEAT_MS;
  }

  /** Resolves false if the repair should be retried. It never rejects, so one pod cannot block the others. */
  async repair(repair: Exclude<PodRepair, { action: 'leave' }>, examined: Examined): Promise<boolean> {
    const { action, breach } = repair;
    const { pod } = breach;
    try {
      const isDone = await (action === 'evict' ? this.#writer.evict(pod) : this.#writer.resize(pod, repair.patch));
      if (isDone) this.#repaired(action, breach, examined);
      return true;
    } catch (error) {
      if (toFailure(error).detail === 'disruption-budget')
        await this.tell(podLeft(breach, 'disruption-budget'), examined);
      else this.failed(`could not ${action} a pod at a size that failed`, examined, error);
      return false;
    }
  }

  isUnsent(notice: Notice, examined: Examined): boolean {
    return Date.now() - (this.#sentAt.get(eventOf(notice, examined).metadata.name) ?? 0) > RESEND_MS;
  }

  /** Writes the Event, and logs unless another process wrote it first. A failed write does not stop a repair. */
  async tell(notice: Notice, examined: Examined): Promise<void> {
    if (!this.isUnsent(notice, examined)) return;
    const event = eventOf(notice, examined);
    const isFirst = await this.#writer.create(event).catch((error: unknown) => {
      this.failed('could not write an Event', examined, error);
      return true;
    });
    this.#sentAt.set(event.metadata.name, Date.now());
    const { reason, message } = notice;
    if (!isFirst || reason === 'SizeFailed') return;
    const isLeft = reason === 'FailedPodLeft';
    this.#logAbout('warn', isLeft ? 'left a pod at a size that failed' : 'the size is not the cause', examined, {
      message,
    });
    this.#count(isLeft ? 'left' : 'not-the-cause');
  }

  failed(msg: string, about: About, error: unknown): void {
    this.#logAbout('error', msg, about, errorFields(error));
    this.#count('failed');
  }

  #repaired(action: keyof typeof MOST_PER_BEAT, { pod, bounds }: Breach, examined: Examined): void {
    this.#recent[action] = [...this.#recent[action], Date.now()].slice(-MOST_PER_BEAT[action]);
    const done = action === 'evict' ? 'evicted' : 'resized';
    const fields = { pod: pod.name, bound: bounds.map(describeEffect).join(', ') };
    this.#logAbout('info', `${done} a pod at a size that failed`, examined, fields);
    this.#count(done);
  }

  #logAbout(level: Level, msg: string, { namespace, workload }: About, more: object): void {
    this.#log(level, msg, { namespace, workload: nameOf(workload), ...more });
  }
}
