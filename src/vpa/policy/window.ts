import { MINUTE_MS } from '../../kube/time.ts';
import { oncePerKey } from '../../once.ts';
import { didYouMean, quoted, wordOrSpans } from './syntax/syntax.ts';

const DAYS = ['Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun'];

/** The length of a day in minutes. */
const DAY = 24 * 60;
const WEEK = 7 * DAY;

/** A weekly span in the local time of one zone. A change to or from daylight saving time shortens or lengthens it. */
export interface Span {
  /** When the span opens on each of its days, in minutes since Monday 00:00. */
  readonly starts: readonly number[];
  readonly minutes: number;
  readonly zone: string;
  readonly text: string;
}

const CLOCK = {
  year: 'numeric',
  month: '2-digit',
  day: '2-digit',
  weekday: 'short',
  hour: '2-digit',
  minute: '2-digit',
  hourCycle: 'h23',
} as const;

// Creating a formatter takes about a millisecond, and the number of time zones bounds this cache.
const clocks = new Map<string, Intl.DateTimeFormat>();

/** Throws a RangeError for a zone that does not exist. */
function clockIn(timeZone: string): Intl.DateTimeFormat {
  return oncePerKey(clocks, timeZone.toLowerCase(), () => new Intl.DateTimeFormat('en-US', { ...CLOCK, timeZone }));
}

function readClock(zone: string, time: number): Partial<Record<Intl.DateTimeFormatPartTypes, string>> {
  const parts = clockIn(zone).formatToParts(time);
  return Object.fromEntries(parts.map(({ type, value }) => [type, value]));
}

/** Every time zone's offset from UTC is a whole number of quarter-hours, and fewer than this many. */
const MAX_OFFSET_QUARTERS = 15 * 4;
const QUARTER_MS = 15 * MINUTE_MS;

/** When a date begins in a zone, given its midnight in UTC. A binary search, because some zones skip midnight in spring. */
export function startOfDay(zone: string, utcMidnight: number): number {
  const dateAt = (inZone: string, quarters: number): string => {
    const { year, month, day } = readClock(inZone, utcMidnight + quarters * QUARTER_MS);
    return `${year}-${month}-${day}`;
  };
  const date = dateAt('UTC', 0);
  let [before, after] = [-MAX_OFFSET_QUARTERS, MAX_OFFSET_QUARTERS];
  while (after - before > 1) {
    const middle = Math.floor((before + after) / 2);
    if (dateAt(zone, middle) < date) before = middle;
    else after = middle;
  }
  return utcMidnight + after * QUARTER_MS;
}

function minuteOfWeek(zone: string, time: number): number {
  const { weekday = '', hour, minute } = readClock(zone, time);
  return DAYS.indexOf(weekday) * DAY + Number(hour) * 60 + Number(minute);
}

/** The minutes until the span opens, in local time, ignoring daylight saving changes. Zero while it is open. */
function minutesUntilOpen({ starts, minutes }: Span, minute: number): number {
  const sinceEach = starts.map((start) => (minute - start + WEEK) % WEEK);
  return Math.min(...sinceEach.map((since) => (since < minutes ? 0 : WEEK - since)));
}

export function isOpen(spans: readonly Span[], now: number): boolean {
  return spans.some((span) => minutesUntilOpen(span, minuteOfWeek(span.zone, now)) === 0);
}

/** `Sat 2027-01-02 22:00 Europe/Berlin`, in the time zone of the span that opens first. */
export function nextOpening(spans: readonly Span[], now: number): string {
  const openings = spans.map((span) => ({ zone: span.zone, time: openingOf(span, now - (now % MINUTE_MS)) }));
  const { zone, time } = openings.reduce((first, each) => (each.time < first.time ? each : first));
  const { weekday, year, month, day, hour, minute } = readClock(zone, time);
  return `${weekday} ${year}-${month}-${day} ${hour}:${minute} ${zone}`;
}

function openingOf(span: Span, time: number): number {
  const minute = minuteOfWeek(span.zone, time);
  let wait = minutesUntilOpen(span, minute);
  if (wait === 0) return time;
  // Do not jump over a daylight saving change, which may skip an opening or repeat one.
  while (wait > 1 && minuteOfWeek(span.zone, time + wait * MINUTE_MS) !== (minute + wait) % WEEK)
    wait = Math.ceil(wait / 2);
  return openingOf(span, time + wait * MINUTE_MS);
}

const EXAMPLE = 'Mon-Fri 22:00-06:00 Europe/Berlin';
const DAYS_PATTERN = `(${DAYS.join('|')})(-(${DAYS.join('|')}))?`;
const TIME = '([01][0-9]|2[0-3]):[0-5][0-9]';
const TIMES = `${TIME}-(${TIME}|24:00)`;
export const ZONE = '[A-Za-z][-+/_A-Za-z0-9]{0,63}';

function toDays(text: string): number[] {
  const [first = 0, last = first, ...rest] = text.split('-').map((name) => {
    if (DAYS.includes(name)) return DAYS.indexOf(name);
    const meant = DAYS.find((day) => name.toLowerCase().startsWith(day.toLowerCase()));
    throw new RangeError(`${quoted(name)} is not a day; ${didYouMean(name, meant ? [meant] : DAYS)}`);
  });
  if (rest.length > 0) throw new RangeError(`${quoted(text)} is not a day, or a range such as Mon-Fri`);
  return Array.from({ length: ((last - first + 7) % 7) + 1 }, (_, offset) => (first + offset) % 7);
}

export function toZone(zone: string): string {
  try {
    if (new RegExp(`^${ZONE}$`).test(zone) && clockIn(zone)) return zone;
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
  }
  const hint = didYouMean(zone, [...Intl.supportedValuesOf('timeZone'), 'UTC']);
  throw new RangeError(`${quoted(zone)} is not an IANA time zone; ${hint}`);
}

function toSpan(given: string): Span {
  const [days = '', times = '', zone, ...rest] = given.split(/\s+/, 4);
  if (zone === undefined || rest.length > 0)
    throw new RangeError(`${quoted(given)} is not always, or a span such as ${EXAMPLE}`);
  if (!new RegExp(`^${TIMES}$`).test(times))
    throw new RangeError(`${quoted(times)} is not two times such as 22:00-06:00 or 00:00-24:00`);
  const [from = 0, to = 0] = times.split('-').map((time) => Number(time.slice(0, 2)) * 60 + Number(time.slice(3)));
  if (from === to) throw new RangeError(`${times} could mean no time or a whole day; did you mean 00:00-24:00?`);
  return {
    starts: toDays(days).map((day) => day * DAY + from),
    minutes: to > from ? to - from : to + DAY - from,
    zone: toZone(zone),
    text: `${days} ${times} ${zone}`,
  };
}

/** Reads `always`, or spans with commas between. */
export const spans = wordOrSpans(['always'], toSpan, 'spans', String.raw`${DAYS_PATTERN}\s+${TIMES}\s+${ZONE}`);
