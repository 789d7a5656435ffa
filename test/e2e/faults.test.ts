import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { rbac } from '../../src/manifests/rbac.ts';
import { onControlPlane } from '../support/e2e.ts';
import { container, cpuOf, createApp, patchOf, quota, refTo, vpaFor, workload } from '../support/objects.ts';
import { inParallel, range } from '../support/processes.ts';
import { startProxy } from '../support/proxy.ts';
import { vpaWith } from '../support/random-vpas.ts';
import { registerWebhook, startServe } from '../support/webhook.ts';

const TTL_MS = 500;

onControlPlane('with a proxy between the webhook and the API server', (plane) => {
  let proxy;
  let serve;
  let count = 0;

  const newApp = async (options) => {
    await plane.kube.namespace(`app-${++count}`);
    return createApp(plane.kube, `app-${count}`, 'app', options);
  };
  const errors = async (cause) =>
    Number(
      new RegExp(`vpa_webhook_errors_total{cause="${cause}"} (\\d+)`).exec((await serve.status('/metrics')).text)[1],
    );
  const heal = async () => {
    Object.assign(proxy, { fault: undefined, delayMs: 0 });
    if (!proxy.server.listening) await proxy.up();
  };
  const startBehindProxy = (...flags) =>
    startServe(plane, [`--kubeconfig=${plane.kubeconfig('admission', proxy.url)}`, ...flags]);
  const reads = (since) =>
    proxy.requests.slice(since).filter(({ method, path }) => method === 'GET' && !path.includes('coordination'));

  beforeAll(async () => {
    proxy = await startProxy(plane);
    for (const object of rbac('kube-system')) await plane.kube.create(object);
    serve = await startBehindProxy(`--cache-ttl=${TTL_MS}ms`);
    // Under Fail, an answer that came late would be a refused pod.
    await registerWebhook(plane, serve.url, { failurePolicy: 'Fail', timeoutSeconds: 2 });
  });
  afterEach(heal);
  afterAll(() => proxy.close());

  const answering = (part, answer) => () => {
    proxy.fault = ({ url }) => (url.includes(part) ? answer : undefined);
  };
  const FAULTS = [
    ['down', () => proxy.down(), 'unreachable', 'ECONNREFUSED'],
    ['slow', () => Object.assign(proxy, { delayMs: 4000 }), 'timeout', 'ran out of time to list'],
    ['throttling', answering('/', { status: 429, extraHeaders: { 'retry-after': '30' } }), 'throttled', '429'],
    [
      'forbidding',
      answering('/limitranges', { status: 403 }),
      'forbidden',
      'the right to list limitranges in namespace app-',
    ],
    ['not accepting our credentials', answering('/', { status: 401 }), 'unauthorized', '401'],
    ['failing', answering('/deployments/', { status: 500 }), 'server-error', 'get deployments.apps'],
    ['answering with HTML', answering('/verticalpod', { status: 200, text: '<html>' }), 'malformed', 'not JSON'],
    [
      'returning an unreadable owner',
      answering('/replicasets/', { status: 200, text: '{"metadata":{},"spec":{"selector":1}}' }),
      'malformed',
      'spec.selector',
    ],
  ];

  describe.for(FAULTS)('a cluster that is %s', ([, inject, cause, detail]) => {
    test('costs no pod, is named in a warning, the log and a metric, and is recovered from', async () => {
      const [pod, before] = [await newApp(), await errors(cause)];
      inject();
      const { ok, body, warnings } = await plane.kube.dryRun(pod);
      expect([ok, body.message]).toEqual([true, undefined]);
      expect([cpuOf(body), body.metadata.annotations]).toEqual(['100m', undefined]);
      expect(warnings).toEqual([expect.stringMatching(new RegExp(`admitted unchanged \\(${cause}\\).*${detail}`))]);
      expect(await errors(cause)).toBe(before + 1);
      await expect
        .poll(() => serve.logs().findLast(({ namespace }) => namespace === pod.metadata.namespace))
        .toMatchObject({
          level: 'error',
          outcome: 'failed',
          cause,
        });

      await heal();
      expect(cpuOf((await plane.kube.dryRun(pod)).body)).toBe('300m');
    });

    test('is stood in for by a recent answer', async () => {
      const pod = await newApp();
      await plane.kube.dryRun(pod);
      await sleep(TTL_MS + 50);
      inject();
      const { body, warnings } = await plane.kube.dryRun(pod);
      expect([cpuOf(body), warnings]).toEqual(['300m', [expect.stringContaining(`decided on cached data (${cause})`)]]);
    });
  });

  test('an old answer may shrink a pod under a quota, and never grows one', async () => {
    const containers = [container('app', { cpu: '100m', memory: '1Gi' })];
    const pod = await newApp({ containers, targets: { app: { cpu: '300m', memory: '512Mi' } } });
    await plane.kube.create(quota(pod.metadata.namespace, { cpu: '1k', memory: '1Pi' }, { cpu: '0', memory: '0' }));
    expect(cpuOf((await plane.kube.dryRun(pod)).body)).toBe('300m');
    await sleep(TTL_MS + 50);
    proxy.down();
    expect((await plane.kube.dryRun(pod)).body.spec.containers[0].resources.requests).toEqual({
      cpu: '100m',
      memory: '512Mi',
    });
  });

  test('a 429 whose Retry-After leaves time is waited out, and a connection that died is replaced', async () => {
    const pod = await newApp();
    await serve.review(await newApp());
    const pending = ['reset', '429'];
    proxy.fault = (request) => {
      const next = request.url.includes('verticalpod') && pending.shift();
      if (next === 'reset') request.socket.destroy();
      return next ? { status: 429, extraHeaders: { 'retry-after': '1' } } : undefined;
    };
    const { body } = await serve.review(pod, '/?timeout=5s');
    expect([pending, body.response.warnings, patchOf(body)[0].value]).toEqual([[], undefined, '300m']);
  });

  test('a VPA is judged while the cluster is down', async () => {
    proxy.down();
    expect((await plane.kube.dryRun(vpaWith({}))).body.spec.updatePolicy).toEqual({ updateMode: 'Recreate' });
    expect((await plane.kube.dryRun(vpaWith({ recommenders: [{ name: 'a' }, { name: 'b' }] }))).status).toBe(422);
  });

  test('one bad VPA does not affect its neighbours', async () => {
    const pod = await newApp();
    const bad = await createApp(plane.kube, pod.metadata.namespace, 'bad', {
      targets: { app: { cpu: '1e999999999' } },
    });
    expect((await plane.kube.dryRun(bad)).warnings).toEqual([
      expect.stringContaining('VPA bad: status.recommendation'),
    ]);
    const { body, warnings } = await plane.kube.dryRun(pod);
    expect([cpuOf(body), warnings]).toEqual(['300m', []]);
  });

  describe('reads', () => {
    let cached;
    beforeAll(async () => {
      cached = await startBehindProxy('--cache-ttl=1m');
    });

    test("a burst costs the namespace's VPAs, then one parallel round, and nothing once it is warm", async () => {
      const [pod, since] = [await newApp(), proxy.requests.length];
      proxy.delayMs = 300;
      const answers = await inParallel(range(500), 50, () => cached.review(pod));
      expect(answers.filter(({ body }) => patchOf(body)[0]?.value === '300m')).toHaveLength(500);
      const [first, ...round] = reads(since).filter(({ path }) => path.includes(`/${pod.metadata.namespace}/`));
      expect(first.path).toMatch(/verticalpodautoscalers$/);
      expect(round.map(({ path }) => path.match(/namespaces\/[^/]+\/(\w+)/)[1]).sort()).toEqual([
        'deployments',
        'limitranges',
        'replicasets',
        'resourcequotas',
      ]);
      expect(round.at(-1).at - round[0].at).toBeLessThan(300);
    });

    test('a namespace with no VPA costs one read, and connections are kept', async () => {
      const pod = await newApp();
      await plane.kube.remove(vpaWith({}, pod.metadata.namespace));
      const since = proxy.requests.length;
      for (const _ of range(5)) await cached.review(pod);
      expect(reads(since)).toMatchObject([{ reusedConnection: true }]);
    });

    test('an owner that was missing is found at once when it exists', async () => {
      const pod = await newApp();
      const job = workload('Job', pod.metadata.namespace, 'job');
      await plane.kube.create(vpaFor(job));
      const early = { ...pod, metadata: { ...pod.metadata, ownerReferences: [refTo(job)] } };
      expect(patchOf((await cached.review(early)).body)).toEqual([]);
      early.metadata.labels = (await plane.kube.create(job)).spec.template.metadata.labels;
      expect(patchOf((await cached.review(early)).body)[0].value).toBe('300m');
    });

    test('near a quota its use is read afresh', async () => {
      const pod = await newApp();
      const created = await plane.kube.create(quota(pod.metadata.namespace, { cpu: '2' }, { cpu: '0' }));
      expect(patchOf((await cached.review(pod)).body)[0].value).toBe('300m');
      await plane.kube.setStatus(created, { used: { cpu: '1800m' } });
      expect(patchOf((await cached.review(pod)).body)[0].value).toBe('200m');
    });

    test('a list is followed to its last page', async () => {
      const pod = await newApp();
      const { namespace } = pod.metadata;
      await inParallel(range(510), 16, (index) =>
        plane.kube.create(vpaWith({ targetRef: { kind: 'Job', name: 'other' } }, namespace, `a-${index}`)),
      );
      const since = proxy.requests.length;
      expect(patchOf((await cached.review(pod)).body)[0].value).toBe('300m');
      expect(reads(since).filter(({ url }) => url.includes('continue='))).toHaveLength(1);
    });

    test('an owner that names a version which is no longer served is found under another', async () => {
      const pod = await newApp();
      const metadata = { name: 'rollout', namespace: pod.metadata.namespace };
      const rollout = await plane.kube.create({
        apiVersion: 'example.com/v1',
        kind: 'Rollout',
        metadata,
        spec: { replicas: 1 },
        status: { replicas: 1, selector: 'app=app' },
      });
      await plane.kube.create(vpaFor(rollout));
      const owned = {
        ...pod,
        metadata: { ...pod.metadata, ownerReferences: [{ ...refTo(rollout), apiVersion: 'example.com/v1alpha1' }] },
      };
      expect(patchOf((await cached.review(owned)).body)[0].value).toBe('300m');
    });

    test('made-up names cannot flood the cluster, and a known pod is still sized meanwhile', async () => {
      const limited = await startBehindProxy('--kube-api-qps=10', '--kube-api-burst=20', '--cache-ttl=1m');
      const pod = await newApp();
      await limited.review(pod);
      const [since, started] = [proxy.requests.length, Date.now()];
      const answers = await inParallel(range(600), 32, (index) =>
        limited.review({ ...pod, metadata: { ...pod.metadata, namespace: `made-up-${index}` } }, '/?timeout=1s'),
      );
      expect(answers.every(({ body }) => body.response.allowed)).toBe(true);
      expect(reads(since).length).toBeLessThanOrEqual(20 + ((Date.now() - started) / 1000) * 10 + 1);
      await expect.poll(() => limited.logs().map(({ cause }) => cause)).toContain('rate-limited');
      expect(patchOf((await limited.review(pod)).body)[0].value).toBe('300m');
    });
  });
});
