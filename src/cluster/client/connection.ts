import http from 'node:http';
import https from 'node:https';
import { createSecureContext } from 'node:tls';
import { ClusterError, messageOf } from '../../errors.ts';

export interface Credentials {
  readonly headers: Readonly<Record<string, string | string[]>>;
  readonly tls: Pick<https.AgentOptions, 'ca' | 'cert' | 'key' | 'servername' | 'rejectUnauthorized'>;
  /** For a cluster behind a proxy. */
  readonly agent?: http.Agent;
}

/** Where a cluster is, and how to prove who we are. */
export interface ClusterAccess {
  readonly server: string;
  /** What the kubeconfig calls the cluster. */
  readonly name?: string;
  /** `rejected` means that the last credentials got a 401, so cached ones must not be used. */
  credentials(rejected: boolean): Promise<Credentials>;
}

export interface Session {
  readonly headers: Credentials['headers'];
  readonly agent: http.Agent;
}

// Well inside the 15 minutes of an EKS token, and as often as client-go reads a token file again.
const CREDENTIALS_MS = 60_000;

// A NAT gateway or a load balancer drops an idle connection silently, and a frozen process cannot notice.
const MAX_IDLE_MS = 60_000;

/** One pool of kept-alive connections to an API server, and credentials that expire by the wall clock. */
export class Connection {
  readonly server: URL;
  readonly name: string;
  readonly #access: ClusterAccess;
  #current?: { readonly session: Promise<Session>; readonly at: number };
  #rejected = false;
  #pool?: { readonly agent: http.Agent; readonly tls: string };
  #trustedCa = '';
  #lastUsed = 0;

  constructor(access: ClusterAccess) {
    this.server = new URL(access.server);
    this.name = access.name ?? this.server.host;
    this.#access = access;
  }

  /** The CA bundle of the latest credentials, in PEM. Empty if the system's roots are used. */
  get trustedCa(): string {
    return this.#trustedCa;
  }

  session(): Promise<Session> {
    const now = Date.now();
    if (now - this.#lastUsed > MAX_IDLE_MS) this.dropIdleSockets();
    this.#lastUsed = now;
    if (!this.#current || Math.abs(now - this.#current.at) > CREDENTIALS_MS) {
      const session = this.#open();
      this.#current = { session, at: now };
      session.catch(() => this.reject(session));
    }
    return this.#current.session;
  }

  /** Forgets credentials that did not work. Safe to call many times for the same session. */
  reject(session: Promise<Session>): void {
    if (this.#current?.session !== session) return;
    this.#current = undefined;
    this.#rejected = true;
  }

  dropIdleSockets(): void {
    for (const socket of Object.values(this.#pool?.agent.freeSockets ?? {}).flat()) socket?.destroy();
  }

  close(): void {
    this.#pool?.agent.destroy();
  }

  async #open(): Promise<Session> {
    const rejected = this.#rejected;
    this.#rejected = false;
    try {
      const { headers, tls, agent } = await this.#access.credentials(rejected);
      this.#trustedCa = String(tls.ca ?? '');
      return { headers, agent: agent ?? this.#agentFor(tls) };
    } catch (cause) {
      throw new ClusterError('unauthorized', `cannot get credentials: ${messageOf(cause)}`, { cause });
    }
  }

  #agentFor(tls: Credentials['tls']): http.Agent {
    const key = JSON.stringify(tls);
    if (this.#pool?.tls !== key) {
      this.dropIdleSockets();
      const { servername, rejectUnauthorized, ...material } = tls;
      // All connections share one TLS context, because creating it is the slowest part of opening one.
      const options = {
        keepAlive: true,
        maxSockets: 128,
        // Below `maxSockets`, so that a new socket can be opened when all the idle ones have died.
        maxFreeSockets: 48,
        servername,
        rejectUnauthorized,
        secureContext: createSecureContext(material),
      };
      this.#pool = {
        tls: key,
        agent: this.server.protocol === 'http:' ? new http.Agent(options) : new https.Agent(options),
      };
    }
    return this.#pool.agent;
  }
}
