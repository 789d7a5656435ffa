import { crd } from '../../support/crds.ts';
import { workload } from '../../support/objects.ts';
import { probeLease } from '../../support/webhook.ts';

export const LEASE = { ...probeLease(), metadata: { name: 'vpa-admission-controller', namespace: 'vpa' } };
export const renewed = (agoMs, lease = LEASE) => ({
  ...lease,
  spec: { renewTime: new Date(Date.now() - agoMs).toISOString().replace('Z', '000Z') },
});
export const UPDATER_USER = 'system:serviceaccount:vpa:vpa-updater';
export const component = (role, { serviceAccountName = `vpa-${role}`, namespace = 'vpa', ...container } = {}) =>
  workload('Deployment', namespace, role, {
    podSpec: { serviceAccountName },
    containers: [
      {
        name: 'main',
        image: `example.com/vpa-${role}:1.7.1`,
        env: [{ name: 'NAMESPACE', value: namespace }],
        ...container,
      },
    ],
  });
export const [UPDATER, RECOMMENDER] = [component('updater'), component('recommender')];
/** What upstream's chart grants, in short. `without` names resources to leave out. */
export const componentRbac = (...without) => {
  const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name: 'components' } };
  const reads = { apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list', 'watch'] };
  const resources = [
    'pods',
    'pods/eviction',
    'pods/resize',
    'leases',
    'verticalpodautoscalers/status',
    'verticalpodautoscalercheckpoints',
  ];
  const writes = {
    apiGroups: ['*'],
    resources: resources.filter((each) => !without.includes(each)),
    verbs: ['create', 'patch', 'update'],
  };
  const subjects = [{ kind: 'Group', name: 'system:serviceaccounts:vpa' }];
  return [
    { ...rbac, kind: 'ClusterRole', rules: [reads, writes] },
    { ...rbac, kind: 'ClusterRoleBinding', roleRef: { kind: 'ClusterRole', name: 'components' }, subjects },
  ];
};
/** Only these verbs, on every resource of these groups. */
export const componentRole = (byGroup) => ({
  ...componentRbac()[0],
  rules: Object.entries(byGroup).map(([group, verbs]) => ({ apiGroups: [group], resources: ['*'], verbs })),
});
export const READY = { replicas: 1, readyReplicas: 1, availableReplicas: 1 };
const podStatus = (ready, more) => ({
  phase: 'Running',
  conditions: ['Ready', 'ContainersReady'].map((type) => ({
    type,
    status: ready ? 'True' : 'False',
    lastTransitionTime: '2026-01-01T00:00:00Z',
  })),
  containerStatuses: [{ name: 'app', image: 'app', imageID: '', ready, restartCount: 0, ...more }],
});
export const WELL = podStatus(true);
export const OOM_KILLED = podStatus(false, {
  restartCount: 41,
  lastState: { terminated: { reason: 'OOMKilled', exitCode: 137 } },
});
export const CHECKPOINTS = crd('autoscaling.k8s.io', 'VerticalPodAutoscalerCheckpoint', { type: 'object' });
/** A CRD stands in for the metrics API. */
export const METRICS = crd('metrics.k8s.io', 'PodMetrics', { type: 'object' });
METRICS.spec.versions[0].name = 'v1beta1';
METRICS.spec.names = { kind: 'PodMetrics', plural: 'pods' };
METRICS.metadata.name = 'pods.metrics.k8s.io';
