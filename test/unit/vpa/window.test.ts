import { expect, test } from 'vitest';
import { isOpen, nextOpening, spans } from '../../../src/vpa/policy/window.ts';

const NIGHTS = 'Mon-Fri 22:00-06:00 Europe/Berlin';
// Berlin's clocks skip 02:00 to 03:00 on 28 March 2027, and show it twice on 31 October.
const EARLY = 'Sun 02:00-02:30 Europe/Berlin';

test.for([
  [NIGHTS, '2027-01-04T21:59+01:00', 'Mon 2027-01-04 22:00 Europe/Berlin'],
  [NIGHTS, '2027-01-04T22:00+01:00', 'open'],
  [NIGHTS, '2027-01-05T06:00+01:00', 'Tue 2027-01-05 22:00 Europe/Berlin'],
  // A span that passes midnight belongs to the day on which it starts.
  [NIGHTS, '2027-01-09T05:59+01:00', 'open'],
  [NIGHTS, '2027-01-09T22:30+01:00', 'Mon 2027-01-11 22:00 Europe/Berlin'],
  [NIGHTS, '2027-01-04T03:00+01:00', 'Mon 2027-01-04 22:00 Europe/Berlin'],
  ['Sun 23:00-01:00 UTC', '2027-01-04T00:30Z', 'open'],
  ['Fri-Mon 00:00-24:00 UTC', '2027-01-04T23:59Z', 'open'],
  ['Fri-Mon 00:00-24:00 UTC', '2027-01-05T00:00Z', 'Fri 2027-01-08 00:00 UTC'],
  [`Sat 00:00-24:00 UTC, Tue 09:00-10:00 Asia/Kolkata`, '2027-01-04T12:00Z', 'Tue 2027-01-05 09:00 Asia/Kolkata'],

  [NIGHTS, '2027-03-27T12:00+01:00', 'Mon 2027-03-29 22:00 Europe/Berlin'],
  [NIGHTS, '2027-03-29T20:00Z', 'open'],
  [NIGHTS, '2027-11-01T20:30Z', 'Mon 2027-11-01 22:00 Europe/Berlin'],
  [EARLY, '2027-03-27T12:00+01:00', 'Sun 2027-04-04 02:00 Europe/Berlin'],
  ['Sun 02:30-04:00 Europe/Berlin', '2027-03-28T01:30+01:00', 'Sun 2027-03-28 03:00 Europe/Berlin'],
  [EARLY, '2027-10-31T02:15+02:00', 'open'],
  [EARLY, '2027-10-31T02:45+02:00', 'Sun 2027-10-31 02:00 Europe/Berlin'],
  [EARLY, '2027-10-31T02:15+01:00', 'open'],
  [EARLY, '2027-10-31T02:45+01:00', 'Sun 2027-11-07 02:00 Europe/Berlin'],
])('%s, at %s: %s', ([text, time, expected]) => {
  const [window, now] = [spans.read(text), Date.parse(time)];
  expect(isOpen(window, now) ? 'open' : nextOpening(window, now)).toBe(expected);
});
