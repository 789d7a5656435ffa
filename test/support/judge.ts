import { isDeepStrictEqual } from 'node:util';
import { parseQuantity } from '../../src/kube/quantity.ts';

const SIDES = ['requests', 'limits'];
const nanos = (text) => parseQuantity(String(text ?? 0)).nanos;

/** Resources by value, with a zero the same as an absent one. */
function values(resources = {}) {
  return Object.fromEntries(
    SIDES.flatMap((side) =>
      Object.entries(resources[side] ?? {}).map(([name, text]) => [`${side}.${name}`, nanos(text)]),
    ).filter(([, value]) => value !== 0n),
  );
}

const allContainers = ({ spec }) => [...spec.containers, ...(spec.initContainers ?? [])];
const named = (pod, name) => allContainers(pod).find((container) => container.name === name);
const judged = (annotations) =>
  Object.fromEntries(Object.entries(annotations ?? {}).filter(([key]) => /^vpa(Observed|CpuStartupBoost)/.test(key)));

function againstUpstream({ upstream }, stored) {
  const faults = allContainers(stored)
    .filter(({ name, resources }) => !isDeepStrictEqual(values(resources), values(upstream.resources[name])))
    .map(
      ({ name, resources }) =>
        `${name} has ${JSON.stringify(resources)}, not ${JSON.stringify(upstream.resources[name])}`,
    );
  const [ours, theirs] = [judged(stored.metadata.annotations), judged(upstream.annotations)];
  return isDeepStrictEqual(ours, theirs)
    ? faults
    : [...faults, `annotations ${JSON.stringify(ours)}, not ${JSON.stringify(theirs)}`];
}

/** What a case's VPAs may touch in a container, worked out without the product's code. */
function powers({ objects, gates }, name) {
  const vpas = objects.filter(({ kind }) => kind === 'VerticalPodAutoscaler');
  return vpas.map(({ spec, status }) => {
    const policies = spec.resourcePolicy?.containerPolicies ?? [];
    const policy =
      policies.find((each) => each.containerName === name) ??
      policies.findLast((each) => each.containerName === '*') ??
      {};
    const target =
      status?.recommendation?.containerRecommendations.find((each) => each.containerName === name)?.target ?? {};
    const boosted = gates && policy.mode !== 'Off' && !!(policy.startupBoost ?? spec.startupBoost)?.cpu;
    const on = policy.mode !== 'Off' && spec.updatePolicy?.updateMode !== 'Off';
    const resources = (policy.controlledResources ?? ['cpu', 'memory']).filter((resource) => on && resource in target);
    const sides = policy.controlledValues === 'RequestsOnly' ? ['requests'] : SIDES;
    return {
      boosted,
      keys: [...resources, ...(boosted ? ['cpu'] : [])].flatMap((resource) =>
        sides.map((side) => `${side}.${resource}`),
      ),
    };
  });
}

function uncontrolledChanges(testCase, stored) {
  return allContainers(testCase.pod).flatMap(({ name, resources }) => {
    const mine = testCase.pod.spec.containers.some((each) => each.name === name) ? powers(testCase, name) : [];
    const [before, after] = [values(resources), values(named(stored, name).resources)];
    const changed = Object.keys({ ...before, ...after }).filter((key) => before[key] !== after[key]);
    const faults = changed
      .filter((key) => !mine.some(({ keys }) => keys.includes(key)))
      .map((key) => `${name} changed ${key}`);
    const unmarked =
      mine.length > 0 &&
      mine.every(({ boosted }) => boosted) &&
      !stored.metadata.annotations?.[`vpaCpuStartupBoost/${name}`];
    return unmarked ? [...faults, `${name} has no boost annotation`] : faults;
  });
}

function againstExpectation(testCase, stored) {
  const { expect, pod } = testCase;
  const pinned = Object.entries(expect.resources ?? {}).flatMap(([name, resources]) =>
    SIDES.flatMap((side) =>
      Object.entries(resources[side] ?? {}).map(([resource, text]) => ({ name, side, resource, text })),
    ),
  );
  const moved = (resource) =>
    pod.spec.containers.some(
      ({ name, resources }) =>
        nanos(resources?.requests?.[resource]) !== nanos(named(stored, name).resources?.requests?.[resource]),
    );
  return [
    ...uncontrolledChanges(testCase, stored),
    ...pinned
      .filter(({ name, side, resource, text }) => {
        const actual = named(stored, name).resources[side]?.[resource];
        return text === null ? actual !== undefined : nanos(actual) !== nanos(text);
      })
      .map(({ name, side, resource, text }) => `${name} ${side}.${resource} is not ${text}`),
    ...(expect.moves ?? []).filter((resource) => !moved(resource)).map((resource) => `no ${resource} request moved`),
    ...(stored.metadata.annotations?.vpaObservedContainers === undefined ? ['no vpaObservedContainers'] : []),
  ];
}

/** What is wrong with the pod that was stored for a recorded case. Empty if nothing is. */
export function podFaults(testCase, stored) {
  return testCase.expect.kind === 'upstream' ? againstUpstream(testCase, stored) : againstExpectation(testCase, stored);
}
