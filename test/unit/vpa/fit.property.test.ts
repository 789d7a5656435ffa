import fc from 'fast-check';
import { expect, test } from 'vitest';
import { spell } from '../../../src/kube/quantity.ts';
import { admit, defaulted } from '../../support/offline.ts';
import { admissible, milli, ofKind, RESOURCES, scenario, UNIT } from '../../support/scenarios.ts';

const RUNS = Number(process.env.PROPERTY_RUNS ?? 6000);

const cases = [];
for (const world of fc.sample(scenario, { seed: 3, numRuns: RUNS })) {
  const pod = defaulted(world.pod, world.objects);
  if (!admissible(world, pod)) continue;
  const { stored, decision, warnings } = await admit(pod, world.objects);
  cases.push({
    world,
    pod,
    stored,
    warnings,
    sizing: decision.sizing,
    label: JSON.stringify({ pod: pod.spec, objects: world.objects.slice(1) }),
  });
}

const get = (pod, index, side, resource) => milli(pod.spec.containers[index].resources[side]?.[resource]);
const policyOf = (world, name) =>
  ofKind(world, 'VerticalPodAutoscaler')[0].spec.resourcePolicy.containerPolicies.find(
    (each) => each.containerName === name,
  ) ?? {};

function* amounts() {
  for (const each of cases) {
    for (const [index, container] of each.sizing.containers.entries()) {
      for (const resource of RESOURCES) {
        const [original, result] = [each.pod, each.stored].map((pod) => get(pod, index, 'requests', resource) ?? 0n);
        const wanted = (container[resource].wanted.request?.nanos ?? 0n) / 1_000_000n;
        yield {
          ...each,
          index,
          resource,
          original,
          result,
          wanted,
          policy: policyOf(each.world, container.name),
          container,
        };
      }
    }
  }
}

function edited(pod, edit) {
  const copy = structuredClone(pod);
  copy.spec.containers.forEach(({ resources }, index) => {
    edit(Object.assign(resources, { requests: resources.requests ?? {}, limits: resources.limits ?? {} }), index);
  });
  return copy;
}

test('the sample is rich in repairs', () => {
  expect(cases.length).toBeGreaterThan(RUNS / 4);
  expect(cases.filter(({ sizing }) => sizing.repairs.length > 0).length).toBeGreaterThan(cases.length / 5);
});

test('what was admissible stays so, with quota left for the other replicas, even after LimitRanger has run again', () => {
  for (const { world, pod, stored, label } of cases)
    expect(admissible(world, defaulted(stored, world.objects), pod), label).toBe(true);
});

test("upstream's numbers stand whenever they fit, and a warning comes whenever they do not", () => {
  for (const { world, pod, sizing, warnings, label } of cases) {
    const upstream = edited(pod, (resources, index) => {
      for (const resource of RESOURCES) {
        const { request, limit } = sizing.containers[index][resource].wanted;
        Object.assign(resources.requests, { [resource]: request && spell(request) });
        Object.assign(resources.limits, { [resource]: limit && spell(limit) });
      }
    });
    const fits = admissible(world, upstream, pod);
    expect(sizing.repairs.length === 0, label).toBe(fits);
    expect(
      warnings.some((text) => /adjusted to fit \w/.test(text)),
      label,
    ).toBe(!fits);
  }
});

test('nothing that the VPA does not control changes', () => {
  for (const { world, pod, stored, index, resource, policy, container, label } of amounts()) {
    const [{ spec, status }] = ofKind(world, 'VerticalPodAutoscaler');
    const recommended = status.recommendation.containerRecommendations.find(
      (each) => each.containerName === container.name,
    )?.target[resource];
    const sized = recommended && (policy.controlledResources ?? RESOURCES).includes(resource);
    const controlled = policy.mode !== 'Off' && (sized || (resource === 'cpu' && spec.startupBoost));
    const same = (side) => get(stored, index, side, resource) === get(pod, index, side, resource);
    if (!controlled) expect(same('requests') && same('limits'), label).toBe(true);
    if (policy.controlledValues === 'RequestsOnly')
      expect(get(stored, index, 'limits', resource) ?? 0n, label).toBe(get(pod, index, 'limits', resource) ?? 0n);
    expect({ ...stored.spec, containers: [] }).toEqual({ ...pod.spec, containers: [] });
  }
});

test("a repaired request stays between the pod's own and the recommended one", () => {
  for (const { original, result, wanted, label } of amounts())
    expect((result - original) * (result - wanted) <= 0n, label).toBe(true);
});

test('a request gives way no more than it must', () => {
  let checked = 0;
  for (const { world, pod, stored, sizing, index, resource, result, wanted, label } of amounts()) {
    if (result === wanted) continue;
    const nearer = result + (wanted > result ? UNIT[resource] : -UNIT[resource]);
    // One step nearer, with the limits that may move kept, and with all of them as low as they can go.
    for (const lowest of [false, true]) {
      const attempt = edited(stored, ({ requests, limits }, each) => {
        if (each === index) requests[resource] = `${nearer}m`;
        const {
          name,
          [resource]: { steps },
        } = sizing.containers[each];
        const movable =
          limits[resource] && steps.length > 0 && policyOf(world, name).controlledValues !== 'RequestsOnly';
        if (movable && (lowest || milli(limits[resource]) < milli(requests[resource])))
          limits[resource] = requests[resource];
      });
      expect(admissible(world, attempt, pod), label).toBe(false);
    }
    checked++;
  }
  expect(checked).toBeGreaterThan(100);
});

test('a second pass changes nothing', async () => {
  for (const { world, stored, label } of cases) expect((await admit(stored, world.objects)).patch, label).toEqual([]);
});
