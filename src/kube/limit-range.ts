import * as z from 'zod/mini';
import { greater, lesser, type Quantity } from './quantity.ts';
import { perResource, type Resource, resourceList, type Sizes } from './resources.ts';
import { optional, parse } from './schema.ts';

const bounds = optional(resourceList);
const item = z.object({
  type: z.string(),
  min: bounds,
  max: bounds,
  default: bounds,
  defaultRequest: bounds,
  maxLimitRequestRatio: bounds,
});
const limitRange = z.object({
  metadata: z.object({ name: z.string() }),
  spec: optional(z.object({ limits: optional(z.array(item)) })),
});

/** One entry of a LimitRange's `spec.limits`. `source` is the LimitRange's name. */
export type LimitRangeItem = Readonly<z.infer<typeof item> & { source: string }>;

export function parseLimitRange(json: unknown): LimitRangeItem[] {
  const { metadata, spec } = parse(limitRange, json, 'a LimitRange');
  return (spec?.limits ?? []).map((limits) => ({ source: metadata.name, ...limits }));
}

export interface MergedRange {
  readonly min?: Quantity;
  readonly max?: Quantity;
  readonly default?: Quantity;
}

/** Merges a namespace's items of one type, as upstream does: the highest min, the lowest max and the last default. */
export function mergeRanges(
  items: readonly LimitRangeItem[],
  type: 'Container' | 'Pod',
  resource: Resource,
): MergedRange {
  let min: Quantity | undefined;
  let max: Quantity | undefined;
  let fallback: Quantity | undefined;
  for (const item of items) {
    if (item.type !== type) continue;
    min = greater(min, item.min?.[resource]);
    max = max ? lesser(max, item.max?.[resource]) : item.max?.[resource];
    fallback = item.default?.[resource] ?? fallback;
  }
  return { min, max, default: fallback };
}

/** A template's sizes as a webhook would receive them: after the API server's defaults, and then LimitRanger's. */
export function withDefaultSizes(sizes: Sizes, items: readonly LimitRangeItem[]): Sizes {
  const ranges = items.filter(({ type }) => type === 'Container');
  return perResource((resource) => {
    const { request, limit } = sizes[resource];
    // The API server defaults a stored LimitRange from its max and min. A LimitRange from a file may lack defaults.
    const limits = ranges.map((each) => each.default?.[resource] ?? each.max?.[resource]);
    const requests = ranges.map((each, at) => each.defaultRequest?.[resource] ?? limits[at] ?? each.min?.[resource]);
    return { request: request ?? limit ?? requests.find(Boolean), limit: limit ?? limits.find(Boolean) };
  });
}
