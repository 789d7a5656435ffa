import { type Quantity, WHOLE } from '../../kube/quantity.ts';
import { hintIfFractional, type Resource, UNIT } from '../../kube/resources.ts';
import { readQuantity } from '../../kube/schema.ts';
import { fieldAt } from '../../kube/template.ts';
import { isSet, type Rule } from './spec.ts';

// The rules and tests that every quantity in a VPA shares, each in TypeScript and in CEL.

export const MAX_QUANTITY_LENGTH = 64;

// The CRD's own pattern lets "1e1.5" through, which no client can parse, and "1e999999999", which hangs them.
const SYNTAX = '^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$';
const syntax = new RegExp(SYNTAX);

/** Undefined if the value is absent or malformed. Only `wellFormed` reports a malformed value. */
export function quantityOf(raw: unknown): Quantity | undefined {
  const text = String(raw);
  return text.length <= MAX_QUANTITY_LENGTH && syntax.test(text) ? readQuantity(raw) : undefined;
}

export function celIsQuantity(value: string): string {
  return `size(string(${value})) <= ${MAX_QUANTITY_LENGTH} && string(${value}).matches('${SYNTAX}')`;
}

export function celQuantity(value: string): string {
  return `quantity(string(${value}))`;
}

/**
 * CEL's isInteger() is false for 1.5Gi and for 1000m. So this subtracts the integer part exactly, and tests the
 * small remainder as a double. `[x].exists(v, …)` stands in for the missing cel.bind.
 */
function celIsFractional(value: string, resource: Resource): string {
  const unitsPerWhole = Number(WHOLE / UNIT[resource]);
  const halfANano = (unitsPerWhole / 2e9).toExponential();
  const rest = `q.sub(int(q.asApproximateFloat())).asApproximateFloat() * ${unitsPerWhole}.0`;
  const between = `[x - double(int(x))].exists(f, (f > ${halfANano} && f < 1.0 - ${halfANano}) || (f < -${halfANano} && f > ${halfANano} - 1.0))`;
  const fitsAnInt = 'q.asApproximateFloat() < 9e18 && q.asApproximateFloat() > -9e18';
  return `[${celQuantity(value)}].exists(q, ${fitsAnInt} && [${rest}].exists(x, ${between}))`;
}

export const NOT_A_QUANTITY = { kind: 'Invalid', message: 'must be a quantity, such as 250m or 512Mi' } as const;

/** The path to a quantity in a spec or a container policy, for TypeScript and for CEL. */
export interface QuantityPath<Node> {
  readonly field: string;
  readonly get: (node: Node) => unknown;
  readonly celHas: (self: string) => string;
  readonly celGet: (self: string) => string;
}

export function quantityAt(field: string): QuantityPath<unknown> {
  return { field, get: (node) => fieldAt(node, field), celHas: isSet(field).cel, celGet: (self) => `${self}.${field}` };
}

export function wellFormed<Node>({ field, get, celHas, celGet }: QuantityPath<Node>): Rule<Node> {
  return {
    field,
    ...NOT_A_QUANTITY,
    broken: (node) => get(node) !== undefined && !quantityOf(get(node)),
    cel: (self) => `${celHas(self)} && !(${celIsQuantity(celGet(self))})`,
  };
}

export function celWith<Node>(place: QuantityPath<Node>, self: string, test: (value: string) => string): string {
  return `${place.celHas(self)} && ${celIsQuantity(place.celGet(self))} && ${test(place.celGet(self))}`;
}

export function whole<Node>(place: QuantityPath<Node>, resource: Resource): Rule<Node> {
  return {
    field: place.field,
    kind: 'Invalid',
    message: `must be a whole number of ${resource === 'cpu' ? 'millicores' : 'bytes'}`,
    broken: (node) => {
      const quantity = quantityOf(place.get(node));
      const hint = quantity && hintIfFractional(quantity, resource);
      return !!hint && [{ hint }];
    },
    cel: (self) => celWith(place, self, (value) => celIsFractional(value, resource)),
  };
}

export function atLeast<Node>(place: QuantityPath<Node>, least: bigint): Rule<Node> {
  return {
    field: place.field,
    kind: 'Invalid',
    message: `must be at least ${least}`,
    broken: (node) => (quantityOf(place.get(node))?.nanos ?? least * WHOLE) < least * WHOLE,
    cel: (self) => celWith(place, self, (value) => `${celQuantity(value)}.isLessThan(quantity('${least}'))`),
  };
}
