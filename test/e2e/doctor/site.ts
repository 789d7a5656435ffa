import { beforeAll, expect, test } from 'vitest';
import { cliInProcess as cli } from '../../support/in-process.ts';
import { bundle, sha256, startBridge, startFunction } from '../../support/lambda.ts';
import { container, createApp, policies, vpaFor, workload } from '../../support/objects.ts';
import { freePort, until } from '../../support/processes.ts';
import { startProxy } from '../../support/proxy.ts';
import { makeCertificate } from '../../support/tls.ts';
import { manifests, untilCalled } from '../../support/webhook.ts';
import { CHECKPOINTS, componentRbac, METRICS, READY, RECOMMENDER, renewed, UPDATER } from './objects.ts';

/** A healthy installation on `plane`, and the means to break it. `site` is filled in before the first test. */
export function installOn(plane) {
  const site = {};
  let healthy;
  const named = (kind, name = '') =>
    site.installed.find((object) => object.kind === kind && object.metadata.name.includes(name));
  const setOnWebhook = (path, value) =>
    plane.kube.patch(named('MutatingWebhookConfiguration'), [{ op: 'add', path: `/webhooks/0/${path}`, value }]);
  const functionWith = (KUBECONFIG, env) =>
    startFunction(bundle('admission'), {
      WEBHOOK_TOKEN_SHA256: sha256('s3cret'),
      KUBECONFIG,
      IGNORED_NAMESPACES: 'default',
      CACHE_TTL: '0',
      ...env,
    });
  const run = (...args) =>
    cli([...args, `--kubeconfig=${plane.kubeconfig('admin', site.proxy.fault && site.proxy.url)}`]);
  const doctor = async (...flags) => {
    const { code, stdout, stderr } = await run('doctor', '--strict', ...flags);
    expect(stdout + stderr).not.toContain('s3cret');
    return `${stdout}exit ${code}`;
  };
  const rootCa = (...certificates) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'kube-root-ca.crt', namespace: 'vpa' },
    data: { 'ca.crt': certificates.join('\n') },
  });
  const restore = async () => {
    site.admission = healthy;
    site.proxy.fault = undefined;
    const objects = [...site.installed, rootCa(plane.tls.cert), renewed(0), UPDATER, RECOMMENDER, ...componentRbac()];
    await Promise.all(objects.map((object) => plane.kube.apply(object)));
    await Promise.all([UPDATER, RECOMMENDER].map((each) => plane.kube.setStatus(each, READY)));
    await until('a healthy installation', async () => expect(await doctor()).toMatch(/exit 0$/) ?? true);
  };

  beforeAll(async () => {
    const { kube } = plane;
    [site.proxy, site.otherCa, site.deadUrl] = [
      await startProxy(plane),
      await makeCertificate(),
      `https://127.0.0.1:${await freePort()}`,
    ];
    for (const namespace of ['vpa', 'shop']) await kube.namespace(namespace);
    await createApp(kube, 'shop');
    for (const definition of [METRICS, CHECKPOINTS]) await kube.create(definition);
    healthy = functionWith(plane.kubeconfig('admission'));
    const bridge = await startBridge(plane.tls, (event) => site.admission.invoke(event));
    site.installed = await manifests(
      '--updater-namespace=vpa',
      '--ignored-namespaces=default',
      `--url=${bridge.url}/s3cret`,
      `--ca-file=${plane.tls.certFile}`,
    );
    await restore();
    await untilCalled(plane);
    return () => [bridge, site.proxy].map((server) => server.close());
  });
  const adding = (make) => async () => {
    const object = await plane.kube.create(make());
    return () => plane.kube.remove(object);
  };
  const answering = (pattern, status) => {
    site.proxy.fault = ({ url }) => (pattern.test(url) ? { status } : undefined);
  };
  /** Pods of a new Deployment in shop, whose VPA recommends 100Mi. A state is a status, and perhaps a `mode` to be created in. */
  const running = (name, states, options) => async () => {
    const { kube } = plane;
    const target = { memory: '100Mi' };
    const containers = [container('app', { memory: '400Mi' }, { memory: '800Mi' })];
    const template = await createApp(kube, 'shop', name, {
      containers,
      replicas: states.length,
      targets: { app: target },
      ...options,
    });
    const deployment = workload('Deployment', 'shop', name);
    const pods = [];
    for (const { mode, ...status } of states) {
      const metadata = { ...template.metadata, annotations: policies({ mode }) };
      const pod = await kube.create({ ...template, metadata, spec: { ...template.spec, nodeName: 'node' }, status });
      const usage = { apiVersion: 'metrics.k8s.io/v1beta1', kind: 'PodMetrics', metadata: { name: pod.metadata.name } };
      await kube.call('POST', '/apis/metrics.k8s.io/v1beta1/namespaces/shop/pods', usage);
      pods.push(await kube.merge(pod, { metadata: { annotations: { 'vpa-webhook.io/mode': null } } }));
    }
    const containerRecommendations = [{ containerName: 'app', target, lowerBound: target, upperBound: target }];
    await kube.setStatus(vpaFor(deployment), { recommendation: { containerRecommendations } });
    await kube.setStatus(workload('ReplicaSet', 'shop', `${name}-5d8f7c9b6d`), { replicas: states.length });
    const remove = (pod) => kube.call('DELETE', `${kube.pathOf(pod)}?gracePeriodSeconds=0`);
    return () => Promise.all([...pods.map(remove), kube.remove(vpaFor(deployment))]);
  };

  /** Each row is a name, what breaks the installation and perhaps returns its undoing, and what doctor then says. */
  const testFaults = (rows) =>
    test.for(rows)('doctor names %s, with a fix', async ([, cause, expected]) => {
      const undo = await cause();
      try {
        let output;
        await expect.poll(async () => (output = await doctor())).toMatch(expected);
        expect(output).toMatch(/ fix: .*exit 1$/s);
      } finally {
        if (typeof undo === 'function') await undo();
        await restore();
      }
    });
  return {
    site,
    named,
    setOnWebhook,
    functionWith,
    run,
    doctor,
    rootCa,
    restore,
    adding,
    answering,
    running,
    testFaults,
  };
}
