import { applyPatch } from 'rfc6902';
import { expect, vi } from 'vitest';
import { ObjectReader } from '../../../src/cluster/readers/object-reader.ts';
import { Actions } from '../../../src/fallback/actions.ts';
import { examine } from '../../../src/fallback/examine.ts';
import { visit } from '../../../src/fallback/visit.ts';
import { parsePod } from '../../../src/kube/pod.ts';
import { parseRunningPod } from '../../../src/kube/running-pod.ts';
import { prepareSizing } from '../../../src/sync/prepare.ts';
import { behaving, statusAt } from '../../support/kubelet/life.ts';
import { isReady } from '../../support/kubelet.ts';
import { container, podOf, refTo, vpaFor, withPolicies, workload } from '../../support/objects.ts';
import { admit, WITH_GATES } from '../../support/offline.ts';
import { range } from '../../support/processes.ts';

const TICK_MS = 10_000;
const CACHE_MS = 5000;

/** A StatefulSet's controller, a kubelet, the webhook's decision and the fallback's, on a made-up clock. */
export function startWorld({ requests, behaviour, replicas, keys, spec }) {
  vi.useFakeTimers({ toFake: ['Date'], now: Date.parse('2027-01-01T00:00:00Z') });
  const containers = [container('app', requests, { cpu: '1', memory: '400Mi' })];
  const owner = workload('StatefulSet', 'test', 'app', { containers, replicas, podAnnotations: behaving(behaviour) });
  const vpa = withPolicies(vpaFor(owner, {}, spec), { 'proving-period': '10s', ...keys });
  const world = { owner, vpa, lives: [], evicted: [], created: 0, events: [], tableEntry: undefined };
  const lifeOf = ({ uid }) => world.lives.find(({ pod }) => pod.metadata.uid === uid);
  const writer = {
    get: async () => vpa,
    create: async ({ reason }) => world.events.push(reason),
    merge: async (_, { metadata }) => Object.assign(vpa.metadata.annotations, metadata.annotations),
    evict: async (pod) => {
      world.evicted.push(lifeOf(pod));
      world.lives = world.lives.filter((life) => life !== lifeOf(pod));
    },
    resize: async (pod, patch) => {
      const life = lifeOf(pod);
      life.pod = structuredClone(life.pod);
      applyPatch(life.pod, patch);
      life.pod.metadata.managedFields = [{ subresource: 'resize', time: new Date().toISOString() }];
    },
  };
  const actions = new Actions(
    writer,
    (level, msg, fields) => expect(level, JSON.stringify([msg, fields])).not.toBe('error'),
    () => {},
  );

  const createPods = async () => {
    while (world.lives.length < owner.spec.replicas) {
      const { stored: pod } = await admit(podOf(owner), [owner, vpa]);
      const name = `app-${world.created++}`;
      Object.assign(pod.metadata, { name, uid: name, creationTimestamp: new Date().toISOString() });
      world.lives.push({ pod });
    }
  };
  const report = () => {
    for (const life of world.lives) {
      life.pod.status = statusAt(life, Date.now());
      if (life.allocated) life.pod.spec.nodeName = 'node';
      life.hasFailed ||= !isReady(life.pod);
    }
  };
  const fallback = async () => {
    const troubled = world.lives.map(({ pod }) => parseRunningPod(pod));
    const reader = new ObjectReader([owner, vpa], {
      pods: async () => troubled,
      pod: async (_, name) => troubled.find((pod) => pod.name === name),
    });
    const reading = { namespace: 'test', reader, context: { deadline: Infinity, stale: [] } };
    const { examined } = await examine({ namespace: 'test', ref: refTo(owner), troubled }, reading, WITH_GATES);
    const confirmWebhook = async () => ({ settleMs: CACHE_MS });
    if (examined)
      await visit(examined, false, reading, {
        actions,
        confirmWebhook,
        recorded() {},
        tableEntryOf: async () => world.tableEntry,
        isOver() {},
      });
  };
  const tick = async () => {
    await createPods();
    report();
    vi.advanceTimersByTime(TICK_MS);
    report();
    await fallback();
  };
  const undergo = async ({ recommend, drain, scaleBy = 0, restart, waitTicks = 1 }) => {
    if (recommend) vpa.status.recommendation.containerRecommendations = [{ containerName: 'app', target: recommend }];
    if (drain !== undefined) world.lives.splice(drain % (world.lives.length || 1), 1);
    if (restart) world.lives = [];
    owner.spec.replicas += scaleBy;
    for (const _ of range(waitTicks)) await tick();
  };
  return Object.assign(world, {
    tick,
    undergo,
    /** Writes the workload's entry in the mutation policy's table, as `sync` does. */
    syncTable: async (template = podOf(owner)) => {
      const { decision } = await admit(template, [owner, vpa]);
      world.tableEntry = prepareSizing(parsePod(template), decision);
    },
    resize: (life, value) =>
      writer.resize(life.pod.metadata, [{ op: 'replace', path: '/spec/containers/0/resources', value }]),
  });
}
