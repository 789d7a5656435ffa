import { beforeAll, expect, test } from 'vitest';
import { GATE_FLAGS, readCases, stage } from '../support/cases.ts';
import { onControlPlane } from '../support/e2e.ts';
import { podFaults } from '../support/judge.ts';
import { inParallel } from '../support/processes.ts';
import { configurationFor, startServe, untilCalled } from '../support/webhook.ts';

const pods = readCases('pods');
const vpas = readCases('vpas');

onControlPlane('the recorded cases, through a real API server', (plane) => {
  const place = new Map();

  beforeAll(async () => {
    await inParallel([...pods, ...vpas], 16, async (each) => place.set(each.id, await stage(plane.kube, each)));
    for (const gates of ['true', 'false']) {
      const serve = await startServe(plane, ['--kube-api-qps=2000', ...(gates === 'true' ? GATE_FLAGS : [])]);
      const configuration = configurationFor(plane, serve.url, { name: `gates-${gates}` });
      configuration.webhooks[0].namespaceSelector = { matchLabels: { gates } };
      await plane.kube.create(configuration);
      await plane.kube.namespace(`gates-${gates}`, { gates });
      await untilCalled(plane, `gates-${gates}`);
    }
  });

  test.for(['upstream', 'admitted'])(
    'every pod of kind "%s" is stored as expected, and a second pass changes nothing',
    async (kind) => {
      const cases = pods.filter((each) => each.expect.kind === kind);
      const faults = await inParallel(cases, 8, async (each) => {
        const pod = place.get(each.id)(each.pod);
        const { ok, body } = await plane.kube.dryRun(pod);
        if (!ok) return [`${each.id}: ${body.message}`];
        const { annotations } = body.metadata;
        const again = await plane.kube.dryRun({
          ...pod,
          metadata: { ...pod.metadata, annotations },
          spec: { ...pod.spec, containers: body.spec.containers },
        });
        expect([again.body.spec.containers, again.body.metadata.annotations], each.id).toEqual([
          body.spec.containers,
          annotations,
        ]);
        return podFaults(each, body).map((fault) => `${each.id}: ${fault}`);
      });
      expect(cases.length).toBeGreaterThan(0);
      expect(faults.flat()).toEqual([]);
    },
  );

  test('every VPA gets the verdict, the mode and the fields at fault that upstream gave', async () => {
    await inParallel(vpas, 8, async ({ id, vpa, objects, upstream }) => {
      const object = place.get(id)(vpa);
      if (objects) object.metadata = (await plane.kube.get(object)).metadata;
      const { ok, body, warnings } = await (objects ? plane.kube.dryRunUpdate(object) : plane.kube.dryRun(object));

      expect.soft(ok, `${id}: ${body.message}`).toBe(upstream.allowed);
      if (ok) expect.soft(body.spec.updatePolicy.updateMode, id).toBe(upstream.updateMode);
      if (upstream.warned) expect.soft(warnings, id).not.toEqual([]);
      if (upstream.by === 'webhook') {
        expect.soft(body.reason, id).toBe('Invalid');
        expect.soft(new Set(body.details?.causes.map(({ field }) => field)), id).toEqual(new Set(upstream.fields));
      }
    });
  });
});
