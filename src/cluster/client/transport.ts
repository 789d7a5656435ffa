import http from 'node:http';
import https from 'node:https';
import { ClusterError } from '../../errors.ts';
import type { Connection, Session } from './connection.ts';
import { DeadSocketWatch } from './dead-sockets.ts';
import { byDeadline } from './deadline.ts';
import { unreachable } from './statuses.ts';

export interface Get {
  readonly path: string;
  /** The request in words, for errors. */
  readonly action: string;
  readonly deadline: number;
  readonly accept?: string;
  /** Ends the read, which then rejects with the signal's reason. */
  readonly signal?: AbortSignal;
}

export interface Reply {
  readonly status: number;
  readonly retryAfterMs: number;
  readonly body: string;
}

const MAX_REPLY_BYTES = 128 * 1024 * 1024;

const ABANDONED = Object.assign(new Error('the read is no longer needed'), { name: 'AbortError' });

/** Sends one GET over the connection's pool, and gives its whole answer, whatever the status. */
export class Transport {
  readonly #server: URL;
  readonly #watch: DeadSocketWatch;

  constructor(connection: Connection) {
    this.#server = connection.server;
    this.#watch = new DeadSocketWatch(() => connection.dropIdleSockets());
  }

  async send(session: Session, { path, action, deadline, accept = 'application/json', signal }: Get): Promise<Reply> {
    signal?.throwIfAborted();
    const server = this.#server;
    const unfinished = new Set<http.ClientRequest>();
    const open = (): http.ClientRequest => {
      const request = (server.protocol === 'http:' ? http : https).get(server, {
        path: server.pathname.replace(/\/$/, '') + path,
        agent: session.agent,
        headers: { ...session.headers, accept, 'accept-encoding': 'gzip', 'user-agent': 'vpa-webhook' },
      });
      unfinished.add(request);
      return request.on('response', (response) => response.on('end', () => unfinished.delete(request)));
    };
    let abort = (): void => {};
    const reply = new Promise<Reply>((resolve, reject) => {
      abort = () => reject(signal?.reason);
      signal?.addEventListener('abort', abort);
      this.#watch.firstResponse(action, open).then(receive).then(resolve, reject);
    });
    try {
      return await byDeadline(reply, deadline, action);
    } catch (error) {
      throw error instanceof ClusterError || error === signal?.reason ? error : unreachable(error, action);
    } finally {
      signal?.removeEventListener('abort', abort);
      for (const request of unfinished) request.destroy(ABANDONED);
    }
  }
}

async function receive(response: http.IncomingMessage): Promise<Reply> {
  const body = await new Promise<Buffer>((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    response.on('error', reject).on('end', () => resolve(Buffer.concat(chunks)));
    response.on('data', (chunk: Buffer) => {
      chunks.push(chunk);
      bytes += chunk.length;
      if (bytes > MAX_REPLY_BYTES) reject(new ClusterError('malformed', "the API server's answer is too large"));
    });
  });
  return {
    status: response.statusCode ?? 0,
    retryAfterMs: Number(response.headers['retry-after']) * 1000,
    body: (response.headers['content-encoding'] === 'gzip' ? await gunzip(body) : body).toString(),
  };
}

async function gunzip(body: Buffer): Promise<Buffer> {
  // Loaded on demand: the API server compresses only large answers.
  const { gunzipSync } = await import('node:zlib');
  try {
    return gunzipSync(body, { maxOutputLength: MAX_REPLY_BYTES });
  } catch (cause) {
    throw new ClusterError('malformed', "the API server's answer is too large, or is broken gzip", { cause });
  }
}
