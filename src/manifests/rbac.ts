import type { V1PolicyRule } from '@kubernetes/client-node';
import type { Manifest } from '../kube/manifest.ts';
import { groupOf } from '../kube/names.ts';
import { BUILT_IN_OWNERS } from '../kube/owner.ts';
import type { SettingsOf } from '../settings/table.ts';
import { LEASE_NAME, VPA_GROUP, VPA_PLURAL } from '../vpa/vpa.ts';
import {
  ADMISSION_API,
  ADMISSION_GROUP,
  ENFORCING_CONFIGURATIONS,
  HEARTBEAT_GROUP,
  metadata,
  PREVIEW_CONFIGURATION,
  ROOT_CA_CONFIG_MAP,
  SERVE_CONFIGURATION,
} from './names.ts';
import { TABLES } from './sizing-table.ts';

const RBAC = 'rbac.authorization.k8s.io';

export function allow(verbs: string[], group: string, resources: string[], resourceNames?: string[]): V1PolicyRule {
  return { apiGroups: [group], resources, ...(resourceNames && { resourceNames }), verbs };
}

function onOwners(verbs: string[], owners = BUILT_IN_OWNERS): V1PolicyRule[] {
  const pluralsIn = (group: string): string[] =>
    owners.filter(({ apiVersion }) => groupOf(apiVersion) === group).map(({ plural }) => plural);
  const groups = new Set(owners.map(({ apiVersion }) => groupOf(apiVersion)));
  return [...groups].map((group) => allow(verbs, group, pluralsIn(group)));
}

const onVpas = (verbs: string[]): V1PolicyRule => allow(verbs, VPA_GROUP, [VPA_PLURAL]);
const onTables = (verbs: string[]): V1PolicyRule => allow(verbs, groupOf(TABLES.apiVersion), [TABLES.plural]);
export const onLeases = (verbs: string[], names?: string[]): V1PolicyRule =>
  allow(verbs, 'coordination.k8s.io', ['leases'], names);
const onConfigurations = (verbs: string[], names?: string[]): V1PolicyRule =>
  allow(verbs, ADMISSION_API, ['mutatingwebhookconfigurations'], names);

/** The read permissions that sizing a pod needs. */
function sizingRules(ownerVerbs: string[]): V1PolicyRule[] {
  return [
    onVpas(['list']),
    allow(['list'], '', ['limitranges', 'resourcequotas']),
    allow(['get'], '', ['namespaces']),
    allow(['list'], 'autoscaling', ['horizontalpodautoscalers']),
    allow(['list'], 'apps', ['controllerrevisions']),
    ...onOwners(ownerVerbs),
    allow(['get'], '*', ['*/scale']),
  ];
}

/** The kinds that `auto-vpa` gives a VPA. Other kinds are created by these, or are too short-lived to measure. */
export const ENROLLED_KINDS = BUILT_IN_OWNERS.filter(({ kind }) =>
  ['Deployment', 'StatefulSet', 'DaemonSet', 'CronJob'].includes(kind),
);

/** The permissions that the admission function always has. */
export const ADMISSION_RULES = sizingRules(['get']);

/** To get the pod that the updater evicts, and to count a workload's live pods. */
export const POD_RULES = [allow(['get', 'list'], '', ['pods'])];

/** Granted in the updater's namespace. The probe is a dry-run create, and RBAC cannot limit `create` by name. */
export const LEASE_RULES = [
  onLeases(['create']),
  // Under the admission plugin OwnerReferencesPermissionEnforcement, setting an owner needs `delete`.
  onLeases(['get', 'update', 'delete'], [LEASE_NAME]),
];

/** Read before each renewal: the webhook configuration owns the Lease, and Deployments show the updater's account. */
export const RENEWAL_RULES = [
  onConfigurations(['get'], ENFORCING_CONFIGURATIONS),
  allow(['list'], 'apps', ['deployments']),
];

const SYNC_RULES = [...sizingRules(['get', 'list']), onTables(['list', 'create', 'update', 'delete'])];

/** Granted only with `manage-vpas`, and never to the public admission function. */
export const ENROL_RULES = [
  onVpas(['get', 'list', 'watch', 'create', 'update', 'delete']),
  allow(['list', 'watch'], '', ['namespaces']),
  ...onOwners(['list', 'watch'], ENROLLED_KINDS),
  // To tell which Deployments only supply the pod template of an Argo Rollout.
  allow(['list', 'watch'], 'argoproj.io', ['rollouts']),
];

