import type { ApiReads, Terms } from '../cluster/client/api.ts';
import { LEASE_NAME } from '../vpa/vpa.ts';
import { type Component, toComponent } from './component.ts';
import type { LeaseRef } from './lease.ts';

export interface Updater extends Component {
  /** The Lease that it looks for. */
  readonly lease: LeaseRef;
  /** Its `NAMESPACE` may come from a ConfigMap or a Secret, and is taken to be its own namespace. */
  readonly leaseIsGuessed: boolean;
}

/** Those with a ready pod come first. */
export interface Upstream {
  readonly updaters: readonly Updater[];
  readonly recommenders: readonly Component[];
}

const DEPLOYMENTS = { apiVersion: 'apps/v1', plural: 'deployments' };

/** Undefined if the Deployment does not run the updater. */
export function toUpdater(deployment: unknown): Updater | undefined {
  const updater = toComponent(deployment, 'updater');
  if (!updater) return undefined;
  const { flags, env, mayHide } = updater;
  const given = flags.get('admission-controller-status-lease-namespace') || env.get('NAMESPACE');
  const leaseIsGuessed = !given && mayHide('NAMESPACE');
  const lease = {
    name: flags.get('admission-controller-status-lease-name') || LEASE_NAME,
    // With no NAMESPACE variable it looks in kube-system, wherever it runs.
    namespace: given || (leaseIsGuessed ? updater.namespace : 'kube-system'),
  };
  return { ...updater, lease, leaseIsGuessed };
}

export function upstreamAmong(deployments: readonly unknown[]): Upstream {
  return {
    updaters: deployments.flatMap((each) => toUpdater(each) ?? []).sort(readyFirst),
    recommenders: deployments.flatMap((each) => toComponent(each, 'recommender') ?? []).sort(readyFirst),
  };
}

/** From one list of the Deployments of a namespace, or of all. */
export async function findUpstream(
  api: ApiReads,
  terms: Terms | number,
  { namespace, pageSize }: { namespace?: string; pageSize?: number } = {},
): Promise<Upstream> {
  const ifComponent = (json: unknown): unknown => (toUpdater(json) ?? toComponent(json, 'recommender')) && json;
  const { items } = await api.list({ ...DEPLOYMENTS, namespace }, terms, ifComponent, { pageSize });
  return upstreamAmong(items.filter(Boolean));
}

function readyFirst(a: Component, b: Component): number {
  return Math.sign(b.readyReplicas) - Math.sign(a.readyReplicas);
}
