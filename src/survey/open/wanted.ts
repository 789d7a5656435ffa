import { PODS } from '../../cluster/readers/collections.ts';
import type { Collection } from '../../cluster/readers/snapshot.ts';
import { groupOf } from '../../kube/names.ts';
import { BUILT_IN_OWNERS } from '../../kube/owner.ts';

/** One workload or pod. */
export interface WantedObject {
  /** The resource type, as kubectl accepts it: `deployment`, `deployments.apps` or `deploy`. */
  readonly type: string;
  readonly name: string;
}

export const BUILT_IN: readonly (Collection & { shortName?: string })[] = [
  ...BUILT_IN_OWNERS,
  { ...PODS, shortName: 'po' },
];

export function isOfType(
  type: string,
  { apiVersion, kind }: Pick<Collection, 'apiVersion' | 'kind'>,
  aliases: readonly (string | undefined)[],
): boolean {
  const [word, ...group] = type.toLowerCase().split('.');
  return (
    [kind.toLowerCase(), ...aliases].includes(word) && (group.length === 0 || group.join('.') === groupOf(apiVersion))
  );
}
