export type Format = 'BinarySI' | 'DecimalSI' | 'DecimalExponent';

/** A Kubernetes resource quantity, held exactly. */
export interface Quantity {
  /** The value in billionths, the finest unit that Kubernetes keeps. */
  readonly nanos: bigint;
  readonly format: Format;
  /** The text that the quantity was parsed from. A computed quantity has none. */
  readonly text?: string;
}

export const MILLI = 1_000_000n;
export const WHOLE = 1_000_000_000n;
export const MEBI = 2n ** 20n * WHOLE;
export const MAX_INT64 = 2n ** 63n - 1n;

const DECIMAL_SUFFIXES = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];
const BINARY_SUFFIXES = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];

// The bounds on length and exponent keep a hostile "1e999999999" from becoming a gigabyte of digits.
const MAX_LENGTH = 256;
const SYNTAX = /^([+-]?)(\d*)(?:\.(\d*))?(?:([KMGTPE]i)|[eE]([+-]?0*\d{1,3})|([numkMGTPE]?))$/;

/** Parses a quantity as the API server does. Undefined if the text is not a quantity. */
export function parseQuantity(text: string): Quantity | undefined {
  const match = text !== '' && text.length <= MAX_LENGTH ? SYNTAX.exec(text) : null;
  if (!match) return undefined;
  const [, sign, whole = '', fraction = '', binary, exponent, decimal = ''] = match;

  const digits = BigInt(whole + fraction);
  const tens = (exponent === undefined ? (DECIMAL_SUFFIXES.indexOf(decimal) - 3) * 3 : Number(exponent)) + 9;
  let format: Format = exponent === undefined ? 'DecimalSI' : 'DecimalExponent';
  let nanos = shift(binary ? digits << BigInt(10 * BINARY_SUFFIXES.indexOf(binary)) : digits, tens - fraction.length);
  if (binary) {
    if (nanos > MAX_INT64 * WHOLE) nanos = MAX_INT64 * WHOLE;
    if (nanos === 0n || nanos >= WHOLE) format = 'BinarySI';
  }
  return { nanos: sign === '-' ? -nanos : nanos, format, text };
}

const POWERS_OF_TEN = Array.from({ length: 28 }, (_, power) => 10n ** BigInt(power));

function shift(value: bigint, tens: number): bigint {
  const factor = POWERS_OF_TEN[Math.abs(tens)] ?? 10n ** BigInt(Math.abs(tens));
  return tens >= 0 ? value * factor : divideUp(value, factor);
}

/** The canonical text, as the API server prints a quantity that it has computed. */
export function formatQuantity({ nanos, format }: Quantity): string {
  if (nanos === 0n) return '0';
  if (nanos < 0n) return `-${formatQuantity({ nanos: -nanos, format })}`;
  if (format === 'BinarySI' && nanos >= 1024n * WHOLE && nanos % WHOLE === 0n) {
    const [mantissa, power] = factorOut(nanos / WHOLE, 1024n, BINARY_SUFFIXES.length - 1);
    return `${mantissa}${BINARY_SUFFIXES[power]}`;
  }
  if (format === 'DecimalExponent') {
    const [mantissa, power] = factorOut(nanos, 1000n, Number.POSITIVE_INFINITY);
    return power === 3 ? `${mantissa}` : `${mantissa}e${(power - 3) * 3}`;
  }
  const [mantissa, power] = factorOut(nanos, 1000n, DECIMAL_SUFFIXES.length - 1);
  return `${mantissa}${DECIMAL_SUFFIXES[power]}`;
}

function factorOut(value: bigint, base: bigint, maxPower: number): [mantissa: bigint, power: number] {
  let mantissa = value;
  let power = 0;
  for (; power < maxPower && mantissa % base === 0n; power++) mantissa /= base;
  return [mantissa, power];
}

/** The quantity as its author wrote it, or canonically if it was computed. */
export function formatAsWritten(quantity: Quantity): string {
  return quantity.text ?? formatQuantity(quantity);
}

/** The quantity as the API server returns it after storing. Binary 1000000 has no suffix, so it comes back as 1M. */
export function asStored(quantity: Quantity): Quantity {
  const binary = quantity.format === 'BinarySI';
  const format = binary && quantity.nanos % (1024n * WHOLE) !== 0n ? 'DecimalSI' : quantity.format;
  return { nanos: quantity.nanos, format };
}

/** Division of a value that is not negative, rounded up. */
export function divideUp(value: bigint, divisor: bigint): bigint {
  return (value + divisor - 1n) / divisor;
}

/** Rounds away from zero to a multiple of `unit`. A quantity that is already a multiple keeps its text. */
export function roundUp(quantity: Quantity, unit: bigint): Quantity {
  const { nanos, format } = quantity;
  if (nanos % unit === 0n) return quantity;
  return { nanos: (nanos < 0n ? -divideUp(-nanos, unit) : divideUp(nanos, unit)) * unit, format };
}

export function nanosOf(quantity: Quantity | undefined): bigint {
  return quantity?.nanos ?? 0n;
}

export function sumBy<T>(items: readonly T[], amountOf: (item: T, index: number) => bigint): bigint {
  return items.reduce((sum, item, index) => sum + amountOf(item, index), 0n);
}

export const larger = (a: bigint, b: bigint): bigint => (a > b ? a : b);

/** The quantity if it is above zero, and otherwise undefined. The VPA treats zero as "not set". */
export function ifPositive(quantity: Quantity | undefined): Quantity | undefined {
  return quantity && quantity.nanos > 0n ? quantity : undefined;
}

/** The greater quantity. An absent one is ignored, and `first` wins a tie. */
export function greater<Q extends Quantity | undefined>(first: Q, second: Quantity | undefined): Q | Quantity {
  return second && (!first || second.nanos > first.nanos) ? second : first;
}

/** `quantity`, capped by `bound` if there is one. */
export function lesser(quantity: Quantity, bound: Quantity | undefined): Quantity {
  return bound && bound.nanos < quantity.nanos ? bound : quantity;
}
