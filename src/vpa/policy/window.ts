import { commaSeparated, didYouMean, quoted, type Syntax } from './syntax/syntax.ts';

export const DAYS = ['Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun'];

/** In minutes. */
export const DAY = 24 * 60;
const WEEK = 7 * DAY;
const MINUTE_MS = 60_000;

/** Hours of some days, by the clocks of one time zone. So a day on which those change has an hour less, or one twice. */
export interface Span {
  /** When it opens on each of its days, in minutes since Monday 00:00. */
  readonly starts: readonly number[];
  readonly minutes: number;
  readonly zone: string;
  readonly text: string;
}

// Making one takes about a millisecond, and there are only so many zones.
const clocks = new Map<string, Intl.DateTimeFormat>();

/** Throws a RangeError for a zone that does not exist. */
export function clockIn(timeZone: string): Intl.DateTimeFormat {
  const clock =
    clocks.get(timeZone.toLowerCase()) ??
    new Intl.DateTimeFormat('en-US', {
      timeZone,
      year: 'numeric',
      month: '2-digit',
      day: '2-digit',
      weekday: 'short',
      hour: '2-digit',
      minute: '2-digit',
      hourCycle: 'h23',
    });
  clocks.set(timeZone.toLowerCase(), clock);
  return clock;
}

function readClock(zone: string, time: number): Partial<Record<Intl.DateTimeFormatPartTypes, string>> {
  return Object.fromEntries(
    clockIn(zone)
      .formatToParts(time)
      .map(({ type, value }) => [type, value]),
  );
}

/** Every zone is less than this far from UTC, and is so by whole quarters of an hour. */
const MAX_OFFSET_QUARTERS = 15 * 4;
const QUARTER_MS = 15 * MINUTE_MS;

/** When a date begins in a zone, given when it begins in UTC. It searches, because some zones skip midnight in spring. */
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

/** By the clock's face, and 0 while it is open. */
function minutesUntilOpen({ starts, minutes }: Span, minute: number): number {
  const sinceEach = starts.map((start) => (minute - start + WEEK) % WEEK);
  return Math.min(...sinceEach.map((since) => (since < minutes ? 0 : WEEK - since)));
}

export function isOpen(spans: readonly Span[], now: number): boolean {
  return spans.some((span) => minutesUntilOpen(span, minuteOfWeek(span.zone, now)) === 0);
}

/** `Sat 2027-01-02 22:00 Europe/Berlin`, by the clocks of the span that opens first. */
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
  // Stop short of a change of the clocks, which may skip the opening or bring one back.
  while (wait > 1 && minuteOfWeek(span.zone, time + wait * MINUTE_MS) !== (minute + wait) % WEEK)
    wait = Math.ceil(wait / 2);
  return openingOf(span, time + wait * MINUTE_MS);
}

const MAX_SPANS = 32;

const EXAMPLE = 'Mon-Fri 22:00-06:00 Europe/Berlin';
const DAY_PATTERN = `(${DAYS.join('|')})`;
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
  const [days = '', times = '', zone, ...rest] = given.trim().split(/\s+/, 4);
  if (zone === undefined || rest.length > 0)
    throw new RangeError(`${quoted(given.trim())} is not always, or a span such as ${EXAMPLE}`);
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

export function splitSpans(text: string): string[] {
  const parts = text.split(',', MAX_SPANS + 1);
  if (parts.length > MAX_SPANS) throw new RangeError(`it has more than ${MAX_SPANS} spans`);
  return parts;
}

/** Reads `always`, or spans with commas between. */
export const spans: Syntax<readonly Span[] | 'always'> = {
  read: (text) => (text.trim() === 'always' ? 'always' : splitSpans(text).map(toSpan)),
  format: (value) => (value === 'always' ? value : value.map(({ text }) => text).join(', ')),
  placeholder: 'spans',
  schema: {
    pattern: String.raw`^\s*always\s*$|${commaSeparated(String.raw`${DAY_PATTERN}(-${DAY_PATTERN})?\s+${TIMES}\s+${ZONE}`)}`,
  },
};
