import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod/mini';
import { ClusterError } from '../../errors.ts';
import { groupOf } from '../../kube/names.ts';
import { optional, parse } from '../../kube/schema.ts';
import type { Connection } from './connection.ts';
import { byDeadline, timedOut } from './deadline.ts';
import { DEFAULT_RATE, type Rate, RateLimit } from './rate-limit.ts';
import { Slots } from './slots.ts';
import { errorForStatus } from './statuses.ts';
import { type Get, type Reply, Transport } from './transport.ts';

/** A collection, an object, or with only an `apiVersion`, that version's discovery document. */
export interface Address {
  readonly apiVersion: string;
  readonly namespace?: string;
  readonly plural?: string;
  readonly name?: string;
  readonly subresource?: string;
}

function urlPathOf({ apiVersion, namespace, plural, name, subresource }: Address): string {
  const segments = [
    apiVersion === 'v1' ? 'api' : 'apis',
    ...apiVersion.split('/'),
    namespace && 'namespaces',
    namespace,
    plural,
    name,
    subresource,
  ];
  return segments.map((segment) => (segment ? `/${encodeURIComponent(segment)}` : '')).join('');
}

/** Describes a request in RBAC terms, so that a 403 can name the missing permission. */
export function actionOf({ apiVersion, namespace, plural, name, subresource }: Address): string {
  if (!plural) return `discover ${apiVersion}`;
  const resource = [plural, groupOf(apiVersion)].filter(Boolean).join('.') + (subresource ? `/${subresource}` : '');
  return `${name ? 'get' : 'list'} ${resource}${namespace ? ` in namespace ${namespace}` : ''}`;
}

/** The deadline and rate limiting of one read. Where a number is accepted in its place, that is the deadline. */
export interface Terms extends Pick<Get, 'deadline' | 'signal'> {
  /** The queue in which the read waits for the rate limit. Reads with no lane share one queue. */
  readonly lane?: string;
  /** The read is exempt from the rate and concurrency limits, so its caller must limit how many it makes. */
  readonly unlimited?: boolean;
  /** Called just before each request is sent, after any wait for the rate limit. */
  readonly onSend?: () => void;
}

interface ListOptions {
  readonly firstOnly?: boolean;
  readonly pageSize?: number;
  readonly maxPages?: number;
  readonly metadataOnly?: boolean;
  /** Reads the API server's watch cache: one response, several times faster, but perhaps slightly stale. */
  readonly cached?: boolean;
  /** The `continue` token of an earlier list with the same options. */
  readonly after?: string;
  readonly fieldSelector?: string;
  readonly labelSelector?: string;
}

export interface Listed<T> {
  readonly items: T[];
  /** The size of the JSON. */
  readonly bytes: number;
  /** No page was left unread. */
  readonly complete: boolean;
  /** The `continue` token, if the list is not complete. */
  readonly next?: string;
  /** The list's resourceVersion, from which a watch can start. */
  readonly resourceVersion?: string;
}

export type Selection = Pick<ListOptions, 'metadataOnly' | 'fieldSelector' | 'labelSelector'>;

export interface WatchEvent {
  readonly type: string;
  readonly object: unknown;
}

const METADATA_ONLY = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1';
const METADATA_OF_EACH = METADATA_ONLY.replace('List', '');
const TABLE = 'application/json;as=Table;g=meta.k8s.io;v=v1';
const PAGE_SIZE = 500;

/** A read stops waiting for the rate limit up to this long before its deadline, to leave time for the response. */
const ANSWER_MS = 1000;

/**
 * The most concurrent reads. Each holds one of our sockets, and a Priority and Fairness seat in the API server. A
 * custom kind may be served by a tenant's own API server or conversion webhook, which can hang.
 */
const AT_ONCE = { inNamespace: 16, customInNamespace: 8, custom: 32 };

const version = z.object({ minor: z.string().check(z.regex(/^\d/)) });
const watchEvent = z.object({ type: z.string(), object: z.unknown() });
const table = z.object({
  columnDefinitions: z.array(z.object({ name: z.string() })),
  rows: z.nullable(z.array(z.object({ cells: z.array(z.unknown()) }))),
});
const page = z.object({
  metadata: optional(z.object({ continue: optional(z.string()), resourceVersion: optional(z.string()) })),
  items: z.nullable(z.array(z.unknown())),
});

/**
 * Reads raw JSON over the connection's pool. @kubernetes/client-node would open a TLS connection for each call
 * and rename LimitRange's `default`: docs/reference/performance.md has the measurements.
 */
export class ApiReads {
  readonly connection: Connection;
  readonly limit: RateLimit;
  readonly #transport: Transport;
  readonly #inNamespace = new Slots(AT_ONCE.inNamespace);
  readonly #customInNamespace = new Slots(AT_ONCE.customInNamespace);
  readonly #custom = new Slots(AT_ONCE.custom);

  constructor(connection: Connection, rate: Rate = DEFAULT_RATE) {
    this.connection = connection;
    this.limit = new RateLimit(rate);
    this.#transport = new Transport(connection);
  }

  /** Undefined if there is no such object. */
  async get(address: Address, terms: Terms | number): Promise<unknown> {
    const action = actionOf(address);
    const reply = await this.#read(address, { path: urlPathOf(address), action, ...toTerms(terms) });
    return reply.status === 404 ? undefined : toJson(reply, action);
  }

  /** 34 for Kubernetes 1.34. EKS reports it as `34+`. */
  async minorVersion(deadline: number): Promise<number> {
    const action = 'get the version';
    const reply = await this.#read({ apiVersion: 'v1' }, { path: '/version', action, deadline });
    return Number.parseInt(parse(version, toJson(reply, action), "the API server's version").minor, 10);
  }

