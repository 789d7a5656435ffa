import * as z from 'zod/mini';
import { type Pod, peak } from './pod.ts';
import { WHOLE } from './quantity.ts';
import { RESOURCES, type Resource, type Side } from './resources.ts';
import { amount, listOf, mapOf, optional, parse } from './schema.ts';
import { matches, type Requirement, setOperator } from './selector.ts';

export interface Quota {
  readonly name: string;
  /** Each requirement's key is a scope's name. */
  readonly scopes: readonly Requirement[];
  /** The remaining quota for each key, in billionths: `hard` minus `used`. */
  readonly left: ReadonlyMap<string, bigint>;
  readonly hard: ReadonlyMap<string, bigint>;
}

const amounts = optional(z.record(z.string(), amount));
const scopeRequirement = z.object({
  scopeName: z.string(),
  operator: setOperator,
  values: optional(z.array(z.string())),
});
const quota = z.object({
  metadata: z.object({ name: z.string() }),
  spec: optional(
    z.object({
      hard: amounts,
      scopes: optional(z.array(z.string())),
      scopeSelector: optional(z.object({ matchExpressions: optional(z.array(scopeRequirement)) })),
    }),
  ),
  status: optional(z.object({ hard: amounts, used: amounts })),
});

export function parseQuota(json: unknown): Quota {
  const { metadata, spec, status } = parse(quota, json, 'a ResourceQuota');
  const { scopes = [], scopeSelector: { matchExpressions = [] } = {} } = spec ?? {};
  // The API server enforces the status, not the spec. It admits nothing while a key has no `used` yet.
  const hard = Object.entries(status?.hard ?? {});
  const used = new Map(Object.entries(status?.used ?? {}));
  return {
    name: metadata.name,
    scopes: [
      ...scopes.map((key): Requirement => ({ key, operator: 'Exists', values: [] })),
      ...matchExpressions.map(({ scopeName: key, operator, values = [] }) => ({ key, operator, values })),
    ],
    hard: new Map(hard.map(([key, { nanos }]) => [key, nanos])),
    left: new Map(hard.map(([key, { nanos }]) => [key, nanos - (used.get(key)?.nanos ?? nanos)])),
  };
}

/** Scopes are matched like a label selector, with one pseudo-label for each scope that the pod is in. */
export function quotaApplies({ scopes }: Quota, pod: Pod, bestEffort: boolean): boolean {
  if (scopes.length === 0) return true;
  const podScopes = new Map([
    [pod.hasActiveDeadline ? 'Terminating' : 'NotTerminating', ''],
    [bestEffort ? 'BestEffort' : 'NotBestEffort', ''],
  ]);
  if (pod.priorityClassName) podScopes.set('PriorityClass', pod.priorityClassName);
  if (hasCrossNamespaceAffinity(pod)) podScopes.set('CrossNamespacePodAffinity', '');
  return matches(scopes, podScopes);
}

const term = z.object({
  namespaces: optional(z.custom<unknown[]>(Array.isArray)),
  namespaceSelector: optional(z.object({})),
});
const terms = optional(
  z.object({
    requiredDuringSchedulingIgnoredDuringExecution: optional(listOf(term)),
    preferredDuringSchedulingIgnoredDuringExecution: optional(listOf(z.object({ podAffinityTerm: term }))),
  }),
);
const withAffinity = z.object({ affinity: optional(z.object({ podAffinity: terms, podAntiAffinity: terms })) });

function hasCrossNamespaceAffinity(pod: Pod): boolean {
  const { affinity } = parse(withAffinity, pod.rawSpec, 'the pod');
  return [affinity?.podAffinity, affinity?.podAntiAffinity]
    .flatMap((rules) => [
      ...(rules?.requiredDuringSchedulingIgnoredDuringExecution ?? []),
      ...(rules?.preferredDuringSchedulingIgnoredDuringExecution ?? []).map((weighted) => weighted.podAffinityTerm),
    ])
    .some(({ namespaces, namespaceSelector }) => namespaces?.length || namespaceSelector);
}

const COUNTED = new Map<string, { resource: Resource; side: Side }>(
  RESOURCES.flatMap((resource) => [
    [resource, { resource, side: 'request' }],
    [`requests.${resource}`, { resource, side: 'request' }],
    [`limits.${resource}`, { resource, side: 'limit' }],
  ]),
);

/** The resource, and request or limit, that a quota key counts. Undefined unless the key is for CPU or memory. */
export function countedBy(key: string): { resource: Resource; side: Side } | undefined {
  return COUNTED.get(key);
}

const anyRequests = z.array(
  z.object({
    restartPolicy: optional(z.string()),
    resources: optional(z.object({ requests: optional(mapOf(amount, 64)) })),
  }),
);
const withRequests = z.object({ containers: anyRequests, initContainers: optional(anyRequests) });

/** What a pod uses of each key other than CPU or memory, such as `pods` or a GPU. */
export function otherUseOf(pod: Pod): (key: string) => bigint {
  const { containers, initContainers = [] } = parse(withRequests, pod.rawSpec, 'the pod');
  return (key) => {
    if (key === 'pods' || key === 'count/pods') return WHOLE;
    const name = key.replace(/^requests\./, '');
    const init = initContainers.map(({ resources, restartPolicy }) => ({
      amount: resources?.requests?.[name],
      sidecar: restartPolicy === 'Always',
    }));
    const amounts = containers.map(({ resources }) => resources?.requests?.[name]);
    return peak(amounts, init) ?? 0n;
  };
}

/** A quota key, other than CPU or memory, whose remaining quota is too small for the pod. */
export function exhaustedKey(quota: Quota, pod: Pod): string | undefined {
  const use = otherUseOf(pod);
  return [...quota.left].find(([key, left]) => !countedBy(key) && use(key) > 0n && use(key) > left)?.[0];
}
