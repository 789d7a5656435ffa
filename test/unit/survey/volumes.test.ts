import { describe, expect, test } from 'vitest';
import { listCluster } from '../../../src/survey/open/lists.ts';
import { explainIn } from '../../support/explain.ts';
import { container, podOf, vpaFor, workload } from '../../support/objects.ts';

const [HOST, ZONE, EBS_ZONE] = [
  'kubernetes.io/hostname',
  'topology.kubernetes.io/zone',
  'topology.ebs.csi.aws.com/zone',
];
const core = (kind, name, spec, more = {}) => ({ apiVersion: 'v1', kind, metadata: { name, ...more }, spec });
const node = (name, zone, cpu) => ({
  ...core('Node', name, {}, { labels: { [HOST]: name, [ZONE]: zone, [EBS_ZONE]: zone } }),
  status: { allocatable: { cpu, memory: '8Gi' } },
});
const NODES = [node('a1', 'a', '1'), node('a2', 'a', '1'), node('b1', 'b', '1'), node('b2', 'b', '8')];
const on = (key, value) => ({
  nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions: [{ key, operator: 'In', values: [value] }] }] } },
});
const volume = (claim, spec, labels?) =>
  core('PersistentVolume', `of-${claim}`, { claimRef: { namespace: 'test', name: claim }, ...spec }, { labels });
const claim = (name, spec) => core('PersistentVolumeClaim', name, spec, { namespace: 'test' });
const mounting = (...names) => ({
  volumes: names.map((name) => ({ name, persistentVolumeClaim: { claimName: name } })),
});
const app = (podSpec, kind = 'Deployment', more = {}) =>
  workload(kind, 'test', 'shop', { replicas: 2, containers: [container('app', { cpu: '100m' })], podSpec, ...more });
const stateful = (podSpec?) => app(podSpec, 'StatefulSet', { volumeClaimTemplates: [{ metadata: { name: 'data' } }] });

const database = {
  apiVersion: 'example.com/v1',
  kind: 'Database',
  metadata: { name: 'shop', namespace: 'test' },
  spec: { replicas: 2, selector: { matchLabels: { app: 'shop' } } },
};
function operated(name) {
  const { metadata, ...pod } = podOf({ ...database, spec: app(mounting(name)).spec });
  return { ...pod, metadata: { ...metadata, name, uid: name }, status: { phase: 'Running' } };
}

describe('a pod that outgrows the nodes of its volumes', () => {
  const data = app(mounting('data'));
  const LOCAL = { storageClassName: 'local' };
  const spare = core('PersistentVolume', 'spare', { ...LOCAL, ...on(HOST, 'a1') });
  const dynamic = { apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass', metadata: { name: 'local' } };
  test.for([
    ['a local volume', [data, volume('data', on(HOST, 'b1'))], 'node b1 that PersistentVolume of-data ties'],
    ['an EBS volume', [data, volume('data', on(EBS_ZONE, 'a'))], '2 nodes that PersistentVolume of-data ties'],
    ['an EBS volume beside a large node', [data, volume('data', on(EBS_ZONE, 'b'))]],
    [
      'a beta zone label, which the nodes no longer have',
      [data, volume('data', {}, { 'failure-domain.beta.kubernetes.io/zone': 'a' })],
      '2 nodes that',
    ],
    [
      'several volumes, of which one is on no node',
      [app(mounting('nfs', 'ebs', 'ssd')), volume('nfs'), volume('ebs', on(ZONE, 'b')), volume('ssd', on(HOST, 'b1'))],
      'node b1 that PersistentVolume of-ebs and of-ssd ties',
    ],
    [
      'replicas in different zones',
      [stateful(), volume('data-shop-0', on(ZONE, 'b')), volume('data-shop-1', on(ZONE, 'a'))],
      'of-data-shop-1 ties',
    ],
    ['the volume of a replica that was scaled away', [stateful(), volume('data-shop-2', on(ZONE, 'a'))]],
    ['a volume that a claim template replaces', [stateful(mounting('data')), volume('data', on(ZONE, 'a'))]],
    [
      'a generic ephemeral volume, which each pod gets anew',
      [app({ volumes: [{ name: 'data', ephemeral: {} }] }), volume('shop-data', on(ZONE, 'a'))],
    ],
    ['an unbound claim', [data, claim('data', { storageClassName: 'gp3' }), spare]],
    ['an unbound claim that has one volume to bind to', [data, claim('data', LOCAL), spare], 'spare ties'],
    [
      'an unbound claim whose class makes volumes',
      [data, claim('data', LOCAL), spare, { ...dynamic, provisioner: 'rancher.io/local-path' }],
    ],
    [
      'an unbound claim, and a volume that another names',
      [data, claim('data', LOCAL), spare, claim('other', { ...LOCAL, volumeName: 'spare' })],
    ],
    ...['db-1', 'db-2'].map((name) => [
      `an operator's pod ${name}`,
      [database, operated('db-1'), operated('db-2'), volume(name, on(ZONE, 'a'))],
      `of-${name} ties`,
    ]),
  ])('with %s', async ([, objects, expected]) => {
    const { risks } = await explainIn([...objects, ...NODES, vpaFor(objects[0], { app: { cpu: '2' } })]);
    expect(risks.map(({ message }) => message)).toEqual(expected ? [expect.stringContaining(expected)] : []);
  });
});

test("a cluster's lists keep the claims of an operator's pod, and their volumes", async () => {
  const pod = operated('db-1');
  pod.spec.volumes.push({ name: 'token', projected: {} });
  const stored = { pods: [pod], persistentvolumes: [volume('db-1', on(ZONE, 'a'))] };
  const api = { list: async ({ plural }, _, read) => ({ items: (stored[plural] ?? []).map(read) }) };
  const { objects } = await listCluster({ api, deadline: Infinity, needsWorkloads: true, withPods: true });
  expect(objects.map(({ spec }) => spec.volumes ?? spec.claimRef.name)).toEqual(['db-1', mounting('db-1').volumes]);
});
