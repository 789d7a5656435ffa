import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { WITH_MUTATION_POLICY } from '../support/control-plane.ts';
import { onControlPlane } from '../support/e2e.ts';
import { startFakeAws } from '../support/fake-aws.ts';
import { RESOURCE, startDeployment } from '../support/fake-cloudformation.ts';
import { cpuOf, createApp } from '../support/objects.ts';
import { freePort, until } from '../support/processes.ts';
import { vpaWith } from '../support/random-vpas.ts';
import { makeCertificate, send } from '../support/tls.ts';
import { manifests, probeLease } from '../support/webhook.ts';

const aws = await startFakeAws();
afterAll(aws.close);

const ADMISSION = 'admissionregistration.k8s.io/v1';
const RBAC = 'rbac.authorization.k8s.io/v1';
const KINDS = [
  ...['MutatingWebhookConfiguration', 'ValidatingAdmissionPolicy', 'ValidatingAdmissionPolicyBinding'].map((kind) => [
    ADMISSION,
    kind,
  ]),
  ...['MutatingAdmissionPolicy', 'MutatingAdmissionPolicyBinding'].map((kind) => [`${ADMISSION}beta1`, kind]),
  ...['ClusterRole', 'ClusterRoleBinding', 'Role', 'RoleBinding'].map((kind) => [RBAC, kind]),
  ['flowcontrol.apiserver.k8s.io/v1', 'FlowSchema'],
  ['apiextensions.k8s.io/v1', 'CustomResourceDefinition'],
  ['coordination.k8s.io/v1', 'Lease'],
];
const CONFIGURATION = {
  apiVersion: ADMISSION,
  kind: 'MutatingWebhookConfiguration',
  metadata: { name: 'zzz-vpa-webhook' },
};
const LEASE = { ...probeLease(), metadata: { name: 'vpa-admission-controller', namespace: 'vpa' } };
// Under Fail, an admission that was dropped is a refused pod.
const BASE = { failurePolicy: 'Fail' };

