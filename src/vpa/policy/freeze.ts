import { DAY_MS, formatTime, parseTime } from '../../kube/time.ts';
import type { PolicyOrigin, SetPolicy } from './policy.ts';
import { quoted, wordOrSpans } from './syntax/syntax.ts';
import { startOfDay, toZone, ZONE } from './window.ts';

/** Whole days in one time zone. Times are in milliseconds since the epoch. */
export interface DateSpan {
  readonly from: number;
  /** The start of the day after the span's last day. */
  readonly until: number;
  readonly text: string;
}

const EXAMPLE = '2027-11-24/2027-11-30 Europe/Berlin';
const DATE = '2[0-9]{3}-[0-9]{2}-[0-9]{2}';
const DATES = `${DATE}(/${DATE})?`;

/** The date's midnight in UTC. */
function toDate(text: string): number {
  const time = parseTime(text);
  // JavaScript reads 30 February as 2 March.
  if (!Number.isNaN(time) && formatTime(time).startsWith(text)) return time;
  throw new RangeError(`${quoted(text)} is not a day of the calendar: write the year, the month and then the day`);
}

function toSpan(given: string): DateSpan {
  const [dates = '', zone, ...rest] = given.split(/\s+/, 3);
  if (!new RegExp(`^${DATES}$`).test(dates) || rest.length > 0)
    throw new RangeError(`${quoted(given)} is not off, always, or a span such as ${EXAMPLE}`);
  if (zone === undefined) throw new RangeError(`${dates} needs a time zone, as in ${dates} Europe/Berlin`);
  const [first = 0, last = first] = dates.split('/').map(toDate);
  if (last < first) throw new RangeError(`${dates} ends before it starts`);
  return { from: startOfDay(toZone(zone), first), until: startOfDay(zone, last + DAY_MS), text: `${dates} ${zone}` };
}

/** Reads `off`, `always`, or spans of days with commas between. A single date is a span of one day. */
export const dateSpans = wordOrSpans(['off', 'always'], toSpan, 'dates', String.raw`${DATES}\s+${ZONE}`);

type FreezePolicy = { readonly freeze: SetPolicy<ReturnType<typeof dateSpans.read>> };

/** A continuous period in which the freeze holds, in milliseconds since the epoch. Both ends of `always` are infinite. */
export interface Freeze {
  readonly from: number;
  /** The first moment that is no longer frozen. */
  readonly until: number;
  readonly isInForce: boolean;
  /** Its `text` is the span, and its `reason` says when the freeze ends. */
  readonly origin: PolicyOrigin;
}

/** The freeze that is in force, or else the next one. Spans that touch or overlap count as one. */
export function currentOrNextFreeze({ freeze }: FreezePolicy, now: number): Freeze | undefined {
  const { value, origin } = freeze;
  if (value === 'off') return undefined;
  if (value === 'always') return { from: -Infinity, until: Infinity, isInForce: true, origin };
  const [first, ...later] = value.filter(({ until }) => until > now).sort((a, b) => a.from - b.from);
  if (!first) return undefined;
  const until = later.reduce((end, span) => (span.from <= end ? Math.max(end, span.until) : end), first.until);
  return {
    from: first.from,
    until,
    isInForce: first.from <= now,
    origin: { ...origin, text: first.text, reason: `until ${formatTime(until)}` },
  };
}

export function freezeInForce(policies: FreezePolicy, now: number): Freeze | undefined {
  const freeze = currentOrNextFreeze(policies, now);
  return freeze?.isInForce ? freeze : undefined;
}
