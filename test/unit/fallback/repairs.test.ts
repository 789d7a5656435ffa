import { afterEach, describe, expect, test, vi } from 'vitest';
import { parseRunningPod } from '../../../src/kube/running-pod.ts';
import { parseBounds } from '../../../src/vpa/fallback/bounds-record.ts';
import { nextBounds } from '../../../src/vpa/fallback/failures.ts';
import { BOUNDS, boundsRecord } from '../../support/bounds.ts';
import { behaving } from '../../support/kubelet/life.ts';
import { isReady } from '../../support/kubelet.ts';
import { container, podOf, sizesOf } from '../../support/objects.ts';
import { recordedPods } from '../../support/recorded-pods.ts';
import { startWorld } from './world.ts';

afterEach(() => vi.useRealTimers());

const BURSTABLE = { cpu: '500m', memory: '200Mi' };
const memory = (request, limit, cpu = '500m') => ({
  requests: { cpu, memory: request },
  limits: { cpu: '1', memory: limit },
});
const stateOf = ({ lives }) => lives.map(({ pod }) => `${sizesOf(pod, 'memory')} ${isReady(pod) ? 'ready' : 'down'}`);

test('a pod whose limit was put back while it was down, and so is still OOM-killed, is replaced once', async () => {
  const world = startWorld({ requests: BURSTABLE, replicas: 1, behaviour: { needs: '300Mi', crashesAfterMs: 1000 } });
  await world.tick();
  const [life] = world.lives;
  await world.resize(life, memory('50Mi', '100Mi'));
  await world.tick();
  await world.resize(life, memory('50Mi', '400Mi'));
  await world.undergo({ waitTicks: 4 });
  expect([stateOf(world), world.evicted]).toEqual([['200Mi/400Mi ready'], [life]]);
});

test('a Guaranteed pod whose resize the kubelet refuses is resized back, and stays Guaranteed', async () => {
  const world = startWorld({ requests: { cpu: '1', memory: '400Mi' }, replicas: 1, behaviour: { needs: '300Mi' } });
  await world.undergo({ waitTicks: 1 });
  await world.resize(world.lives[0], memory('100Mi', '100Mi', '1'));
  await world.undergo({ recommend: { memory: '100Mi' }, waitTicks: 3 });
  expect([stateOf(world), world.evicted]).toEqual([['400Mi/400Mi ready'], []]);
});

test("a peer's startup boost is not taken for the good size", async () => {
  const spec = { startupBoost: { cpu: { type: 'Factor', factor: 5 } } };
  const world = startWorld({ requests: BURSTABLE, replicas: 2, behaviour: {}, spec });
  await world.undergo({ recommend: { cpu: '600m' } });
  const [settled] = world.lives;
  await world.resize(settled, { requests: { ...BURSTABLE, cpu: '600m' }, limits: { cpu: '1200m', memory: '400Mi' } });
  await world.tick();
  Object.assign(settled.pod.metadata.annotations, behaving({ crashes: true }));
  await world.undergo({ waitTicks: 3 });
  expect([isReady(settled.pod), world.vpa.metadata.annotations[BOUNDS]]).toEqual([false, undefined]);
});

test("a failed Job's pod does not end the bound of another Job, which was written with other sizes", () => {
  const killed = recordedPods('crash-loop-after-eviction').at(-1);
  const running = parseRunningPod({ ...killed, status: { ...killed.status, phase: 'Failed' } });
  const { bounds } = parseBounds(boundsRecord({ written: 'cpu=1/- memory=1Gi/1Gi' }));
  expect(nextBounds(bounds, [], [{ running, written: running }], Date.now())).toEqual(bounds);
});

describe('behind the mutation policy, an eviction', () => {
  /** One pod that is OOM-killed at 50Mi/100Mi, with a table that was written before its bound. */
  async function failing(keys, record?) {
    const world = startWorld({ requests: BURSTABLE, replicas: 1, behaviour: { needs: '250Mi' }, keys });
    if (record) world.vpa.metadata.annotations[BOUNDS] = boundsRecord(record);
    await world.undergo({ recommend: { cpu: '250m', memory: '50Mi' }, waitTicks: 0 });
    await world.syncTable();
    await world.undergo({ waitTicks: 4 });
    expect([stateOf(world), world.evicted]).toEqual([['50Mi/100Mi down'], []]);
    return world;
  }
  const WRITTEN = 'cpu=500m/1 memory=200Mi/400Mi';
  const CPU_FLOOR = { resource: 'cpu', symptom: 'crash-loop', written: WRITTEN, good: WRITTEN };

  test.for([
    ['waits until the table has the bound', {}, undefined, '50Mi/400Mi ready'],
    ['waits although the table obeys an earlier bound', {}, CPU_FLOOR, '50Mi/400Mi ready'],
    ["waits for no more than a policy's max allows", { 'memory-limit': 'max=300Mi' }, undefined, '50Mi/300Mi ready'],
  ])('%s', async ([, keys, record, expected]) => {
    const world = await failing(keys, record);
    await world.syncTable();
    await world.undergo({ waitTicks: 2 });
    expect(stateOf(world)).toEqual([expected]);
  });

  test('does not wait for an entry whose template has other sizes, to which the bound does not apply', async () => {
    const world = await failing({});
    const containers = [container('app', BURSTABLE, { cpu: '1', memory: '600Mi' })];
    await world.syncTable(podOf(world.owner, { containers }));
    await world.tick();
    expect(world.evicted).toHaveLength(1);
  });
});

test.for([
  ['was never sized', undefined, []],
  ['was given more of everything', { memory: '500Mi' }, ['SizeNotTheCause']],
  ['is as slow at the written size that it was sent back to', { memory: '100Mi' }, ['SizeFailed', 'SizeNotTheCause']],
])('the Events about a slow-starting pod that %s', async ([, recommend, expected]) => {
  const world = startWorld({
    requests: { cpu: '1', memory: '400Mi' },
    replicas: 1,
    behaviour: { readyAfterMs: 600_000 },
  });
  await world.undergo({ recommend, waitTicks: 20 });
  expect([isReady(world.lives[0].pod), world.events]).toEqual([false, expected]);
});

test.for([
  ['crashes', { crashes: true }],
  ['is OOM-killed', { needs: '2Gi', crashesAfterMs: 1000 }],
])('a pod that %s at its written size gets an Event that the size is not the cause', async ([, behaviour]) => {
  const world = startWorld({ requests: { cpu: '1', memory: '400Mi' }, replicas: 1, behaviour });
  await world.undergo({ waitTicks: 5 });
  expect([world.events, world.evicted]).toEqual([['SizeNotTheCause'], []]);
});
