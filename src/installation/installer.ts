import { ApiReads } from '../cluster/client/api.ts';
import type { Connection } from '../cluster/client/connection.ts';
import { ClusterWriter } from '../cluster/client/writer.ts';
import { messageOf } from '../errors.ts';
import type { Manifest, ManifestRef } from '../kube/manifest.ts';
import { annotated, installationManifests } from '../manifests/installation.ts';
import type { MutationVersion } from '../manifests/mutation-policy.ts';
import {
  configurationNamed,
  HEARTBEAT_GROUP,
  OWNER_ANNOTATION,
  PLACEHOLDER_URL,
  TRIAL_CONFIGURATION,
  WEBHOOK_CONFIGURATION,
} from '../manifests/names.ts';
import { pausedSince, withPause } from '../manifests/pause.ts';
import { clientConfigOf } from '../manifests/webhook.ts';
import type { Log } from '../telemetry/log.ts';
import { LEASE_NAME } from '../vpa/vpa.ts';
import { leaseManifest } from './lease.ts';
import { servedMutationVersion } from './mutation-version.ts';
import { probe } from './probe.ts';
import { type Options, type Release, recordedRelease, releaseAnnotation } from './release.ts';
import { type Retry, retryUntil } from './retry.ts';
import { setSelectableField } from './selectable-field.ts';
import { tryUrl, type WebhookFunction } from './trial.ts';

// The probe lasts as long as the API server waits for the webhook, which is 30 s at most.
const PROBE_MS = 32_000;
const RESTORE_MS = 15_000;

const CONFIGURATION = configurationNamed(WEBHOOK_CONFIGURATION);

const idOf = ({ kind, metadata }: ManifestRef): string =>
  [kind, metadata.namespace, metadata.name].filter(Boolean).join('/');

/** Applies and removes a stack's Kubernetes objects. It retries each step until the wall-clock `deadline`. */
export class Installer {
  readonly #owner: string;
  readonly #api: ApiReads;
  readonly #writer: ClusterWriter;
  readonly #prober: ClusterWriter;
  readonly #log: Log;
  #retry: Retry;
  #answered = false;

  constructor(connection: Connection, owner: string, deadline: number, log: Log) {
    this.#owner = owner;
    this.#api = new ApiReads(connection);
    this.#writer = new ClusterWriter(connection);
    this.#prober = new ClusterWriter(connection, PROBE_MS);
    this.#log = log;
    this.#retry = retryUntil(deadline, log);
  }

  /** Whether the cluster has answered any step. */
  get answered(): boolean {
    return this.#answered;
  }

