import { beforeAll, describe, expect, test } from 'vitest';
import { container, podOf, vpaFor, workload } from '../support/objects.ts';

const TARGET = { app: { cpu: '300m', memory: '300Mi' } };
const BOUNDS = { lowerBound: { cpu: '250m' }, upperBound: { cpu: '400m' } };

/** What `explain pod/NAME` forecasts, held against what the API server then answers to the updater's call. */
export function defineForecastTests(plane, { run, json, createAll }) {
  let count = 0;

  /** Two ready pods that the updater wants to change. Resolves with the first. */
  async function createPods({
    updateMode = 'Recreate',
    containers = [container('app', { cpu: '100m', memory: '100Mi' })],
    ready = 'True',
    podSpec,
  }) {
    const owner = workload('StatefulSet', 'forecasts', `app${++count}`, { replicas: 2, containers, podSpec });
    const vpa = vpaFor(owner, TARGET, { updatePolicy: { updateMode } });
    Object.assign(vpa.status.recommendation.containerRecommendations[0], BOUNDS);
    const pods = [0, 1].map((index) => ({
      ...podOf(owner),
      metadata: { ...podOf(owner).metadata, name: `${owner.metadata.name}-${index}` },
      status: { phase: 'Running', conditions: [{ type: 'Ready', status: ready }] },
    }));
    await createAll([{ ...owner, status: { replicas: 2 } }, vpa, ...pods]);
    return pods[0];
  }
  const explain = (pod) => json('explain', `pod/${pod.metadata.name}`, '-n', 'forecasts');
  const budgetOf = (pod, name, [disruptionsAllowed, currentHealthy, desiredHealthy], spec) => ({
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { name: `${pod.metadata.name}-${name}`, namespace: 'forecasts' },
    spec: { minAvailable: desiredHealthy, selector: { matchLabels: pod.metadata.labels }, ...spec },
    status: { observedGeneration: 1, expectedPods: 2, disruptionsAllowed, currentHealthy, desiredHealthy },
  });

  describe('the forecast', () => {
    beforeAll(() => plane.kube.namespace('forecasts'));

    test.for([
      ['no budget', 'True', [], 'evicted'],
      ['a budget with one to spare', 'True', [[[1, 2, 1]]], 'evicted'],
      ['a budget with none', 'True', [[[0, 2, 2]]], 'left-alone'],
      ['a budget of other pods', 'True', [[[0, 2, 2], { selector: { matchLabels: { app: 'other' } } }]], 'evicted'],
      ['two budgets', 'True', [[[1, 2, 1]], [[1, 2, 1]]], 'left-alone'],
      ['an unready pod under a budget that is met', 'False', [[[0, 1, 1]]], 'evicted'],
      ['an unready pod under one that is not', 'False', [[[0, 0, 1]]], 'left-alone'],
      [
        'an unready pod under AlwaysAllow',
        'False',
        [[[0, 0, 1], { unhealthyPodEvictionPolicy: 'AlwaysAllow' }]],
        'evicted',
      ],
    ])('of an eviction comes true with %s', async ([, ready, budgets, fate]) => {
      const pod = await createPods({ ready });
      await createAll(budgets.map(([status, spec], index) => budgetOf(pod, index, status, spec)));
      const { withUpdater } = (await explain(pod)).updater.forecast;
      const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name: pod.metadata.name } };
      const { ok } = await plane.kube.call('POST', `${plane.kube.pathOf(pod)}/eviction`, eviction);
      expect([withUpdater, ok]).toEqual([fate, fate === 'evicted']);
    });

    test.for([
      ['InPlaceOrRecreate', { cpu: '100m', memory: '100Mi' }, 'resized'],
      ['InPlaceOrRecreate', undefined, 'evicted'],
      ['InPlace', undefined, 'left-alone'],
    ])('of a resize comes true under %s, from %j', async ([updateMode, requests, fate]) => {
      const pod = await createPods({ updateMode, containers: [container('app', requests)] });
      const { withUpdater } = (await explain(pod)).updater.forecast;
      const patch = [{ op: 'add', path: '/spec/containers/0/resources/requests', value: TARGET.app }];
      const { ok } = await plane.kube.call(
        'PATCH',
        `${plane.kube.pathOf(pod)}/resize`,
        patch,
        'application/json-patch+json',
      );
      expect([withUpdater, ok]).toEqual([fate, fate === 'resized']);
    });

    test('names the peer that holds a pod back, and says first that a workload is stuck', async () => {
      const pod = await createPods({
        containers: [container('app', { cpu: '100m', memory: '1Gi' })],
        podSpec: { nodeName: 'a-node' },
      });
      const peer = { ...pod, metadata: { ...pod.metadata, name: pod.metadata.name.replace(/0$/, '1') } };
      const patch = [{ op: 'add', path: '/spec/containers/0/resources/requests', value: TARGET.app }];
      const readyFor = (minutes) => ({
        type: 'Ready',
        status: 'True',
        lastTransitionTime: new Date(Date.now() - minutes * 60_000).toISOString(),
      });
      await plane.kube.setStatus(peer, { conditions: [readyFor(60)] });
      await plane.kube.call('PATCH', `${plane.kube.pathOf(peer)}/resize`, patch, 'application/json-patch+json');
      // It has been ready for long, but not at this size.
      expect((await explain(pod)).updater).toMatchObject({
        forecast: { withUpdater: 'left-alone', reason: 'size-on-trial' },
        answer: { text: expect.stringContaining(`pod ${peer.metadata.name} is trying`) },
      });

      const lastState = { terminated: { reason: 'OOMKilled', exitCode: 137, finishedAt: new Date().toISOString() } };
      const containerStatuses = [{ name: 'app', image: 'app', imageID: '', ready: false, restartCount: 3, lastState }];
      await plane.kube.setStatus(peer, { conditions: [{ type: 'Ready', status: 'False' }], containerStatuses });
      const stuck = new RegExp(`^.*\\nFailing: .*stuck on a size.*pod ${peer.metadata.name} is OOM-killed`);
      for (const subject of [`pod/${pod.metadata.name}`, `pod/${peer.metadata.name}`, `sts/${pod.metadata.labels.app}`])
        expect((await run('explain', subject, '-n', 'forecasts')).stdout).toMatch(stuck);
    });

    test('says when the window next opens', async () => {
      const pod = await createPods({});
      const day = new Date(Date.now() + 3 * 86_400_000).toLocaleDateString('en-US', {
        weekday: 'short',
        timeZone: 'UTC',
      });
      const owner = workload('StatefulSet', 'forecasts', pod.metadata.labels.app);
      await plane.kube.merge(owner, {
        metadata: { annotations: { 'vpa-webhook.io/window': `${day} 02:00-03:00 UTC` } },
      });
      expect((await explain(pod)).updater).toMatchObject({
        forecast: { withUpdater: 'left-alone', reason: 'outside-window' },
        answer: { text: expect.stringMatching(new RegExp(`next be restarted on ${day}.*02:00.*set by the workload`)) },
      });
    });

    test('is that nothing happens, until an updater is ready, watches the namespace and has a fresh Lease', async () => {
      const { kube } = plane;
      const pod = await createPods({});
      const forecast = async () => {
        const { action, forecast } = (await explain(pod)).updater;
        return `${forecast.outcome}: ${action.text}`;
      };
      const updaterWith = (...args) =>
        workload('Deployment', 'kube-system', 'vpa-updater', { containers: [{ ...container('app'), args }] });
      const lease = {
        apiVersion: 'coordination.k8s.io/v1',
        kind: 'Lease',
        metadata: { name: 'vpa-admission-controller', namespace: 'kube-system' },
      };
      const renew = (agoMs) =>
        kube.apply({ ...lease, spec: { renewTime: new Date(Date.now() - agoMs).toISOString().replace('Z', '000Z') } });

      expect(await forecast()).toMatch(
        /^left-alone: would evict it: .*but no Deployment of the cluster runs an updater/,
      );
      await kube.apply(updaterWith('--vpa-object-namespace=other'));
      expect(await forecast()).toMatch(/^left-alone: .*out of namespace forecasts/);
      await kube.apply(updaterWith('--admission-controller-status-lease-timeout=1h'));
      expect(await forecast()).toMatch(/^left-alone: .*kube-system\/vpa-updater has no ready pod/);
      await kube.setStatus(updaterWith(), { replicas: 1, readyReplicas: 1 });
      await renew(2 * 3_600_000);
      expect(await forecast()).toMatch(
        /^left-alone: .*until the Lease kube-system\/vpa-admission-controller is renewed/,
      );
      await renew(600_000);
      expect(await forecast()).toMatch(/^evicted: will evict it: [^;]*$/);
      await kube.apply(updaterWith('--min-replicas', '3', '--use-admission-controller-status=false'));
      expect(await forecast()).toMatch(/^left-alone: leaves it alone: .*--min-replicas/);
      for (const object of [updaterWith(), lease]) await kube.remove(object);
    });

    test('is told beside a recommender that is down or has no metrics, and a heap from a ConfigMap', async () => {
      const { kube } = plane;
      const app = {
        ...container('app', { memory: '1Gi' }, { memory: '1Gi' }),
        envFrom: [{ configMapRef: { name: 'jvm' } }],
      };
      const pod = await createPods({ containers: [app] });
      const containers = [{ ...container('recommender'), args: ['--use-external-metrics=false'] }];
      const recommender = workload('Deployment', 'kube-system', 'vpa-recommender', { containers });
      await createAll([
        recommender,
        {
          apiVersion: 'v1',
          kind: 'ConfigMap',
          metadata: { name: 'jvm', namespace: 'forecasts' },
          data: { JAVA_OPTS: '-Xmx800m' },
        },
      ]);
      const said = async () => (await run('explain', `pod/${pod.metadata.name}`, '-n', 'forecasts')).stdout;
      expect(await said()).toMatch(
        /Risk: .*-Xmx800m.*ConfigMap jvm.*\n.*gets no new recommendation: the recommender kube-system\/vpa-recommender has no ready pod/,
      );
      await kube.setStatus(recommender, { replicas: 1, readyReplicas: 1 });
      expect(await said()).toMatch(/gets no new recommendation: .*metrics\.k8s\.io/);
      await kube.remove(recommender);
    });
  });
}
