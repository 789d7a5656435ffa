import { Readable } from 'node:stream';
import type { V1PolicyRule, V1ResourceAttributes } from '@kubernetes/client-node';
import type { ClusterWriter } from '../cluster/client/writer.ts';
import { fieldAt } from '../kube/template.ts';

/** An RBAC permission: one verb on one resource. */
export type Permission = V1ResourceAttributes;

export const METRICS_GROUP = 'metrics.k8s.io';
export const EXTERNAL_METRICS_GROUP = `external.${METRICS_GROUP}`;

export interface Identity {
  readonly user: string;
  readonly groups: readonly string[];
}

export function permissionsIn(rules: readonly V1PolicyRule[], namespace?: string): Permission[] {
  return rules.flatMap(({ apiGroups: [group] = [], resources = [], resourceNames: [name] = [], verbs }) =>
    resources.flatMap((path) => {
      const [resource, subresource] = path.split('/');
      return verbs.map((verb) => ({ verb, group, resource, subresource, name, namespace }));
    }),
  );
}

/** Up to `most` of the permissions that an identity has, or lacks if `allowed` is false. The reviews store nothing. */
export function selectPermissions(
  writer: ClusterWriter,
  { user, groups }: Identity,
  permissions: readonly Permission[],
  allowed: boolean,
  most = permissions.length,
): Promise<Permission[]> {
  const isSelected = async (resourceAttributes: Permission): Promise<boolean> => {
    const review = await writer.create({
      apiVersion: 'authorization.k8s.io/v1',
      kind: 'SubjectAccessReview',
      metadata: { name: '' },
      spec: { user, groups: [...groups, 'system:authenticated'], resourceAttributes },
    });
    return (fieldAt(review, 'status.allowed') === true) === allowed;
  };
  const distinct = new Map(permissions.map((permission) => [JSON.stringify(permission), permission])).values();
  // A few reviews at a time reuse their connections. Sending all at once would open a connection for each.
  return Readable.from(distinct).filter(isSelected, { concurrency: 3 }).take(most).toArray();
}

/** `list pods, patch pods/resize in shop` */
export function describePermissions(permissions: readonly Permission[]): string {
  const describe = ({ verb, group, resource, subresource, namespace }: Permission): string => {
    // The metrics API has a resource `pods` too.
    const name = group?.endsWith(METRICS_GROUP) ? `${resource}.${group}` : resource;
    return `${verb} ${name}${subresource ? `/${subresource}` : ''}${namespace ? ` in ${namespace}` : ''}`;
  };
  return permissions.map(describe).join(', ');
}
