// A size proves itself before it spreads.
import { isReady } from '../support/kubelet.ts';
import { ask, times, WRITTEN } from './application.ts';
import { inGuest } from './guest.ts';
import { conditionOf, containerOf, TRIAL_ALONE, wasOomKilled } from './story.ts';

const policies = TRIAL_ALONE;
const inPlace = { updateMode: 'InPlaceOrRecreate', policies };

const TOO_SMALL = { memory: '15Mi' };

export const TRIALS = {
  'a new size that fits the node only once leaves one pod Pending': {
    given: { replicas: 4, policies },
    async tell(story, expect) {
      await story.untilReady();
      await story.recommend({ cpu: '600m' });
      await story.expectDisruption('eviction');
      await story.untilPodsAre(...times(2, WRITTEN), '600m/-, 50Mi/100Mi', '600m/-, 50Mi/100Mi, unschedulable');
      await story.untilRefused('size-failing');
      await story.expectCalm('eviction size-failing');
      expect(story.lives()).toHaveLength(6);
    },
  },

  'a resize that is Infeasible costs at most one pod, which the fallback brings back': {
    given: { replicas: 4, ...inPlace },
    async tell(story, expect) {
      await story.untilReady();
      await story.recommend({ cpu: '3' });
      await story.expectDisruption('resize');
      await story.untilPodsAre(...times(3, WRITTEN), '3/-, 50Mi/100Mi, unschedulable');
      await story.untilRefused('size-failing');
      await story.expectCalm('eviction size-failing', 'resize size-failing');
      await story.setPolicies({ fallback: 'auto' });
      await story.untilPodsAre(...times(4, WRITTEN));
      expect(story.lives()).toHaveLength(6);
    },
  },

  'a pod whose resize the kubelet refuses for its usage is not evicted into that size': {
    given: { replicas: 2, env: { MB: 5 }, ...inPlace },
    async tell(story, expect) {
      await story.untilReady();
      const [busy, idle] = story.pods();
      await ask(busy, '/grow/55');
      await story.recommend(TOO_SMALL);
      // Its replacement starts with the lower limit, and proves it.
      await story.drain(idle);
      await story.untilPodsAre(WRITTEN, '10m/-, 15Mi/30Mi');
      await story.untilProven();
      await story.expectDisruption('resize');
      await story.untilPodsAre(`${WRITTEN}, resize Error`, '10m/-, 15Mi/30Mi');
      await story.untilRefused('memory-in-use');
      await story.expectCalm('eviction memory-in-use');

      // The kubelet would give it the refused limit at its next restart.
      await story.setPolicies({ fallback: 'auto' });
      await story.untilPodsAre(...times(2, '10m/-, 15Mi/100Mi'));
      expect(story.lives()).toHaveLength(3);
    },
  },

  'a pod that is not ready is never shrunk, so it does not skip the trial': {
    given: { replicas: 3, env: { MB: 60 }, probe: 'readinessProbe', policies },
    async tell(story, expect) {
      await story.untilReady();
      for (const pod of story.pods()) await ask(pod, '/ready/0');
      await story.untilPodsAre(...times(3, `${WRITTEN}, not ready`));
      await story.recommend(TOO_SMALL);
      await story.expectCalm('eviction pod-not-ready');
      for (const pod of story.pods()) await ask(pod, '/ready/1');
      await story.untilPodsAre(...times(2, WRITTEN), '10m/-, 15Mi/30Mi, OOM-killed');
      await story.expectCalm('eviction size-failing');
      expect(story.lives()).toHaveLength(4);
    },
  },

  'a resize does not prove a lower limit to an application that peaks as it starts': {
    given: { replicas: 2, env: { PEAK_MB: 60, MB: 5 }, ...inPlace },
    async tell(story, expect) {
      await story.untilReady();
      await story.recommend(TOO_SMALL);
      await story.expectDisruption('resize');
      await story.untilPodsAre(...times(2, '10m/-, 15Mi/100Mi'));
      await story.expectCalm();
      for (const pod of story.pods()) await ask(pod, '/exit');
      const isBack = (pod) => containerOf(pod).restartCount === 1 && isReady(pod);
      await story.eventually('both to be ready after a restart', () => story.pods().every(isBack));
      expect(story.lives()).toHaveLength(2);
    },
  },

  'a crash-looping pod gets more memory by eviction, and not in place': {
    given: {
      replicas: 2,
      env: { MB: 60 },
      resources: { requests: { memory: '15Mi' }, limits: { memory: '30Mi' } },
      ...inPlace,
    },
    async tell(story, expect) {
      const isLooping = (pod) => wasOomKilled(pod) && containerOf(pod).restartCount >= 2;
      await story.eventually('two crash loops', () => story.pods().filter(isLooping).length === 2);
      await story.recommend({ memory: '50Mi' });
      await story.expectDisruption('eviction');
      await story.untilPodsAre(...times(2, '-/-, 50Mi/100Mi'));
      expect(story.lives().map(({ sizes }) => sizes.length)).toEqual([1, 1, 1, 1]);
    },
  },

  'a boost ends although the memory target is too low': {
    given: {
      replicas: 2,
      env: { MB: 60 },
      bornUnder: { cpu: '10m', memory: '50Mi' },
      startupBoost: { cpu: { type: 'Factor', factor: 3 } },
      ...inPlace,
    },
    async tell(story, expect) {
      await story.untilPodsAre(...times(2, '30m/-, 50Mi/100Mi'));
      await story.recommend({ cpu: '10m', ...TOO_SMALL });
      await story.expectDisruption('resize');
      await story.untilPodsAre(...times(2, '10m/-, 15Mi/100Mi'));
      expect(story.lives().map(({ sizes }) => sizes)).toEqual(
        times(2, ['30m/-, 50Mi/100Mi', WRITTEN, '10m/-, 15Mi/100Mi']),
      );
    },
  },

  'a pod is not evicted while the kubelet has yet to answer its resize': {
    given: { replicas: 2, ...inPlace },
    async tell(story, expect) {
      await story.untilReady();
      await story.recommend({ cpu: '40m' });
      await inGuest('kill -STOP $(cat /run/kubelet.pid)');
      try {
        const life = await story.expectDisruption('resize');
        const isSpared = ({ pod, kind, reason }) =>
          pod === life.pod.metadata.name && kind === 'eviction' && reason === 'resize-unanswered';
        await story.eventually(
          'its eviction to be refused',
          () => life.pod.metadata.deletionTimestamp || story.calls().some(isSpared),
        );
        expect(conditionOf(life.pod, 'PodResizeInProgress')).toBeUndefined();
        expect(await story.forecast(life.pod)).toMatchObject({ fate: 'left-alone', reason: 'resize-unanswered' });
      } finally {
        await inGuest('kill -CONT $(cat /run/kubelet.pid)');
      }
      await story.untilPodsAre(...times(2, '40m/-, 50Mi/100Mi'));
      expect(story.lives()).toHaveLength(2);
    },
  },
};
