export interface Rate {
  readonly qps: number;
  readonly burst: number;
}

export const DEFAULT_RATE: Rate = { qps: 50, burst: 100 };

/**
 * A token bucket that fills by the wall clock, so that it survives a Lambda freeze. Waiting reads queue in lanes, which
 * are served round-robin: a flood in one lane delays each other lane by one read in a round.
 */
export class RateLimit {
  readonly #rate: Rate;
  readonly #lanes = new Map<string, Set<() => void>>();
  #waiting = 0;
  #tokens: number;
  #countedAt = Date.now();
  #timer?: NodeJS.Timeout;

  constructor(rate: Rate) {
    this.#rate = rate;
    this.#tokens = rate.burst;
  }

  /** How many reads could start now. Below zero, that many are waiting. */
  get spare(): number {
    return this.#refill() - this.#waiting;
  }

  /** Whether half of the burst is spent, in which case callers prefer one list to many gets. */
  get isRunningLow(): boolean {
    return this.spare < this.#rate.burst / 2;
  }

  /** Takes `count` tokens at once, unless that would leave less than half of the burst. */
  takeSpare(count: number): boolean {
    if (this.spare - count < this.#rate.burst / 2) return false;
    this.#tokens -= count;
    return true;
  }

  /** Takes a token. Resolves with false if none comes within `maxWaitMs`, and at once if none can. */
  async take(lane: string, maxWaitMs: number): Promise<boolean> {
    if (this.spare >= 1) {
      this.#tokens -= 1;
      return true;
    }
    const queue = this.#lanes.get(lane) ?? new Set();
    if (this.#msUntil(queue.size + 1) > maxWaitMs) return false;
    return new Promise((resolve) => {
      const leave = (granted: boolean): void => {
        clearTimeout(timeout);
        queue.delete(grant);
        this.#waiting -= 1;
        if (queue.size === 0) this.#lanes.delete(lane);
        resolve(granted);
      };
      const grant = (): void => leave(true);
      const timeout = setTimeout(leave, maxWaitMs, false);
      this.#lanes.set(lane, queue.add(grant));
      this.#waiting += 1;
      this.#serve();
    });
  }

  #serve(): void {
    clearTimeout(this.#timer);
    // Re-inserting a lane moves it to the end of the Map, where this loop reaches it again.
    for (const [lane, queue] of this.#lanes) {
      if (this.#refill() < 1) break;
      this.#tokens -= 1;
      this.#lanes.delete(lane);
      this.#lanes.set(lane, queue);
      const [grant] = queue;
      grant?.();
    }
    if (this.#waiting > 0) this.#timer = setTimeout(() => this.#serve(), Math.ceil(this.#msUntil(1))).unref();
  }

  #msUntil(tokens: number): number {
    return ((tokens - this.#tokens) * 1000) / this.#rate.qps;
  }

  #refill(): number {
    const { qps, burst } = this.#rate;
    if (qps === Number.POSITIVE_INFINITY) return qps;
    const now = Date.now();
    this.#tokens = Math.min(Math.max(1, burst), this.#tokens + (Math.max(0, now - this.#countedAt) * qps) / 1000);
    this.#countedAt = now;
    return this.#tokens;
  }
}
