import type { ApiReads } from '../../cluster/client/api.ts';
import { allServedKinds } from '../../cluster/client/discovery.ts';
import { HPAS, NAMESPACES, PODS, UNFINISHED } from '../../cluster/readers/collections.ts';
import { type Collection, listRules, listSlim } from '../../cluster/readers/snapshot.ts';
import { messageOf } from '../../errors.ts';
import { findUpstream, type Upstream, upstreamAmong } from '../../installation/updater.ts';
import type { Manifest } from '../../kube/manifest.ts';
import { isDnsSubdomain } from '../../kube/names.ts';
import { BUILT_IN_OWNERS, builtInOwner, nameOf } from '../../kube/owner.ts';
import { REVISION_KINDS } from '../../kube/revisions.ts';
import { fieldAt, podFromTemplate, refTo } from '../../kube/template.ts';
import { type Candidate, toCandidate } from '../../vpa/match.ts';
import { isVpa } from '../../vpa/vpa.ts';
import { hasClaims } from '../claims.ts';
import { configMapsOf } from '../risks/environment.ts';
import { isLocal } from '../risks/volumes.ts';
import type { Live, Note } from '../source.ts';
import { type OrNote, readUpstream, requestedOfNodes } from './live.ts';
import { sharingParts, slimNode, slimPod } from './slim.ts';

export interface Scope {
  readonly api: ApiReads;
  /** Undefined for all namespaces. */
  readonly namespace?: string;
  readonly deadline: number;
}

export interface ListRequest extends Scope {
  /** If true, failing to list the built-in workloads is an error. Otherwise it is only a note. */
  readonly needsWorkloads: boolean;
  readonly withPods?: boolean;
  readonly onProgress?: (done: number, total: number) => void;
}

