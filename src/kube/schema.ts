import * as z from 'zod/mini';
import { toDotPath } from 'zod/v4/core';
import en from 'zod/v4/locales/en.js';
import { FieldError, MalformedError } from '../errors.ts';
import { oncePerKey } from '../once.ts';
import { OUR_PREFIX } from './names.ts';
import { MILLI, parseQuantity, type Quantity, roundUp } from './quantity.ts';

export interface Fault {
  readonly field: string;
  readonly message: string;
}

z.config(en());

type Compile = <T>(schema: z.ZodMiniType<T>) => z.ZodMiniType<T>;
let faster: Compile = (schema) => schema;

/** Turns on compiling of each schema at its first use. That speeds up a server, but slows a Lambda's cold start. */
export function compileSchemasWith(compile: Compile): void {
  const compiled = new WeakMap<object, z.ZodMiniType>();
  faster = <T>(schema: z.ZodMiniType<T>) => oncePerKey(compiled, schema, () => compile(schema)) as z.ZodMiniType<T>;
}

/** The parsed value, or every field at fault. Messages never quote the input, which may be a secret. */
export function check<T>(schema: z.ZodMiniType<T>, input: unknown): { value: T } | { faults: Fault[] } {
  const result = faster(schema).safeParse(input);
  if (result.success) return { value: result.data };
  return { faults: result.error.issues.map(({ path, message }) => ({ field: toDotPath(path), message })) };
}

/** The parsed value, or undefined if `input` is malformed. */
export function tryParse<T>(schema: z.ZodMiniType<T>, input: unknown): T | undefined {
  return faster(schema).safeParse(input).data;
}

/** Parses `input`, or throws an error that names `what` and the first field at fault. */
export function parse<T>(schema: z.ZodMiniType<T>, input: unknown, what: string): T {
  const result = check(schema, input);
  if ('value' in result) return result.value;
  const [fault] = result.faults;
  throw fault?.field
    ? new FieldError(what, fault.field, fault.message)
    : new MalformedError(`${what}: ${fault?.message}`);
}

const withoutNull = z.transform((value: unknown): unknown => value ?? undefined);

/** An optional field. As in Kubernetes, null counts as absent. */
export function optional<T>(schema: z.ZodMiniType<T>): z.ZodMiniOptional<z.ZodMiniType<T | undefined>> {
  return z.optional(z.pipe(z.nullable(schema), withoutNull as z.ZodMiniType<T | undefined, T | null>));
}

/** A field that counts as absent if it is malformed. `z.catch` would add 8 kB to the Lambda bundle. */
export function lenient<T>(schema: z.ZodMiniType<T>): z.ZodMiniOptional<z.ZodMiniType<T | undefined>> {
  return z.optional(z.union([schema, z.transform((): undefined => undefined)]));
}

// Zod keeps an issue for each bad item, so untrusted input has its length checked first.

export function listOf<T>(item: z.ZodMiniType<T>, maxItems = 1024): z.ZodMiniType<T[]> {
  const isShort = (input: unknown): boolean => !Array.isArray(input) || input.length <= maxItems;
  return z.pipe(z.custom(isShort, `has more than ${maxItems} items`), z.array(item));
}

export function mapOf<T>(value: z.ZodMiniType<T>, maxKeys: number): z.ZodMiniType<Record<string, T>> {
  const isSmall = (input: unknown): boolean => !isObject(input) || Object.keys(input).length <= maxKeys;
  return z.pipe(z.custom(isSmall, `has more than ${maxKeys} keys`), z.record(z.string(), value));
}

/** Makes a schema from a parser that returns undefined for invalid input. */
function readWith<T>(read: (input: unknown) => T | undefined, message: string): z.ZodMiniType<T> {
  return z.transform((input: unknown, context): T => {
    const value = read(input);
    if (value === undefined) context.issues.push({ code: 'custom', input, message });
    return value as T;
  });
}

/** JSON and YAML allow `cpu: 2` as well as `cpu: "2"`. */
export function readQuantity(input: unknown): Quantity | undefined {
  return typeof input === 'string' || typeof input === 'number' ? parseQuantity(String(input)) : undefined;
}

/** An amount of a resource. The API server rounds these up to thousandths. */
export const amount = readWith((input) => {
  const quantity = readQuantity(input);
  return quantity && roundUp(quantity, MILLI);
}, 'not a quantity');

/** A timestamp, in milliseconds since the epoch. */
export const time = optional(z.pipe(z.coerce.date(), z.transform(Number)));

/** Parses an annotation's value as JSON. Undefined if the value is absent or is not JSON. */
export function readJson(text?: string): unknown {
  try {
    // Most annotations are absent, and a thrown SyntaxError is costly.
    return text ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

export function isObject(input: unknown): input is Record<string, unknown> {
  return typeof input === 'object' && input !== null && !Array.isArray(input);
}

/** Labels or annotations, as a Map so that a key such as `constructor` or `__proto__` is plain data. */
export const stringMap = readWith((input): ReadonlyMap<string, string> | undefined => {
  if (!isObject(input)) return undefined;
  const map = new Map<string, string>();
  for (const [key, value] of Object.entries(input)) {
    if (typeof value !== 'string' && value !== null) return undefined;
    map.set(key, value ?? '');
  }
  return map;
}, 'not a map of strings');

/** Parses annotations, and keeps only those under `vpa-webhook.io/`. */
export const ourAnnotations = z.pipe(
  stringMap,
  z.transform((all): ReadonlyMap<string, string> => new Map([...all].filter(([key]) => key.startsWith(OUR_PREFIX)))),
);
