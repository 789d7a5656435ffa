export const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

const UNITS: Record<string, number> = { d: DAY_MS, h: HOUR_MS, m: MINUTE_MS, s: 1000, ms: 1, us: 1e-3, ns: 1e-6 };

/** A duration as Go writes it, such as `1h30m`, or with days, in milliseconds. Undefined for any other text. */
export function parseDuration(text = ''): number | undefined {
  const parts = [...text.matchAll(/(\d+(?:\.\d*)?|\.\d+)([muµn]s|[dhms])/gy)];
  if (text !== '0' && (text === '' || parts.map(([part]) => part).join('') !== text)) return undefined;
  return parts.reduce((sum, [, count, unit = '']) => sum + Number(count) * (UNITS[unit.replace('µ', 'u')] ?? 0), 0);
}

/** Formats a duration in its two largest units, such as `45s`, `1h30m` or `7d`. */
export function formatDuration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  const counts = { d: seconds / 86_400, h: (seconds / 3600) % 24, m: (seconds / 60) % 60, s: seconds % 60 };
  const parts = Object.entries(counts).map(([unit, count]) => (count >= 1 ? `${Math.floor(count)}${unit}` : ''));
  const first = parts.findIndex(Boolean);
  return first < 0 ? '0s' : parts.slice(first, first + 2).join('');
}

/** A time as Kubernetes writes it, such as `2027-01-02T07:30:00Z`. It rounds down to the second. */
export function formatTime(milliseconds: number): string {
  // biome-ignore lint/style/noRestrictedGlobals: this formats a given time, and reads no clock
  return new Date(milliseconds).toISOString().replace(/\.\d+Z$/, 'Z');
}

/** The reverse of `formatTime`. NaN if the text is not a time. */
export function parseTime(text: string): number {
  // biome-ignore lint/style/noRestrictedGlobals: this parses a given time, and reads no clock
  return Date.parse(text);
}
