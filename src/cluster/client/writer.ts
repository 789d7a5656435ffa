import {
  ApiException,
  createConfiguration,
  HttpMethod,
  type RequestContext,
  type ResponseContext,
  ServerConfiguration,
  wrapHttpLibrary,
} from '@kubernetes/client-node/dist/gen/index.js';
import { KubernetesObjectApi } from '@kubernetes/client-node/dist/object.js';
import { PatchStrategy } from '@kubernetes/client-node/dist/patch.js';
import { ClusterError, messageOf } from '../../errors.ts';
import type { Operation } from '../../kube/json-patch.ts';
import type { Manifest, ManifestRef } from '../../kube/manifest.ts';
import { sendOver } from './client-http.ts';
import type { Connection, Session } from './connection.ts';
import { byDeadline, timedOut } from './deadline.ts';
import { errorForStatus, unreachable } from './statuses.ts';

const FIELD_MANAGER = 'vpa-webhook';

const DRY_RUN = { dryRun: 'All' };

const VERBS = {
  get: { method: HttpMethod.GET, action: 'read' },
  create: { method: HttpMethod.POST, action: 'create' },
  update: { method: HttpMethod.PUT, action: 'replace' },
  patch: { method: HttpMethod.PATCH, action: 'patch' },
  delete: { method: HttpMethod.DELETE, action: 'delete' },
} as const;

interface Call {
  readonly verb: keyof typeof VERBS;
  readonly object: ManifestRef;
  readonly subresource?: string;
  /** Sent in place of the object. */
  readonly body?: object;
  readonly contentType?: string;
  readonly query?: Readonly<Record<string, string>>;
  /** HTTP statuses for which the call resolves with undefined and does not throw. */
  readonly tolerate?: number | readonly number[];
}

export interface MergePatch {
  readonly metadata: { readonly resourceVersion?: string; readonly [field: string]: unknown };
}

interface PodRef {
  readonly namespace: string;
  readonly name: string;
  readonly uid?: string;
}

function refOf({ namespace, name }: PodRef): ManifestRef {
  return { apiVersion: 'v1', kind: 'Pod', metadata: { namespace, name } };
}

/** client-node's generic API, sending bodies unchanged: its models rename or drop fields of a CRD or a policy. */
class VerbatimApi extends KubernetesObjectApi {
  async send(call: Call): Promise<Manifest> {
    const { verb, object, subresource, body = object, contentType = 'application/json', query = {} } = call;
    const { method, action } = VERBS[verb];
    const path = await this.specUriPath({ ...object, metadata: { ...object.metadata } }, subresource ? 'read' : action);
    const request = this.configuration.baseServer.makeRequestContext(
      subresource ? `${path}/${subresource}` : path,
      method,
    );
    request.setHeaderParam('Accept', 'application/json');
    for (const [name, value] of Object.entries(query)) request.setQueryParam(name, value);
    if (verb !== 'get' && verb !== 'delete') {
      request.setQueryParam('fieldManager', FIELD_MANAGER);
      request.setHeaderParam('Content-Type', contentType);
      request.setBody(JSON.stringify(body));
    }
    return (await this.requestPromise(request, 'object')) as Manifest;
  }
}

/** Every change that we make to a cluster, through @kubernetes/client-node. Each call is given `timeoutMs`. */
export class ClusterWriter {
  readonly #connection: Connection;
  readonly #api: VerbatimApi;
  #lastSession?: Promise<Session>;

  constructor(connection: Connection, timeoutMs = 10_000) {
    this.#connection = connection;
    const send = async (call: RequestContext): Promise<ResponseContext> => {
      this.#lastSession = connection.session();
      const session = await byDeadline(this.#lastSession, Date.now() + timeoutMs, 'get credentials');
      return sendOver(session, call, AbortSignal.timeout(timeoutMs));
    };
    this.#api = new VerbatimApi(
      createConfiguration({
        baseServer: new ServerConfiguration(connection.server.href.replace(/\/$/, ''), {}),
        httpApi: wrapHttpLibrary({ send }),
      }),
    );
  }

  /** Undefined if there is no such object. */
  get(object: ManifestRef): Promise<Manifest | undefined> {
    return this.#send({ verb: 'get', object, tolerate: 404 });
  }

