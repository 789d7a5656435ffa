import * as z from 'zod/mini';
import type { ApiReads } from '../../cluster/client/api.ts';
import { allServedKinds } from '../../cluster/client/discovery.ts';
import type { ClusterWriter } from '../../cluster/client/writer.ts';
import { ObjectReader } from '../../cluster/readers/object-reader.ts';
import { snapshotReader } from '../../cluster/readers/snapshot.ts';
import { mutationBinding } from '../../installation/mutation-version.ts';
import { isOurs, isPaused, listWebhooks, sizesNamespace, type Webhook } from '../../installation/webhooks.ts';
import { LabelIndex } from '../../kube/label-index.ts';
import type { Manifest } from '../../kube/manifest.ts';
import { builtInOwner, type OwnerRef } from '../../kube/owner.ts';
import { parse } from '../../kube/schema.ts';
import { fieldAt, isCore } from '../../kube/template.ts';
import type { SettingTexts } from '../../settings/read.ts';
import { storedTables } from '../../sync/sync.ts';
import type { SizingOptions } from '../../vpa/vpa.ts';
import type { Note, Source } from '../source.ts';
import { isStoredPod, labelsOf, runningPodOf } from '../workloads.ts';
import { type ListRequest, listCluster, listWorkloads, type Scope } from './lists.ts';
import { liveSettings } from './live-settings.ts';
import { BUILT_IN, isOfType, type WantedObject } from './wanted.ts';

export interface ClusterRequest extends Pick<ListRequest, 'namespace' | 'deadline' | 'withPods' | 'onProgress'> {
  /** These override the live webhook's settings. */
  readonly settings: SettingTexts;
  readonly wanted?: WantedObject;
}

/** Reads a live cluster. `writer` is used only for one dry run, which probes the webhook. */
export async function openCluster(api: ApiReads, writer: ClusterWriter, request: ClusterRequest): Promise<Source> {
  const { namespace, deadline, wanted } = request;
  // A user with permissions in only one namespace cannot read the webhooks or the binding, and still gets the rest.
  const registered = listWebhooks(api, deadline).then(
    (all) => all.filter(isOurs),
    () => undefined,
  );
  const [listed, subject, ours, settings, tables, minor] = await Promise.all([
    listCluster({ ...request, api, needsWorkloads: !wanted }),
    wanted && fetchSubject(api, wanted, namespace, deadline),
    registered,
    registered.then((webhooks) => liveSettings(writer, webhooks, namespace, request.settings)),
    mutationBinding(api, deadline)
      .then((binding) => (binding ? storedTables(api, namespace, deadline) : undefined))
      .catch(() => undefined),
    api.minorVersion(deadline).catch(() => undefined),
  ]);
  const ignores = (where: string): boolean => !!ours?.length && !ours.some((each) => sizesNamespace(each, where));
  return {
    reader: readerOf(api, listed.objects, subject),
    origin: 'stored',
    options: settings.options,
    deadline,
    namespace,
    subject,
    minor,
    live: listed.live,
    policy: (where) => (tables ? (tables.get(where)?.answers ?? {}) : 'off'),
    ignores,
    notes: (where) => [...registrationNotes(ours, ignores(where) && where), ...settings.notes, ...listed.notes],
  };
}

/** A source that is cheap enough to poll. It has nothing that is cluster-scoped, not even a Namespace's policies. */
export async function openWorkloads(scope: Scope, options: SizingOptions): Promise<Source> {
  const live = snapshotReader(scope.api, []);
  const reader = new ObjectReader(await listWorkloads(scope), { owner: (...read) => live.owner(...read) });
  return { ...scope, reader, origin: 'stored', options, policy: () => 'off', ignores: () => false, notes: () => [] };
}

/** Counts replicas live only if the subject is a pod. A template's pod has no ReplicaSet, so the status is used. */
function readerOf(api: ApiReads, objects: readonly Manifest[], subject: Manifest | undefined): ObjectReader {
  const live = snapshotReader(api, []);
  const pods = objects.filter((object) => isStoredPod(object) && fieldAt(object, 'status.phase') !== 'Failed');
  return new ObjectReader(subject ? [...objects, subject] : objects, {
    owner: async (where, ref, context) => (!subject && wasListed(ref) ? 'missing' : live.owner(where, ref, context)),
    namespaceAnnotations: (...read) => live.namespaceAnnotations(...read),
    minorVersion: (...read) => live.minorVersion(...read),
    pods: pods.length > 0 ? podsReaderOf(pods) : undefined,
    podAnnotations: pods.length > 0 ? undefined : (...read) => live.podAnnotations(...read),
    replicas: subject && isCore(subject, 'Pod') ? (...read) => live.replicas(...read) : undefined,
  });
}

/** Whether an owner missing from the lists does not exist. A ReplicaSet or Job may just be newer than its list. */
const wasListed = (ref: OwnerRef): boolean => !!builtInOwner(ref) && ref.kind !== 'ReplicaSet' && ref.kind !== 'Job';

/** Finds pods in the list, with no further read: all pods were listed, so a pod that is not there does not exist. */
function podsReaderOf(pods: readonly Manifest[]): ObjectReader['pods'] {
  const index = new LabelIndex<Manifest>();
  for (const pod of pods) index.add(pod.metadata.namespace ?? '', labelsOf(pod), pod);
  return async (namespace, selector) => Array.from(index.matching(namespace, selector), runningPodOf);
}

function registrationNotes(ours: readonly Webhook[] | undefined, ignored: string | false): Note[] {
  if (!ours) {
    const message =
      'you may not read webhook configurations, so the webhook is assumed to be registered and the policy off';
    return [{ code: 'webhooks-unreadable', message }];
  }
  if (ours.length === 0) {
    const message = 'the webhook is not registered, so none of this happens: run `vpa-webhook doctor`';
    return [{ code: 'not-registered', message }];
  }
  if (ours.every(isPaused))
    return [{ code: 'paused', message: 'the webhook is paused, so none of this happens until `vpa-webhook resume`' }];
  const message = `the webhook does not select namespace ${ignored}, so none of this happens`;
  return ignored ? [{ code: 'namespace-not-selected', message }] : [];
}

const object = z.looseObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.looseObject({ name: z.string() }),
});

async function fetchSubject(
  api: ApiReads,
  { type, name }: WantedObject,
  namespace: string | undefined,
  deadline: number,
): Promise<Manifest> {
  const kind =
    BUILT_IN.find((each) => isOfType(type, each, [each.plural, each.shortName])) ??
    (await allServedKinds(api, deadline)).find((each) => isOfType(type, each, [each.plural, ...each.shortNames]));
  if (!kind) throw new Error(`the cluster has no kind "${type}"`);
  const json = await api.get({ apiVersion: kind.apiVersion, plural: kind.plural, namespace, name }, deadline);
  if (json === undefined) throw new Error(`${kind.kind}/${name} does not exist in namespace ${namespace}`);
  return parse(object, json, `${kind.kind}/${name}`);
}