onControlPlane(
  "the synthesized stack's own bundles and environment, with EKS tokens",
  (plane) => {
    let stack;
    let pod;
    let before;
    const inventory = async () => {
      const lists = await Promise.all(
        KINDS.map(async ([version, kind]) =>
          (await plane.kube.list(version, kind)).map(({ metadata }) => `${kind}/${metadata.name}`),
        ),
      );
      return lists.flat().filter((name) => !before?.includes(name));
    };
    const steps = (since = 0) =>
      stack.installer
        .logs()
        .slice(since)
        .filter(({ object }) => object)
        .map(({ msg, object }) => `${msg} ${object}`);
    const sizedCpu = async () => {
      const { body } = await plane.kube.dryRun(pod);
      return body.message ?? cpuOf(body);
    };

    beforeAll(async () => {
      const { kube } = plane;
      const subjects = [{ kind: 'Group', name: 'installers' }];
      await kube.create({
        apiVersion: RBAC,
        kind: 'ClusterRoleBinding',
        metadata: { name: 'installers' },
        roleRef: { kind: 'ClusterRole', name: 'cluster-admin' },
        subjects,
      });
      for (const namespace of ['vpa', 'shop']) await kube.namespace(namespace);
      pod = await createApp(kube, 'shop');
      before = await inventory();
      stack = await startDeployment(plane, aws);
      return stack.close;
    });

    test('a first install waits for its access entry, and if it then fails it leaves nothing', async () => {
      const creating = stack
        .send('Create', await stack.provision({ updaterNamespace: 'no-such-namespace' }))
        .catch((error) => error);
      await until('a 401', () => stack.installer.stdout.includes('(401)'));
      stack.grantAccess();
      expect((await creating).message).toContain('namespaces "no-such-namespace" not found');
      expect(steps()[0]).toBe('applied ClusterRole/vpa-webhook:admission');
      expect(await inventory()).toEqual([]);
    });

    test('create applies what `manifests` prints, and registers the webhook last', async () => {
      await stack.send('Create', await stack.provision(BASE));
      expect(steps().at(-1)).toBe('applied MutatingWebhookConfiguration/zzz-vpa-webhook');
      const url = `${stack.url}/${aws.tokenOf(stack.installed.SecretArn)}`;
      const printed = await manifests('--updater-namespace=vpa', '--failure-policy=Fail', `--url=${url}`);
      for (const object of printed) expect(await plane.kube.get(object)).toMatchObject(object);
      expect(await inventory()).toHaveLength(printed.length);
      // A real Function URL has a public certificate. Server-side apply leaves this field to its own manager.
      await plane.kube.patch(CONFIGURATION, [
        { op: 'add', path: '/webhooks/0/clientConfig/caBundle', value: plane.tls.caBundle },
      ]);
    });

    test('pods are sized and the Lease is renewed, under the installed RBAC alone', async () => {
      await expect.poll(sizedCpu).toBe('300m');
      expect(await stack.heartbeat.invoke({ Records: [] })).toEqual({ renewed: true });
      const first = (await plane.kube.get(LEASE)).spec.renewTime;
      await stack.heartbeat.invoke({ Records: [] });
      expect((await plane.kube.get(LEASE)).spec.renewTime > first).toBe(true);
      expect((await plane.kube.dryRun(vpaWith({ updatePolicy: {} }))).status).toBe(422);

      for (const [user, verb, path] of [
        ['admission', 'GET', '/api/v1/namespaces/shop/secrets'],
        ['admission', 'GET', '/api/v1/namespaces/shop/pods'],
        ['admission', 'DELETE', '/apis/apps/v1/namespaces/shop/deployments/app'],
        ['admission', 'PATCH', '/apis/apps/v1/namespaces/shop/deployments/app/scale'],
        ['heartbeat', 'POST', '/api/v1/namespaces/vpa/pods'],
        ['heartbeat', 'POST', '/apis/autoscaling.k8s.io/v1/namespaces/vpa/verticalpodautoscalers'],
        ['heartbeat', 'PUT', '/apis/coordination.k8s.io/v1/namespaces/vpa/leases/another'],
      ]) {
        expect((await plane.as(user).call(verb, path)).status, `${user} ${verb} ${path}`).toBe(403);
      }
    });

    test('the functions write the metrics that the alarms read', async () => {
      const entry = stack.stack.one('AWS::EKS::AccessEntry', 'Admission').Properties.PrincipalArn['Fn::GetAtt'][0];
      const unknown = await plane.kube.namespace('unknown').then(() => createApp(plane.kube, 'unknown'));
      aws.accessEntries.set(entry, ['nobodies']);
      await stack.update(BASE);
      // The API server remembers who a token is for ten seconds.
      await expect
        .poll(async () => (await stack.heartbeat.invoke({})).error, { interval: 1000 })
        .toContain('the webhook cannot read the cluster: the right to');
      expect((await plane.kube.dryRun(unknown)).warnings).toEqual([
        expect.stringContaining('the right to list verticalpodautoscalers'),
      ]);
      stack.grantAccess();
      await expect.poll(() => stack.heartbeat.invoke({}), { interval: 1000 }).toEqual({ renewed: true });

      const lines = [...stack.admission.logs(), ...stack.heartbeat.logs()].filter(({ _aws }) => _aws);
      const written = lines.flatMap((line) =>
        line._aws.CloudWatchMetrics.flatMap(({ Namespace, Dimensions, Metrics }) =>
          Metrics.map(({ Name }) => ({
            Namespace,
            MetricName: Name,
            Dimensions: Dimensions.flat().map((key) => ({ Name: key, Value: line[key] })),
          })),
        ),
      );
      for (const name of ['LeaseLapsed', 'Unsized']) {
        const { Namespace, MetricName, Dimensions } = stack.stack.one(
          'AWS::CloudWatch::Alarm',
          `Monitoring${name}`,
        ).Properties;
        expect(written).toContainEqual({ Namespace, MetricName, Dimensions });
      }
    });

    test('a token rotation drops no admission, and ends the old token', async () => {
      const urlOf = async () => (await plane.kube.get(CONFIGURATION)).webhooks[0].clientConfig.url;
      const old = await urlOf();
      const seen = [];
      let rotating = true;
      const load = (async () => {
        while (rotating) seen.push(await sizedCpu());
      })();
      await stack.update({ ...BASE, tokenVersions: [2, 1] });
      await sleep(1000);
      await stack.update({ ...BASE, tokenVersions: [2] });
      await sleep(500);
      rotating = false;
      await load;

      expect(seen.length).toBeGreaterThan(20);
      expect(new Set(seen)).toEqual(new Set(['300m']));
      expect(await urlOf()).not.toBe(old);
      expect((await send(old, { method: 'POST', ca: plane.tls.cert })).status).toBe(404);
    });

    test('an update that fails is rolled back whole', async () => {
      const [good, objects] = [stack.installed, await inventory()];
      await expect(
        stack.update({ ...BASE, tokenVersions: [2], updaterNamespace: 'no-such-namespace' }),
      ).rejects.toThrow('not found');
      await stack.provision({ ...BASE, tokenVersions: [2] });
      await stack.send('Update', good);
      await expect.poll(() => stack.heartbeat.invoke({})).toEqual({ renewed: true });
      expect([await inventory(), await sizedCpu()]).toEqual([objects, '300m']);
    });

    test('a secret that was changed by hand is not registered', async () => {
      const { SecretArn } = stack.installed;
      const token = aws.tokenOf(SecretArn);
      aws.secrets.set(SecretArn, 'by-hand');
      await expect(stack.send('Update', stack.installed)).rejects.toThrow('changed by hand');
      aws.secrets.set(SecretArn, token);
    });

    test('with the mutation policy the heartbeat syncs, renews only if it could, and turning it off leaves nothing', async () => {
      const objects = await inventory();
      await stack.update({ ...BASE, tokenVersions: [2], mutationPolicy: true, flowSchema: true });
      await expect.poll(() => stack.heartbeat.invoke({})).toEqual({ renewed: true });
      const calledForPod = async () => {
        const lines = stack.admission.logs().length;
        expect(await sizedCpu()).toBe('300m');
        return stack.admission.logs().length > lines;
      };
      await expect.poll(calledForPod).toBe(false);
      await expect
        .poll(
          async () =>
            (await plane.as('admission').call('GET', plane.kube.pathOf(vpaWith({}), false))).headers[
              'x-kubernetes-pf-flowschema-uid'
            ],
        )
        .toBe(
          (
            await plane.kube.get({
              apiVersion: 'flowcontrol.apiserver.k8s.io/v1',
              kind: 'FlowSchema',
              metadata: { name: 'vpa-webhook' },
            })
          ).metadata.uid,
        );

      await plane.kube.remove({ apiVersion: RBAC, kind: 'ClusterRoleBinding', metadata: { name: 'vpa-webhook:sync' } });
      await expect
        .poll(() => stack.heartbeat.invoke({}))
        .toEqual({ renewed: false, error: expect.stringContaining('sizingtables') });

      await stack.update({ ...BASE, tokenVersions: [2] });
      await expect.poll(inventory).toEqual(objects);
      await expect.poll(calledForPod).toBe(true);
    });

    test('delete succeeds when the cluster is gone', async () => {
      const gone = { ...stack.installed, ClusterEndpoint: `https://127.0.0.1:${await freePort()}` };
      expect(await stack.installer.invoke({ RequestType: 'Delete', ResourceProperties: gone })).toEqual({});
    });

    test('delete fails when the cluster is there but its certificate has changed', async () => {
      const ResourceProperties = { ...stack.installed, ClusterCa: (await makeCertificate()).caBundle };
      await expect(stack.installer.invoke({ ...RESOURCE, RequestType: 'Delete', ResourceProperties })).rejects.toThrow(
        'CERT',
      );
    });

    test('the delete of a resource that another has replaced removes nothing', async () => {
      const objects = await inventory();
      await stack.installer.invoke({
        ...RESOURCE,
        LogicalResourceId: 'BeforeTheMove',
        RequestType: 'Delete',
        ResourceProperties: stack.installed,
      });
      expect(await inventory()).toEqual(objects);
    });

    test('delete removes the webhook first, and leaves nothing', async () => {
      await stack.update({ ...BASE, tokenVersions: [2], mutationPolicy: true });
      await expect.poll(() => stack.heartbeat.invoke({})).toEqual({ renewed: true });
      const since = stack.installer.logs().length;
      await stack.send('Delete', stack.installed);
      expect(steps(since)[0]).toBe('removed MutatingWebhookConfiguration/zzz-vpa-webhook');
      await expect.poll(inventory).toEqual([]);
      await expect.poll(sizedCpu).toBe('100m');
      expect((await stack.heartbeat.invoke({})).renewed).toBe(false);
    });

    test('no token is in a template, an environment or a log', () => {
      expect(aws.secrets.size).toBe(2);
      for (const token of aws.secrets.values()) expect(stack.traces().includes(token)).toBe(false);
    });
  },
  { flags: [...aws.apiServerFlags, ...WITH_MUTATION_POLICY.flags] },
);
