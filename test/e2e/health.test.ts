import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { isSized } from '../support/crowds.ts';
import { onControlPlane } from '../support/e2e.ts';
import { cliInProcess } from '../support/in-process.ts';
import { cpuOf, createApp, patchOf, refTo, review, vpaFor } from '../support/objects.ts';
import { inParallel, range } from '../support/processes.ts';
import { startProxy } from '../support/proxy.ts';
import { grantRights, keepRights, READING_ROLES } from '../support/rights.ts';
import { podSender, probeLease, registerWebhook, startServe, unregister } from '../support/webhook.ts';

const LEASE = { ...probeLease(), metadata: { name: 'vpa-admission-controller', namespace: 'kube-system' } };
const NEVER = new Promise(() => {});

const withMetadata = (pod, metadata) => ({ ...pod, metadata: { ...pod.metadata, ...metadata } });

onControlPlane("the webhook's health", (plane) => {
  let proxy;
  let shop;
  let count = 0;

  const newApp = async () => {
    await plane.kube.namespace(`tenant-${++count}`);
    return createApp(plane.kube, `tenant-${count}`);
  };
  const serveAs = (user, ...flags) =>
    startServe(plane, [`--kubeconfig=${plane.kubeconfig(user, proxy.url)}`, ...flags]);
  const fail = (matches, answer) => {
    proxy.fault = (request) => (matches(request.url, request.method) ? answer : undefined);
  };

  beforeAll(async () => {
    [proxy, shop] = [await startProxy(plane), await newApp()];
    await grantRights(plane, { user: 'nobody' });
  });
  afterEach(() => Object.assign(proxy, { fault: undefined }));
  afterAll(() => proxy.close());

  describe('the Lease', () => {
    let serve;
    let size;

    const lapses = () => serve.logs().filter(({ msg }) => msg === 'the Lease was not renewed');
    const renewTime = async () => (await plane.kube.get(LEASE))?.spec.renewTime;
    async function untilRenewed() {
      const before = await renewTime();
      await expect.poll(renewTime, { interval: 25 }).not.toBe(before);
    }
    /** No beat fails during `work`, nor until a probe that began after it has passed. */
    async function expectNoLapse(work) {
      await untilRenewed();
      const before = lapses().length;
      await work();
      for (const _ of range(2)) await untilRenewed();
      expect(lapses().slice(before)).toEqual([]);
    }
    /** A pod that is stored as it was written, so that its eviction would be worthwhile. */
    async function runningPod(pod) {
      const unowned = await plane.kube.create(withMetadata(pod, { ownerReferences: undefined }));
      return plane.kube.merge(unowned, { metadata: { ownerReferences: pod.metadata.ownerReferences } });
    }
    const evict = ({ metadata: { name, namespace } }) =>
      plane.as('updater').call('POST', `/api/v1/namespaces/${namespace}/pods/${name}/eviction?dryRun=All`, {
        apiVersion: 'policy/v1',
        kind: 'Eviction',
        metadata: { name, namespace },
      });
    /** A pod of a new Rollout that has a VPA. */
    async function podOfRollout(pod, name) {
      const rollout = await plane.kube.create({
        apiVersion: 'example.com/v1',
        kind: 'Rollout',
        metadata: { name, namespace: pod.metadata.namespace },
        spec: { replicas: 1 },
        status: { replicas: 1, selector: 'app=app' },
      });
      await plane.kube.create(vpaFor(rollout));
      return withMetadata(pod, { ownerReferences: [refTo(rollout)] });
    }

    beforeAll(async () => {
      const flags = ['--updater-user=updater', '--status-lease-update-interval=100ms', '--cache-ttl=0s'];
      serve = await serveAs('nobody', ...flags, '--kube-api-qps=-1');
      size = podSender(serve.url, plane.tls);
      const configuration = await registerWebhook(plane, serve.url, { updaterUser: 'updater', timeoutSeconds: 30 });
      return async () => {
        await unregister(plane, configuration);
        await serve.stop();
      };
    });

    test('is renewed while a caller asks for timeouts that no read can meet', async () => {
      const pods = [await newApp(), await newApp()];
      const probe = JSON.stringify(review(probeLease(), { dryRun: true }));
      fail((url) => url.includes('/namespaces/tenant-'), NEVER);
      await expectNoLapse(async () => {
        const sent = range(12).map((index) => size(pods[index % 2], '1ms'));
        await serve.post('/?timeout=1ms', probe);
        for (const { response } of await Promise.all(sent)) expect(response.warnings[0]).toContain('(timeout)');
      });
    });

    test('is renewed while a caller makes up pods that meet a fault of ours', async () => {
      const pods = [await newApp(), await newApp()];
      for (const pod of pods) await runningPod(pod);
      // Large enough that its size is measured, and too deep for that.
      const nested = `"spec":{"x":${'['.repeat(200_000)}${']'.repeat(200_000)},`;
      await expectNoLapse(async () => {
        for (const pod of [...pods, ...pods]) {
          const { body } = await serve.post('/', JSON.stringify(review(pod)).replace('"spec":{', nested));
          expect(body.response.warnings).toEqual([expect.stringContaining('admitted unchanged')]);
        }
      });
    });

    test.for([
      ['answers 500 on /scale', (url) => url.endsWith('/scale'), { status: 500 }],
      ['cannot be read', (url) => url.includes(`/namespaces/tenant-${count}`), { status: 500 }],
      ['may not be read', (url) => url.includes(`/namespaces/tenant-${count}`), { status: 403 }],
    ])('is renewed while one tenant %s, whose pods go unsized and undisturbed', async ([, matches, answer]) => {
      const pod = await podOfRollout(await newApp(), 'rollout');
      const [running, neighbour] = [await runningPod(pod), await runningPod(shop)];
      fail(matches, answer);
      await expectNoLapse(async () => {
        for (const _ of range(4)) expect(cpuOf((await plane.kube.dryRun(pod)).body)).toBe('100m');
      });
      expect((await evict(running)).body).toMatchObject({ code: 429, message: expect.stringContaining('unreadable') });
      expect([cpuOf((await plane.kube.dryRun(shop)).body), (await evict(neighbour)).status]).toEqual(['300m', 201]);
      proxy.fault = undefined;
      expect((await evict(running)).status).toBe(201);
    });

    test('is renewed while its own namespace, or the list of all VPAs, cannot be read', async () => {
      fail((url) => /kube-system(?!\/leases)|v1\/verticalpodautoscalers/.test(url), { status: 500 });
      await expectNoLapse(async () => expect(isSized(await size(shop, '30s'))).toBe(true));
    });

    test.for([
      ['custom owners', 'example.com/v1', 'Rollout', 8],
      ['Jobs', 'batch/v1', 'Job', 16],
    ])('is renewed, and other namespaces do not wait, while 100 %s hang', async ([, apiVersion, kind, atOnce]) => {
      const [tenant, other] = [await newApp(), await podOfRollout(await newApp(), 'sound')];
      const { promise: held, release } = deferred();
      let hanging = 0;
      proxy.fault = async ({ url }) => {
        if (!url.includes('/hangs')) return undefined;
        hanging++;
        return held;
      };
      let answered = 0;
      const waiting = range(100).map(async (index) => {
        const owner = { apiVersion, kind, metadata: { name: `hangs${index}` } };
        await size(withMetadata(tenant, { ownerReferences: [refTo(owner)] }), '30s');
        answered++;
      });
      await expect.poll(() => hanging).toBeGreaterThanOrEqual(atOnce);
      await expectNoLapse(async () => {
        expect([isSized(await size(shop, '30s')), isSized(await size(other, '30s'))]).toEqual([true, true]);
      });
      // One may be sent twice, to tell a slow answer from a dead socket, and the others then too.
      expect([answered, hanging <= 2 * atOnce]).toEqual([0, true]);
      release();
      await Promise.all(waiting);
    });

    test('lapses for each right that is missing, and the probe names it', async () => {
      onTestFinished(() => keepRights(plane, () => true));
      const rules = READING_ROLES.flatMap((role) => role.rules);
      const nameOf = ({ apiGroups: [group], resources, verbs }) =>
        `${verbs} ${resources}${['', '*'].includes(group) ? '' : `.${group}`}`;
      expect(rules.map(nameOf)).toEqual(
        expect.arrayContaining([
          'get pods',
          'list pods',
          'get namespaces',
          'list horizontalpodautoscalers.autoscaling',
        ]),
      );
      for (const missing of rules) {
        await keepRights(plane, (rule) => rule !== missing);
        await expect
          .poll(() => lapses().at(-1)?.error, { interval: 25 })
          .toContain(`the right to ${nameOf(missing)} is missing`);
      }
    });

    test("lapses under an older release's RBAC, which costs no pod, and loses nothing", async () => {
      const pod = await newApp();
      const running = await runningPod(pod);
      const isNew = ({ resources: [resource], verbs: [verb] }) =>
        /^(pods|namespaces|horizontal)/.test(resource) ||
        (verb === 'list' && !/^(vertical|limit|resource)/.test(resource));
      await keepRights(plane, (rule) => !isNew(rule));
      await expect.poll(() => lapses().at(-1)?.error).toMatch(/get namespaces, get pods, .*list pods is missing/);
      const { status, body, warnings } = await plane.kube.dryRun(pod);
      expect([status, cpuOf(body), body.metadata.annotations]).toEqual([201, '100m', undefined]);
      expect(warnings).toEqual([expect.stringContaining('admitted unchanged (forbidden)')]);
      expect((await evict(running)).status).toBe(429);

      await keepRights(plane, () => true);
      await untilRenewed();
      expect([cpuOf((await plane.kube.dryRun(pod)).body), (await evict(running)).status]).toEqual(['300m', 201]);
    });
  });

  test('a flood of pods and probes that uses up the read limit fails no probe, and keeps to a bound', async () => {
    const serve = await serveAs('admin', '--kube-api-qps=1', '--kube-api-burst=1', '--mode=preview');
    onTestFinished(() => serve.stop());
    const size = podSender(serve.url, plane.tls);
    for (const index of range(20)) size(withMetadata(shop, { namespace: `made-up-${index}` }), '30s').catch(() => {});
    const started = Date.now();
    const { result, requests } = await proxy.during(() =>
      inParallel(range(100), 10, (index) =>
        serve.post('/?timeout=30s', JSON.stringify(review(probeLease(`tenant-${index}`), { dryRun: true }))),
      ),
    );
    expect(new Set(result.map(({ body }) => patchOf(body)[0].value['vpa-webhook.io/probe']))).toEqual(new Set(['ok']));
    const runs = requests.filter(({ path }) => path.endsWith('vpa-webhook-probe/limitranges')).length;
    expect(runs).toBeLessThanOrEqual(2 + (Date.now() - started) / 1000);
  });

  describe('a pause', () => {
    const named = (name) => ({
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: 'MutatingWebhookConfiguration',
      metadata: { name },
    });
    const [ENFORCING, PREVIEW] = [named('vpa-webhook-config'), named('vpa-webhook-preview')];
    const command = async (name) =>
      expect(await cliInProcess([name, `--kubeconfig=${plane.kubeconfig()}`])).toMatchObject({ stderr: '' });
    const isPaused = async (configuration) =>
      (await plane.kube.get(configuration)).webhooks.every(({ matchConditions }) =>
        matchConditions.some(({ name }) => name === 'vpa-webhook-is-paused'),
      );
    async function registering(...flags) {
      const serve = await serveAs('admin', '--register-webhook', ...flags);
      onTestFinished(() => serve.stop());
      return serve;
    }
    const urlOf = async (configuration) => (await plane.kube.get(configuration)).webhooks[0].clientConfig.url;

    afterEach(async () => {
      for (const each of [ENFORCING, PREVIEW]) await plane.kube.remove(each);
    });

    test('outlasts a change of mode, and a restart whose first reads of the configuration fail', async () => {
      await (await registering('--mode=preview')).stop();
      await command('pause');
      await (await registering()).stop();
      expect([await isPaused(ENFORCING), await plane.kube.get(PREVIEW)]).toEqual([true, undefined]);

      const answers = [{ status: 500 }, { status: 403 }];
      proxy.fault = ({ method, url }) => (method === 'GET' && url.endsWith('-config') ? answers.shift() : undefined);
      const serve = await registering();
      await expect.poll(() => urlOf(ENFORCING)).toBe(serve.url);
      expect([answers, await isPaused(ENFORCING)]).toEqual([[], true]);
      await expect.poll(() => serve.stdout).toContain('the webhook is paused');
    });

    test('that comes between the read and the write is kept', async () => {
      await (await registering()).stop();
      let pausing;
      proxy.fault = async ({ method }) => {
        if (method === 'PATCH') pausing ??= command('pause');
        await pausing;
      };
      const serve = await registering();
      expect([await urlOf(ENFORCING), await isPaused(ENFORCING)]).toEqual([serve.url, true]);
    });
  });
});

function deferred() {
  let release;
  const promise = new Promise((resolve) => {
    release = () => resolve(undefined);
  });
  return { promise, release };
}