const NODES = { apiVersion: 'v1', kind: 'Node', plural: 'nodes' };
const RUNTIME_CLASSES = { apiVersion: 'node.k8s.io/v1', kind: 'RuntimeClass', plural: 'runtimeclasses' };
const BUDGETS = { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', plural: 'poddisruptionbudgets' };
const CONFIG_MAPS = { apiVersion: 'v1', kind: 'ConfigMap', plural: 'configmaps' };
const VOLUMES = { apiVersion: 'v1', kind: 'PersistentVolume', plural: 'persistentvolumes' };

/** What to keep of a listed object. Undefined to drop it. */
type Slim = (object: Manifest) => Manifest | undefined;
const whole: Slim = (object) => object;

function list(
  { api, namespace, deadline }: Scope,
  kind: Collection,
  slim = whole,
  selector?: string,
): Promise<Manifest[]> {
  const isClusterScoped = [NAMESPACES, NODES, RUNTIME_CLASSES, VOLUMES].includes(kind);
  return listSlim(api, kind, isClusterScoped ? undefined : namespace, deadline, slim, selector);
}

async function listAll(scope: Scope, kinds: readonly Collection[], slim = whole): Promise<Manifest[]> {
  return (await Promise.all(kinds.map((kind) => list(scope, kind, slim)))).flat();
}

/** The built-in workloads with their unfinished pods, VPAs, LimitRanges and quotas. Rejects if one cannot be listed. */
export async function listWorkloads(scope: Scope): Promise<Manifest[]> {
  const rules = listRules(scope.api, scope.namespace, scope.deadline);
  return (await Promise.all([rules, listAll(scope, BUILT_IN_OWNERS), list(scope, PODS, whole, UNFINISHED)])).flat();
}

/** Reads a cluster in a few list calls, with no call per workload. If an optional list fails, a note says so. */
export async function listCluster(request: ListRequest): Promise<{ objects: Manifest[]; live: Live; notes: Note[] }> {
  const { api, namespace, deadline, needsWorkloads, withPods, onProgress } = request;
  const notes: Note[] = [];
  const orNote: OrNote = (loss, read) =>
    read.catch((error: unknown) => {
      notes.push({ code: 'not-listed', message: `${loss}: ${messageOf(error)}` });
      return undefined;
    });
  const unlisted = new Set<string>();
  const tracked = (kind: Collection, slim?: Slim, selector?: string): Promise<Manifest[]> =>
    list(request, kind, slim, selector).catch((error: unknown) => {
      unlisted.add(kind.kind);
      throw error;
    });
  const shared = sharingParts();
  const rules = listRules(api, namespace, deadline);
  const workloads = listAll(request, BUILT_IN_OWNERS, shared);
  const known = Promise.all([rules, workloads.catch(() => [])]).then((all) => all.flat());
  const slimAndShared: Slim = (pod) => {
    const slim = slimPod(pod);
    return slim && shared(slim);
  };
  const pods = withPods ? orNote('templates stand in for pods', tracked(PODS, slimAndShared)) : undefined;
  const volumes = orNote(
    'the nodes that a volume ties a pod to are not seen',
    known.then(async (all) => listVolumes(request, all.concat((await pods) ?? []))),
  );
  const lists = [
    rules,
    needsWorkloads ? workloads : orNote('near matches and templates may be missed', workloads),
    orNote(
      'custom workloads are left out',
      known.then((all) => listCustomTargets(request, all)),
    ),
    // Workloads in other namespaces only help to explain a wrong targetRef, so a failure is ignored.
    workloads.then(async () => (namespace ? listNamesakes(request, await known) : [])).catch(() => []),
    // If this list fails, the reader gets each Namespace once, and the decision reports if that is forbidden too.
    tracked(NAMESPACES, whole, namespace && `metadata.name=${namespace}`).catch(() => []),
    orNote('pods are not checked against nodes', tracked(NODES, slimNode)),
    orNote('HPAs are not checked', tracked(HPAS)),
    orNote(
      "a raise in a StatefulSet's or DaemonSet's template is not seen",
      tracked(REVISION_KINDS.ControllerRevision),
    ),
    orNote('disruption budgets are not checked', tracked(BUDGETS)),
    orNote(
      'a heap that a ConfigMap sets is not seen',
      known.then((all) => listConfigMaps(request, all)),
    ),
    orNote("a RuntimeClass's overhead is not counted", tracked(RUNTIME_CLASSES)),
    volumes,
    ...(pods ? [pods] : []),
  ];
  // The updater and the recommender may run in any namespace. A user may be allowed to list only Deployments there.
  const search = (): Promise<Upstream> =>
    findUpstream(api, deadline, { kinds: ['Deployment', 'StatefulSet', 'DaemonSet'] }).catch(() =>
      findUpstream(api, deadline),
    );
  const upstream = namespace
    ? search()
    : workloads.then(async (all) => upstreamAmong([...all, ...((await pods) ?? [])]), search);
  const requestedIfTiedToNodes = async (): Promise<Live['requested']> => {
    const isTied = targetsIn(await rules).some(({ kind }) => kind === 'DaemonSet') || (await volumes)?.some(isLocal);
    const loss = 'what the nodes of a DaemonSet or a local volume have left is not checked';
    return isTied ? orNote(loss, requestedOfNodes(api, deadline)) : undefined;
  };
  let done = 0;
  const [objects, components, requested] = await Promise.all([
    Promise.all(lists.map((each) => each.finally(() => onProgress?.(++done, lists.length)))),
    readUpstream(api, upstream, deadline, orNote),
    requestedIfTiedToNodes(),
  ]);
  return {
    objects: objects.flatMap((each) => each ?? []),
    live: { ...components, requested, unlisted },
    notes: notes.sort((a, b) => (a.message < b.message ? -1 : 1)),
  };
}

/** The objects of each scalable kind that a VPA targets, or would if its apiVersion and letter case were right. */
async function listCustomTargets(scope: Scope, objects: readonly Manifest[]): Promise<Manifest[]> {
  const targets = targetsIn(objects);
  const custom = targets.filter(({ apiVersion = 'apps/v1', kind }) => !builtInOwner({ apiVersion, kind }));
  const named = new Set(custom.map(({ kind }) => kind.toLowerCase()));
  // A Deployment that is scaled to zero may be lending its template to an Argo Rollout.
  if (objects.some((each) => each.kind === 'Deployment' && fieldAt(each, 'spec.replicas') === 0)) named.add('rollout');
  if (named.size === 0) return [];
  const kinds: Collection[] = (await allServedKinds(scope.api, scope.deadline)).filter(
    (served) => served.scalable && named.has(served.kind.toLowerCase()) && !builtInOwner(served),
  );
  // If a kind cannot be listed, the others are still used. Its VPAs are then checked through its /scale.
  const lists = await Promise.allSettled(kinds.map((kind) => list(scope, kind)));
  const [first] = lists;
  if (first?.status === 'rejected' && lists.every(({ status }) => status === 'rejected')) throw first.reason;
  return lists.flatMap((each) => (each.status === 'fulfilled' ? each.value : []));
}

/** The ConfigMaps that the workloads take variables from. */
async function listConfigMaps(scope: Scope, workloads: readonly Manifest[]): Promise<Manifest[]> {
  const used = new Set(
    workloads.flatMap((workload) =>
      configMapsOf(podFromTemplate(workload)).map((name) => `${workload.metadata.namespace}/${name}`),
    ),
  );
  const ifUsed: Slim = (each) => (used.has(`${each.metadata.namespace}/${each.metadata.name}`) ? each : undefined);
  return used.size > 0 ? list(scope, CONFIG_MAPS, ifUsed) : [];
}

/** The bound PersistentVolumes of namespaces whose workloads or pods use a PVC. Keeps claimRef and nodeAffinity. */
async function listVolumes(scope: Scope, workloads: readonly Manifest[]): Promise<Manifest[]> {
  const namespaces = new Set<unknown>(workloads.filter(hasClaims).map(({ metadata }) => metadata.namespace));
  const slim: Slim = ({ spec, ...volume }) => {
    const [claimRef, nodeAffinity] = [fieldAt(spec, 'claimRef'), fieldAt(spec, 'nodeAffinity')];
    return namespaces.has(fieldAt(claimRef, 'namespace')) ? { ...volume, spec: { claimRef, nodeAffinity } } : undefined;
  };
  return namespaces.size > 0 ? list(scope, VOLUMES, slim) : [];
}

const MAX_NAMESAKE_LISTS = 10;

/** For VPA targets that are missing from `objects`, the built-in workloads of the same name in any namespace. */
async function listNamesakes(scope: Scope, objects: readonly Manifest[]): Promise<Manifest[]> {
  const present = new Set(objects.map((object) => nameOf(refTo(object))));
  const lost = targetsIn(objects).flatMap(({ kind, name }) => {
    const collection = BUILT_IN_OWNERS.find((each) => each.kind === kind);
    return collection && isDnsSubdomain(name) && !present.has(nameOf({ kind, name })) ? [{ collection, name }] : [];
  });
  const lists = lost
    .slice(0, MAX_NAMESAKE_LISTS)
    .map(({ collection, name }) =>
      list({ ...scope, namespace: undefined }, collection, whole, `metadata.name=${name}`),
    );
  return (await Promise.all(lists)).flat();
}

function targetsIn(objects: readonly Manifest[]): Candidate['target'][] {
  return objects.filter(isVpa).flatMap((vpa) => toCandidate(vpa)?.target ?? []);
}
