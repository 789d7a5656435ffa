import fc from 'fast-check';
import { expect, test } from 'vitest';
import { GATE_FLAGS, stage } from '../support/cases.ts';
import { onControlPlane } from '../support/e2e.ts';
import { admit, defaulted } from '../support/offline.ts';
import { inParallel } from '../support/processes.ts';
import { admissible, RUNTIME_CLASS, scenario } from '../support/scenarios.ts';
import { registerWebhook, startServe } from '../support/webhook.ts';

const sizesOf = ({ spec }) =>
  [...spec.containers, ...(spec.initContainers ?? [])].map(({ resources }) => ({
    requests: {},
    limits: {},
    ...resources,
  }));

onControlPlane("a sample of the property tests' pods", (plane) => {
  test('is judged by the API server as by the tests, and whatever it admits without us it admits with us', async () => {
    const { kube } = plane;
    await kube.create(RUNTIME_CLASS);
    const worlds = fc.sample(scenario, { seed: 5, numRuns: Number(process.env.PROPERTY_RUNS ?? 900) });
    const staged = await inParallel(worlds, 16, async (world, index) => {
      // The generator can put a ratio above max ÷ min, which no LimitRange may have.
      const place = await stage(kube, { id: `world-${index}`, objects: world.objects }).catch(() => undefined);
      return place ? [{ world, pod: place(world.pod) }] : [];
    });

    const admitted = await inParallel(staged.flat(), 8, async ({ world, pod }) => {
      const { ok, body } = await kube.dryRun(pod);
      const expected = defaulted(world.pod, world.objects);
      // Of two LimitRanges with defaults the API server takes either, so only its own pod can be judged.
      const ambiguous = JSON.stringify(expected) !== JSON.stringify(defaulted(world.pod, world.objects.toReversed()));
      if (ambiguous) return [];
      expect(ok, `${JSON.stringify(world)}: ${body.message}`).toBe(admissible(world, expected));
      if (ok) expect(sizesOf(body)).toEqual(sizesOf(expected));
      return ok ? [{ world, pod, expected }] : [];
    });

    await registerWebhook(plane, (await startServe(plane, [...GATE_FLAGS, '--kube-api-qps=2000'])).url);
    const repaired = await inParallel(admitted.flat(), 8, async ({ world, pod, expected }) => {
      const { ok, body, warnings } = await kube.dryRun(pod);
      expect(ok, `${JSON.stringify(world)}: ${body.message}`).toBe(true);
      expect(sizesOf(body)).toEqual(sizesOf((await admit(expected, world.objects)).stored));
      return warnings.some((warning) => warning.includes('adjusted to fit'));
    });
    expect(repaired.filter(Boolean).length).toBeGreaterThan(worlds.length / 20);
  });
});
