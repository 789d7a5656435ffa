import * as z from 'zod/mini';
import { builtInOwner, controllerRef, type OwnerRef, podTemplateSizes } from './owner.ts';
import type { Pod } from './pod.ts';
import type { Sizes } from './resources.ts';
import { lenient, listOf, optional, parse, stringMap, time } from './schema.ts';

/** The kinds in which controllers keep a workload's earlier pod templates. */
export const REVISION_KINDS = {
  ReplicaSet: { apiVersion: 'apps/v1', kind: 'ReplicaSet', plural: 'replicasets' },
  ControllerRevision: { apiVersion: 'apps/v1', kind: 'ControllerRevision', plural: 'controllerrevisions' },
  Job: { apiVersion: 'batch/v1', kind: 'Job', plural: 'jobs' },
} as const;
export type RevisionKind = keyof typeof REVISION_KINDS;

const KEPT_IN: Readonly<Record<string, RevisionKind>> = {
  Deployment: 'ReplicaSet',
  ReplicaSet: 'ReplicaSet',
  StatefulSet: 'ControllerRevision',
  DaemonSet: 'ControllerRevision',
  CronJob: 'Job',
  Job: 'Job',
};

/** The kind that holds the earlier templates of this controller, or of the workload that owns it. */
export function revisionKindFor(controller: OwnerRef): RevisionKind | undefined {
  return builtInOwner(controller) && KEPT_IN[controller.kind];
}

/** The name of the revision that a pod was made from. Undefined for a pod that no controller has made yet. */
export function revisionNameOf({ controller, labels }: Pod): string | undefined {
  if (controller?.kind === 'ReplicaSet' || controller?.kind === 'Job') return controller.name;
  const hash = labels.get('controller-revision-hash');
  // For a StatefulSet, the label holds the ControllerRevision's whole name.
  return hash && controller?.kind === 'DaemonSet' ? `${controller.name}-${hash}` : hash;
}

/** One pod template that a workload has had. Times are in milliseconds since the epoch. */
export interface Revision {
  readonly namespace?: string;
  readonly name: string;
  readonly owner?: OwnerRef;
  readonly template: ReadonlyMap<string, Sizes>;
  /** The revision number. A rollback gives an old revision the next number. A Job has no number. */
  readonly number?: number;
  readonly firstNumber?: number;
  readonly createdAt: number;
  /** When the revision was last written, as by a rollback or by scaling. */
  readonly writtenAt: number;
  /** Set only for a ReplicaSet. */
  readonly replicas?: number;
}

const withTemplate = optional(z.object({ replicas: optional(z.number()), template: lenient(podTemplateSizes) }));
const revision = z.object({
  metadata: z.object({
    namespace: optional(z.string()),
    name: z.string(),
    creationTimestamp: time,
    ownerReferences: controllerRef,
    annotations: optional(stringMap),
    managedFields: optional(listOf(z.object({ subresource: optional(z.string()), time }))),
  }),
  spec: withTemplate,
  // Any operator may keep data of its own in a ControllerRevision.
  data: lenient(z.object({ spec: withTemplate })),
  revision: optional(z.number()),
});

export function parseRevision(json: unknown): Revision {
  const { metadata, spec, data, revision: ownNumber } = parse(revision, json, 'a revision of a workload');
  const { namespace, name, creationTimestamp: createdAt = 0, annotations = [], managedFields = [] } = metadata;
  // Deployments and Argo Rollouts use the same annotation names, each under its own prefix.
  const annotated = (suffix: string): number | undefined =>
    Number.parseInt([...annotations].find(([key]) => key.endsWith(`.io/${suffix}`))?.[1] ?? '', 10) || undefined;
  const number = ownNumber ?? annotated('revision');
  const writes = managedFields.filter(({ subresource }) => !subresource).map((each) => each.time ?? 0);
  return {
    namespace,
    name,
    owner: metadata.ownerReferences,
    template: (spec ?? data?.spec)?.template ?? new Map(),
    number,
    firstNumber: annotated('revision-history') ?? number,
    createdAt,
    writtenAt: Math.max(createdAt, ...writes),
    replicas: spec?.replicas,
  };
}

/** One rollout: the revision that a workload changed to, and when. */
export interface TemplateChange {
  readonly revision: Revision;
  readonly at: number;
}

/** The rollouts that a workload's revisions show, oldest first. A revision that was rolled back to appears twice. */
export function rolloutsOf(revisions: readonly Revision[]): TemplateChange[] {
  const ordered = revisions.toSorted((a, b) => (a.number ?? 0) - (b.number ?? 0) || a.createdAt - b.createdAt);
  const rollouts: (TemplateChange & { order: number })[] = [];
  let nextAt = Infinity;
  for (const [index, revision] of [...ordered.entries()].reverse()) {
    const { createdAt, number = 0, firstNumber = 0 } = revision;
    const at = Math.max(createdAt, Math.min(nextAt, lastRolloutOf(revision, ordered[index - 1])));
    rollouts.push({ revision, at, order: number });
    if (at > createdAt || firstNumber < number) rollouts.push({ revision, at: createdAt, order: firstNumber });
    nextAt = at;
  }
  // Timestamps have whole seconds. Jobs have no numbers, but a CronJob names each after its scheduled time.
  return rollouts.sort((a, b) => a.at - b.at || a.order - b.order || (a.revision.name < b.revision.name ? -1 : 1));
}

/** Kubernetes records no time for a rollback, so the time of the revision's last write stands in for it. */
function lastRolloutOf(revision: Revision, previous: Revision | undefined): number {
  const { replicas, number, firstNumber, createdAt, writtenAt } = revision;
  if (replicas === undefined) return number === undefined ? createdAt : writtenAt;
  if (firstNumber === number) return createdAt;
  // Scaling also updates a ReplicaSet. The previous ReplicaSet was last updated when the rollback scaled it to zero.
  return previous?.replicas === 0 ? Math.min(writtenAt, previous.writtenAt) : writtenAt;
}