  /** Follows every page by default. `keep` trims each item at once, so that only one full page is in memory. */
  async list<T>(
    address: Address,
    terms: Terms | number,
    keep: (item: unknown) => T,
    options: ListOptions = {},
  ): Promise<Listed<T>> {
    const {
      firstOnly,
      pageSize = PAGE_SIZE,
      maxPages = Number.POSITIVE_INFINITY,
      metadataOnly,
      cached,
      after,
      ...selectors
    } = options;
    const action = actionOf(address);
    const accept = metadataOnly ? METADATA_ONLY : undefined;
    // The watch cache ignores `limit`. But while it fills, a list with a limit goes to etcd, and others get a 429.
    const first = `${urlPathOf(address)}?${new URLSearchParams({ limit: String(firstOnly ? 1 : pageSize), ...selectors })}`;
    const items: T[] = [];
    let [bytes, pagesLeft] = [0, firstOnly ? 1 : maxPages];
    let next = after;
    let resourceVersion: string | undefined;
    do {
      const path = next
        ? `${first}&continue=${encodeURIComponent(next)}`
        : first + (cached ? '&resourceVersion=0' : '');
      const reply = await this.#read(address, { path, action, accept, ...toTerms(terms) });
      const list = parse(page, toJson(reply, action), `the answer to ${action}`);
      for (const item of list.items ?? []) items.push(keep(item));
      bytes += reply.body.length;
      next = list.metadata?.continue;
      resourceVersion = list.metadata?.resourceVersion;
    } while (next && --pagesLeft > 0);
    return { items, bytes, complete: !next, next, resourceVersion };
  }

  /** One column of the table that `kubectl get` prints. A row is a twentieth of the size of a pod's metadata. */
  async column(address: Address, terms: Terms, name: string, selectors: Record<string, string>): Promise<unknown[]> {
    const action = actionOf(address);
    const path = `${urlPathOf(address)}?${new URLSearchParams({ includeObject: 'None', ...selectors })}`;
    const reply = await this.#read(address, { path, action, accept: TABLE, ...terms });
    const { columnDefinitions, rows } = parse(table, toJson(reply, action), `the answer to ${action}`);
    const index = columnDefinitions.findIndex((each) => each.name === name);
    if (index < 0) throw new ClusterError('malformed', `the answer to ${action} has no column ${name}`);
    return (rows ?? []).map(({ cells }) => cells[index]);
  }

  /** The changes since `resourceVersion` and in the next `seconds`, after which the API server closes the watch. */
  async watch(
    address: Address,
    terms: Terms,
    { metadataOnly, ...selectors }: Selection,
    resourceVersion: string,
    seconds: number,
  ): Promise<WatchEvent[]> {
    const action = actionOf(address).replace(/^list/, 'watch');
    const query = { watch: 'true', allowWatchBookmarks: 'true', resourceVersion, timeoutSeconds: String(seconds) };
    const path = `${urlPathOf(address)}?${new URLSearchParams({ ...query, ...selectors })}`;
    const accept = metadataOnly ? METADATA_OF_EACH : undefined;
    // A watch waits on purpose, so it must not count against the limit on concurrent reads.
    const reply = await this.#read(address, { path, action, accept, unlimited: true, ...terms });
    if (reply.status !== 200) throw errorForStatus(reply.status, action);
    const lines = reply.body.split('\n').filter(Boolean);
    return lines.map((body) => parse(watchEvent, toJson({ ...reply, body }, action), `an event of ${action}`));
  }

  /** Tries once more with new credentials after a 401, and once more after a 429 that leaves time for it. */
  async #read(address: Address, read: Get & Terms): Promise<Reply> {
    const { action, deadline } = read;
    const send = async (): Promise<Reply> => {
      const session = this.connection.session();
      const opened = await byDeadline(session, deadline, action);
      read.onSend?.();
      const reply = await this.#transport.send(opened, read);
      if (reply.status === 401) this.connection.reject(session);
      return reply;
    };
    const attempt = async (): Promise<Reply> => {
      if (read.unlimited) return send();
      await this.#takeTurn(read);
      return this.#inSlot(address, read, send);
    };
    let reply = await attempt();
    if (reply.status === 401) reply = await attempt();
    if (reply.status === 429 && reply.retryAfterMs < (deadline - Date.now()) / 2) {
      await sleep(reply.retryAfterMs);
      reply = await attempt();
    }
    return reply;
  }

  #inSlot(
    { apiVersion, namespace, plural, name, subresource }: Address,
    read: Get,
    send: () => Promise<Reply>,
  ): Promise<Reply> {
    const isCustom = !plural || subresource === 'scale';
    // A Namespace is cluster-scoped, but its read counts against that namespace's limit.
    if (!isCustom) return this.#inNamespace.hold(namespace ?? name ?? '', read, send);
    return this.#customInNamespace.hold(namespace ?? `/${apiVersion}`, read, () => this.#custom.hold('', read, send));
  }

  async #takeTurn({ action, deadline, lane = '' }: Get & Terms): Promise<void> {
    const timeLeft = deadline - Date.now();
    if (timeLeft <= 0) throw timedOut(action);
    if (await this.limit.take(lane, timeLeft - Math.min(timeLeft / 5, ANSWER_MS))) return;
    throw new ClusterError('rate-limited', `the webhook's own limit on API reads left no turn to ${action}`);
  }
}

function toTerms(terms: Terms | number): Terms {
  return typeof terms === 'number' ? { deadline: terms } : terms;
}

function toJson({ status, body }: Reply, action: string): unknown {
  if (status !== 200) throw errorForStatus(status, action);
  try {
    return JSON.parse(body);
  } catch (cause) {
    throw new ClusterError('malformed', `the answer to ${action} is not JSON`, { cause });
  }
}
