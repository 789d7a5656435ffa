import type { Component, Role } from '../installation/component.ts';
import type { LeaseRef } from '../installation/lease.ts';
import { readLease, type StoredLease } from '../installation/lease.ts';
import { fieldAt } from '../kube/template.ts';
import { formatDuration } from '../kube/time.ts';
import { isTrue, serves } from '../survey/updater.ts';
import type { Workload } from '../survey/workload.ts';
import { recommenderNameOf, titleOf, WITHOUT, worksHere } from './components.ts';
import type { Knowing } from './facts.ts';
import { type CheckOutcome, type Findings, fail, note } from './outcome.ts';

const DEFAULT_LEASES: Readonly<Record<Role, string>> = { recommender: 'vpa-recommender-lease', updater: 'vpa-updater' };

/** The Lease through which a component elects its leader. Undefined if every one of its pods is active. */
export function electionOf({ role, flags }: Component): LeaseRef | undefined {
  if (!isTrue(flags.get('leader-elect'))) return undefined;
  return {
    name: flags.get('leader-elect-resource-name') || DEFAULT_LEASES[role],
    namespace: flags.get('leader-elect-resource-namespace') || 'kube-system',
  };
}

const leaseKey = (lease: LeaseRef | undefined): string | undefined => lease && `${lease.namespace}/${lease.name}`;

const WITH_TWO: Readonly<Record<Role, string>> = {
  recommender: "they overwrite each other's recommendations and checkpoints",
  updater: "each disturbs its own share of a workload's pods",
};

/** Pods that are active at once on the same VPAs, and components that shut each other out of different VPAs. */
export function checkRivals(components: readonly Component[]): Findings {
  const all = components.filter(worksHere);
  const replicated = all
    .filter((each) => each.replicas > 1 && !electionOf(each))
    .map((each) =>
      fail(
        `${titleOf(each)} has ${each.replicas} replicas and no leader election, so ${WITH_TWO[each.role]}`,
        'give it --leader-elect=true, or scale it to 1',
      ),
    );
  const pairs = all.flatMap((first, index) => all.slice(index + 1).map((second) => judgePair(first, second)));
  return [...replicated, ...pairs];
}

function judgePair(first: Component, second: Component): CheckOutcome | undefined {
  const [lease, other] = [first, second].map((each) => leaseKey(electionOf(each)));
  const both = `both ${titleOf(first)} and ${second.namespace}/${second.name}`;
  const overlap = shareVpas(first, second);
  if (lease && lease === other)
    return overlap
      ? undefined
      : fail(
          `${both} elect a leader through the Lease ${lease}, so only one of them works, though they have different VPAs`,
          'give each its own --leader-elect-resource-name',
        );
  return overlap
    ? fail(
        `${both} act on the same VPAs at once, so ${WITH_TWO[first.role]}`,
        'remove one of them, or give each its own --vpa-object-namespace',
      )
    : undefined;
}

function shareVpas(first: Component, second: Component): boolean {
  const [name, otherName] = [first, second].map(recommenderNameOf);
  // With no namespace named, each serves all but a few, and so they have some in common.
  const named = first.flags.get('vpa-object-namespace') || second.flags.get('vpa-object-namespace');
  return name === otherName && (!named || (serves(first, named) && serves(second, named)));
}

/** A new leader takes over within the Lease's duration, and clocks differ. */
const TAKEOVER_MS = 45_000;

function whyNotHeld(lease: StoredLease | undefined): string | undefined {
  if (!lease) return 'does not exist';
  const { holderIdentity, ageMs, leaseDurationSeconds = 15 } = lease;
  if (!holderIdentity) return 'has no holder';
  return ageMs > leaseDurationSeconds * 1000 + TAKEOVER_MS
    ? `was last renewed ${formatDuration(ageMs)} ago`
    : undefined;
}

/** Under `--leader-elect` a component's pods are ready while they wait for its Lease, and do nothing. */
export async function checkLeaders(
  { api, deadline, upstream, workloads = [] }: Knowing<'upstream'>,
  role: Role,
): Promise<Findings> {
  const all = upstream[`${role}s`].filter(worksHere);
  const checkOne = async (component: Component): Promise<CheckOutcome[]> => {
    const lease = electionOf(component);
    if (!lease) return [];
    const stored = await readLease(api, lease, deadline);
    const noLeader = (why: string): string =>
      `${titleOf(component)} has no leader, so ${WITHOUT[role]}: its Lease ${leaseKey(lease)} ${why}`;
    const lapse = whyNotHeld(stored);
    const log = `kubectl logs -n ${component.namespace} deployment/${component.name}`;
    if (lapse)
      return [fail(noLeader(lapse), `check that it may create and update that Lease, and read its log: ${log}`)];

    const holder = stored?.holderIdentity ?? '';
    const candidates = all.filter((each) => leaseKey(electionOf(each)) === leaseKey(lease));
    // The holder starts with its host name, which is its pod's name, or on the host's network its node's.
    if (candidates.some(({ name }) => holder.startsWith(name.slice(0, MAX_PREFIX)))) return [];
    const hosts = hostsOf(candidates, workloads);
    if (hosts.some((host) => holder.startsWith(host))) return [];
    return hosts.length > 0
      ? [
          fail(
            noLeader(`is held by ${holder}, which is none of its pods`),
            'give it a --leader-elect-resource-name of its own',
          ),
        ]
      : [note(`the Lease ${leaseKey(lease)} is held by ${holder}, which may not be a pod of ${titleOf(component)}`)];
  };
  return (await Promise.all(all.map(checkOne))).flat();
}

/** The API server cuts a generated name's prefix to this length. */
const MAX_PREFIX = 58;

function hostsOf(components: readonly Component[], workloads: readonly Workload[]): string[] {
  return workloads
    .filter((each) =>
      components.some(({ namespace, name }) => each.namespace === namespace && each.name === `Deployment/${name}`),
    )
    .flatMap(({ pods }) => pods)
    .map(({ json: { spec, metadata } }) => {
      const host = fieldAt(spec, 'hostNetwork') ? fieldAt(spec, 'nodeName') : fieldAt(spec, 'hostname');
      return String(host ?? metadata.name).replace(/\..*/, '');
    });
}
