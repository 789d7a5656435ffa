import { mkdirSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expectDisruption, expectLeftAlone, forecast } from '../e2e/whole-life/forecasts.ts';
import { exactly } from '../e2e/whole-life/stories/parts.ts';
import { isReady } from '../support/kubelet.ts';
import { policies, sizesOf, vpaFor, withPolicies } from '../support/objects.ts';
import { until } from '../support/processes.ts';
import { evict } from '../support/updater.ts';
import { deploymentOf } from './application.ts';
import { TIMEOUT_MS } from './cluster.ts';
import { CACHE_TTL_MS } from './product.ts';

export const PROVING_SECONDS = 5;

/** Policies for a story that counts what the trial alone costs. */
export const TRIAL_ALONE = { fallback: 'off', 'proving-period': `${PROVING_SECONDS}s` };

export const containerOf = ({ status }) => status.containerStatuses?.[0];
export const conditionOf = ({ status }, type) => status.conditions?.find((each) => each.type === type);
export const isUnschedulable = (pod) => conditionOf(pod, 'PodScheduled')?.reason === 'Unschedulable';

/** containerd may miss the OOM event of a container that dies at once, and then reports only the signal. */
export const wasOomKilled = (pod) =>
  [containerOf(pod)?.state, containerOf(pod)?.lastState].some((each) => each?.terminated?.exitCode === 137);

/** `CPU, MEMORY` as the kubelet has them, or else as the spec does, and whatever is amiss. */
export function describePod(pod) {
  const inEffect = containerOf(pod)?.resources ? { spec: { containers: [containerOf(pod)] } } : pod;
  const resize = conditionOf(pod, 'PodResizePending') ?? conditionOf(pod, 'PodResizeInProgress');
  const fault = isUnschedulable(pod) ? 'unschedulable' : wasOomKilled(pod) ? 'OOM-killed' : 'not ready';
  return [sizesOf(inEffect), sizesOf(inEffect, 'memory'), resize && `resize ${resize.reason}`, !isReady(pod) && fault]
    .filter(Boolean)
    .join(', ');
}

/**
 * One Deployment and its VPA, in a namespace of their own. The updater is kept away from them until `release`.
 * `given` is for `deploymentOf`, with the VPA's `updateMode`, `startupBoost` and `policies`.
 */
export function createStory(namespace, given, { plane, history, gate, updater, logs }, expect) {
  const { kube } = plane;
  const { updateMode = 'Recreate', startupBoost } = given;
  const deployment = deploymentOf(namespace, given);
  const vpa = withPolicies(vpaFor(deployment, {}, { updatePolicy: { updateMode }, startupBoost }), given.policies);
  const calls = gate.callsFromNow(namespace);
  const lives = () => history.historyIn(namespace);
  const pods = () => lives().flatMap(({ pod, gone }) => (gone || pod.metadata.deletionTimestamp ? [] : pod));
  const eventually = (what, attempt) => until(what, attempt, TIMEOUT_MS, 100);
  const untilCachesExpire = () => sleep(CACHE_TTL_MS + 100);

  /** Asks `explain` about each pod while nothing can happen to it, and then lets the updater in. */
  const forecastAndRelease = async () => {
    await gate.hold(namespace);
    await untilCachesExpire();
    const forecasts = await forecast(plane, pods());
    const since = gate.callsFromNow(namespace);
    gate.release(namespace);
    return { forecasts, since };
  };

  const story = {
    kube,
    vpa,
    lives,
    pods,
    eventually,
    /** The updater's calls, each with its `kind`, its `pod`, and whether it was `allowed` or else the `reason`. */
    calls,

    async create() {
      await gate.hold(namespace);
      await kube.namespace(namespace);
      await kube.create(vpa);
      if (given.bornUnder) await story.recommend(given.bornUnder);
      await kube.create(deployment);
    },
    async recommend(target) {
      await kube.setStatus(vpa, { recommendation: { containerRecommendations: [exactly(target, {})] } });
      await untilCachesExpire();
    },
    async setPolicies(byKey) {
      await kube.merge(vpa, { metadata: { annotations: policies(byKey) } });
      await untilCachesExpire();
    },
    change: (spec) => kube.merge(deployment, { spec }),
    rollOut: (env) => story.change(deploymentOf(namespace, { ...given, env }).spec),
    /** As a person does, whom the webhook never stops. */
    drain: async (pod) => expect((await evict(kube, pod)).status).toBe(201),

    untilReady: (count = given.replicas) =>
      eventually(`${count} ready pods`, () => pods().length === count && pods().every(isReady)),
    untilProven: () => sleep(1000 * (PROVING_SECONDS + 2)),
    untilRefused: (code) => eventually(`a refusal as ${code}`, () => calls().at(-1)?.reason === code),
    /** Each argument is as `describePod` gives it. */
    untilPodsAre: (...expected) =>
      expect
        .poll(() => pods().map(describePod).sort(), { timeout: TIMEOUT_MS, interval: 100 })
        .toEqual(expected.sort()),

    /** Lets the updater in. Its first call that is allowed is of this `kind`, and is what `explain` forecast. */
    async expectDisruption(kind) {
      const born = lives().length;
      const sizeCounts = new Map<object, number>(lives().map((life) => [life, life.sizes.length]));
      const { forecasts, since } = await forecastAndRelease();
      const first = await eventually(`an allowed ${kind}`, () => since().find(({ allowed }) => allowed));
      expect(first.kind).toBe(kind);
      const life = lives().find(({ pod }) => pod.metadata.name === first.pod);
      const got = () => (kind === 'resize' ? life.sizes[sizeCounts.get(life)] : lives()[born]?.sizes[0]);
      expectDisruption(expect, forecasts.get(first.pod), first, await eventually('the new size', got));
      return life;
    },
    /** For two proving periods, the updater gets nothing. It is refused for these `reasons`, as `explain` forecast. */
    async expectCalm(...reasons) {
      const { forecasts, since } = await forecastAndRelease();
      await Promise.all([sleep(2000 * PROVING_SECONDS), updater.afterRounds(3)]);
      const answers = since().map(({ kind, allowed, reason }) => `${kind} ${allowed ? 'allowed' : reason}`);
      expect([...new Set(answers)].sort()).toEqual(reasons);
      await expectLeftAlone(expect, forecasts, since);
    },
    forecast: async (pod) => (await forecast(plane, [pod])).get(pod.metadata.name),

    /** Keeps what is needed to see why a story failed, and gives the file's name. */
    async save() {
      const file = join(tmpdir(), 'vpa-webhook-node', `${namespace}.json`);
      const log = logs().filter((line) => line.namespace === namespace);
      const [items, events] = [lives().map(({ pod }) => pod), await kube.list('v1', 'Event', namespace)];
      mkdirSync(join(file, '..'), { recursive: true });
      writeFileSync(file, JSON.stringify({ items, vpa: await kube.get(vpa), calls: calls(), events, log }, null, 1));
      return file;
    },
    /** The node is small, so the next story gets its place. */
    async remove() {
      await kube.remove(vpa);
      await kube.remove(deployment);
      await eventually('the pods to stop', () => lives().every(({ gone }) => gone));
    },
  };
  return story;
}
