import { describe, expect, test } from 'vitest';
import { withSizes } from '../../../src/kube/pod.ts';
import { parseRunningPod } from '../../../src/kube/running-pod.ts';
import { parseSizeLines, recordOf } from '../../../src/vpa/annotations/record.ts';
import { describeCause, describeEffect } from '../../../src/vpa/fallback/bound.ts';
import { formatBoundsRecord, parseBounds } from '../../../src/vpa/fallback/bounds-record.ts';
import { findFailures, nextBounds } from '../../../src/vpa/fallback/failures.ts';
import { breachOf } from '../../../src/vpa/fallback/repair.ts';
import { recordedPods } from '../../support/recorded-pods.ts';

const PERIOD = 120_000;
const TEMPLATE = parseSizeLines(['app cpu=20m/- memory=50Mi/100Mi']);

/** Judged `after` milliseconds past the last time that the pods mention. */
function examine(jsons, after = 0) {
  const times = JSON.stringify(jsons).match(/\d{4}-\d\d-\d\dT[\d:]{8}Z/g);
  const now = Math.max(...times.map(Date.parse)) + after;
  const pods = jsons.map(parseRunningPod).map((running) => ({
    running,
    written: withSizes(running, ({ name }) => (recordOf(running)?.originals ?? TEMPLATE).get(name)),
  }));
  const found = findFailures(pods, PERIOD, now);
  const bounds = nextBounds([], found.failures, pods, now);
  return {
    ...found,
    pods,
    now,
    bounds,
    said: bounds.map((bound) => `${describeCause(bound)}: ${describeEffect(bound)}`),
    calls: pods.flatMap((pod) => breachOf(pod, bounds, found, now)?.call ?? []),
  };
}

const FLOOR = 'its memory limit stays at 100Mi or above';
const OOM = `container app was OOM-killed with a memory limit of 30Mi: ${FLOOR}`;
const REFUSED = `container app used too much memory to be resized with a memory limit of 30Mi: ${FLOOR}`;

test.each([
  ['crash-loop-after-eviction', 0, [OOM], ['eviction']],
  ['raised-in-place-and-still-oom-killed', 0, [OOM], ['eviction']],
  ['resize-refused-below-usage', 0, [REFUSED], ['resize']],
  ['boost-end-refused', 0, [REFUSED], ['resize', 'resize', 'eviction', 'resize']],
  [
    'limit-too-small-to-create',
    10_000,
    [`container app could not be created with a memory limit of 400Ki: ${FLOOR}`],
    ['eviction'],
  ],
  [
    'unschedulable',
    3 * PERIOD,
    ['container app fitted no node with a cpu request of 3: its cpu request stays at 20m or below'],
    ['eviction', 'eviction', 'eviction'],
  ],
  ['resize-deferred', 10 * PERIOD, [], []],
  ['resize-infeasible', 10 * PERIOD, [], []],
  ['resize-not-yet-acknowledged', 10 * PERIOD, [], []],
])("a real kubelet's pods: %s", (name, after, said, calls) => {
  expect(examine(recordedPods(name), after)).toMatchObject({ said, calls });
});

test('an unschedulable pod counts only after three proving periods', () => {
  const [pending] = recordedPods('unschedulable');
  expect([3 * PERIOD - 1, 3 * PERIOD].map((after) => examine([pending], after).failures.length)).toEqual([0, 1]);
});

describe('a pod that is down', () => {
  const [ready, , , killed] = recordedPods('crash-loop-after-eviction');
  const edited = (pod, ...edits) =>
    JSON.parse(edits.reduce((text, [from, to]) => text.replaceAll(from, to), JSON.stringify(pod)));
  const withLimit = (pod, limit) => edited(pod, [/"memory":"(30|100)Mi"/g, `"memory":"${limit}"`]);
  const crashing = edited(killed, ['OOMKilled', 'Error']);

  test('falls back to its written size where no ready pod differs', () => {
    expect(examine([killed]).said).toEqual([OOM]);
    expect(examine([killed, withLimit(ready, '30Mi')]).said).toEqual([OOM]);
  });

  test("falls back to the safest of the ready pods' sizes", () => {
    const { said } = examine([killed, withLimit(ready, '40Mi'), withLimit(ready, '80Mi')]);
    expect(said).toEqual([OOM.replace('100Mi', '80Mi')]);
  });

  test('has not failed for its size where that is no lower than the good one', () => {
    const { failures, said, calls } = examine([withLimit(crashing, '200Mi'), ready]);
    expect([failures.map(({ symptom }) => symptom), said, calls]).toEqual([['crash-loop'], [], []]);
  });

  test('has not failed for its size where another fails at the good size too', () => {
    const { pods, now, said, ...found } = examine([crashing, withLimit(crashing, '100Mi')]);
    expect(said).toEqual([]);
    expect(breachOf(pods[0], examine([crashing]).bounds, found, now)).toBeUndefined();
  });

  test('has not failed for its size where it exits by itself, and the last release is ready at that size', () => {
    const lastRelease = edited(withLimit(ready, '30Mi'), ['cc97849db', 'older']);
    const exiting = edited(crashing, ['"exitCode":137', '"exitCode":1']);
    expect(examine([exiting, lastRelease])).toMatchObject({ failures: [{ bounds: [] }], calls: [] });
    // The new release may need more than the last. An OOM kill, or a probe that kills it, suggests so.
    expect([killed, crashing].map((pod) => examine([pod, lastRelease]).calls[0])).toEqual(['eviction', 'eviction']);
  });

  test('is helped although one other pod is broken at the good size', () => {
    expect(examine([crashing, withLimit(crashing, '100Mi'), ready]).calls).toEqual(['eviction']);
    expect(examine([killed, withLimit(crashing, '100Mi')]).calls).toEqual(['eviction']);
  });

  test('has not failed for its size where its image cannot be pulled', () => {
    const pulling = structuredClone(killed);
    Object.assign(pulling.status.containerStatuses[0], {
      state: { waiting: { reason: 'ImagePullBackOff' } },
      lastState: {},
      restartCount: 0,
    });
    expect(examine([pulling, ready], 5 * PERIOD)).toMatchObject({ failures: [{ bounds: [] }], calls: [] });
  });

  test('changes no record that has its bound, and the record ends with the written size or with time', () => {
    const { bounds, failures, pods, now } = examine([killed, ready]);
    const stored = parseBounds(formatBoundsRecord(bounds)).bounds;
    expect(formatBoundsRecord(stored)).toBe(formatBoundsRecord(bounds));
    expect(nextBounds(stored, failures, pods, now + 60_000)).toEqual(stored);
    const rewritten = examine([edited(killed, ['memory=50Mi/100Mi', 'memory=50Mi/1Gi'])]).pods;
    expect(nextBounds(stored, [], rewritten, now)).toEqual([]);
    expect(nextBounds(stored, [], [], now + 6 * 86_400_000)).toEqual(stored);
    expect(nextBounds(stored, [], pods, now + 7 * 86_400_000)).toEqual([]);
  });
});
