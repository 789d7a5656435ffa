import { expect, test } from 'vitest';
import { parseRunningPod } from '../../../src/kube/running-pod.ts';
import { slimPod } from '../../../src/survey/open/slim.ts';
import { container } from '../../support/objects.ts';

test('a listed pod reads as the webhook reads it: an Infeasible from before its last resize is no answer', () => {
  const pod = {
    metadata: { name: 'app', generation: 3 },
    spec: { containers: [container('app', { cpu: '1' })] },
    status: {
      phase: 'Running',
      observedGeneration: 2,
      conditions: [{ type: 'PodResizePending', status: 'True', reason: 'Infeasible' }],
      containerStatuses: [{ name: 'app', ready: true, resources: { requests: { cpu: '500m' } } }],
    },
  };
  const listed = parseRunningPod(slimPod(pod));
  expect(listed.resize.state).toBe('unanswered');
  expect(listed).toEqual(parseRunningPod(pod));
});