/** Granted only while `fallback` is on, and never to the public admission function. */
export const FALLBACK_RULES = [
  ...sizingRules(['get', 'list']),
  onVpas(['get', 'watch', 'patch']),
  allow(['get', 'list', 'watch'], '', ['pods']),
  allow(['create'], '', ['pods/eviction', 'events']),
  allow(['patch'], '', ['pods/resize']),
  onTables(['list']),
];

function grant(name: string, group: string | undefined, rules: V1PolicyRule[], namespace?: string): Manifest[] {
  const kind = namespace ? 'Role' : 'ClusterRole';
  const meta = { ...metadata(name), ...(namespace && { namespace }) };
  return [
    { apiVersion: `${RBAC}/v1`, kind, metadata: meta, rules },
    {
      apiVersion: `${RBAC}/v1`,
      kind: `${kind}Binding`,
      metadata: meta,
      roleRef: { apiGroup: RBAC, kind, name },
      subjects: group ? [{ apiGroup: RBAC, kind: 'Group', name: group }] : [],
    },
  ];
}

/** The roles of the two functions, and their bindings. A feature's permissions are granted only while it is on. */
export function rbac({ updaterNamespace, mode, manageVpas, fallback }: SettingsOf<'manifests'>): Manifest[] {
  const ifEnforcing = (name: string, rules: V1PolicyRule[], isOn = true): Manifest[] =>
    mode === 'enforce' && isOn ? grant(name, HEARTBEAT_GROUP, rules) : [];
  // To see a new CA before it signs anything.
  const rootCa = allow(['get'], '', ['configmaps'], [ROOT_CA_CONFIG_MAP]);
  return [
    // A burst of new workloads is read with one list.
    ...grant(ADMISSION_GROUP, ADMISSION_GROUP, [...ADMISSION_RULES, ...onOwners(['list'])]),
    ...grant(HEARTBEAT_GROUP, HEARTBEAT_GROUP, [...LEASE_RULES, rootCa], updaterNamespace),
    ...grant('vpa-webhook:pods', ADMISSION_GROUP, POD_RULES),
    ...ifEnforcing('vpa-webhook:lease', RENEWAL_RULES),
    ...ifEnforcing('vpa-webhook:vpas', ENROL_RULES, manageVpas),
    ...ifEnforcing('vpa-webhook:fallback', FALLBACK_RULES, fallback === 'auto'),
  ];
}

export function syncRbac(): Manifest[] {
  return grant('vpa-webhook:sync', HEARTBEAT_GROUP, SYNC_RULES);
}

/** Lets `serve` register itself. RBAC cannot limit `create` by name, so no Lambda function is bound to this role. */
export function registrationRbac(): Manifest[] {
  return grant('vpa-webhook:registration', undefined, [
    onConfigurations(['create']),
    onConfigurations(['get', 'patch', 'delete'], [SERVE_CONFIGURATION, PREVIEW_CONFIGURATION]),
  ]);
}

export interface ServiceAccount {
  readonly namespace: string;
  readonly name: string;
}

/** Adds a ServiceAccount to the subjects of a binding or a FlowSchema. Any other object is returned unchanged. */
export function withServiceAccount(object: Manifest, serviceAccount: ServiceAccount): Manifest {
  if (object.kind === 'FlowSchema') return flowSchema([{ kind: 'ServiceAccount', serviceAccount }]);
  if (!Array.isArray(object.subjects)) return object;
  return { ...object, subjects: [...object.subjects, { kind: 'ServiceAccount', ...serviceAccount }] };
}

/** An IAM identity would otherwise queue with people and CI jobs in `global-default`. */
export function flowSchema(others: readonly object[] = []): Manifest {
  return {
    apiVersion: 'flowcontrol.apiserver.k8s.io/v1',
    kind: 'FlowSchema',
    metadata: metadata('vpa-webhook'),
    spec: {
      priorityLevelConfiguration: { name: 'workload-high' },
      matchingPrecedence: 1000,
      distinguisherMethod: { type: 'ByNamespace' },
      rules: [
        {
          subjects: [
            ...[ADMISSION_GROUP, HEARTBEAT_GROUP].map((name) => ({ kind: 'Group', group: { name } })),
            ...others,
          ],
          resourceRules: [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'], namespaces: ['*'], clusterScope: true }],
          nonResourceRules: [{ nonResourceURLs: ['*'], verbs: ['get'] }],
        },
      ],
    },
  };
}
