import type { ClientRequest, IncomingMessage } from 'node:http';
import { LRUCache } from 'lru-cache';

/** Far longer than a healthy read, and short enough to read again and answer within a second. */
const SILENCE_TIMEOUT_MS = 400;
const RECHECK_MS = 50;

type SendAgain = () => ClientRequest;

/**
 * Finds kept-alive sockets that were dropped silently. They look open and never answer, and so does a slow
 * API server. To tell the two apart, one silent read is sent again on a new connection while the rest go on waiting.
 * If the copy wins, the sockets are dead and every silent read is sent again. If it loses, the timeout grows.
 */
export class DeadSocketWatch {
  readonly #dropIdleSockets: () => void;
  /**
   * For each read that waits on a reused socket, the function that sends it again. A Set would keep
   * finished reads and their buffers until a full garbage collection.
   */
  #silent: readonly SendAgain[] = [];
  /** The read that is being sent again on a new connection, as the test of the sockets. */
  #trial?: ClientRequest;
  /** How long the last response took, if it was slow: overall in `#slowMs`, and by action in `#slowActions`. */
  #slowMs = 0;
  readonly #slowActions = new LRUCache<string, number>({ max: 256 });

  constructor(dropIdleSockets: () => void) {
    this.#dropIdleSockets = dropIdleSockets;
  }

  /** The first response to a request that `open` sends, once or twice. The caller ends the other with an AbortError. */
  firstResponse(action: string, open: () => ClientRequest): Promise<IncomingMessage> {
    return new Promise((resolve, reject) => {
      const [request, sentAt] = [open(), Date.now()];
      if (!request.reusedSocket) {
        request.on('error', reject).on('response', (response) => {
          // A new connection is always slow, so only a large (gzipped) response shows that a read is costly to repeat.
          if (response.headers['content-encoding']) this.#slowActions.set(action, Date.now() - sentAt);
          resolve(response);
        });
        return;
      }
      let copy: ClientRequest | undefined;
      let wasSilent = false;
      const sendAgain: SendAgain = () => (copy ??= open().on('response', resolve).on('error', reject));
      const check = (): void => {
        if (copy || !this.#silent.includes(sendAgain)) return;
        wasSilent = true;
        const leftMs = sentAt + 2 * Math.max(this.#slowMs, this.#slowActions.get(action) ?? 0) - Date.now();
        if (leftMs > 0 || this.#trial) timer = afterIo(check, RECHECK_MS);
        else this.#startTrial(request, sendAgain);
      };
      const stopWatching = (): void => {
        clearTimeout(timer);
        this.#silent = this.#silent.filter((each) => each !== sendAgain);
        if (this.#trial === request) this.#trial = undefined;
      };
      let timer = afterIo(check, SILENCE_TIMEOUT_MS);
      this.#silent = [...this.#silent, sendAgain];

      request.on('response', (response) => {
        stopWatching();
        // An answer that lay unread while the process was frozen was not slow.
        this.#slowMs = wasSilent ? Date.now() - sentAt : 0;
        this.#slowActions.set(action, this.#slowMs || undefined);
        resolve(response);
      });
      request.on('error', (error) => {
        const wasAwaited = !copy && this.#silent.includes(sendAgain);
        stopWatching();
        if (!wasAwaited) return;
        // If one socket was closed or never answered, those that were idle beside it are probably dead too.
        const closed = error.name !== 'AbortError';
        if (closed || wasSilent) this.#dropIdleSockets();
        if (closed) sendAgain();
      });
    });
  }

  #startTrial(request: ClientRequest, sendCopy: SendAgain): void {
    this.#trial = request;
    const suspects = this.#silent;
    this.#dropIdleSockets();
    sendCopy().on('response', () => {
      if (this.#trial !== request) return;
      for (const sendAgain of suspects) if (this.#silent.includes(sendAgain)) sendAgain();
    });
  }
}

/** A timer that lets pending I/O run first. After a freeze or a long task, timers fire before responses are read. */
function afterIo(callback: () => void, ms: number): NodeJS.Timeout {
  return setTimeout(() => setImmediate(callback), ms);
}
