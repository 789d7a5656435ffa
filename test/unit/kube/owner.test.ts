import { expect, test } from 'vitest';
import { builtInOwner, parseBuiltInOwner } from '../../../src/kube/owner.ts';

test.for([
  ['ReplicaSet', { replicas: 5 }, { replicas: 2 }, { wanted: 5, current: 2 }],
  ['StatefulSet', {}, undefined, { wanted: 1, current: 0 }],
  ['DaemonSet', {}, { desiredNumberScheduled: 9, currentNumberScheduled: 4 }, { wanted: 9, current: 4 }],
  ['Job', { parallelism: 6 }, { active: 1 }, { wanted: 6, current: 1 }],
  ['Job', { parallelism: 6, completions: 10 }, { succeeded: 8 }, { wanted: 2, current: 0 }],
])('a %s with %j and %j counts its pods', ([kind, spec, status, replicas]) => {
  const json = { metadata: {}, spec: { selector: {}, ...spec }, status };
  expect(parseBuiltInOwner({ kind, name: 'app' }, json).replicas).toEqual(replicas);
});

test("another group's StatefulSet is not the built-in one", () => {
  expect(builtInOwner({ apiVersion: 'apps.kruise.io/v1beta1', kind: 'StatefulSet' })).toBeUndefined();
  expect(builtInOwner({ apiVersion: 'batch/v1beta1', kind: 'CronJob' })?.apiVersion).toBe('batch/v1');
});
