import * as z from 'zod/mini';
import { columnOf } from './constraints.ts';
import type { Manifest } from './manifest.ts';
import { containersTotal, parsePod } from './pod.ts';
import { asStored, formatQuantity, nanosOf, parseQuantity } from './quantity.ts';
import { RESOURCES, type Side } from './resources.ts';
import { amount, optional, parse } from './schema.ts';

// The defaults that the API server and its admission plugins give to a pod's resources.

type Amounts = Record<string, string>;

/** Leaves a quantity's text unchanged. The API server has already put a stored template in canonical form. */
const asGiven = z.pipe(z.union([z.string(), z.number()]), z.transform(String));
const canonical = z.pipe(
  amount,
  z.transform((quantity) => formatQuantity(asStored(quantity))),
);

function schemasFor(quantity: z.ZodMiniType<string>) {
  const amounts = optional(z.record(z.string(), optional(quantity)));
  const resources = optional(z.looseObject({ requests: amounts, limits: amounts }));
  const containers = z.array(z.looseObject({ resources }));
  const item = z.object({ type: z.string(), min: amounts, max: amounts, default: amounts, defaultRequest: amounts });
  return {
    pod: z.object({ spec: z.looseObject({ containers, initContainers: optional(containers), resources }) }),
    limitRange: z.object({ spec: optional(z.object({ limits: optional(z.array(item)) })) }),
  };
}

const SCHEMAS = { stored: schemasFor(asGiven), written: schemasFor(canonical) };

/** Later lists win. A quantity left empty in YAML is zero to the API server. */
function merge(...lists: (Partial<Amounts> | undefined)[]): Amounts | undefined {
  const entries = lists.flatMap((list) => Object.entries(list ?? {}).map(([name, text]) => [name, text ?? '0']));
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** From this minor version, the API server defaults pod-level requests after webhooks, and also defaults limits. */
const FILLS_POD_LEVEL_LATE = 37;

/**
 * The pod as a webhook would receive it. `origin` is `stored` for objects from an API server, and `written` for objects
 * from files, whose quantities are not yet canonical. `minor` is the API server's minor version, if that is known.
 */
export function withDefaults(
  pod: Manifest,
  limitRanges: readonly Manifest[],
  origin: 'stored' | 'written',
  minor = 0,
): Manifest {
  const schemas = SCHEMAS[origin];
  const { spec } = parse(schemas.pod, pod, 'the pod');
  // The first LimitRange that gives a default wins. Within one LimitRange, the last item wins.
  const items = limitRanges
    .toReversed()
    .flatMap((range) => parse(schemas.limitRange, range, `LimitRange/${range.metadata.name}`).spec?.limits ?? [])
    .filter(({ type }) => type === 'Container');
  const defaultLimits = merge(...items.map((item) => merge(item.max, item.default)));
  const defaultRequests = merge(...items.map((item) => merge(item.min, item.max, item.default, item.defaultRequest)));

  const containers = [...spec.containers, ...(spec.initContainers ?? [])];
  const fillIn = (container: (typeof containers)[number], requests?: Partial<Amounts>, limits?: Amounts): void => {
    const own = container.resources ?? {};
    container.resources = { ...own, requests: merge(requests, own.requests), limits: merge(limits, own.limits) };
  };

  for (const container of containers) fillIn(container, container.resources?.limits);
  const { limits, requests } = spec.resources ?? {};
  if (merge(limits) && minor < FILLS_POD_LEVEL_LATE)
    spec.resources = { ...spec.resources, requests: merge(limits, totals({ ...pod, spec }, 'request'), requests) };
  for (const container of containers) fillIn(container, defaultRequests, defaultLimits);
  // The round trip through JSON drops the fields that are undefined.
  return JSON.parse(JSON.stringify({ ...pod, spec }));
}

/** The pod with the pod-level requests and limits that the API server fills in after the webhooks have answered. */
export function withLateDefaults(pod: Manifest, minor = 0): Manifest {
  const { spec } = parse(SCHEMAS.stored.pod, pod, 'the pod');
  const own = spec.resources ?? {};
  if (minor < FILLS_POD_LEVEL_LATE || !merge(own.limits, own.requests)) return pod;
  const requests = merge(own.limits, totals(pod, 'request'), own.requests) ?? {};
  const { containers, initContainers } = parsePod(pod);
  const limitTotals = totals(pod, 'limit');
  const filled = RESOURCES.flatMap((resource) => {
    const [request, total] = [requests[resource], limitTotals[resource]];
    const allHaveOne = [...containers, ...initContainers].every(({ sizes }) => sizes[resource].limit);
    if (!request || !total || !allHaveOne) return [];
    return [[resource, nanosOf(parseQuantity(request)) > nanosOf(parseQuantity(total)) ? request : total]];
  });
  const limits = merge(Object.fromEntries(filled), own.limits);
  return { ...pod, spec: { ...spec, resources: { ...own, requests, ...(limits && { limits }) } } };
}

const placement = z.looseObject({
  nodeSelector: optional(z.looseObject({})),
  tolerations: optional(z.array(z.unknown())),
});
const runtimeClass = z.object({
  overhead: optional(z.object({ podFixed: optional(z.record(z.string(), canonical)) })),
  scheduling: optional(placement),
});
const scheduled = z.object({ spec: placement });

/** The pod with its RuntimeClass's overhead, which a quota counts, and that class's node selector and tolerations. */
export function withRuntimeClass(pod: Manifest, json: Manifest): Manifest {
  const { overhead, scheduling } = parse(runtimeClass, json, `RuntimeClass/${json.metadata.name}`);
  const { spec } = parse(scheduled, pod, 'the pod');
  const placed = scheduling && {
    nodeSelector: { ...scheduling.nodeSelector, ...spec.nodeSelector },
    tolerations: [...(spec.tolerations ?? []), ...(scheduling.tolerations ?? [])],
  };
  return { ...pod, spec: { overhead: overhead?.podFixed, ...spec, ...placed } };
}

function totals(json: Manifest, side: Side): Amounts {
  const pod = parsePod(json);
  const all: Amounts = {};
  for (const resource of RESOURCES) {
    const column = columnOf(pod, resource);
    const nanos = containersTotal(pod, resource, side, column);
    const format = column.find((size) => size[side])?.[side]?.format ?? 'DecimalSI';
    if (nanos !== undefined) all[resource] = formatQuantity(asStored({ nanos, format }));
  }
  return all;
}
