import { byDeadline } from './deadline.ts';

/** Limits the concurrent requests of each key, so that requests which hang do not delay other keys. */
export class Slots {
  readonly #width: number;
  /** Each key's requests, in order of arrival. The first `width` of them may run. */
  readonly #queues = new Map<string, (() => void)[]>();

  constructor(width: number) {
    this.#width = width;
  }

  /** Runs `send` once it has a slot, or rejects at the deadline. */
  async hold<T>(
    key: string,
    { deadline, action }: { readonly deadline: number; readonly action: string },
    send: () => Promise<T>,
  ): Promise<T> {
    const queue = this.#queues.get(key) ?? [];
    let grant = (): void => {};
    const granted = new Promise<void>((resolve) => {
      grant = resolve;
    });
    this.#queues.set(key, queue);
    try {
      if (queue.push(grant) > this.#width) await byDeadline(granted, deadline, action);
      return await send();
    } finally {
      queue.splice(queue.indexOf(grant), 1);
      queue[this.#width - 1]?.();
      if (queue.length === 0) this.#queues.delete(key);
    }
  }
}
