import type { Cluster } from '@aws-sdk/client-eks';
import { ApiReads } from '../cluster/client/api.ts';
import { type CheckOutcome, ok, skip, warn } from '../doctor/outcome.ts';
import { messageOf } from '../errors.ts';
import { lookForUpdaters, updaterFaults } from '../installation/updater-faults.ts';
import { isOurs, isPaused, listWebhooks } from '../installation/webhooks.ts';
import { isUpdater } from '../vpa/running/updater-user.ts';
import { type Account, connectToEks, describeCluster } from './account.ts';
import { type Deployed, readDeployed } from './deployed.ts';
import type { AppSettings } from './target.ts';

/** All that a stack is made from. */
export interface StackPlan {
  readonly settings: AppSettings;
  readonly cluster: Cluster;
}

export interface Lookup extends StackPlan {
  readonly deployed?: Deployed;
  readonly findings: readonly CheckOutcome[];
}

const CLUSTER_MS = 10_000;
const INSTALL_UPDATER = 'install it, unless only new pods are to be sized';

/** Looks up the cluster and fills in the settings it can. Never cached, so that a redeploy picks up a rotated CA. */
export async function lookUpTarget(account: Account, given: AppSettings): Promise<Lookup> {
  const cluster = await describeCluster(account, given.cluster);
  const findings: CheckOutcome[] = [];
  const deployed = await readDeployed(account, given.cluster).catch((error: unknown) => {
    const effect = 'so a setting that changes is not named, and an updaterUser that was found earlier is not kept';
    const fix = 'allow cloudformation:DescribeStacks and cloudformation:GetTemplate';
    findings.push(warn(`the deployed stack cannot be read, ${effect}: ${messageOf(error)}`, fix));
    return undefined;
  });

  const api = connectToEks(account, given.cluster, cluster).then((connection) => new ApiReads(connection));
  const [paused, updater] = await Promise.all([pauseOf(api), updaterOf(api, given, deployed?.settings.updaterUser)]);
  const settings = {
    ...given,
    updaterUser: updater.user,
    // The deployed revision is kept, so that the deploy after one with --mend changes nothing.
    revision: given.revision ?? deployed?.settings.revision,
  };
  return { settings, cluster, deployed, findings: [...findings, ...updater.findings, ...paused] };
}

/** The `updaterUser` to deploy with, which most clusters do not need, and the updater's faults with that setting. */
async function updaterOf(
  api: Promise<ApiReads>,
  { updaterNamespace, updaterUser, findUpdater = true }: AppSettings,
  deployedUser: string | undefined,
): Promise<{ user?: string; findings: CheckOutcome[] }> {
  const mayChoose = findUpdater && !updaterUser;
  const kept = mayChoose ? deployedUser : updaterUser;
  try {
    const updaters = await lookForUpdaters(await api, updaterNamespace);
    // Trust only updaterNamespace: elsewhere a tenant could fake an updater, so that the real one goes unreviewed.
    const own = updaters.find(({ namespace }) => namespace === updaterNamespace)?.user;
    const found = isUpdater(own, { updaterNamespace }) ? undefined : own;
    const user = mayChoose && own ? found : kept;
    const faults = updaterFaults(updaters, { updaterNamespace, updaterUser: user });
    if (faults.length > 0) return { user, findings: faults.map(({ message, fix }) => warn(message, fix)) };
    const [updater] = updaters;
    if (!updater) return { user, findings: [warn('no Deployment runs the updater', INSTALL_UPDATER)] };
    return {
      user,
      findings: [ok(`the updater is ${updater.user}${mayChoose && found ? ', which becomes updaterUser' : ''}`)],
    };
  } catch (error) {
    const effect = mayChoose && kept ? `updaterUser stays ${kept}` : 'that is left to the installer and to doctor';
    const message = `the updater cannot be looked for from here (${messageOf(error)}), so ${effect}`;
    return { user: kept, findings: [skip(message)] };
  }
}

/** Warns if the installation is paused. If that cannot be read from here, the installer still keeps and logs it. */
async function pauseOf(api: Promise<ApiReads>): Promise<CheckOutcome[]> {
  const webhooks = await api.then((reads) => listWebhooks(reads, Date.now() + CLUSTER_MS)).catch(() => []);
  return webhooks.filter(isOurs).some(isPaused)
    ? [warn('the installation is paused, and a deploy leaves it so', 'run `vpa-webhook resume` afterwards')]
    : [];
}
