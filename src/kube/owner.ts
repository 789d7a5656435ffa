import * as z from 'zod/mini';
import { groupOf } from './names.ts';
import { requirements, type Sizes, toSizes } from './resources.ts';
import { lenient, listOf, optional, ourAnnotations, parse, stringMap } from './schema.ts';
import { type Labels, labelSelector, parseSelector, type Selector, selectorOf } from './selector.ts';

export interface OwnerRef {
  readonly apiVersion: string;
  readonly kind: string;
  readonly name: string;
  readonly uid?: string;
}

/** The fields of a pod's owner, such as a ReplicaSet or a Deployment, that sizing reads. */
export interface Owner {
  readonly controller?: OwnerRef;
  /** Undefined for a custom owner whose /scale has no usable selector. */
  readonly selector?: Selector;
  /** The owner's desired number of replicas, and the number in its status. */
  readonly replicas: { readonly wanted: number; readonly current: number };
  /** How many extra pods a rolling update may create. Only a Deployment or a DaemonSet has it. */
  readonly maxSurge?: number;
  /** The update strategy is `OnDelete`. */
  readonly updatesOnDelete?: boolean;
  /** Only the `vpa-webhook.io/` annotations. A custom owner has none, because /scale does not show them. */
  readonly annotations?: Labels;
  /** The sizes in the pod template, by container name. */
  readonly template?: ReadonlyMap<string, Sizes>;
}

export interface BuiltInOwner {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly shortName?: string;
}

export const BUILT_IN_OWNERS: readonly BuiltInOwner[] = [
  { apiVersion: 'apps/v1', kind: 'Deployment', plural: 'deployments', shortName: 'deploy' },
  { apiVersion: 'apps/v1', kind: 'ReplicaSet', plural: 'replicasets', shortName: 'rs' },
  { apiVersion: 'apps/v1', kind: 'StatefulSet', plural: 'statefulsets', shortName: 'sts' },
  { apiVersion: 'apps/v1', kind: 'DaemonSet', plural: 'daemonsets', shortName: 'ds' },
  { apiVersion: 'v1', kind: 'ReplicationController', plural: 'replicationcontrollers', shortName: 'rc' },
  { apiVersion: 'batch/v1', kind: 'Job', plural: 'jobs' },
  { apiVersion: 'batch/v1', kind: 'CronJob', plural: 'cronjobs', shortName: 'cj' },
];

/** Matches the group as well as the kind: OpenKruise and Volcano have a StatefulSet and a Job of their own. */
export function builtInOwner({ apiVersion, kind }: Pick<OwnerRef, 'apiVersion' | 'kind'>): BuiltInOwner | undefined {
  return BUILT_IN_OWNERS.find((owner) => owner.kind === kind && groupOf(owner.apiVersion) === groupOf(apiVersion));
}

/** `shop` for a ReplicaSet named `shop-5d8f7c9b6d`. It is a guess: only the ReplicaSet can say who owns it. */
export function deploymentNameOf(replicaSet: string): string | undefined {
  return /^(.*[a-z0-9])-[a-z0-9]+$/.exec(replicaSet)?.[1];
}

export function nameOf({ kind, name }: Pick<OwnerRef, 'kind' | 'name'>): string {
  return `${kind}/${name}`;
}

/** Parses `ownerReferences`, and keeps only the controller's reference. */
export const controllerRef = optional(
  z.pipe(
    listOf(
      z.object({
        apiVersion: z.string(),
        kind: z.string(),
        name: z.string(),
        uid: optional(z.string()),
        controller: optional(z.boolean()),
      }),
    ),
    z.transform((refs): OwnerRef | undefined => refs.find((ref) => ref.controller)),
  ),
);

const count = optional(z.number());
const metadata = z.object({ ownerReferences: controllerRef });

const rollout = optional(
  z.object({
    type: optional(z.string()),
    rollingUpdate: optional(z.object({ maxSurge: optional(z.union([z.number(), z.string()])) })),
  }),
);

/** Parses a pod template, and keeps only its containers' sizes, by name. */
export const podTemplateSizes = z.pipe(
  z.object({ spec: z.object({ containers: listOf(z.object({ name: z.string(), resources: requirements })) }) }),
  z.transform(({ spec }) => new Map(spec.containers.map(({ name, resources }) => [name, toSizes(resources)]))),
);

