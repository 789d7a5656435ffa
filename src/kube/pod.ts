import * as z from 'zod/mini';
import { builtInOwner, controllerRef, type OwnerRef } from './owner.ts';
import { larger, nanosOf, type Quantity, sumBy } from './quantity.ts';
import {
  RESOURCES,
  type Resource,
  type ResourceList,
  requirements,
  resourceList,
  type Side,
  type Size,
  type Sizes,
  toSizes,
} from './resources.ts';
import { listOf, optional, parse, stringMap, tryParse } from './schema.ts';
import type { Labels } from './selector.ts';

export interface Container {
  readonly name: string;
  readonly sizes: Sizes;
  /** Which of `resources`, `requests` and `limits` exist in the JSON. A patch must create those that do not. */
  readonly has: Readonly<Record<'resources' | Side, boolean>>;
  /** An init container with `restartPolicy: Always`. */
  readonly sidecar: boolean;
}

/** The fields of a pod that sizing reads. */
export interface Pod {
  /** `metadata.name`, or `generateName` for a pod that has no name yet. */
  readonly name: string;
  readonly labels: Labels;
  readonly annotations?: ReadonlyMap<string, string>;
  readonly controller?: OwnerRef;
  readonly containers: readonly Container[];
  readonly initContainers: readonly Container[];
  /** `spec.resources`. Quotas and LimitRanges use a pod-level amount, if set, instead of the containers' total. */
  readonly podLevel: Sizes;
  readonly overhead: ResourceList;
  readonly priorityClassName?: string;
  /** `activeDeadlineSeconds` is set, which puts the pod in a quota's scope `Terminating`. */
  readonly hasActiveDeadline: boolean;
  /** `spec`, unparsed, for fields that are rarely read: heap options, resize policies, and affinity for quota scopes. */
  readonly rawSpec: unknown;
  /** An upper bound on the size of `rawSpec` as JSON. */
  readonly maxSpecBytes?: number;
}

const container = z.object({ name: z.string(), restartPolicy: optional(z.string()), resources: requirements });

// Far more than any real pod has, and few enough that one AdmissionReview cannot tie up the process.
const MAX_CONTAINERS = 256;
const containers = listOf(container, MAX_CONTAINERS).check(
  z.refine((all) => new Set(all.map(({ name }) => name)).size === all.length, 'two containers have one name'),
);

const pod = z.object({
  metadata: z.object({
    name: optional(z.string()),
    generateName: optional(z.string()),
    labels: optional(stringMap),
    annotations: optional(stringMap),
    ownerReferences: controllerRef,
  }),
  spec: z.object({
    containers,
    initContainers: optional(containers),
    resources: requirements,
    overhead: optional(resourceList),
    priorityClassName: optional(z.string()),
    activeDeadlineSeconds: optional(z.number()),
  }),
});

export function parsePod(json: unknown, maxSpecBytes?: number): Pod {
  const { metadata, spec } = parse(pod, json, 'the pod');
  return {
    name: metadata.name || metadata.generateName || '',
    labels: metadata.labels ?? new Map(),
    annotations: metadata.annotations,
    controller: metadata.ownerReferences,
    containers: spec.containers.map(toContainer),
    initContainers: spec.initContainers?.map(toContainer) ?? [],
    podLevel: toSizes(spec.resources),
    overhead: spec.overhead ?? {},
    priorityClassName: spec.priorityClassName,
    hasActiveDeadline: (spec.activeDeadlineSeconds ?? -1) >= 0,
    rawSpec: (json as { spec: unknown }).spec,
    maxSpecBytes,
  };
}

function toContainer({ name, restartPolicy, resources }: z.infer<typeof container>): Container {
  return {
    name,
    sizes: toSizes(resources),
    has: { resources: !!resources, request: !!resources?.requests, limit: !!resources?.limits },
    sidecar: restartPolicy === 'Always',
  };
}

/** The pod with other sizes for its containers. A container keeps its sizes if `sizesOf` returns undefined. */
export function withSizes<P extends Pod>(
  pod: P,
  sizesOf: (container: Container, index: number) => Sizes | undefined,
): P {
  const containers = pod.containers.map((each, index) => ({ ...each, sizes: sizesOf(each, index) ?? each.sizes }));
  return { ...pod, containers };
}

export function indexOfContainer({ containers }: Pod, container: string): number {
  return containers.findIndex(({ name }) => name === container);
}

export function isOfJob({ controller }: Pick<Pod, 'controller'>): boolean {
  return !!controller && builtInOwner(controller)?.kind === 'Job';
}

export function rawContainer({ rawSpec }: Pod, index: number): unknown {
  return (rawSpec as { containers: unknown[] }).containers[index];
}

const resizable = z.object({ resizePolicy: listOf(z.object({ resourceName: z.string(), restartPolicy: z.string() })) });

/** Whether the kubelet restarts a container to resize this resource. */
export function restartsToResize(pod: Pod, index: number, resource: Resource): boolean {
  const policies = tryParse(resizable, rawContainer(pod, index))?.resizePolicy ?? [];
  return policies.some(
    ({ resourceName, restartPolicy }) => resourceName === resource && restartPolicy === 'RestartContainer',
  );
}

export function hasPodLevel({ podLevel }: Pod): boolean {
  return RESOURCES.some((resource) => podLevel[resource].request ?? podLevel[resource].limit);
}

/**
 * The most that a pod's containers use at one time: init containers run one by one, each beside the sidecars
 * that started before it. Undefined if no container states an amount.
 */
export function peak(
  containers: readonly (Quantity | undefined)[],
  initContainers: readonly { readonly amount?: Quantity; readonly sidecar: boolean }[],
): bigint | undefined {
  if (!containers.some(Boolean) && !initContainers.some(({ amount }) => amount)) return undefined;
  let sidecars = 0n;
  let starting = 0n;
  for (const { amount, sidecar } of initContainers) {
    const atOnce = sidecars + nanosOf(amount);
    starting = larger(starting, atOnce);
    if (sidecar) sidecars = atOnce;
  }
  return larger(starting, sidecars + sumBy(containers, nanosOf));
}

/** The `peak` of one resource's requests or limits, if the pod's containers had the sizes in `column`. */
export function containersTotal(pod: Pod, resource: Resource, side: Side, column: readonly Size[]): bigint | undefined {
  const amounts = column.map((size) => size[side]);
  const init = pod.initContainers.map(({ sizes, sidecar }) => ({ amount: sizes[resource][side], sidecar }));
  return peak(amounts, init);
}
