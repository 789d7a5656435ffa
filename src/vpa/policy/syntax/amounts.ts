import { formatAsWritten, parseQuantity, type Quantity } from '../../../kube/quantity.ts';
import {
  hintIfFractional,
  perResource,
  RESOURCES,
  type Resource,
  type ResourceList,
  UNIT,
  unitsOf,
} from '../../../kube/resources.ts';
import { commaSeparated, pairsIn, quoted, type Syntax } from './syntax.ts';

/** An amount, or a percentage of the amount in the pod's manifest. */
export type Bound = Quantity | { readonly percent: bigint };

export interface Bounds {
  readonly min?: Bound;
  readonly max?: Bound;
}

const MAX_PERCENT = 10_000;

export const AMOUNT_PATTERN = String.raw`\s*=\s*[0-9.]+[a-zA-Z]{0,2}`;
export const BOUND_PATTERN = String.raw`(min|max)(${AMOUNT_PATTERN}|\s*=\s*[0-9]+%)`;

export function toAmount(resource: Resource, name: string, text = '', least = 1n): Quantity {
  const quantity = /^[\d.]{1,20}[a-zA-Z]{0,2}$/.test(text) && /\d/.test(text) ? parseQuantity(text) : undefined;
  const hint = quantity && hintIfFractional(quantity, resource);
  if (quantity && quantity.nanos >= least && !hint) return quantity;
  const example = resource === 'cpu' ? 'millicores, such as 500m or 2' : 'bytes, such as 512Mi or 2Gi';
  const rule = `${least > 0n ? 'above 0 and ' : ''}in whole ${example}`;
  throw new RangeError(`${name} must be ${rule}, not ${quoted(text)}${hint ? `; ${hint}` : ''}`);
}

function toBound(resource: Resource, name: string, text = ''): Bound {
  if (!text.endsWith('%')) return toAmount(resource, name, text);
  const percent = /^\d+%$/.test(text) ? Number.parseInt(text, 10) : 0;
  if (percent >= 1 && percent <= MAX_PERCENT) return { percent: BigInt(percent) };
  throw new RangeError(`${name} must be a whole percentage from 1 to ${MAX_PERCENT}, not ${quoted(text)}`);
}

export function toBounds(resource: Resource, pairs: ReadonlyMap<string, string | undefined>): Bounds {
  const [min, max] = ['min', 'max'].map((name) =>
    pairs.has(name) ? toBound(resource, name, pairs.get(name)) : undefined,
  );
  const sizeOf = (bound: Bound): bigint => ('percent' in bound ? bound.percent : bound.nanos);
  if (min && max && 'percent' in min === 'percent' in max && sizeOf(min) > sizeOf(max))
    throw new RangeError(`min (${formatBound(min)}) must not be above max (${formatBound(max)})`);
  return { min, max };
}

function formatBound(bound: Bound): string {
  return 'percent' in bound ? `${bound.percent}%` : formatAsWritten(bound);
}

export function formatBounds({ min, max }: Bounds): string {
  return [min && `min=${formatBound(min)}`, max && `max=${formatBound(max)}`].filter(Boolean).join();
}

/** Resolves a min or max to a quantity. Undefined for a percentage if the manifest sets no amount. */
export function amountOf(
  bound: Bound | undefined,
  written: Quantity | undefined,
  resource: Resource,
): Quantity | undefined {
  if (!bound || !('percent' in bound)) return bound;
  const units = written ? (unitsOf(written, resource) * bound.percent) / 100n : 0n;
  return written && units > 0n ? { nanos: units * UNIT[resource], format: written.format } : undefined;
}

/** Reads `min=50%, max=2`. */
export function bounds(resource: Resource): Syntax<Bounds> {
  return {
    read: (text) => toBounds(resource, pairsIn(text, ['min', 'max'], 'min=B, max=B or both')),
    format: formatBounds,
    placeholder: 'min=B,max=B',
    schema: { pattern: commaSeparated(BOUND_PATTERN) },
  };
}

/** Reads `cpu=4, memory=8Gi`. */
export const podTotals: Syntax<ResourceList> = {
  read: (text) => {
    const pairs = pairsIn(text, RESOURCES, 'cpu=Q, memory=Q or both');
    return perResource((each) => (pairs.has(each) ? toAmount(each, each, pairs.get(each)) : undefined));
  },
  format: (totals) =>
    RESOURCES.flatMap((each) => (totals[each] ? [`${each}=${formatAsWritten(totals[each])}`] : [])).join(),
  placeholder: 'cpu=Q,memory=Q',
  schema: { pattern: commaSeparated(`(cpu|memory)${AMOUNT_PATTERN}`) },
};
