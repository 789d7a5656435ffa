import type { ApiReads, Terms } from '../cluster/client/api.ts';
import type { Manifest } from '../kube/manifest.ts';
import { BUILT_IN_OWNERS, builtInOwner, controllerRef } from '../kube/owner.ts';
import { tryParse } from '../kube/schema.ts';
import { type Labels, matches } from '../kube/selector.ts';
import { fieldAt } from '../kube/template.ts';
import { LEASE_NAME } from '../vpa/vpa.ts';
import { type Component, toComponent } from './component.ts';
import type { LeaseRef } from './lease.ts';

export interface Updater extends Component {
  /** The Lease that the updater checks before it acts. */
  readonly lease: LeaseRef;
  /** The updater's `NAMESPACE` variable may come from a ConfigMap or a Secret, so its own namespace is assumed. */
  readonly leaseIsGuessed: boolean;
}

/** Upstream's components in a cluster. In each list, those with a ready pod come first. */
export interface Upstream {
  readonly updaters: readonly Updater[];
  readonly recommenders: readonly Component[];
}

const RUNS_COMPONENTS = ['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet', 'Pod'];

/** Undefined if the workload does not run the updater. */
export function toUpdater(json: unknown): Updater | undefined {
  const updater = toComponent(json, 'updater');
  if (!updater) return undefined;
  const { flags, env, mayBeSetElsewhere } = updater;
  const given = flags.get('admission-controller-status-lease-namespace') || env.get('NAMESPACE');
  const leaseIsGuessed = !given && mayBeSetElsewhere('NAMESPACE');
  const lease = {
    name: flags.get('admission-controller-status-lease-name') || LEASE_NAME,
    // With no NAMESPACE variable the updater looks in kube-system, wherever it runs.
    namespace: given || (leaseIsGuessed ? updater.namespace : 'kube-system'),
  };
  return { ...updater, lease, leaseIsGuessed };
}

/** Finds each updater and recommender once: ReplicaSets and pods are skipped if their workload covers them. */
export function upstreamAmong(objects: readonly Manifest[]): Upstream {
  const candidates = objects.filter((each) => {
    const owner = tryParse(controllerRef, fieldAt(each, 'metadata.ownerReferences'));
    return RUNS_COMPONENTS.includes(each.kind) && !(owner && builtInOwner(owner));
  });
  const find = <Found extends Component>(read: (json: unknown) => Found | undefined): Found[] => {
    const found = candidates.flatMap((object) => {
      const component = read(object);
      return component ? { component, labels: new Map(Object.entries(object.metadata.labels ?? {})) } : [];
    });
    const isCounted = (pod: Component, labels: Labels): boolean =>
      found.some(
        ({ component: { namespace, selector } }) =>
          namespace === pod.namespace && selector && matches(selector, labels),
      );
    return found
      .filter(({ component, labels }) => component.kind !== 'Pod' || !isCounted(component, labels))
      .map(({ component }) => component)
      .sort(readyFirst);
  };
  return { updaters: find(toUpdater), recommenders: find((each) => toComponent(each, 'recommender')) };
}

interface Search {
  /** Undefined for all namespaces. */
  readonly namespace?: string;
  /** The heartbeat and the installer may list only Deployments, which is the default. */
  readonly kinds?: readonly string[];
  readonly pageSize?: number;
}

export async function findUpstream(api: ApiReads, terms: Terms | number, search: Search = {}): Promise<Upstream> {
  const { namespace, kinds = ['Deployment'], pageSize } = search;
  const lists = BUILT_IN_OWNERS.filter(({ kind }) => kinds.includes(kind)).map(({ apiVersion, kind, plural }) => {
    // The items of a list have no `kind` field, so it is added.
    const ifComponent = (json: unknown): Manifest[] =>
      (toUpdater(json) ?? toComponent(json, 'recommender')) ? [{ ...(json as Manifest), kind }] : [];
    return api.list({ apiVersion, plural, namespace }, terms, ifComponent, { pageSize });
  });
  return upstreamAmong((await Promise.all(lists)).flatMap(({ items }) => items.flat()));
}

function readyFirst(a: Component, b: Component): number {
  return Math.sign(b.readyReplicas) - Math.sign(a.readyReplicas);
}
