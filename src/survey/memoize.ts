import { oncePerKey } from '../once.ts';

/** Calls `make` once for each object, and keeps the result for as long as that object lives. */
export function memoize<Key extends object, Value>(make: (key: Key) => Value): (key: Key) => Value {
  const results = new WeakMap<Key, Value>();
  return (key) => oncePerKey(results, key, () => make(key));
}
