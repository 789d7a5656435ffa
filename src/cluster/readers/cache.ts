import { LRUCache } from 'lru-cache';
import type { ReadContext } from '../../admission/reader.ts';
import { failedWith, isFailedRead, toFailure } from '../../errors.ts';
import { type Address, actionOf, type Listed, type Terms } from '../client/api.ts';
import { byDeadline } from '../client/deadline.ts';

export interface CacheOptions {
  readonly ttlMs: number;
  /**
   * Refresh an entry shortly before it expires, so that no pod waits for a slow read. Only for a process that keeps
   * running between calls.
   */
  readonly readAhead?: boolean;
}

export const DEFAULT_TTL_MS = 5000;

/** The oldest that an expired entry may be and still be used when a read fails. */
export const MAX_STALE_MS = 300_000;

/** The least remaining time in which a read is worth retrying. */
const RETRY_MS = 100;

const MAX_ENTRIES = 4096;
const MAX_BYTES = 64 * 1024 * 1024;

export interface Loaded<T> {
  readonly value: T;
  /** The value's approximate size in memory. Without it, the value is not cached. */
  readonly bytes?: number;
}

export function loadedList<T>({ items, bytes }: Listed<T>): Loaded<readonly T[]> {
  return { value: items, bytes };
}

export interface CachedRead<T> {
  readonly address: Address;
  readonly load: (terms: Terms) => Promise<Loaded<T>>;
  /** If the read fails, an expired entry may be used. */
  readonly mayBeStale?: boolean;
  /** The read's rate-limit queue, if it is not its namespace's queue. */
  readonly lane?: () => string | undefined;
  /** Names a set of reads that one list could replace. */
  readonly group?: string;
}

interface Entry {
  readonly value: unknown;
  /** When the read was sent. The value is at least this fresh. */
  readonly readAt: number;
  readonly tookMs: number;
}

interface Flight {
  readonly value: Promise<unknown>;
  /** Undefined while the read waits for the rate limit. Until it is sent, any caller may share it. */
  readonly sentAt: () => number | undefined;
  readonly deadline: number;
}

/** A bounded cache for a process that is frozen between calls: it has no timers, and ages by the wall clock. */
export class ReadCache {
  readonly #options: CacheOptions;
  readonly #entries = new LRUCache<string, Entry>({ max: MAX_ENTRIES, maxSize: MAX_BYTES });
  readonly #flights = new Map<string, Flight>();
  readonly #underWay = new Map<string | undefined, number>();
  readonly #laneOf?: (namespace: string) => string | undefined;

  constructor(options: CacheOptions, laneOf?: (namespace: string) => string | undefined) {
    this.#options = options;
    this.#laneOf = laneOf;
  }

  get<T>(key: string, context: ReadContext, source: CachedRead<T>): Promise<T> {
    const entry = this.#entries.get(key);
    if (!entry || !this.#isCurrent(entry.readAt, context)) return this.#read(key, context, source);
    if (this.#isDue(entry) && !this.#flights.has(key)) this.#start(key, context.deadline, source).catch(() => {});
    return Promise.resolve(entry.value as T);
  }

  async #read<T>(key: string, context: ReadContext, source: CachedRead<T>): Promise<T> {
    try {
      return await this.#share(key, context, source);
    } catch (error) {
      const last = isFailedRead(error) && source.mayBeStale && !context.notBefore && this.#entries.peek(key);
      if (!last || Math.abs(Date.now() - last.readAt) > MAX_STALE_MS) throw error;
      context.stale.push(toFailure(error));
      return last.value as T;
    }
  }

  /** Whether `get` can answer without starting a new read. */
  has(key: string, context: ReadContext): boolean {
    const entry = this.#entries.peek(key);
    return (!!entry && this.#isCurrent(entry.readAt, context)) || !!this.#flightFor(key, context);
  }

  /** The last answer, however old. Use it only to guess. */
  last<T>(key: string): T | undefined {
    return this.#entries.peek(key)?.value as T | undefined;
  }

  /** How many reads of a group have no answer yet. */
  underWay(group: string): number {
    return this.#underWay.get(group) ?? 0;
  }

  #flightFor(key: string, context: ReadContext): Flight | undefined {
    const [flight, now] = [this.#flights.get(key), Date.now()];
    if (!flight || flight.deadline <= now) return undefined;
    const sentAt = flight.sentAt();
    return sentAt === undefined || this.#isCurrent(sentAt, context) ? flight : undefined;
  }

  #isCurrent(readAt: number, { notBefore = 0 }: ReadContext): boolean {
    const age = Date.now() - readAt;
    return age >= 0 && age <= this.#options.ttlMs && readAt >= notBefore;
  }

  #isDue({ readAt, tookMs }: Entry): boolean {
    const { readAhead = false, ttlMs } = this.#options;
    return readAhead && Date.now() - readAt > ttlMs - Math.min(3 * tookMs, ttlMs / 4);
  }

  async #share<T>(key: string, context: ReadContext, source: CachedRead<T>): Promise<T> {
    const flight = this.#flightFor(key, context);
    if (!flight) return this.#start(key, context.deadline, source);
    try {
      return (await byDeadline(flight.value, context.deadline, actionOf(source.address))) as T;
    } catch (error) {
      // If the shared read hit its first caller's deadline and ours is later, try again.
      const outOfTime = failedWith(error, 'timeout', 'rate-limited');
      if (!outOfTime || context.deadline < flight.deadline + RETRY_MS || this.#flights.get(key) === flight) throw error;
      return this.#share(key, context, source);
    }
  }

  #start<T>(key: string, deadline: number, { address, load, lane: ownLane, group }: CachedRead<T>): Promise<T> {
    const lane = ownLane ? ownLane() : this.#laneOf?.(address.namespace ?? address.name ?? '');
    const startedAt = Date.now();
    let sentAt: number | undefined;
    const onSend = (): void => {
      sentAt ??= Date.now();
    };
    this.#count(group, 1);
    const value = load({ deadline, lane, onSend })
      .then((loaded) => this.#remember(key, sentAt ?? startedAt, loaded))
      .finally(() => {
        this.#count(group, -1);
        if (this.#flights.get(key)?.value === value) this.#flights.delete(key);
      });
    this.#flights.set(key, { value, sentAt: () => sentAt, deadline });
    return value;
  }

  #count(group: string | undefined, change: number): void {
    const count = (this.#underWay.get(group) ?? 0) + change;
    if (count > 0) this.#underWay.set(group, count);
    else this.#underWay.delete(group);
  }

  #remember<T>(key: string, readAt: number, { value, bytes }: Loaded<T>): T {
    const now = Date.now();
    const known = this.#entries.peek(key);
    const overtaken = known && known.readAt > readAt && known.readAt <= now;
    if (overtaken) return value;
    if (bytes === undefined) this.#entries.delete(key);
    else this.#entries.set(key, { value, readAt, tookMs: now - readAt }, { size: key.length + bytes });
    return value;
  }
}
