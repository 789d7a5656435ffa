import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { RateLimit } from '../../../src/cluster/client/rate-limit.ts';
import { range } from '../../support/processes.ts';

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

/** For each read, how long it waited, and whether it then had a turn. */
async function turns(limit, lanes, maxWaitMs) {
  const started = Date.now();
  const taken = lanes.map((lane) => limit.take(lane, maxWaitMs).then((had) => [Date.now() - started, had]));
  await vi.runAllTimersAsync();
  return Promise.all(taken);
}

test('there is a burst, then turns, and one that is too far off is refused at once', async () => {
  const limit = new RateLimit({ qps: 10, burst: 2 });
  expect(await turns(limit, ['', '', '', '', ''], 250)).toEqual([
    [0, true],
    [0, true],
    [100, true],
    [200, true],
    [0, false],
  ]);
  vi.setSystemTime(Date.now() + 3_600_000);
  expect((await turns(limit, ['', '', ''], 250)).map(([ms]) => ms)).toEqual([0, 0, 100]);
});

test('a flood in one lane costs another lane every second turn, and no more', async () => {
  const limit = new RateLimit({ qps: 10, burst: 1 });
  const taken = await turns(limit, [...range(100).map(() => 'flood'), 'real', 'real'], 5000);
  expect(taken.slice(-2)).toEqual([
    [200, true],
    [400, true],
  ]);
  expect(taken.filter(([, had]) => had).length).toBeLessThanOrEqual(51);
  expect(limit.spare).toBeGreaterThanOrEqual(0);
});

test('no limit is never short', async () => {
  const limit = new RateLimit({ qps: Number.POSITIVE_INFINITY, burst: 1 });
  expect([await turns(limit, ['', ''], 0), limit.isRunningLow]).toEqual([Array(2).fill([0, true]), false]);
});
