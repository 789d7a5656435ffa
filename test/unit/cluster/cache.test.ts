import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { ReadCache } from '../../../src/cluster/readers/cache.ts';
import { ClusterError } from '../../../src/errors.ts';

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

// Moves the wall clock and runs no timer, as a freeze does.
const freeze = (ms) => vi.setSystemTime(Date.now() + ms);

function setUp({ mayBeStale = true, ...options } = {}) {
  const cache = new ReadCache({ ttlMs: 5000, ...options });
  let reads = 0;
  const load = vi.fn(async () => ({ value: ++reads, bytes: 1 }));
  const stale = [];
  const get = (context, key = 'key') =>
    cache.get(
      key,
      { deadline: Date.now() + 1000, stale, ...context },
      { address: { apiVersion: 'v1', plural: 'pods' }, load, mayBeStale },
    );
  return { get, load, stale };
}

test('an entry expires by the wall clock, and leaves no timer behind', async () => {
  const { get } = setUp();
  expect(await get()).toBe(1);
  freeze(5000);
  expect(await get()).toBe(1);
  freeze(1);
  expect(await get()).toBe(2);
  freeze(-60_000);
  expect(await get()).toBe(3);
  expect(vi.getTimerCount()).toBe(0);
});

test('concurrent misses share one read', async () => {
  const { get } = setUp();
  expect(await Promise.all([get(), get(), get()])).toEqual([1, 1, 1]);
});

test('a read that was under way before a freeze is not waited for', async () => {
  const { get, load } = setUp();
  load.mockReturnValueOnce(new Promise(() => {}));
  void get();
  freeze(60_000);
  expect(await get()).toBe(1);
});

test('a caller with time left reads again when the read that it shared times out', async () => {
  const { get, load } = setUp();
  load.mockRejectedValueOnce(new ClusterError('timeout', 'too slow'));
  const [first, second] = await Promise.allSettled([get(), get({ deadline: Date.now() + 2000 })]);
  expect([first.status, second.value]).toEqual(['rejected', 1]);
});

test('neither a failure nor a miss is remembered, and a miss drops what was', async () => {
  const { get, load } = setUp();
  await get();
  freeze(6000);
  load.mockResolvedValueOnce({ value: 'missing' }).mockRejectedValueOnce(new ClusterError('unreachable', 'down'));
  expect(await get()).toBe('missing');
  await expect(get()).rejects.toThrow('down');
  expect(await get()).toBe(2);
});

test('an old answer stands in for a failed read for five minutes, and says so', async () => {
  const { get, load, stale } = setUp();
  await get();
  load.mockRejectedValue(new ClusterError('unreachable', 'down'));
  freeze(300_000);
  expect([await get(), stale.map(({ reason }) => reason)]).toEqual([1, ['unreachable']]);
  freeze(1);
  await expect(get()).rejects.toThrow('down');
});

test.for([
  ['its source forbids it', { mayBeStale: false }, false],
  ['the caller wants a current one', {}, true],
])('no old answer stands in when %s', async ([, options, insists]) => {
  const { get, load } = setUp(options);
  await get();
  load.mockRejectedValue(new ClusterError('unreachable', 'down'));
  freeze(6000);
  await expect(get({ notBefore: insists ? Date.now() : undefined })).rejects.toThrow('down');
});

test('a read is as old as its sending: anyone may share it until then, and nobody who wants a later one after', async () => {
  const { get, load } = setUp();
  let [send, answer] = [];
  load.mockImplementationOnce(({ onSend }) => {
    send = onSend;
    return new Promise((resolve) => {
      answer = resolve;
    });
  });
  const first = get();
  freeze(10);
  const early = get({ notBefore: Date.now() });
  send();
  freeze(10);
  const late = get({ notBefore: Date.now() });
  answer({ value: 'first', bytes: 1 });
  expect(await Promise.all([first, early, late])).toEqual(['first', 'first', 1]);
});

test('a caller can insist on a read that began after it did', async () => {
  const { get } = setUp();
  await get();
  freeze(10);
  expect([await get({ notBefore: Date.now() }), await get({ notBefore: Date.now() })]).toEqual([2, 2]);
});

test('a slow read is started early, while the old answer is still served', async () => {
  const { get, load } = setUp({ readAhead: true });
  load.mockImplementationOnce(async () => freeze(200) && { value: 'slow', bytes: 1 });
  await get();
  freeze(4100);
  expect([await get(), load.mock.calls.length]).toEqual(['slow', 1]);
  freeze(200);
  expect([await get(), load.mock.calls.length]).toEqual(['slow', 2]);
});

test('the oldest entries make way, by count and by weight', async () => {
  const { get, load } = setUp();
  await get();
  for (let key = 0; key < 4096; key++) await get({}, String(key));
  expect(await get()).toBe(4098);
  load.mockResolvedValueOnce({ value: 'heavy', bytes: 64 * 1024 * 1024 - 6 });
  await get({}, 'heavy');
  expect(await get()).toBe(4099);
});
