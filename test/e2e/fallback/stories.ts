import { expect } from 'vitest';
import { BOUNDS } from '../../support/bounds.ts';
import { range } from '../../support/processes.ts';
import { eventually, TOO_SMALL } from './app.ts';

const WRITTEN = '100m/- 50Mi/100Mi';
const BOUNDED = '100m/- 15Mi/100Mi';
const KILLED = '100m/- 15Mi/30Mi down';

/** One pod comes back at a size that is too small, as a trial's does. */
async function failOne(app, target = TOO_SMALL) {
  await app.recommend(target);
  await app.drain(app.pods().slice(-1));
}

const comesBack = (given) => ({
  given,
  async tell(app) {
    const { replicas = 2 } = given;
    await failOne(app);
    await app.reaches(BOUNDED, ...range(replicas - 1).map(() => WRITTEN));
    expect(app.everCreated()).toBe(replicas + 2);
  },
});

const isLeft = (given, why, before?) => ({
  given,
  async tell(app, kube) {
    await before?.(app, kube);
    await failOne(app);
    await app.tells(`, and was not replaced: ${why}`);
    await app.reaches(KILLED, WRITTEN);
    expect([await app.record(), app.everCreated()]).toEqual([expect.stringContaining('oom-killed'), 3]);
  },
});

/** What the fallback must do, whoever runs it. */
export const STORIES = {
  'a failed trial is undone, and a drain then brings pods that run': {
    given: { replicas: 4 },
    async tell(app, kube) {
      await failOne(app);
      await app.reaches(BOUNDED, WRITTEN, WRITTEN, WRITTEN);
      // As Flux and Argo CD do on every sync. It changes nothing, so they see no drift.
      const { status: _, ...inGit } = app.vpa;
      const [first, second] = [await kube.apply(inGit, 'gitops'), await kube.apply(inGit, 'gitops')];
      expect(second.metadata.resourceVersion).toBe(first.metadata.resourceVersion);
      const ours = second.metadata.managedFields.find(({ manager }) => manager === 'vpa-webhook').fieldsV1;
      expect(ours).toMatchObject({ 'f:metadata': { 'f:annotations': { [`f:${BOUNDS}`]: {} } } });
      expect(Object.keys(ours)).toEqual(['f:metadata']);

      await app.drain(app.pods().filter(({ metadata }) => !metadata.annotations['vpa-webhook.io/why']));
      await app.reaches(BOUNDED, BOUNDED, BOUNDED, BOUNDED);
      expect(app.everCreated()).toBe(9);
      expect(app.pods()[0].metadata.annotations['vpa-webhook.io/why']).toContain('was OOM-killed');
      expect(await app.events()).toEqual([
        expect.stringMatching(/^Warning SizeFailed: .*OOM-killed with a memory limit of 30Mi, so .* 100Mi or above/),
      ]);
    },
  },
  'the only replica comes back, in mode Initial': comesBack({ replicas: 1, updateMode: 'Initial' }),
  "a StatefulSet's pod comes back, and is replaced once": comesBack({ kind: 'StatefulSet' }),
  "a DaemonSet's pod comes back": comesBack({ kind: 'DaemonSet', replicas: 1 }),
  'a pod that fits no node is replaced at the size that fitted': {
    async tell(app) {
      await failOne(app, { cpu: '3' });
      await app.tells('fitted no node with a cpu request of 3, so its cpu request stays at 100m or below');
      await app.reaches(WRITTEN, WRITTEN);
      expect(app.everCreated()).toBe(4);
    },
  },
  'a resize that the kubelet refuses is taken back in place': {
    async tell(app, kube) {
      await app.recommend(TOO_SMALL);
      const pod = { ...app.pods()[0], apiVersion: 'v1', kind: 'Pod' };
      const value = { requests: { cpu: '100m', memory: '15Mi' }, limits: { memory: '30Mi' } };
      const patch = [{ op: 'replace', path: '/spec/containers/0/resources', value }];
      await kube.call('PATCH', `${kube.pathOf(pod)}/resize`, patch, 'application/json-patch+json');
      await app.reaches(BOUNDED, WRITTEN);
      expect(app.everCreated()).toBe(2);
    },
  },
  'a release that is broken at any size gets no bound and no eviction': {
    given: { behaviour: { crashes: true } },
    async tell(app) {
      await app.tells('Warning SizeNotTheCause');
      await failOne(app, { memory: '40Mi' });
      await app.reaches(`${WRITTEN} down`, '100m/- 40Mi/80Mi down');
      await app.passes(2);
      expect([await app.record(), app.everCreated()]).toEqual([undefined, 3]);
    },
  },
  'a pod that fails at the good size too is replaced once, and then left': {
    given: { replicas: 1, behaviour: { crashes: true } },
    async tell(app) {
      await failOne(app, { memory: '40Mi' });
      await app.reaches('100m/- 40Mi/100Mi down');
      await app.tells('Warning SizeNotTheCause');
      await app.passes(2);
      expect(app.everCreated()).toBe(3);
    },
  },
  'a disruption budget holds, and people are told': isLeft({}, 'a PodDisruptionBudget', async ({ owner }, kube) => {
    const spec = { minAvailable: 2, selector: owner.spec.selector };
    const budget = { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata: owner.metadata, spec };
    await kube.create(budget);
    await eventually(async () => expect((await kube.get(budget)).status.currentHealthy).toBe(2));
  }),
  'never-evict: all holds, and people are told': isLeft({ keys: { 'never-evict': 'all' } }, 'never-evict is all'),
  "a Job's pod is left, and people are told": isLeft({ kind: 'Job' }, "evicting a Job's pod"),
  'fallback: off leaves a pod down': {
    given: { keys: { fallback: 'off' } },
    async tell(app) {
      await failOne(app);
      await app.reaches(KILLED, WRITTEN);
      await app.passes(2);
      expect([await app.record(), await app.events()]).toEqual([undefined, []]);
    },
  },
  'a pod that fails after its VPA went to mode Off comes back as written': {
    given: { replicas: 1, behaviour: { needs: '10Mi' } },
    async tell(app, kube) {
      await failOne(app);
      await app.reaches('100m/- 15Mi/30Mi');
      await kube.merge(app.vpa, { spec: { updatePolicy: { updateMode: 'Off' } } });
      await app.behave(app.pods()[0], { needs: '60Mi' });
      await app.reaches(WRITTEN);
    },
  },
};
