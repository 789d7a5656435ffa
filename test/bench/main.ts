import { spawnSync } from 'node:child_process';
import { cpus, networkInterfaces, totalmem } from 'node:os';
import { columns } from '../../src/cli/terminal.ts';
import { WITH_MUTATION_POLICY } from '../support/control-plane.ts';
import { startFakeAws } from '../support/fake-aws.ts';
import { loadedBytes } from '../support/lambda.ts';
import { limitRange } from '../support/objects.ts';
import { startProxy } from '../support/proxy.ts';
import { ensure } from '../support/tools.ts';
import { fillNamespace, startCluster } from './cluster.ts';
import { coldStart, readsThrough } from './cold-start.ts';
import { countReads, crowdedNamespace, memoryOverOwners, podCreation } from './scaling.ts';
import { compareServers } from './servers.ts';

if (!ensure('controlPlane')) throw new Error('The benchmark needs etcd and kube-apiserver: see the README.');

// Upstream has no flag for its address and listens on all, so the whole run moves to a network with only loopback.
if (
  process.env.UPSTREAM &&
  Object.values(networkInterfaces())
    .flat()
    .some(({ internal }) => !internal)
) {
  const again = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  const { status, error } = spawnSync(
    'unshare',
    ['--map-root-user', '--net', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh', ...again],
    { stdio: 'inherit' },
  );
  if (error) throw new Error('With UPSTREAM the benchmark needs `unshare` and `ip`, to confine it.', { cause: error });
  process.exit(status ?? 1);
}

const figure = (value) =>
  typeof value === 'number' ? Number(value.toPrecision(3)).toLocaleString('en') : String(value);
const table = (title, ...rows) => console.log(`\n${title}\n${columns(rows.map((row) => row.map(figure))).join('\n')}`);
const targets = [];
const atMost = (what, value, bound) =>
  targets.push([value <= bound ? 'met' : 'MISSED', what, value, `at most ${bound}`]);
const atLeast = (what, value, bound) =>
  targets.push([value >= bound ? 'met' : 'MISSED', what, value, `at least ${bound}`]);

console.log(
  `${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node.js ${process.version}`,
);
const aws = await startFakeAws();
const options = { flags: [...aws.apiServerFlags, ...WITH_MUTATION_POLICY.flags] };
const clusters = [await startCluster(20, options), await startCluster(200, options)];
const servers = await compareServers(clusters);
await clusters[0].plane.stop();
const { plane, pods, reviews } = clusters[1];
const { kube } = plane;

table(
  'Servers',
  [
    'ReplicaSets',
    'server',
    'first sized pod, ms',
    'memory, MiB',
    'p50, ms',
    'p99, ms',
    'reviews/s',
    'lean p50',
    'lean p99',
    'lean reviews/s',
  ],
  ...servers.map(({ replicaSets, name, start, memory, ordinary, lean }) => [
    replicaSets,
    name,
    start,
    memory,
    ...Object.values(ordinary),
    ...Object.values(lean),
  ]),
);
const [small, large] = servers.filter(({ name }) => name === 'serve');
const upstream = servers.findLast(({ name }) => name === 'upstream');
if (upstream) {
  atMost('start, against upstream', large.start / upstream.start, 0.25);
  atMost('memory, against upstream', large.memory / upstream.memory, 0.33);
  for (const client of ['ordinary', 'lean']) {
    atMost(`warm p50, against upstream, from the ${client} client`, large[client].p50 / upstream[client].p50, 1);
    atLeast(
      `reviews a second, against upstream, from the ${client} client`,
      large[client].rate / upstream[client].rate,
      1,
    );
  }
}
atMost('start, at ten times the cluster', large.start / small.start, 1.1);
atMost('memory, at ten times the cluster', large.memory / small.memory, 1.1);

const cold = await coldStart(plane, aws, reviews[0]);
const kibibytes = loadedBytes('admission') / 1024;
table(
  'Lambda bundle',
  ['KiB loaded', 'first sized pod, ms', 'bare Node, ms', 'warm, in the app, ms'],
  [kibibytes, cold.lambda, cold.bare, cold.warm],
);
atMost('KiB loaded for EKS', kibibytes, 250);
atMost('cold start, against bare Node', cold.lambda / cold.bare, 2);

const proxy = await startProxy(plane);
await kube.namespace('client');
await kube.create(limitRange('client', { type: 'Container', default: { cpu: '1' } }));
table(
  '201 reads',
  ['through', 'load, ms', 'load, MiB', 'p50, ms', 'keeps `default`', 'connections'],
  ['client-node', ...Object.values(await readsThrough('client', plane, proxy))],
  ['one agent', ...Object.values(await readsThrough('agent', plane, proxy))],
);
const reads = await countReads(plane, proxy, [
  pods[0],
  pods[100],
  { ...pods[0], metadata: { ...pods[0].metadata, namespace: 'client' } },
]);
table(
  'API reads, each 20 ms longer',
  ['a miss', 'its ms', '100 warm pods', 'a cold burst of 500', '100 pods with no VPA'],
  Object.values(reads),
);
atMost('reads when warm', reads.warm, 0);
atMost('reads of a burst, against one pod', reads.burst / reads.miss, 1);
atMost('reads with no VPA', reads.none, 1);

const memory = await memoryOverOwners(clusters[1]);
table('Memory over distinct owners, MiB', ['50,000', '100,000', '150,000', '200,000'], memory);
atMost('memory in the last 50,000 of 200,000 owners, against the first', memory[3] / memory[0], 1.1);

const [single, crowd] = [await fillNamespace(kube, 'single', 1, 1), await fillNamespace(kube, 'crowded', 1000, 1)];
const [few, many] = await crowdedNamespace(plane, [
  pods.slice(0, 100).filter((_, index) => index % 10 === 0),
  crowd.slice(0, 10),
]);
table(
  'VPAs in one namespace',
  ['VPAs', 'warm p50, ms', 'p99 at 200 a second, ms'],
  [10, few.p50, few.p99],
  [1000, many.p50, many.p99],
);
atMost('warm p50, at 1,000 VPAs', many.p50 / few.p50, 1.2);
atMost('steady p99, at 1,000 VPAs', many.p99 / few.p99, 5);

const { answers, ...creation } = await podCreation(plane, [single[0], crowd[0]]);
table(
  "A pod's creation, median ms",
  ['sized by', '1 VPA', `${answers} VPAs`],
  ...Object.entries(creation).map(([way, times]) => [way, ...times]),
);
atMost("the policy's cost, at 1,000 VPAs", creation.policy[1] / creation.policy[0], 1.3);

table('Targets', ...targets);
await plane.stop();
process.exit(0);
