import type { V1PolicyRule } from '@kubernetes/client-node';
import { rbac } from '../../src/manifests/rbac.ts';
import { readSettings } from '../../src/settings/read.ts';

const rolesAndBindings = (texts) => rbac(readSettings('manifests', texts));

/** Gives the users `admission` and `heartbeat` what an installation does, or gives all of it to one other `user`. */
export async function grantRights({ kube }, { leaseNamespace = 'kube-system', user = '' } = {}) {
  // One user lists Deployments by a reading role alone, so that a test can take that right away.
  const isNarrowed = (role) => user && role.rules && role.metadata.name === 'vpa-webhook:lease';
  for (const each of rolesAndBindings({ updaterNamespace: leaseNamespace, fallback: user ? 'off' : 'auto' })) {
    const object = isNarrowed(each) ? { ...each, rules: [each.rules[0]] } : each;
    await kube.apply(user && object.subjects ? { ...object, subjects: [{ kind: 'User', name: user }] } : object);
  }
}

/** The roles that let the webhook read, each with one rule for each verb and resource. */
export const READING_ROLES = rolesAndBindings({ mode: 'preview' })
  .filter(({ kind }) => kind === 'ClusterRole')
  .map((role) => ({
    ...role,
    rules: (role.rules as V1PolicyRule[]).flatMap(({ apiGroups, resources, verbs }) =>
      resources.flatMap((resource) => verbs.map((verb) => ({ apiGroups, resources: [resource], verbs: [verb] }))),
    ),
  }));

/** Leaves those roles with the rules that `keep` passes. */
export async function keepRights({ kube }, keep) {
  for (const role of READING_ROLES) await kube.apply({ ...role, rules: role.rules.filter(keep) });
}