  /** Undefined if it exists already. */
  create(object: Manifest, { dryRun = false } = {}): Promise<Manifest | undefined> {
    return this.#send({ verb: 'create', object, query: dryRun ? DRY_RUN : {}, tolerate: 409 });
  }

  /** A dry-run create. Resolves with the object as it would be stored. */
  dryRun(object: Manifest): Promise<Manifest | undefined> {
    return this.#send({ verb: 'create', object, query: DRY_RUN });
  }

  /** Undefined if someone else changed it first. */
  update(object: Manifest): Promise<Manifest | undefined> {
    return this.#send({ verb: 'update', object, tolerate: 409 });
  }

  /**
   * A JSON merge patch, which replaces lists whole. Undefined if the patch names a `resourceVersion`, and the object
   * has changed or gone since.
   */
  merge(object: Manifest | ManifestRef, patch: MergePatch = object): Promise<Manifest | undefined> {
    const tolerate = patch.metadata.resourceVersion ? [404, 409] : undefined;
    return this.#send({ verb: 'patch', object, body: patch, contentType: PatchStrategy.MergePatch, tolerate });
  }

  /** Server-side apply, taking over any field that another manager holds. */
  async apply(object: Manifest): Promise<void> {
    await this.#send({ verb: 'patch', object, contentType: PatchStrategy.ServerSideApply, query: { force: 'true' } });
  }

  /** Uses the Eviction API, so PodDisruptionBudgets apply. False if the pod is gone, even if its name is reused. */
  async evict(pod: PodRef): Promise<boolean> {
    const object = refOf(pod);
    const deleteOptions = { preconditions: { uid: pod.uid } };
    const body = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: object.metadata, deleteOptions };
    return !!(await this.#send({ verb: 'create', object, subresource: 'eviction', body, tolerate: [404, 409] }));
  }

  /** False if the pod has gone. The patch is refused if another pod has taken its name. */
  async resize(pod: PodRef, patch: readonly Operation[]): Promise<boolean> {
    const body = [{ op: 'test', path: '/metadata/uid', value: pod.uid }, ...patch];
    const call = { object: refOf(pod), subresource: 'resize', body, contentType: PatchStrategy.JsonPatch };
    return !!(await this.#send({ verb: 'patch', tolerate: 404, ...call }));
  }

  /** Succeeds if the object, or its whole kind, is gone already. */
  async delete(object: ManifestRef): Promise<void> {
    await this.#send({ verb: 'delete', object, tolerate: 404 });
  }

  async #send(call: Call, retry = true): Promise<Manifest | undefined> {
    try {
      return await this.#api.send(call);
    } catch (error) {
      const status = statusOf(error);
      if (status !== undefined && [call.tolerate].flat().includes(status)) return undefined;
      if (status === 401 && this.#lastSession) this.#connection.reject(this.#lastSession);
      const reset = (error as NodeJS.ErrnoException).code === 'ECONNRESET';
      if (reset) this.#connection.dropIdleSockets();
      if (retry && (status === 401 || reset)) return this.#send(call, false);
      throw toClusterError(error, call);
    }
  }
}

function statusOf(error: unknown): number | undefined {
  if (error instanceof ApiException) return error.code;
  return messageOf(error).startsWith('Unrecognized API version and kind') ? 404 : undefined;
}

function toClusterError(error: unknown, { verb, subresource, object: { kind, metadata } }: Call): ClusterError {
  if (error instanceof ClusterError) return error;
  const what = `${subresource ? `the ${subresource} of ` : ''}${kind}/${metadata.name}`;
  const action = `${verb} ${what}${metadata.namespace ? ` in namespace ${metadata.namespace}` : ''}`;
  const status = statusOf(error);
  if (status) return errorForStatus(status, action, error instanceof ApiException ? detailOf(error.body) : undefined);
  if (error instanceof Error && ['AbortError', 'TimeoutError'].includes(error.name)) return timedOut(action);
  if ((error as NodeJS.ErrnoException).code) return unreachable(error, action);
  return new ClusterError('malformed', `the answer to ${action} cannot be read`, { cause: error });
}

/** The Status's message, with the path of any URL removed: the webhook's path is its secret token. */
function detailOf(body: unknown): string | undefined {
  try {
    const { message } = JSON.parse(String(body)) as { message?: string };
    return message?.replace(/(https?:\/\/[^/\s"]+)\/[^\s"]+/g, '$1/…');
  } catch {
    return undefined;
  }
}
