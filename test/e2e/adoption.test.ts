import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { heartbeatHandler } from '../../src/lambda/heartbeat.ts';
import { onControlPlane } from '../support/e2e.ts';
import { startFleet } from '../support/fleet.ts';
import { cliInProcess } from '../support/in-process.ts';
import { behaving, isReady, startKubelet } from '../support/kubelet.ts';
import { container, namespaceWith, sizesOf, workload } from '../support/objects.ts';
import { freePort } from '../support/processes.ts';
import { startRig } from '../support/rig.ts';
import { startUpdater } from '../support/updater.ts';
import { manifests, untilCalled } from '../support/webhook.ts';

const [MI, GI] = [2 ** 20, 2 ** 30];
const TARGET = { cpu: '100m', memory: '256Mi' };
const [WRITTEN, SHRUNK] = ['1Gi/2Gi', '256Mi/512Mi'];

function deployment(namespace, name, team, needs) {
  const containers = [container('app', { cpu: '500m', memory: '1Gi' }, { memory: '2Gi' })];
  const made = workload('Deployment', namespace, name, {
    replicas: 2,
    containers,
    // Upstream's updater sees only pods that have a node.
    podSpec: { nodeName: 'node' },
    podAnnotations: behaving({ needs }),
  });
  return { ...made, metadata: { ...made.metadata, labels: { team } } };
}

// `search` needs more memory than its recommendation leaves it, and `ledger` is in a namespace that nobody enrols.
const WORKLOADS = [
  deployment('store', 'web', 'front'),
  deployment('store', 'search', 'data', '1Gi'),
  deployment('books', 'ledger', 'data'),
];

