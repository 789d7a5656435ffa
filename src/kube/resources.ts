import * as z from 'zod/mini';
import { divideUp, formatQuantity, MAX_INT64, MILLI, nanosOf, type Quantity, WHOLE } from './quantity.ts';
import { amount, optional } from './schema.ts';

export const RESOURCES = ['cpu', 'memory'] as const;
export type Resource = (typeof RESOURCES)[number];
export type PerResource<T> = Readonly<Record<Resource, T>>;

export const SIDES = ['request', 'limit'] as const;
export type Side = (typeof SIDES)[number];

/** The request and the limit that a container or a pod has for one resource. */
export type Size = Readonly<Partial<Record<Side, Quantity>>>;
export type Sizes = PerResource<Size>;

/** The smallest step of each resource, in billionths: a millicore and a byte. */
export const UNIT: PerResource<bigint> = { cpu: MILLI, memory: WHOLE };
export const USUAL_FORMAT: PerResource<Quantity['format']> = { cpu: 'DecimalSI', memory: 'BinarySI' };

export const resourceList = z.object({ cpu: optional(amount), memory: optional(amount) });
export type ResourceList = Partial<PerResource<Quantity>>;

export function perResource<T>(make: (resource: Resource) => T): PerResource<T> {
  return { cpu: make('cpu'), memory: make('memory') };
}

/** Whole millicores or bytes, rounded up. */
export function unitsOf(quantity: Quantity, resource: Resource): bigint {
  return divideUp(quantity.nanos, UNIT[resource]);
}

/** The reverse of `unitsOf`, capped at the largest amount that Kubernetes can hold. */
export function fromUnits(units: bigint, resource: Resource, format: Quantity['format']): Quantity {
  return { nanos: (units < MAX_INT64 ? units : MAX_INT64) * UNIT[resource], format };
}

export function sameAmount(a: Quantity | undefined, b: Quantity | undefined): boolean {
  return a?.nanos === b?.nanos;
}

export function sameSize(a: Size, b: Size): boolean {
  return sameAmount(a.request, b.request) && sameAmount(a.limit, b.limit);
}

export function sameSizes(a: Sizes, b: Sizes): boolean {
  return RESOURCES.every((resource) => sameSize(a[resource], b[resource]));
}

export function isZero({ request, limit }: Size): boolean {
  return nanosOf(request) === 0n && nanosOf(limit) === 0n;
}

/** Formats an amount for display: 523Mi, not 548861636. */
export function readable(quantity: Quantity, resource: Resource): string {
  const exact = formatQuantity(resource === 'cpu' ? { nanos: quantity.nanos, format: 'DecimalSI' } : quantity);
  if (resource === 'cpu' || /^\d{1,4}[kKMGTPE]?i?$/.test(exact)) return exact;
  const bytes = Number(quantity.nanos / WHOLE);
  const [suffix, size] = READABLE_UNITS.find(([, unit]) => bytes >= 10 * unit) ?? ['', 1];
  return `${Math.round(bytes / size)}${suffix}`;
}

const READABLE_UNITS = [
  ['Ti', 2 ** 40],
  ['Gi', 2 ** 30],
  ['Mi', 2 ** 20],
  ['Ki', 2 ** 10],
] as const;

const inRange = (amount: Quantity | undefined): boolean =>
  nanosOf(amount) >= 0n && nanosOf(amount) <= MAX_INT64 * WHOLE;
const amounts = optional(
  resourceList.check(z.refine(({ cpu, memory }) => inRange(cpu) && inRange(memory), 'an amount is out of range')),
);

/** A container's or a pod's `resources`. */
export const requirements = optional(z.object({ requests: amounts, limits: amounts }));

export function toSizes(resources: z.infer<typeof requirements>): Sizes {
  return perResource((resource) => ({
    request: resources?.requests?.[resource],
    limit: resources?.limits?.[resource],
  }));
}

/** A hint, only for a fractional millicore or byte. For 1.2Gi: `try 1229Mi, or 1288490189 to the nearest byte`. */
export function hintIfFractional({ nanos, format, text = '' }: Quantity, resource: Resource): string | undefined {
  const unit = UNIT[resource];
  if (nanos % unit === 0n) return undefined;
  // `512m` is a typo for 512Mi. A longer number in `m` is how the API server stores a fraction such as 1.2Gi.
  if (resource === 'memory' && /^\d{1,5}m$/.test(text))
    return `m means thousandths of a byte: try ${text.slice(0, -1)}Mi`;
  const nearest = ((nanos + unit / 2n) / unit) * unit;
  const whole = { nanos: nanos > 0n && nearest === 0n ? unit : nearest, format };
  const [exact, rounded] = [formatQuantity(whole), readable(whole, resource)];
  return exact === rounded || resource === 'cpu' ? `try ${exact}` : `try ${rounded}, or ${exact} to the nearest byte`;
}
