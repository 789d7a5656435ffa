import { findLeases, LEASE_SECONDS, type LeaseRef, type StoredLease } from '../installation/lease.ts';
import { isReviewed, type UpdaterReview, unreviewedUpdater } from '../installation/unreviewed-updater.ts';
import type { Updater } from '../installation/updater.ts';
import type { Webhook } from '../installation/webhooks.ts';
import { UPDATER_CONDITION, UPDATER_WEBHOOK_NAME } from '../manifests/names.ts';
import { readsLease } from '../survey/updater.ts';
import { LEASE_NAME } from '../vpa/vpa.ts';
import type { CheckContext } from './facts.ts';
import { type CheckOutcome, type Findings, fail, note, ok, REAPPLY, warn } from './outcome.ts';

const setUpdaterUser = ({ user }: Updater): string => `set updaterUser, or --updater-user, to ${user}`;

/** The updaters that may act on this cluster, or all if none may. `updaterNamespace` picks among several. */
function updatersOf({ upstream, updaterNamespace }: CheckContext): readonly Updater[] {
  const all = upstream?.updaters ?? [];
  const inUse = all.filter(({ replicas, flags }) => replicas > 0 && !flags.get('kubeconfig'));
  const chosen = inUse.filter(({ namespace }) => namespace === updaterNamespace);
  return [chosen, inUse].find((each) => each.length > 0) ?? all;
}

/** Our webhook entry for evictions and resizes, its match condition, and the webhook's own `updaterUser`. */
function reviewOf({ webhooks, webhook, probed }: CheckContext): Omit<UpdaterReview, 'lease'> & { entry?: Webhook } {
  const entry = webhooks?.find(
    ({ name, configuration }) => name === UPDATER_WEBHOOK_NAME && configuration === webhook?.configuration,
  );
  const condition = entry?.matchConditions?.find(({ name }) => name === UPDATER_CONDITION)?.expression;
  // If the webhook did not answer the probe, assume that its `updaterUser` is the one in the match condition.
  const updaterUser = probed?.settings
    ? probed.settings.updaterUser
    : /system:serviceaccount:[\w.-]+:[\w.-]+/.exec(condition ?? '')?.[0];
  return { entry, condition, updaterUser };
}

/** Whether each updater's evictions and resizes reach the webhook, and are refused when they do not. */
export async function checkReview(context: CheckContext<'webhook' | 'upstream'>): Promise<Findings> {
  const { configuration } = context.webhook;
  const updaters = updatersOf(context);
  const { entry, condition, updaterUser } = reviewOf(context);
  if (!condition) return [fail(`${configuration} does not send the updater's evictions and resizes`, REAPPLY)];

  // The webhook identifies the updater by the namespace where it renews the Lease, even if the updater looks elsewhere.
  const renewedIn = await findLeaseNamespace(context);
  const reviewed = (user: string): CheckOutcome => ok(`the evictions and resizes of ${user} are reviewed`);
  const judge = (updater: Updater): CheckOutcome => {
    const { user, lease } = updater;
    const leases = [lease, { ...lease, namespace: renewedIn ?? lease.namespace }];
    if (leases.some((each) => isReviewed(updater, { lease: each, updaterUser, condition }))) return reviewed(user);
    const why = isReviewed(updater, { lease, updaterUser: user, condition })
      ? `the webhook's own updaterUser is ${updaterUser || 'not set'}`
      : `${configuration} sends only the calls for which ${condition}`;
    return fail(
      `the updater is ${user}, but ${why}, so its evictions and resizes are not reviewed`,
      setUpdaterUser(updater),
    );
  };
  const failsOpen = `${configuration} does not fail closed: while the webhook is down, the updater evicts and resizes with no guard`;
  return [
    ...updaters.map(judge),
    updaters.length === 0 && reviewed(updaterUser || "a service account with the updater's usual name"),
    entry?.failurePolicy === 'Ignore' && fail(failsOpen, REAPPLY),
  ];
}

/** The namespace in which the heartbeat most likely renews the Lease. */
export async function findLeaseNamespace(context: CheckContext): Promise<string | undefined> {
  const { api, deadline, updaterNamespace } = context;
  const lease = updatersOf(context)[0]?.lease;
  const [freshest] = await findLeases(api, deadline, lease?.name).catch(() => []);
  return freshest?.namespace ?? lease?.namespace ?? updaterNamespace;
}

/** Checks that the Lease that the updater reads is fresh. The updater's Deployment overrides `updaterNamespace`. */
export async function checkLease(context: CheckContext): Promise<Findings> {
  const { api, deadline, upstream, updaterNamespace } = context;
  const updaters = updatersOf(context);
  const checkOne = async ({ namespace, flags, lease, leaseIsGuessed }: Updater): Promise<Findings> => {
    if (!readsLease(flags)) return [IGNORES_LEASE];
    const unreviewed = unreviewedUpdater(updaters, { ...reviewOf(context), lease });
    const guess = `the updater's NAMESPACE may come from a ConfigMap or a Secret, and is taken to be ${namespace}`;
    return [judgeLease(await findLeases(api, deadline, lease.name), lease, unreviewed), leaseIsGuessed && note(guess)];
  };
  if (updaters.length > 0) return (await Promise.all(updaters.map(checkOne))).flat();
  const leases = await findLeases(api, deadline);
  if (updaterNamespace) return [judgeLease(leases, { name: LEASE_NAME, namespace: updaterNamespace })];
  const unseen = `the updater's Deployment ${upstream ? 'was not found' : 'could not be read'}`;
  return [judgeLease(leases), note(`${unseen}, so the Lease's namespace is not checked: name its namespace with -n`)];
}

const IGNORES_LEASE = warn(
  'the updater does not read the Lease, so it would act unreviewed if our webhook configuration were deleted',
  'remove its flag --use-admission-controller-status=false',
);

const secondsOld = ({ ageMs }: StoredLease): number => Math.max(0, Math.round(ageMs / 1000));

/** Checks that the `wanted` Lease is fresh. Without `wanted`, a Lease in any namespace is accepted. */
function judgeLease(leases: readonly StoredLease[], wanted?: LeaseRef, unreviewed?: Updater): CheckOutcome {
  const [freshest] = leases;
  const read = wanted ? leases.find(({ namespace }) => namespace === wanted.namespace) : freshest;
  if (read && secondsOld(read) < LEASE_SECONDS)
    return ok(`${read.namespace}/${read.name} was renewed ${secondsOld(read)} s ago`);
  if (wanted && freshest && secondsOld(freshest) < LEASE_SECONDS) {
    return fail(
      `the Lease is renewed in namespace ${freshest.namespace}, but the updater looks in ${wanted.namespace}`,
      `set the updater's NAMESPACE variable to ${freshest.namespace}; or set updaterNamespace, or serve's --status-lease-namespace, to ${wanted.namespace}`,
    );
  }
  const state = read
    ? `${read.namespace}/${read.name} lapsed: it is ${secondsOld(read)} s old`
    : `there is no Lease ${wanted ? `${wanted.name} in namespace ${wanted.namespace}` : LEASE_NAME}`;
  if (unreviewed) {
    const why = `It is not renewed while the updater ${unreviewed.namespace}/${unreviewed.name} runs as an account that is not reviewed`;
    return fail(`${state}, so the updater evicts nothing. ${why}`, setUpdaterUser(unreviewed));
  }
  return fail(
    `${state}, so the updater evicts nothing`,
    "read the heartbeat's log, or serve's, which says why it did not renew",
  );
}
