import * as z from 'zod/mini';
import { decide } from '../admission/decide.ts';
import { inScope, type NamespaceScope } from '../admission/scope.ts';
import type { ApiReads } from '../cluster/client/api.ts';
import type { ObjectReader } from '../cluster/readers/object-reader.ts';
import { listObjects, listRules, wholeClusterReader } from '../cluster/readers/snapshot.ts';
import { MalformedError, messageOf } from '../errors.ts';
import { withDefaults } from '../kube/defaults.ts';
import type { Manifest } from '../kube/manifest.ts';
import { BUILT_IN_OWNERS, controllerRef, deploymentNameOf, nameOf } from '../kube/owner.ts';
import { parsePod } from '../kube/pod.ts';
import { parse } from '../kube/schema.ts';
import { podFromTemplate, refTo } from '../kube/template.ts';
import type { PreparedSizing, PreparedSizings } from '../manifests/sizing-table.ts';
import { scopeOf, sizingOf } from '../settings/sizing.ts';
import type { SettingsOf } from '../settings/table.ts';
import { toCandidate } from '../vpa/match.ts';
import { isVpa, type SizingOptions } from '../vpa/vpa.ts';
import { isNamedByItsPods, prepareSizing, tableKeyOf, whyWithheld } from './prepare.ts';

interface TablePlan {
  /** The SizingTables' entries by namespace. A namespace with no entries is left out. */
  readonly tables: ReadonlyMap<string, PreparedSizings>;
  /** Workloads that are left to the webhook because of an error. */
  readonly notes: readonly string[];
}

// etcd accepts objects of up to 1.5 MiB, and the SizingTable has metadata too.
const MAX_TABLE_BYTES = 1_200_000;

/** Runs the webhook's own decision on the pod template of each VPA's target. */
export async function planTables(api: ApiReads, settings: SettingsOf<'sync'>, deadline: number): Promise<TablePlan> {
  const { reader, workloads } = await readTargets(api, scopeOf(settings), deadline);
  const options = sizingOf(settings);
  const tables = new Map<string, Record<string, PreparedSizing>>();
  const bytes = new Map<string, number>();
  const notes: string[] = [];

  for (const workload of workloads) {
    const { namespace = '' } = workload.metadata;
    const key = tableKeyOf(refTo(workload));
    try {
      const answer = await answerFor(workload, reader, options, deadline);
      if (!answer) continue;
      const size = (bytes.get(namespace) ?? 0) + key.length + JSON.stringify(answer).length;
      if (size > MAX_TABLE_BYTES) throw new MalformedError("the namespace's table is full");
      bytes.set(namespace, size);
      tables.set(namespace, Object.assign(tables.get(namespace) ?? {}, { [key]: answer }));
    } catch (error) {
      notes.push(`${namespace}/${nameOf(refTo(workload))}: ${messageOf(error)}`);
    }
  }
  return { tables, notes };
}

async function answerFor(
  workload: Manifest,
  reader: ObjectReader,
  options: SizingOptions,
  deadline: number,
): Promise<PreparedSizing | undefined> {
  const { namespace = '' } = workload.metadata;
  const template = podFromTemplate(workload);
  if (!template) return undefined;
  const pod = parsePod(withDefaults(template, reader.all(namespace, '', 'LimitRange'), 'stored'));
  const decision = await decide(pod, namespace, reader, options, { deadline, stale: [] });
  return decision.kind === 'matched' && !whyWithheld(decision) ? prepareSizing(pod, decision) : undefined;
}

/** Reads every VPA's target with a few cluster-wide lists, and no read for each workload. */
async function readTargets(
  api: ApiReads,
  scope: NamespaceScope,
  deadline: number,
): Promise<{ reader: ObjectReader; workloads: Manifest[] }> {
  const rules = (await listRules(api, undefined, deadline)).filter(({ metadata }) =>
    inScope(scope, metadata.namespace ?? ''),
  );
  const targets = rules.filter(isVpa).flatMap((vpa) => {
    const target = toCandidate(vpa)?.target;
    return target ? [{ kind: target.kind, key: `${vpa.metadata.namespace}/${nameOf(target)}` }] : [];
  });
  const keys = new Set(targets.map(({ key }) => key));
  const kinds = BUILT_IN_OWNERS.filter(
    (owner) => isNamedByItsPods({ ...owner, name: '' }) && targets.some(({ kind }) => kind === owner.kind),
  );

  const [named, ...lists] = await Promise.all([
    kinds.some(({ kind }) => kind === 'Deployment')
      ? deploymentsNamedByTheirPods(api, deadline)
      : new Map<string, boolean>(),
    ...kinds.map((kind) =>
      listObjects(api, kind, undefined, deadline, (each) =>
        keys.has(`${each.metadata.namespace}/${nameOf(refTo(each))}`),
      ),
    ),
  ]);
  const listed = lists.flat();
  const workloads = listed.filter(
    ({ kind, metadata }) => kind !== 'Deployment' || named.get(`${metadata.namespace}/${metadata.name}`),
  );
  return { reader: wholeClusterReader(api, [...rules, ...listed]), workloads };
}

const replicaSet = z.object({
  metadata: z.object({ name: z.string(), namespace: z.string(), ownerReferences: controllerRef }),
});

/**
 * The policy takes ReplicaSet `shop-5d8f` to belong to Deployment `shop`. That is safe only for a Deployment
 * that has such a ReplicaSet, and owns every ReplicaSet with such a name.
 */
async function deploymentsNamedByTheirPods(api: ApiReads, deadline: number): Promise<Map<string, boolean>> {
  const named = new Map<string, boolean>();
  const note = (item: unknown): void => {
    const { name, namespace, ownerReferences: owner } = parse(replicaSet, item, 'a ReplicaSet').metadata;
    const deployment = deploymentNameOf(name);
    const owned = owner?.apiVersion === 'apps/v1' && owner.kind === 'Deployment' && owner.name === deployment;
    const key = `${namespace}/${deployment}`;
    if (deployment) named.set(key, owned && named.get(key) !== false);
  };
  await api.list({ apiVersion: 'apps/v1', plural: 'replicasets' }, deadline, note, { metadataOnly: true });
  return named;
}
