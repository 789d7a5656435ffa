import { expect, test } from 'vitest';
import { parsePod } from '../../../src/kube/pod.ts';
import { WHOLE } from '../../../src/kube/quantity.ts';
import { parseQuota } from '../../../src/kube/quota.ts';
import { withoutPod } from '../../../src/kube/quota-use.ts';
import { container, quota } from '../../support/objects.ts';

test('a pod that goes gives back all that a quota counts of it', () => {
  const full = { pods: '4', 'requests.cpu': '8', 'requests.nvidia.com/gpu': '4', secrets: '9' };
  const pod = parsePod({ metadata: {}, spec: { containers: [container('app', { cpu: '3', 'nvidia.com/gpu': '2' })] } });
  const { left } = withoutPod(parseQuota(quota('test', full, full)), pod);
  expect([...left.values()].map((nanos) => nanos / WHOLE)).toEqual([1n, 3n, 2n, 0n]);
});
