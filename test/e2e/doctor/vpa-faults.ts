import { vpaCrd } from '../../support/crds.ts';
import { vpaFor, withPolicies, workload } from '../../support/objects.ts';
import { until } from '../../support/processes.ts';
import {
  CHECKPOINTS,
  component,
  componentRbac,
  componentRole,
  LEASE,
  OOM_KILLED,
  READY,
  RECOMMENDER,
  UPDATER,
  WELL,
} from './objects.ts';

/** Faults of the recommender, the updater, the VPAs and their workloads. */
export function defineVpaFaults(plane, { site, named, functionWith, adding, answering, running, testFaults }) {
  const appVpa = vpaFor(workload('Deployment', 'shop', 'app'), { app: { cpu: '250m' } });
  const restoreVpa = () => until('the VPA', () => plane.kube.create(appVpa));
  const shop = workload('Deployment', 'shop', 'app');
  const extraVpa = (targetRef, targets) => () => ({
    ...vpaFor(shop, targets, { targetRef: { apiVersion: 'apps/v1', ...targetRef } }),
    metadata: { name: 'extra', namespace: 'shop' },
  });

  testFaults([
    [
      'a Lease where the updater does not look',
      async () => (await plane.kube.remove(UPDATER)) && adding(() => component('updater', { namespace: 'shop' }))(),
      /fail +updater +the updater is .*:shop:vpa-updater, but.*fail +lease +the Lease is renewed in namespace vpa, but the updater looks in shop/s,
    ],
    [
      'an updater whose account does not match the pattern',
      () =>
        plane.kube.apply(component('updater', { serviceAccountName: 'sizing' })).then(() => plane.kube.remove(LEASE)),
      /fail +updater +the updater is .*:vpa:sizing, but zzz-vpa-webhook .*--updater-user, to .*:vpa:sizing.*fail +lease .*not reviewed\n +fix: set updaterUser/s,
    ],
    [
      "an updater whose account does not match the webhook's setting",
      () => {
        site.admission = functionWith(plane.kubeconfig('admission'), { UPDATER_USER: 'another' });
      },
      /fail +updater +.*the webhook's own updaterUser is another.*\n +fix: set updaterUser/,
    ],
    [
      "no entry for the updater's calls",
      () => plane.kube.patch(named('MutatingWebhookConfiguration'), [{ op: 'remove', path: '/webhooks/1' }]),
      /fail +updater +zzz-vpa-webhook does not send/,
    ],
    [
      'no updater',
      () => plane.kube.remove(UPDATER),
      /warn +updater +no Deployment runs the updater.*\n +fix: .*quickstart.md#install-the-recommender/,
    ],
    [
      'no recommender',
      () => plane.kube.remove(RECOMMENDER),
      /warn +recommender +no Deployment runs the recommender.*\n +fix: .*quickstart.md#install-the-recommender/,
    ],
    [
      'a recommender that is down',
      () => plane.kube.setStatus(RECOMMENDER, { readyReplicas: 0, availableReplicas: 0 }),
      /fail +recommender +the recommender vpa\/recommender has no ready pod/,
    ],
    [
      'a recommender that has no leader, and may not get one',
      () =>
        Promise.all(
          [component('recommender', { args: ['--leader-elect'] }), componentRbac('leases')[0]].map((each) =>
            plane.kube.apply(each),
          ),
        ),
      /fail +recommender +.*has no leader.*kube-system\/vpa-recommender-lease does not exist.*fail +recommender +.*may not update leases in kube-system, create leases in kube-system/s,
    ],
    [
      'an updater that may not resize',
      async () => {
        await plane.kube.apply(componentRbac('pods/resize')[0]);
        return running('in-place', [], { vpaSpec: { updatePolicy: { updateMode: 'InPlaceOrRecreate' } } })();
      },
      /fail +updater +the updater vpa\/updater may not patch pods\/resize, so .*evicted instead/,
    ],
    [
      'components whose binding is missing',
      () => plane.kube.remove(componentRbac()[1]),
      /recommender may not list pods.*may not patch verticalpodautoscalers\/status.*updater may not get leases in vpa.*may not create pods\/eviction/s,
    ],
    [
      'a recommender of external metrics that are not served, and that it may not read',
      async () => {
        await plane.kube.apply(componentRole({ '': ['*'], apps: ['*'], batch: ['*'], 'autoscaling.k8s.io': ['*'] }));
        const args = ['--use-external-metrics', '--external-metrics-cpu-metric=Cores'];
        await plane.kube.apply(component('recommender', { args }));
      },
      /fail +metrics +the cluster has no external metrics API.*may not list cores.external.metrics.k8s.io/s,
    ],
    [
      'components that work without watching, and without annotating pods',
      async () => {
        const [reads, writes] = componentRbac('pods')[0].rules;
        await plane.kube.apply({ ...componentRbac()[0], rules: [{ ...reads, verbs: ['get', 'list'] }, writes] });
        return running('unmarked', [], { vpaSpec: { updatePolicy: { updateMode: 'InPlaceOrRecreate' } } })();
      },
      /^(?!.*\nfail).*warn +updater +[^\n]*may not watch pods.*warn +updater +[^\n]*may not patch pods, so it cannot record/s,
    ],
    [
      'components that may not read metrics, or the /scale of a custom target',
      async () => {
        await plane.kube.apply(
          componentRole(Object.fromEntries(['', 'apps', 'batch', 'autoscaling.k8s.io'].map((group) => [group, ['*']]))),
        );
        const rollout = {
          ...workload('Deployment', 'shop', 'canary', { replicas: 1 }),
          apiVersion: 'example.com/v1',
          kind: 'Rollout',
        };
        await plane.kube.create({ ...rollout, status: { selector: 'app=canary' } });
        return adding(() => vpaFor(rollout))();
      },
      /recommender may not get rollouts\/scale.*may not list pods.metrics.k8s.io.*updater may not get rollouts\/scale/s,
    ],
    [
      'a second recommender in a StatefulSet, and no CRD for its checkpoints',
      async () => {
        await plane.kube.remove(CHECKPOINTS);
        const undo = await adding(() => ({ ...RECOMMENDER, kind: 'StatefulSet', status: READY }))();
        return () => until('the CRD', () => plane.kube.create(CHECKPOINTS)).then(undo);
      },
      /fail +crd +the CRD of VerticalPodAutoscalerCheckpoint is missing.*fail +recommender +both .* act on the same VPAs/s,
    ],
    [
      'a registration that does not fail closed',
      () =>
        plane.kube.patch(named('MutatingWebhookConfiguration'), [
          { op: 'add', path: '/webhooks/1/failurePolicy', value: 'Ignore' },
        ]),
      /fail +updater +zzz-vpa-webhook does not fail closed/,
    ],
    [
      'a CRD with no status, and without a mode that is in use',
      async () => {
        const [{ subresources, schema }] = (await plane.kube.get(vpaCrd())).spec.versions;
        const modes = '/schema/openAPIV3Schema/properties/spec/properties/updatePolicy/properties/updateMode/enum';
        const set = (changes) =>
          plane.kube.patch(
            vpaCrd(),
            Object.entries(changes).map(([path, value]) => ({ op: 'add', path: `/spec/versions/0${path}`, value })),
          );
        const undo = await running('newer', [], { vpaSpec: { updatePolicy: { updateMode: 'InPlaceOrRecreate' } } })();
        await set({ '/subresources': {}, [modes]: ['Off', 'Initial', 'Recreate', 'Auto'] });
        return () => set({ '/subresources': subresources, '/schema': schema }).then(undo);
      },
      /fail +crd +.*lacks the status subresource.*fail +crd +.*lacks updateMode InPlaceOrRecreate.*VPA shop\/newer/s,
    ],
    [
      'no metrics API',
      () => answering(/metrics.k8s.io/, 404),
      /fail +metrics +the cluster has no metrics API.*\n +fix: .*quickstart.md#install-metrics-server/,
    ],
    [
      'a metrics API that is down',
      () => answering(/metrics.k8s.io/, 503),
      /fail +metrics +.*does not answer.*\nok +vpas /s,
    ],
    [
      'shrunk pods that are OOM-killed',
      running('killed', [OOM_KILLED, WELL]),
      /warn +shrunk +in shop, Deployment\/killed was shrunk \(memory limit 800Mi to 200Mi\) and is failing: 1 OOM-killed.*\n +fix: vpa-webhook revert deployment\/killed -n shop/,
    ],
    [
      'a workload that is stuck on a bad size',
      running('stuck', [OOM_KILLED, { ...WELL, mode: 'off' }, { ...WELL, mode: 'off' }]),
      /warn +trial +in shop, Deployment\/stuck is stuck on a size that fails: .*stuck-5d8f7c9b6d-.*\n +fix: .*vpa-webhook revert deployment\/stuck -n shop/,
    ],
    [
      'more refused pods than a loop can carry',
      async () => {
        await plane.kube.apply(component('updater', { args: ['--kube-api-qps=0.1'] }));
        const vpaSpec = { updatePolicy: { updateMode: 'InPlaceOrRecreate' } };
        return running('spared', [WELL, WELL, WELL], { vpaSpec, vpaPolicies: { mode: 'off' } })();
      },
      /warn +refusals +the updater is refused 3 pods in each loop, in 6 calls; .* 6 calls.*mode-off \(3\)/,
    ],
    [
      "the updater's rate limit",
      () => plane.kube.apply(component('updater', { args: ['--eviction-rate-limit', '0.5'] })),
      /warn +refusals +the updater has --eviction-rate-limit=0.5, .* 30 turns/,
    ],
    [
      "a bad value in a workload's own annotations",
      adding(() => withPolicies(workload('Deployment', 'shop', 'odd'), { guards: 'strict' })),
      /fail +policies +Deployment shop\/odd: vpa-webhook.io\/guards is ignored/,
    ],
    [
      'a VPA with no target',
      adding(extraVpa({ kind: 'Deployment', name: 'apq' })),
      /fail +vpas +in shop, VPA extra targets Deployment\/apq, which does not exist\n +fix: set its targetRef to Deployment\/app/,
    ],
    [
      'a VPA on a ReplicaSet',
      adding(extraVpa({ kind: 'ReplicaSet', name: 'app-5d8f7c9b6d' })),
      /fail +vpas +.*only the topmost owner counts/,
    ],
    [
      'a VPA with no recommendation',
      adding(extraVpa({ kind: 'Deployment', name: 'app' }, {})),
      /fail +vpas +in shop, VPA extra has no recommendation/,
    ],
    [
      'a recommender that may not write the status of a VPA, while there is none',
      async () => {
        await plane.kube.remove(appVpa);
        await plane.kube.apply(componentRbac('verticalpodautoscalers/status')[0]);
        return restoreVpa;
      },
      /^(?!.*\nfail).*warn +recommender +[^\n]*may not patch verticalpodautoscalers\/status/s,
    ],
    [
      'no CRD',
      async () => {
        await plane.kube.remove(vpaCrd());
        return () => until('the CRD', () => plane.kube.create(vpaCrd())).then(restoreVpa);
      },
      /fail +crd +the CRD of VerticalPodAutoscaler is missing/,
    ],
  ]);
}
