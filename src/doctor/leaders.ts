import type { Component, Role } from '../installation/component.ts';
import type { LeaseRef } from '../installation/lease.ts';
import { readLease } from '../installation/lease.ts';
import type { Upstream } from '../installation/updater.ts';
import { groupsOf } from '../kube/groups.ts';
import { fieldAt } from '../kube/template.ts';
import { formatDuration } from '../kube/time.ts';
import { recommenderNameOf } from '../survey/recommender.ts';
import { isTrue, serves } from '../survey/updater.ts';
import { podsOf } from './component-pods.ts';
import { argumentsFor, IF_DOWN, scopeKeyOf, titleOf, worksHere } from './components.ts';
import type { CheckContext } from './facts.ts';
import { type CheckOutcome, type Findings, fail, note, warn } from './outcome.ts';

function defaultLeaseOf({ role, image }: Component): string {
  // The recommender's Lease was renamed in 1.3.
  return role === 'recommender' && !/:v?1\.2\./.test(image) ? 'vpa-recommender-lease' : `vpa-${role}`;
}

/** The Lease through which a component elects its leader. Undefined if every one of its pods is active. */
export function electionOf(component: Component): LeaseRef | undefined {
  const { flags } = component;
  if (!isTrue(flags.get('leader-elect'))) return undefined;
  return {
    name: flags.get('leader-elect-resource-name') || defaultLeaseOf(component),
    namespace: flags.get('leader-elect-resource-namespace') || 'kube-system',
  };
}

function leaseKeyOf(component: Component): string | undefined {
  const lease = electionOf(component);
  return lease && `${lease.namespace}/${lease.name}`;
}

const IF_DOUBLED: Readonly<Record<Role, string>> = {
  recommender: "they overwrite each other's recommendations and checkpoints",
  updater: "each disturbs its own share of a workload's pods",
};

/** Finds pods that act on the same VPAs at once, and components that handle different VPAs but share one Lease. */
export function checkRivals({ recommenders, updaters }: Upstream, role: Role): Findings {
  const all = [...updaters, ...recommenders].filter(worksHere);
  return all.flatMap((first, index) =>
    first.role === role
      ? [judgeReplicas(first), ...all.slice(index + 1).map((second) => judgePair(first, second))]
      : [],
  );
}

function judgeReplicas(component: Component): CheckOutcome | undefined {
  const { role, replicas, readyReplicas } = component;
  if (electionOf(component) || Math.max(replicas, readyReplicas) < 2) return undefined;
  const harm = `and no leader election, so ${IF_DOUBLED[role]}`;
  return replicas > 1
    ? fail(`${titleOf(component)} has ${replicas} replicas ${harm}`, 'give it --leader-elect=true, or scale it to 1')
    : warn(
        `${titleOf(component)} has ${readyReplicas} pods ready in a rollout ${harm}`,
        'finish the rollout, or give it --leader-elect=true',
      );
}

function judgePair(first: Component, second: Component): CheckOutcome | false {
  const lease = leaseKeyOf(first);
  const both = `both ${titleOf(first)} and ${first.role === second.role ? `${second.namespace}/${second.name}` : titleOf(second)}`;
  if (lease && lease === leaseKeyOf(second)) {
    const message = `${both} elect a leader through the Lease ${lease}, so only one of them works, though their work differs`;
    return scopeKeyOf(first) !== scopeKeyOf(second) && fail(message, 'give each its own --leader-elect-resource-name');
  }
  const message = `${both} act on the same VPAs at once, so ${IF_DOUBLED[first.role]}`;
  const fix = 'remove one of them, or give each its own --vpa-object-namespace';
  return first.role === second.role && shareVpas(first, second) && fail(message, fix);
}

function shareVpas(first: Component, second: Component): boolean {
  const [name, otherName] = [first, second].map(recommenderNameOf);
  // Without --vpa-object-namespace, each covers all but a few namespaces, so they overlap.
  const named = first.flags.get('vpa-object-namespace') || second.flags.get('vpa-object-namespace');
  return name === otherName && (!named || (serves(first, named) && serves(second, named)));
}

/** The time allowed beyond a Lease's duration, for a new leader to take over and for clock skew. */
const TAKEOVER_MS = 45_000;

/** Checks the leader election, because under `--leader-elect` pods that wait for the Lease are ready but idle. */
export async function checkLeaders(context: CheckContext<'upstream'>, role: Role): Promise<Findings> {
  const all = context.upstream[`${role}s`].filter(worksHere);
  return Promise.all(groupsOf(all, leaseKeyOf).map((candidates) => checkElection(context, candidates)));
}

async function checkElection(
  context: CheckContext,
  candidates: readonly [Component, ...Component[]],
): Promise<CheckOutcome | undefined> {
  const { api, deadline } = context;
  const [component] = candidates;
  const ref = electionOf(component);
  if (!ref) return undefined;
  const lease = await readLease(api, ref, deadline);
  const noLeader = `${titleOf(component)} has no leader, so ${IF_DOWN[component.role]}: its Lease ${leaseKeyOf(component)}`;
  const readLog = `check that it may create and update that Lease, and read its log: kubectl logs ${argumentsFor(component)}`;
  if (!lease) return fail(`${noLeader} does not exist`, readLog);
  const { holderIdentity: holder, ageMs, leaseDurationSeconds = 15 } = lease;
  const durationMs = leaseDurationSeconds * 1000;
  if (!holder) return fail(`${noLeader} has no holder`, readLog);
  if (ageMs > durationMs + TAKEOVER_MS)
    return fail(`${noLeader} was last renewed ${formatDuration(ageMs)} ago`, readLog);

  // A holder is `HOST_UUID`. The pods are read after the Lease, so that they include a leader that has just started.
  const host = holder.replace(/[._].*/, '');
  const pods = (await Promise.all(candidates.map((each) => podsOf(context, each)))).flat();
  if (pods.some((pod) => hostOf(pod) === host)) return undefined;
  const hasOurName = candidates.some(({ name }) => host.startsWith(name.slice(0, MAX_PREFIX)));
  // On the host's network a pod has its node's host name, which need not be the Node's name.
  if (pods.length === 0 || pods.some((pod) => fieldAt(pod, 'spec.hostNetwork'))) {
    const doubt = `the Lease ${leaseKeyOf(component)} is held by ${holder}, which may not be a pod of ${titleOf(component)}`;
    return hasOurName ? undefined : note(doubt);
  }
  const held = `${noLeader} is held by ${holder}, which is none of its pods`;
  if (!hasOurName) return fail(held, 'give it a --leader-elect-resource-name of its own');
  return (durationMs > TAKEOVER_MS ? fail : warn)(
    `${held}. If that pod has gone, another takes over within ${formatDuration(durationMs)}`,
    `kubectl delete lease -n ${ref.namespace} ${ref.name}; if the holder comes back, give it a --leader-elect-resource-name of its own`,
  );
}

/** The API server cuts a generated name's prefix to this length. */
const MAX_PREFIX = 58;

function hostOf(pod: unknown): string {
  const host = fieldAt(pod, fieldAt(pod, 'spec.hostNetwork') ? 'spec.nodeName' : 'spec.hostname');
  // The kubelet cuts a host name to the length of a DNS label.
  return String(host ?? fieldAt(pod, 'metadata.name'))
    .slice(0, 63)
    .replace(/\..*|-+$/, '');
}
