import fc from 'fast-check';
import { expect, test } from 'vitest';
import { explain } from '../../../src/explain/explain.ts';
import { report } from '../../../src/report/report.ts';
import { survey } from '../../../src/survey/survey.ts';
import { sourceIn } from '../../support/explain.ts';
import { admit, defaulted, NO_GATES } from '../../support/offline.ts';
import { milli } from '../../support/scenarios.ts';
import { runningPodsOf, shapes, worldOf } from './worlds.ts';

// The judge is the webhook's own patch. Totals and QoS classes are worked out here, by Kubernetes' documented rules.

const RUNS = Number(process.env.PROPERTY_RUNS ?? 40);
const holds = (arbitrary, property) =>
  fc.assert(fc.asyncProperty(arbitrary, property), { seed: 35, numRuns: RUNS, endOnFailure: true });

/** The pod that the webhook admits once the VPA is on. */
async function admitted(shape) {
  const { objects, pod } = worldOf(shape.updateMode === 'Off' ? { ...shape, updateMode: 'Recreate' } : shape);
  return (await admit(defaulted(pod, objects), objects, NO_GATES)).stored;
}

async function explained(shape) {
  const { objects, pod } = worldOf(shape);
  const source = sourceIn([...objects, ...runningPodsOf(defaulted(pod, objects))]);
  const [subject] = source.files.locations.keys();
  return { source, ...(await explain(subject, await survey({ ...source, subject }))) };
}

const amountOf = ({ resources }, side, resource) => milli(resources[side]?.[resource]) ?? 0n;
const containerOf = ({ spec }, name) => spec.containers.find((each) => each.name === name);

/** An init container runs beside the native sidecars that come before it. */
function requestOf({ spec: { containers, initContainers = [] } }, resource) {
  const sum = (list) => list.reduce((all, each) => all + amountOf(each, 'requests', resource), 0n);
  const sidecars = (list) => list.filter(({ restartPolicy }) => restartPolicy);
  const starting = initContainers.map((each, at) => sum([each, ...sidecars(initContainers.slice(0, at))]));
  return Math.max(...[...starting, sum([...containers, ...sidecars(initContainers)])].map(Number));
}

/** Texts round memory to whole Mi or Gi. */
const expectNear = (text, amount) =>
  expect(Math.abs(Number(milli(text) ?? 0n) - Number(amount))).toBeLessThanOrEqual(Number(amount) / 20);

test('explain, report and the patch give one size, and the note on sidecars gives its total', () =>
  holds(shapes, async (shape) => {
    const [pod, { source, containers, notes }] = [await admitted(shape), await explained(shape)];
    expect(containers.map(({ name }) => name)).toEqual(pod.spec.containers.map(({ name }) => name));
    for (const each of containers) {
      for (const resource of ['cpu', 'memory']) {
        const { request, limit } = each[resource].result;
        expectNear(request, amountOf(containerOf(pod, each.name), 'requests', resource));
        expectNear(limit, amountOf(containerOf(pod, each.name), 'limits', resource));
      }
    }
    const [{ after, replicas }] = (await report([source], { now: Date.now() })).workloads;
    const [cpu, memory] = [requestOf(pod, 'cpu'), requestOf(pod, 'memory')];
    expect([replicas, after]).toEqual([2, { cpuMillicores: 2 * cpu, memoryBytes: (2 * memory) / 1000 }]);

    const bare = { spec: { containers: pod.spec.containers } };
    const total = notes.find(({ code }) => code === 'pod-total')?.message;
    if (cpu === requestOf(bare, 'cpu') && memory === requestOf(bare, 'memory'))
      return void expect(total).toBeUndefined();
    expect(Number(milli(/requests (\S+) of cpu/.exec(total)[1]))).toBe(cpu);
    const { objects, pod: written } = worldOf(shape);
    expect(pod.spec.initContainers).toEqual(defaulted(written, objects).spec.initContainers);
    for (const { name, restartPolicy } of pod.spec.initContainers)
      expect(total).toContain(`${restartPolicy ? 'native sidecar' : 'init container'} ${name}`);
  }));

const isGuaranteed = ({ spec }) =>
  [...spec.containers, ...(spec.initContainers ?? [])].every((each) =>
    ['cpu', 'memory'].every((resource) => {
      const limit = amountOf(each, 'limits', resource);
      return limit > 0n && limit === amountOf(each, 'requests', resource);
    }),
  );

async function fallOf(shape) {
  const risk = (await explained(shape)).risks.find(({ code }) => code === 'qos-falls');
  expect(!!risk).toBe(!isGuaranteed(await admitted(shape)));
  return risk;
}

function withFix(shape, fix) {
  const keys = [...fix.matchAll(/vpa-webhook\.io\/(\S+): (\w+)/g)].map(([, key, value]) => [key, value]);
  const levels = { ...shape.levels, vpa: { ...shape.levels.vpa, ...Object.fromEntries(keys) } };
  return { ...shape, levels, controlledValues: fix.includes('RequestsAndLimits') ? undefined : shape.controlledValues };
}

test('a fall of the QoS class is reported if it happens, and the fix prevents it', async () => {
  let falls = 0;
  await holds(
    shapes.map((shape) => ({ ...shape, isGuaranteed: true })),
    async (shape) => {
      const risk = await fallOf(shape);
      if (!risk) return;
      falls++;
      const fixed = withFix(shape, risk.fix);
      const next = await fallOf(fixed);
      // A limit rule has no effect under RequestsOnly, so it is named only once that is lifted.
      const wasDormant = next && risk.message.includes('RequestsOnly') && !next.message.includes('RequestsOnly');
      expect(wasDormant ? await fallOf(withFix(fixed, next.fix)) : next).toBeUndefined();
    },
  );
  expect(falls).toBeGreaterThan(RUNS / 10);
});

const LEVELS = { VPA: 'vpa', workload: 'workload', Namespace: 'namespace' };

/** The shape without the annotations that a sentence names. A preset's key and a default are turned off on the VPA. */
function without(shape, sentence) {
  const levels = structuredClone(shape.levels);
  const named = /([a-z-]+): (\S+) \((guards: standard, )?set by (?:the )?(\w+)(, for this container)?\)/g;
  for (const [, key, value, isPreset, holder, ofContainer] of sentence.matchAll(named)) {
    if (isPreset || holder === 'default') levels.vpa[key] = key === 'heap' ? 'ignore' : 'proportional';
    else {
      const annotation = ofContainer ? `${key}.app` : key;
      expect(levels[LEVELS[holder]][annotation].replace('proportional,', '')).toBe(value.replace(/^proportional,/, ''));
      levels[LEVELS[holder]][annotation] = undefined;
    }
  }
  return { ...shape, levels };
}

test('what is said to happen without a policy is what the webhook does without it', async () => {
  let claims = 0;
  const shrinking = shapes.map((shape) => ({
    ...shape,
    isGuaranteed: false,
    targets: { ...shape.targets, app: { cpu: '20m', memory: '30Mi' } },
  }));
  await holds(shrinking, async (shape) => {
    for (const { message } of (await explained(shape)).guarded) {
      const [, resource, name, limit] =
        /the (\w+) limit of container (\w+) would (?:be|\w+ from \S+ to) (\w+)/.exec(message) ?? [];
      if (!limit) continue;
      claims++;
      expectNear(limit, amountOf(containerOf(await admitted(without(shape, message)), name), 'limits', resource));
    }
  });
  expect(claims).toBeGreaterThan(RUNS / 10);
});