  /** Makes the cluster match a release and proves that it works, or else rejects and leaves the cluster as it was. */
  async apply(release: Release, webhook: WebhookFunction, old?: Release): Promise<{ paused: boolean }> {
    const { options } = release;
    const version = await this.#mutationVersion();
    if (options.mutationPolicy && !version) {
      throw new Error(
        'mutationPolicy needs MutatingAdmissionPolicy, which this cluster does not serve: turn it off, or upgrade to 1.36',
      );
    }
    const recorded = recordedRelease(await this.#get(CONFIGURATION));
    const earlier = [recorded, old].filter((each) => each !== undefined);
    // The rollback of a failed update must succeed even if the webhook is down, or the stack is stuck.
    const rollingBack = recorded?.digest === release.digest && earlier.some(({ digest }) => digest !== release.digest);
    const wanted = everything(options, version);
    const installed = new Map(
      earlier.flatMap((each) => everything(each.options, version)).map((each) => [idOf(each), each]),
    );
    for (const each of wanted) installed.delete(idOf(each));
    // An installation that stops enforcing hands the Lease over to upstream's controller.
    const obsolete = await this.#withoutOthersLeases(
      [...installed.values()].filter(({ kind }) => options.mode === 'enforce' || kind !== 'Lease'),
    );
    const before = new Map<ManifestRef, Manifest | undefined>();
    for (const object of [...obsolete, ...wanted]) before.set(object, await this.#get(object));

    try {
      await this.#install(release, webhook, version ?? 'v1', !rollingBack);
      await this.#remove(obsolete);
      const paused = !!pausedSince(await this.#get(CONFIGURATION));
      // The CRD is changed last, so that the change never has to be rolled back.
      if ([release, ...earlier].some((each) => each.options.selectableField))
        await this.#retry(() => setSelectableField(this.#writer, options.selectableField));
      return { paused };
    } catch (error) {
      await this.#restore(before);
      throw error;
    }
  }

  /**
   * Removes the installation, unless a newer resource has taken it over: CloudFormation deletes a moved construct after
   * creating its successor. If the webhook's URL starts with `ownUrl`, it is removed whoever installed it.
   */
  async remove(given: Options, ownUrl?: string): Promise<void> {
    const version = await this.#mutationVersion();
    const registered = await this.#get(CONFIGURATION);
    // After a failed update Terraform passes the options that failed, so the cluster's own record comes first.
    const options = recordedRelease(registered)?.options ?? given;
    const owner = registered?.metadata.annotations?.[OWNER_ANNOTATION] ?? this.#owner;
    const callsUs = ownUrl && clientConfigOf(registered)?.url?.startsWith(ownUrl);
    if (owner !== this.#owner && !callsUs) {
      this.#log('warn', 'nothing was removed, because another resource has installed it since', { owner });
      return;
    }
    const installed = await this.#withoutOthersLeases(everything(options, version));
    await this.#remove([configurationNamed(TRIAL_CONFIGURATION), ...installed]);
    if (options.selectableField) await this.#retry(() => setSelectableField(this.#writer, false));
  }

  /** A caller can name any namespace, and the Lease there is ours only if the heartbeat's Role is beside it. */
  async #withoutOthersLeases(objects: readonly Manifest[]): Promise<Manifest[]> {
    const ours: Manifest[] = [];
    for (const object of objects)
      if (object.kind !== 'Lease' || (await this.#get(heartbeatRoleBeside(object)))) ours.push(object);
    return ours;
  }

  async #install(release: Release, webhook: WebhookFunction, version: MutationVersion, prove: boolean): Promise<void> {
    const { options } = release;
    const { url, functionVersion } = webhook;
    const manifestsOf = (each: Options): Manifest[] => installationManifests(each, { url }, version);
    const register = (each: Options, annotations = {}): Promise<void> =>
      this.#apply(annotated(manifestsOf(each).at(-1) as Manifest, { [OWNER_ANNOTATION]: this.#owner, ...annotations }));
    for (const object of manifestsOf(options).slice(0, -1)) await this.#apply(object);

    if (prove) {
      const { updaterNamespace: namespace, timeoutSeconds } = options;
      // A caBundle that someone else has set survives our apply, so the trial configuration must use it too.
      const clientConfig = { url, caBundle: clientConfigOf(await this.#get(CONFIGURATION))?.caBundle };
      await tryUrl(this.#prober, this.#retry, { clientConfig, timeoutSeconds, namespace }, functionVersion);
      await register({ ...options, failurePolicy: 'Ignore' });
      await this.#retry(
        async () => pausedSince(await this.#writer.get(CONFIGURATION)) ?? probe(this.#prober, namespace),
      );
      this.#log('info', 'the probe passed');
    }
    await register(options, releaseAnnotation(release));
  }

  async #restore(before: ReadonlyMap<ManifestRef, Manifest | undefined>): Promise<void> {
    this.#retry = retryUntil(Date.now() + RESTORE_MS, this.#log);
    try {
      // In reverse, so that the webhook configuration is restored first.
      for (const [object, was] of [...before].reverse()) {
        const now = await this.#get(object);
        if (now?.metadata.resourceVersion === was?.metadata.resourceVersion) continue;
        if (!was) await this.#remove([object]);
        else if (was.kind !== 'Lease') await this.#apply(asManifest(was));
      }
    } catch (error) {
      this.#log('error', 'the cluster could not be put back as it was', { error: messageOf(error) });
    }
  }

  /** During a pause the object is applied in its paused form, because only `resume` may end a pause. */
  async #apply(object: Manifest): Promise<void> {
    await this.#retry(async () => {
      const since = pausedSince(await this.#writer.get(CONFIGURATION));
      await this.#writer.apply(withPause(object, since));
    });
    this.#log('info', 'applied', { object: idOf(object) });
  }

  async #remove(objects: readonly ManifestRef[]): Promise<void> {
    for (const object of objects.toReversed()) {
      await this.#retry(() => this.#writer.delete(object));
      this.#log('info', 'removed', { object: idOf(object) });
    }
  }

  #get(object: ManifestRef): Promise<Manifest | undefined> {
    return this.#retry(() => this.#writer.get(object));
  }

  /** Every operation starts with this read, so it shows whether the cluster answers at all. */
  async #mutationVersion(): Promise<MutationVersion | undefined> {
    const version = await this.#retry(() => servedMutationVersion(this.#api, Date.now() + 10_000));
    this.#answered = true;
    return version;
  }
}

/** Every object of an installation. The Lease is first so that it is removed last, when the heartbeat cannot recreate it. */
function everything(options: Options, version: MutationVersion = 'v1'): Manifest[] {
  const lease = leaseManifest({ name: LEASE_NAME, namespace: options.updaterNamespace });
  const manifests = installationManifests(options, { url: PLACEHOLDER_URL }, version);
  return options.mode === 'enforce' ? [lease, ...manifests] : manifests;
}

function heartbeatRoleBeside({ metadata: { namespace } }: ManifestRef): ManifestRef {
  return { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'Role', metadata: { name: HEARTBEAT_GROUP, namespace } };
}

/** A stored object without the fields that the API server added. */
function asManifest({ metadata: { name, namespace, labels, annotations }, status: _, ...rest }: Manifest): Manifest {
  return { ...rest, metadata: { name, namespace, labels, annotations } };
}
