import { beforeAll, expect, test, vi } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { heartbeatHandler } from '../../../src/lambda/heartbeat.ts';
import { crd, OWNER_CRDS } from '../../support/crds.ts';
import { cliInProcess } from '../../support/in-process.ts';
import { policies, refTo, vpaFor, withPolicies, workload } from '../../support/objects.ts';
import { range, until } from '../../support/processes.ts';
import { startProxy } from '../../support/proxy.ts';
import { untilCalled } from '../../support/webhook.ts';

const OURS = { 'app.kubernetes.io/managed-by': 'vpa-webhook' };
const idle = (kind, namespace, name, more) =>
  workload(kind, namespace, name, { ...(kind !== 'DaemonSet' && { replicas: 0 }), ...more });
const cronJob = (namespace, name) => ({
  apiVersion: 'batch/v1',
  kind: 'CronJob',
  metadata: { name, namespace },
  spec: { schedule: '0 0 1 1 *', jobTemplate: { spec: workload('Job', namespace, name).spec } },
});

export function defineEnrolTests(plane) {
  let proxy;
  beforeAll(async () => {
    proxy = await startProxy(plane);
    return proxy.close;
  });

  const command = (...args) => cliInProcess([...args, `--kubeconfig=${plane.kubeconfig()}`]);
  const vpasIn = (namespace) => plane.kube.list('autoscaling.k8s.io/v1', 'VerticalPodAutoscaler', namespace);
  const modesIn = async (namespace) =>
    Object.fromEntries(
      (await vpasIn(namespace)).map(({ metadata, spec }) => [metadata.name, spec.updatePolicy.updateMode]),
    );
  const setKey = (object, mode) =>
    plane.kube.merge(object, { metadata: { annotations: policies({ 'auto-vpa': mode }) } });

  async function namespaceOf(name, mode, ...workloads) {
    const namespace = await plane.kube.namespace(name, undefined, policies({ 'auto-vpa': mode }));
    return [namespace, ...(await Promise.all(workloads.map((each) => plane.kube.create(each))))];
  }

  /** One beat of the heartbeat, with its own rights, for some namespaces. */
  async function beat(NAMESPACES, { fault, ...env } = {}) {
    const logs = [];
    const handler = await heartbeatHandler(
      {
        KUBECONFIG: plane.kubeconfig('heartbeat', proxy.url),
        LEASE_NAMESPACE: 'kube-system',
        MANAGE_VPAS: 'true',
        FALLBACK: 'off',
        NAMESPACES,
        ...env,
      },
      (level, msg, fields) => logs.push({ level, msg, ...fields }),
    );
    // The Lease's renewal lists Deployments too, and the faults are meant for the enrolment after it.
    proxy.fault = (...args) => (logs.some(({ msg }) => msg === 'renewed the Lease') ? fault?.(...args) : undefined);
    const { result, requests } = await proxy.during(() => handler({}));
    const writes = requests.filter(({ method, url }) => method !== 'GET' && url.includes('verticalpodautoscalers'));
    return { ...result, requests, writes, last: logs.at(-1), enrolled: logs.at(-1).enrolled };
  }

  test('each workload with no controller and no VPA gets one in the mode, and then nothing more is written', async () => {
    const { kube } = plane;
    const operator = { apiVersion: 'example.com/v1', kind: 'Cluster', metadata: { name: 'db', namespace: 'kinds' } };
    const labelled = idle('Deployment', 'kinds', 'shop');
    labelled.metadata.labels = { 'app.kubernetes.io/instance': 'tracked-by-git' };
    const [, shop] = await namespaceOf(
      'kinds',
      'Off',
      labelled,
      idle('StatefulSet', 'kinds', 'shop'),
      withPolicies(idle('DaemonSet', 'kinds', 'agent'), { 'auto-vpa': 'Initial' }),
      cronJob('kinds', 'nightly'),
      withPolicies(idle('Deployment', 'kinds', 'opted-out'), { 'auto-vpa': 'none' }),
      idle('Deployment', 'kinds', 'has-one'),
      vpaFor(idle('Deployment', 'kinds', 'has-one')),
      idle('ReplicaSet', 'kinds', 'bare'),
    );
    await kube.create(idle('Deployment', 'kinds', 'operated', { owner: await kube.create(operator) }));

    const printed = parseAllDocuments((await command('vpas', '-n', 'kinds')).stdout).map((each) => each.toJS());
    const first = await beat('kinds');
    expect(await modesIn('kinds')).toEqual({
      'agent-daemonset': 'Initial',
      'has-one': 'Recreate',
      'nightly-cronjob': 'Off',
      'shop-deployment': 'Off',
      'shop-statefulset': 'Off',
    });
    const ours = (await vpasIn('kinds')).filter(({ metadata }) => metadata.labels);
    expect(ours.map(({ metadata }) => metadata.labels)).toEqual(Array(4).fill(OURS));
    expect(ours[2].metadata.ownerReferences).toEqual([refTo(shop)]);
    expect(printed).toEqual(
      ours.map(({ metadata: { name, namespace }, spec }) => ({
        apiVersion: 'autoscaling.k8s.io/v1',
        kind: 'VerticalPodAutoscaler',
        metadata: { name, namespace },
        spec,
      })),
    );
    const renewal = first.requests.find(({ method, url }) => method !== 'GET' && /leases(?!.*dryRun)/.test(url));
    const isOfEnrolment = ({ url }) => /verticalpodautoscalers|statefulsets|daemonsets|cronjobs/.test(url);
    expect(first.requests.filter(isOfEnrolment).filter(({ at }) => at < renewal.answeredAt)).toEqual([]);
    expect((await beat('kinds')).writes).toEqual([]);

    await kube.remove(shop);
    await until('the garbage collector', async () => !(await modesIn('kinds'))['shop-deployment']);
  });

  test("the installation's value reaches every namespace in scope but kube-*, and a lock holds", async () => {
    const names = ['plain', 'kube-extra', 'kube-asked', 'outside'];
    for (const name of names)
      await namespaceOf(
        name,
        name === 'kube-asked' ? 'Off' : undefined,
        withPolicies(idle('Deployment', name, 'app'), { 'auto-vpa': name === 'plain' ? 'none' : undefined }),
      );
    const { enrolled } = await beat(names.slice(0, 3).join(), { AUTO_VPA: 'Initial', LOCKED_POLICIES: 'auto-vpa' });
    expect(await Promise.all(names.map(modesIn))).toEqual([
      { 'app-deployment': 'Initial' },
      {},
      { 'app-deployment': 'Off' },
      {},
    ]);
    expect(enrolled.notes).toEqual([expect.stringMatching(/plain\/Deployment\/app: .*locked-policies/)]);
  });

  test('a Deployment that only lends its template to an Argo Rollout gets none', async () => {
    const definition = crd(
      'argoproj.io',
      'Rollout',
      { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
      OWNER_CRDS[0].spec.versions[0].subresources,
    );
    definition.spec.versions[0].name = 'v1alpha1';
    await plane.kube.apply(definition);
    await namespaceOf('lent', 'Off', idle('Deployment', 'lent', 'lender'), idle('Deployment', 'lent', 'other'));
    const rollout = {
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'Rollout',
      metadata: { name: 'shop', namespace: 'lent' },
      spec: { replicas: 0, workloadRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'lender' } },
    };
    await until('the CRD to be served', () => plane.kube.create(rollout));
    const printed = (await command('vpas', '-n', 'lent')).stdout;
    await beat('lent');
    expect(await modesIn('lent')).toEqual({ 'other-deployment': 'Off' });
    expect(printed.match(/[\w-]+-deployment/g)).toEqual(['other-deployment']);
    expect((await command('doctor')).stdout).not.toContain('lent/Deployment/lender');
  });

  test('we set its target and its mode, and what a person adds stays', async () => {
    const [namespace] = await namespaceOf('edited', 'Off', idle('Deployment', 'edited', 'app'));
    await beat('edited');
    const [vpa] = await vpasIn('edited');
    const added = {
      metadata: { labels: { team: 'a' }, annotations: policies({ mode: 'off' }) },
      spec: {
        updatePolicy: { minReplicas: 1 },
        resourcePolicy: { containerPolicies: [{ containerName: '*', maxAllowed: { cpu: '1' } }] },
      },
    };
    await plane.kube.merge(vpa, { ...added, spec: { ...added.spec, targetRef: { name: 'elsewhere' } } });
    await setKey(namespace, 'Recreate');
    await beat('edited');
    expect(await vpasIn('edited')).toMatchObject([added]);
    expect(await vpasIn('edited')).toMatchObject([
      {
        metadata: { uid: vpa.metadata.uid },
        spec: { targetRef: { name: 'app' }, updatePolicy: { updateMode: 'Recreate' } },
      },
    ]);
  });

  test.for(['namespace', 'workload'])('ours goes to mode Off when the key vanishes from the %s', async (level) => {
    const name = `stripped-${level}`;
    const [namespace, app] = await namespaceOf(name, undefined, idle('Deployment', name, 'app'));
    const holder = level === 'namespace' ? namespace : app;
    await setKey(holder, 'Recreate');
    await beat(name);
    const [{ metadata }] = await vpasIn(name);
    await setKey(holder, null);
    expect((await beat(name)).enrolled).toMatchObject({ updated: 1, deleted: 0 });
    expect(await vpasIn(name)).toMatchObject([
      { metadata: { uid: metadata.uid }, spec: { updatePolicy: { updateMode: 'Off' } } },
    ]);
    expect((await beat(name)).writes).toEqual([]);
    await setKey(holder, 'Initial');
    await beat(name);
    expect(await modesIn(name)).toEqual({ 'app-deployment': 'Initial' });
  });

  test('ours is adopted by the workload that replaces one deleted with --cascade=orphan, and a copy is not', async () => {
    const { kube } = plane;
    const [app, copied] = ['app', 'copied'].map((name) => idle('Deployment', 'orphans', name));
    const copy = { ...vpaFor(copied), metadata: { name: 'mine', namespace: 'orphans', labels: OURS } };
    const [namespace, , , stored] = await namespaceOf('orphans', 'Off', app, copied, copy);
    await beat('orphans');
    const [vpa] = await vpasIn('orphans');
    await kube.call('DELETE', `${kube.pathOf(app)}?propagationPolicy=Orphan`);
    const successor = await until('the old Deployment to go', () => kube.create(app));
    expect((await kube.get(vpa)).metadata.ownerReferences).toBeUndefined();

    await setKey(namespace, 'Initial');
    expect((await beat('orphans')).last).toMatchObject({ enrolled: { created: 0, updated: 1, deleted: 0, notes: [] } });
    expect(await vpasIn('orphans')).toMatchObject([
      {
        metadata: { uid: vpa.metadata.uid, ownerReferences: [refTo(successor)] },
        spec: { updatePolicy: { updateMode: 'Initial' } },
      },
      { metadata: { name: 'mine', generation: stored.metadata.generation } },
    ]);
    expect((await beat('orphans')).writes).toEqual([]);
  });

  test('ours goes when another VPA targets the workload, or the key is none, and no other is ever changed', async () => {
    const [taken, claimed] = ['taken', 'claimed'].map((name) => idle('Deployment', 'gone', name));
    const lookalike = {
      ...vpaFor(idle('Deployment', 'gone', 'other')),
      metadata: { name: 'taken-deployment', namespace: 'gone', labels: OURS },
    };
    const [namespace] = await namespaceOf('gone', 'Off', taken, claimed, lookalike);
    await beat('gone');
    expect(Object.keys(await modesIn('gone'))).toEqual([
      'claimed-deployment',
      'taken-deployment',
      expect.stringMatching(/^taken-deployment-\w{8}$/),
    ]);

    await plane.kube.create(vpaFor(claimed));
    const others = (await vpasIn('gone')).filter(({ metadata }) => !metadata.ownerReferences);
    expect((await beat('gone')).enrolled).toMatchObject({ created: 0, updated: 0, deleted: 1 });
    await setKey(namespace, 'none');
    await beat('gone');
    expect(await vpasIn('gone')).toEqual(others);
  });

  test('a bad value, a list that fails or is cut short, and a VPA that was just taken over, delete nothing', async () => {
    const [namespace, app] = await namespaceOf('kept', 'Off', idle('Deployment', 'kept', 'app'));
    await beat('kept');
    await setKey(namespace, 'off');
    expect(await beat('kept')).toMatchObject({
      writes: [],
      enrolled: { notes: [expect.stringMatching(/Namespace\/kept: .*auto-vpa/)] },
    });
    await Promise.all([setKey(namespace, 'none'), setKey(app, 'Of')]);
    expect((await beat('kept')).writes).toEqual([]);

    // From here on, only the fault stands between the VPA and its end.
    await setKey(app, null);
    for (const plural of ['namespaces', 'deployments', 'cronjobs', 'verticalpodautoscalers']) {
      const cutShort = async ({ url }, forward) => {
        if (!url.includes(`/${plural}?`)) return undefined;
        if (url.includes('continue=')) return { status: 410 };
        return { status: 200, text: JSON.stringify({ ...(await forward()).body, metadata: { continue: 'more' } }) };
      };
      const forbidden = ({ url }) => (url.includes(`/${plural}?`) ? { status: 403 } : undefined);
      for (const fault of [cutShort, forbidden])
        expect(await beat('kept', { fault })).toMatchObject({
          renewed: true,
          writes: [],
          last: { level: 'error', error: expect.stringContaining(plural) },
        });
    }
    const [vpa] = await vpasIn('kept');
    const takeOver = async ({ url }) => {
      if (url.includes('/verticalpodautoscalers/')) await plane.kube.merge(vpa, { metadata: { labels: null } });
    };
    expect(await beat('kept', { fault: takeOver })).toMatchObject({ writes: [], enrolled: { deleted: 0 } });
    await plane.kube.merge(vpa, { metadata: { labels: OURS } });
    expect((await beat('kept')).enrolled.deleted).toBe(1);
  });

  test('nothing is written without manage-vpas, in preview or off, or in a pause, and doctor says what waits', async ({
    onTestFinished,
  }) => {
    await namespaceOf('still', 'Off', idle('Deployment', 'still', 'app'));
    for (const env of [{ MANAGE_VPAS: 'false' }, { WEBHOOK_MODE: 'preview' }, { WEBHOOK_MODE: 'off' }])
      expect((await beat('still', env)).writes).toEqual([]);
    expect((await command('doctor')).stdout).toMatch(/warn +auto-vpa +.*still\/Deployment\/app.*\n +fix: .*manageVpas/);

    onTestFinished(() => command('resume').then(() => untilCalled(plane)));
    // The pause comes after the Lease was renewed, while the lists are read.
    const pauseMeanwhile = async ({ url }) => {
      if (url.includes('/deployments?')) await command('pause');
    };
    expect(await beat('still', { fault: pauseMeanwhile })).toMatchObject({ renewed: true, writes: [] });
    expect(await beat('still')).toMatchObject({ renewed: false, writes: [] });
  });

  test('what one beat has no time for is done by the next, two at once make no VPA twice, and a refusal stops no other', async ({
    onTestFinished,
  }) => {
    await namespaceOf('many', 'Off', ...range(12).map((index) => idle('Deployment', 'many', `app-${index}`)));
    onTestFinished(() => vi.restoreAllMocks());
    const now = Date.now;
    const timeRunsOut = ({ method, url }) => {
      if (method === 'POST' && url.includes('verticalpodautoscalers'))
        vi.spyOn(Date, 'now').mockImplementation(() => now() + 26_000);
    };
    const { enrolled } = await beat('many', { fault: timeRunsOut });
    vi.restoreAllMocks();
    expect(enrolled).toMatchObject({ created: 4, left: 8 });

    const refused = range(12)
      .map((index) => `app-${index}-deployment`)
      .find(await modesIn('many').then((made) => (name) => !made[name]));
    const fault = ({ body }) => (body.includes(`"${refused}"`) ? { status: 403 } : undefined);
    const both = await Promise.all([beat('many', { fault }), beat('many', { fault })]);
    expect(both.map((each) => each.enrolled.failed)).toEqual([1, 1]);
    expect([both[0].enrolled.created + both[1].enrolled.created, (await vpasIn('many')).length]).toEqual([7, 11]);
  });

  test('the admission function may write no VPA', async () => {
    const vpa = vpaFor(idle('Deployment', 'default', 'app'));
    expect([
      (await plane.as('admission').dryRun(vpa)).status,
      (await plane.as('heartbeat').dryRun(vpa)).status,
    ]).toEqual([403, 201]);
  });
}
