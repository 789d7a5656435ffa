import { beforeAll, describe, expect, test } from 'vitest';
import { onControlPlane } from '../support/e2e.ts';
import { startFleet } from '../support/fleet.ts';
import { cliInProcess as cli } from '../support/in-process.ts';
import { vpaFor, workload } from '../support/objects.ts';
import { manifests } from '../support/webhook.ts';
import { component, componentRbac, UPDATER_USER } from './doctor/objects.ts';
import { installOn } from './doctor/site.ts';
import { defineVpaFaults } from './doctor/vpa-faults.ts';
import { defineWebhookFaults } from './doctor/webhook-faults.ts';

onControlPlane('doctor, on a live installation', (plane) => {
  const installation = installOn(plane);
  const { site, named, functionWith, run, doctor, restore, adding, answering } = installation;

  test('doctor passes every check, and writes nothing but dry runs and access reviews', async () => {
    const since = site.proxy.requests.length;
    site.proxy.fault = () => undefined;
    const { code, stdout } = await run('doctor', '-o', 'json');
    const { healthy: verdict, checks } = JSON.parse(stdout);
    expect([code, verdict, checks.filter(({ status }) => status !== 'ok')]).toEqual([0, true, []]);
    expect(checks.length).toBeGreaterThanOrEqual(11);
    const writes = site.proxy.requests.slice(since).filter(({ method }) => method !== 'GET');
    expect(new Set(writes.map(({ url }) => /dryRun=All|subjectaccessreviews/.exec(url)?.[0]))).toEqual(
      new Set(['dryRun=All', 'subjectaccessreviews']),
    );
  });

  defineWebhookFaults(plane, installation);
  defineVpaFaults(plane, installation);

  test('an updater with no NAMESPACE reads its Lease in kube-system, whatever -n says', async ({ onTestFinished }) => {
    onTestFinished(restore);
    await plane.kube.apply(component('updater', { env: undefined }));
    for (const flags of [[], ['-n', 'vpa']])
      expect(await doctor(...flags)).toMatch(
        /ok +updater +the evictions .* are reviewed.*fail +lease +.*renewed in namespace vpa, but the updater looks in kube-system/s,
      );
  });

  test('an account that is set is reviewed, whatever its name', async ({ onTestFinished }) => {
    onTestFinished(restore);
    const user = UPDATER_USER.replace('vpa-updater', 'sizing');
    const [, { matchConditions }] = (await manifests(`--updater-user=${user}`)).at(-1).webhooks;
    const replace = { op: 'add', path: '/webhooks/1/matchConditions', value: matchConditions };
    await plane.kube.patch(named('MutatingWebhookConfiguration'), [replace]);
    site.admission = functionWith(plane.kubeconfig('admission'), { UPDATER_USER: user });
    expect(await doctor()).toMatch(/fail +updater +the updater is .*:vpa-updater, but/);
    await plane.kube.apply(component('updater', { serviceAccountName: 'sizing' }));
    expect(await doctor()).toMatch(/ok +updater +the evictions and resizes of .*:sizing are reviewed/);
  });

  test('RoleBindings do for the namespaces that have VPAs, and an updater that is scaled to 0 is no fault', async ({
    onTestFinished,
  }) => {
    onTestFinished(restore);
    const [role, binding] = componentRbac('pods/eviction', 'verticalpodautoscalers/status');
    await plane.kube.apply(role);
    const roleRef = { kind: 'ClusterRole', name: 'cluster-admin' };
    onTestFinished(
      await adding(() => ({
        ...binding,
        kind: 'RoleBinding',
        metadata: { name: 'sizing', namespace: 'shop' },
        roleRef,
      }))(),
    );
    const old = component('updater', { namespace: 'shop' });
    onTestFinished(await adding(() => ({ ...old, spec: { ...old.spec, replicas: 0 } }))());
    await expect.poll(doctor).toMatch(/note +updater +the updater shop\/updater .*scaled to 0.*exit 0$/s);
  });

  test('a read that is forbidden is a note, unless nothing is then known of the webhook', async ({
    onTestFinished,
  }) => {
    onTestFinished(restore);
    answering(/\/deployments/, 403);
    expect(await doctor()).toMatch(/note +recommender +.*the right to list deployments.*exit 0$/s);
    answering(/mutatingwebhookconfigurations/, 403);
    expect(await doctor()).toMatch(/fail +configuration +could not be checked.*exit 1$/s);
  });

  test('a workload that wants no pod needs no recommendation', async ({ onTestFinished }) => {
    const idle = await plane.kube.create(workload('Deployment', 'shop', 'idle', { replicas: 0 }));
    onTestFinished(await adding(() => vpaFor(idle, {}))());
    expect(await doctor()).toMatch(/ok +vpas +each VPA.*exit 0$/s);
  });

  test('doctor exits 2 when the cluster cannot be reached', async () => {
    expect(await cli(['doctor', `--kubeconfig=${plane.kubeconfig('admin', site.deadUrl)}`])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('ECONNREFUSED'),
    });
  });

  describe('--fleet', () => {
    let fleet;
    beforeAll(async () => {
      fleet = await startFleet(plane, { live: { url: plane.server }, dead: { url: site.deadUrl }, unknown: undefined });
      return fleet.close;
    });

    test('doctor gives each cluster a line, and one that cannot be reached stops no other', async () => {
      expect(await fleet.run('doctor')).toMatchObject({
        code: 1,
        stdout: expect.stringMatching(
          /^CLUSTER .*\nlive \(eu-west-1\) +ok +- +-\ndead .* error .*cannot reach.*\nunknown .* error .*cannot describe.*\n$/,
        ),
      });
      expect(JSON.parse((await fleet.run('doctor', '-o', 'json')).stdout)).toMatchObject({
        healthy: false,
        clusters: [{ healthy: true }, { healthy: false, error: expect.any(String) }, { healthy: false }],
      });
      expect((await fleet.run('doctor', '--context=other')).stderr).toMatch(/--fleet.*cannot be used with.*--context/);
    });

    test('pause and resume do too, and pause says that running pods keep their sizes', async () => {
      expect(await fleet.run('pause')).toMatchObject({
        code: 1,
        stdout: expect.stringMatching(
          /^live .* ok .*is paused; Lease vpa.*\ndead .* error .*\nunknown .*\nRunning pods keep their sizes.*vpa-webhook revert/,
        ),
      });
      expect((await fleet.run('doctor')).stdout).toMatch(/live .* fail +pause +- +paused since/);
      expect((await fleet.run('resume')).stdout).toMatch(/^live .* ok .*is resumed; The webhook works.\ndead /);
      await restore();
    });
  });
});
