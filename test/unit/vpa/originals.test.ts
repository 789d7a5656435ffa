import { expect, test } from 'vitest';
import { parseRunningPod } from '../../../src/kube/running-pod.ts';
import { formatSizes, parseSizeLines } from '../../../src/vpa/annotations/record.ts';
import { asCreatedNow } from '../../../src/vpa/running/originals.ts';

const [OWN, TEMPLATE] = ['cpu=300m/- memory=-/-', 'cpu=100m/- memory=-/-'];
const spec = { containers: [{ name: 'app', resources: { requests: { cpu: '300m' } } }] };

test.for([
  ['no VPA touched', {}, OWN],
  ["upstream's webhook sized", { annotations: { vpaUpdates: 'Pod resources updated by app' } }, TEMPLATE],
  ['was resized', { managedFields: [{ subresource: 'resize', time: '2027-01-01T00:00:00Z' }] }, TEMPLATE],
  ['was resized and saved without managedFields', { annotations: { vpaInPlaceUpdated: 'true' } }, TEMPLATE],
])('the original size of a pod with no record, which %s', ([, metadata, expected]) => {
  const original = asCreatedNow(parseRunningPod({ metadata, spec }), [], parseSizeLines([`app ${TEMPLATE}`]));
  expect(formatSizes(original.containers[0].sizes)).toBe(expected);
});
