const KEY = '"managedFields":';

/** A JSON list with no list inside it. A string is matched whole, so a bracket within one ends nothing. */
const FLAT_LIST = /^\[[^"[\]]*(?:"[^"\\]*(?:\\.[^"\\]*)*"[^"[\]]*)*\]/;

// Bounds the pattern's work. A longer list is simply parsed.
const MAX_SKIPPED = 65_536;

/** `JSON.parse`, with the first `managedFields` left empty: no decision reads it, and it is a pod's slowest part. */
export function parseWithoutManagedFields(text: string): unknown {
  const key = text.indexOf(KEY);
  const start = key + KEY.length;
  const list = key === -1 ? undefined : FLAT_LIST.exec(text.slice(start, start + MAX_SKIPPED))?.[0];
  return JSON.parse(list ? `${text.slice(0, start)}[]${text.slice(start + list.length)}` : text);
}