onControlPlane('adopting the VPA for a namespace', (plane) => {
  const run = (...args) => cliInProcess([...args, `--kubeconfig=${plane.kubeconfig()}`]);
  const report = async (...args) => JSON.parse((await run('report', '-A', '-o', 'json', ...args)).stdout);
  const vpas = () => plane.kube.list('autoscaling.k8s.io/v1', 'VerticalPodAutoscaler');
  /** Annotates the Namespace, and lets the heartbeat beat once. */
  const enrol = async (mode) => {
    await plane.kube.merge(namespaceWith('store'), namespaceWith('store', { 'auto-vpa': mode }));
    const env = { KUBECONFIG: plane.kubeconfig('heartbeat'), LEASE_NAMESPACE: 'kube-system', MANAGE_VPAS: 'true' };
    await (await heartbeatHandler(env, () => {}))({});
  };
  const podsOf = async (name) =>
    (await plane.kube.list('v1', 'Pod')).filter(({ metadata }) => metadata.labels.app === name);
  const untilPods = (name, expected) =>
    expect
      .poll(async () => (await podsOf(name)).map((pod) => [sizesOf(pod, 'memory'), isReady(pod)].join(' ')).sort(), {
        timeout: 60_000,
      })
      .toEqual(expected);
  const bothReadyAt = (size) => [`${size} true`, `${size} true`];

  beforeAll(async () => {
    plane.startControllers();
    const kubelet = await startKubelet(plane);
    const env = { CACHE_TTL: '1s', PROVING_PERIOD: '1s' };
    const rig = await startRig(plane, { user: 'admission', warm: 2, concurrency: 2, spread: true, env });
    const flags = [`--url=${rig.url}`, `--ca-file=${plane.tls.certFile}`, '--manage-vpas', '--timeout-seconds=30'];
    for (const object of await manifests(...flags)) await plane.kube.apply(object);
    await untilCalled(plane);
    for (const namespace of ['store', 'books']) await plane.kube.namespace(namespace);
    for (const each of WORKLOADS) await plane.kube.create(each);
    return () => Promise.all([kubelet.stop(), rig.close()]);
  });

  test('enrol, size, see the saving and the failure, revert one workload, and touch no other', async () => {
    for (const { metadata } of WORKLOADS) await untilPods(metadata.name, bothReadyAt(WRITTEN));
    const stateOf = async ({ metadata }) => ({
      generation: (await plane.kube.get(deployment(metadata.namespace, metadata.name))).metadata.generation,
      vpa: (await vpas()).find(({ spec }) => spec.targetRef.name === metadata.name),
      pods: (await podsOf(metadata.name)).map((pod) => [pod.metadata.uid, pod.spec]),
    });
    const [web, , ledger] = WORKLOADS;
    const ledgerAtFirst = await stateOf(ledger);
    expect((await run('report', '-A')).stdout).toMatch(/no VPA for 3 workloads: see `vpa-webhook vpas`/);

    // One annotation gives each workload a VPA that only recommends.
    await enrol('Off');
    expect((await vpas()).map(({ spec }) => spec.targetRef.name)).toEqual(['search', 'web']);
    const containerRecommendations = [{ containerName: 'app', target: TARGET, lowerBound: TARGET, upperBound: TARGET }];
    for (const vpa of await vpas()) await plane.kube.setStatus(vpa, { recommendation: { containerRecommendations } });
    expect(await report()).toMatchObject({
      cluster: 'test',
      total: { saved: { memoryBytes: 0 }, change: { cpuMillicores: -1600, memoryBytes: -3 * GI }, disturbed: 4 },
      workloads: [{ asIfOn: 'off' }, { asIfOn: 'off' }, { reason: 'no-vpa' }],
    });

    // Turned on, the size that works reaches both pods, and the one that does not stops at the first.
    const updater = await startUpdater(plane);
    onTestFinished(() => updater.stop());
    await enrol('Recreate');
    await untilPods('web', bothReadyAt(SHRUNK));
    await untilPods('search', [`${WRITTEN} true`, `${SHRUNK} false`]);
    expect(await report('--group-by=label:team')).toMatchObject({
      total: { saved: { cpuMillicores: 1200, memoryBytes: 3 * 768 * MI }, disturbed: 0, leftAlone: 1 },
      groups: [
        { group: 'data', saved: { cpuMillicores: 400 }, change: { cpuMillicores: -400 }, failingWorkloads: 1 },
        { group: 'front', saved: { cpuMillicores: 800 }, change: { cpuMillicores: 0 }, failingWorkloads: 0 },
      ],
    });
    expect((await run('report', '-n', 'store')).stdout).toMatch(
      /^2 workloads and 4 pods in namespace store of test, at .*\nDeployment.search +1 +1 OOM-killed, 1 not ready, 1 restart +memory limit 2Gi to 512Mi\n.*revert/s,
    );

    const webBefore = await stateOf(web);
    expect(await run('revert', 'deployment/search', '-n', 'store', '--yes')).toMatchObject({ code: 0 });
    await untilPods('search', bothReadyAt(WRITTEN));
    await updater.afterRounds(2);
    await untilPods('search', bothReadyAt(WRITTEN));
    expect([await stateOf(web), await stateOf(ledger)]).toEqual([webBefore, ledgerAtFirst]);
    expect((await report()).total).toMatchObject({
      saved: { cpuMillicores: 800 },
      change: { cpuMillicores: 0 },
      disturbed: 0,
      failingWorkloads: 0,
    });
  });

  test('a fleet has a line for each cluster, and one that cannot be reached stops no other', async () => {
    const live = { url: plane.server };
    const fleet = await startFleet(plane, {
      east: live,
      dead: { url: `https://127.0.0.1:${await freePort()}` },
      west: live,
    });
    const [text, csv] = await Promise.all(
      ['text', 'csv'].map((format) => fleet.run('report', '-l', 'team=data', '-o', format)),
    ).finally(fleet.close);
    expect([text.code, csv.code]).toEqual([1, 1]);
    expect(text.stdout).toMatch(/^4 workloads and 8 pods in 2 of 3 clusters/);
    expect(text.stdout).toMatch(/\nCLUSTER .*\neast \S+ +4 +2 .*\ndead \S+ +not read: .*\nwest \S+ +4 +2 .*\n/);
    expect([csv.stdout.match(/^cluster,/gm).length, csv.stderr]).toEqual([
      2,
      expect.stringMatching(/dead .* was not read/),
    ]);
  });
});