const workload = z.object({
  metadata: z.extend(metadata, { annotations: lenient(ourAnnotations) }),
  spec: z.object({
    replicas: count,
    parallelism: count,
    completions: count,
    strategy: rollout,
    updateStrategy: rollout,
    template: lenient(podTemplateSizes),
  }),
  status: optional(
    z.object({
      replicas: count,
      desiredNumberScheduled: count,
      currentNumberScheduled: count,
      // A Job counts its active pods here, and a CronJob lists its Jobs.
      active: optional(z.union([z.number(), z.array(z.unknown())])),
      succeeded: count,
    }),
  ),
});
const selectorInSpec = z.object({ spec: z.object({ selector: labelSelector }) });
const labelsInSpec = z.object({ spec: z.object({ selector: stringMap }) });
const podLabels = z.object({ template: z.object({ metadata: optional(z.object({ labels: optional(stringMap) })) }) });
const labelsInJobTemplate = z.object({ spec: z.object({ jobTemplate: z.object({ spec: podLabels }) }) });

export function parseBuiltInOwner(ref: OwnerRef, json: unknown): Owner {
  const object = parse(workload, json, nameOf(ref));
  const replicas = builtInReplicas(ref.kind, object);
  return {
    controller: object.metadata.ownerReferences,
    annotations: object.metadata.annotations,
    selector: builtInSelector(ref, json),
    replicas,
    maxSurge: maxSurgeOf(ref.kind, object, replicas.wanted),
    updatesOnDelete: object.spec.updateStrategy?.type === 'OnDelete',
    template: object.spec.template,
  };
}

function maxSurgeOf(kind: string, { spec }: z.infer<typeof workload>, wanted: number): number | undefined {
  if (kind !== 'Deployment' && kind !== 'DaemonSet') return undefined;
  const { type = 'RollingUpdate', rollingUpdate } = (kind === 'Deployment' ? spec.strategy : spec.updateStrategy) ?? {};
  if (type !== 'RollingUpdate') return undefined;
  const surge = rollingUpdate?.maxSurge ?? (kind === 'Deployment' ? '25%' : 0);
  const pods = typeof surge === 'number' ? surge : (Number.parseInt(surge, 10) * wanted) / 100;
  return Math.min(Math.ceil(pods) || 0, wanted);
}

function builtInSelector(ref: OwnerRef, json: unknown): Selector {
  const what = nameOf(ref);
  if (ref.kind === 'ReplicationController') return selectorOf(parse(labelsInSpec, json, what).spec.selector);
  if (ref.kind !== 'CronJob') return parse(selectorInSpec, json, what).spec.selector;
  return selectorOf(parse(labelsInJobTemplate, json, what).spec.jobTemplate.spec.template.metadata?.labels);
}

function builtInReplicas(kind: string, { spec, status = {} }: z.infer<typeof workload>): Owner['replicas'] {
  if (kind === 'DaemonSet') {
    return { wanted: status.desiredNumberScheduled ?? 0, current: status.currentNumberScheduled ?? 0 };
  }
  if (kind !== 'Job') return { wanted: spec.replicas ?? 1, current: status.replicas ?? 0 };
  const current = typeof status.active === 'number' ? status.active : 0;
  // With no `completions`, a Job makes no more pods once one has succeeded.
  const ofQueue = status.succeeded ? current : Number.POSITIVE_INFINITY;
  const unfinished = spec.completions === undefined ? ofQueue : spec.completions - (status.succeeded ?? 0);
  return { wanted: Math.min(spec.parallelism ?? 1, unfinished), current };
}

const scale = z.object({
  metadata: optional(metadata),
  spec: optional(z.object({ replicas: count })),
  status: optional(z.object({ replicas: count, selector: optional(z.string()) })),
});

/** The labels that tell one revision of a workload's pods from another. */
export const REVISION_LABEL = /pod-template-hash$|^controller-revision-hash$/;

export function parseScale(ref: OwnerRef, json: unknown): Owner {
  const { metadata, spec, status } = parse(scale, json, `the /scale of ${nameOf(ref)}`);
  const selector = parseSelector(status?.selector ?? '');
  return {
    controller: metadata?.ownerReferences,
    // During a blue/green rollout /scale still selects the old revision, and the new one should be sized too.
    selector: selector?.length ? selector.filter(({ key }) => !REVISION_LABEL.test(key)) : undefined,
    replicas: { wanted: spec?.replicas ?? 0, current: status?.replicas ?? 0 },
  };
}
