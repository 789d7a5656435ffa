import { isObject } from '../../kube/schema.ts';

/** A copy of a JSON value in which `change` has replaced each string, keys included. `path` has the keys above it. */
export function mapStrings(
  value: unknown,
  change: (text: string, path: readonly string[]) => unknown,
  path: readonly string[] = [],
): unknown {
  if (typeof value === 'string') return change(value, path);
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change, path));
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, child]) => [change(key, path), mapStrings(child, change, [...path, key])]),
  );
}

/** Does a JSON value pass the test, or any key or value in it at any depth? */
export function hasAny(value: unknown, test: (part: unknown) => boolean): boolean {
  if (test(value)) return true;
  if (typeof value !== 'object' || value === null) return false;
  return Object.entries(value).some(([key, child]) => test(key) || hasAny(child, test));
}

/** Removes null fields, which `kubectl apply` treats as absent. */
export function withoutNulls<T>(value: T): T {
  const drop = (_: string, child: unknown): unknown => child ?? undefined;
  return hasAny(value, (part) => part === null) ? JSON.parse(JSON.stringify(value, drop)) : value;
}
