import { ApiReads } from '../cluster/client/api.ts';
import { ClusterError, messageOf } from '../errors.ts';
import { digestOf, isAccepted, toDigests } from '../http/token.ts';
import { Installer } from '../installation/installer.ts';
import type { Options, Release } from '../installation/release.ts';
import { lookForUpdaters, updaterFaults } from '../installation/updater-faults.ts';
import type { Installation } from '../manifests/installation.ts';
import { manifestsCommandLine } from '../manifests/manifests-command.ts';
import type { Environment } from '../settings/environment.ts';
import { readSettings, toTexts } from '../settings/read.ts';
import type { Log } from '../telemetry/log.ts';
import { connectByEnvironment } from './connect.ts';
import { checkDeployed, type InstallerProperties, isDeployed, OWNER_VARIABLE } from './deployment.ts';
import { readToken } from './secret.ts';

/** One invocation of the installer, by CloudFormation or by Terraform. */
export interface InstallerCall {
  readonly env: Environment;
  readonly log: Log;
  /** Identifies the caller on the webhook configuration, so that it removes nothing that a successor has taken over. */
  readonly owner: string;
  readonly remainingMs: number;
}

export interface Installed {
  readonly paused: boolean;
  /** Settings that do not match the cluster's updater, each with its fix. */
  readonly warnings: readonly string[];
}

// Time reserved for a last probe, for a rollback, and for answering before Lambda's own timeout.
const RESERVE_MS = 90_000;
const REMOVAL_TIMEOUT_MS = 15_000;

/** Installs or updates the cluster's objects, and probes the webhook. If it rejects, the cluster is as it was. */
export async function install(
  { env, log, owner, remainingMs }: InstallerCall,
  properties: InstallerProperties,
  old?: InstallerProperties,
): Promise<Installed> {
  checkDeployed(env, properties);
  const connection = await connectByEnvironment(env);
  const installer = new Installer(connection, owner, Date.now() + remainingMs - RESERVE_MS, log);
  const release = releaseOf(properties);
  const webhook = { url: await urlOf(properties), functionVersion: properties.FunctionVersion };
  const previous = old?.ClusterName === properties.ClusterName ? releaseOf(old) : undefined;
  const { paused } = await installer.apply(release, webhook, previous);

  const warnings = await updaterWarnings(new ApiReads(connection), release.options);
  for (const warning of warnings) log('warn', warning);
  if (paused) log('warn', 'the installation is paused, and stays so until `vpa-webhook resume`');
  return { paused, warnings };
}

/** Also succeeds if the cluster is gone, or if the deployment has since moved to another cluster. */
export async function uninstall(call: InstallerCall, properties: InstallerProperties): Promise<void> {
  const { env, log, owner, remainingMs } = call;
  const { options } = releaseOf(properties);
  if (!isDeployed(env, properties, 'ClusterName') || !isDeployed(env, properties, 'ClusterEndpoint')) {
    const command = `${manifestsCommandLine(options.texts)} | kubectl delete --ignore-not-found -f -`;
    const cluster = properties.ClusterName;
    log('warn', 'this function was deployed for another cluster, so clean this one by hand', { cluster, command });
    return;
  }
  const deadline = Date.now() + Math.min(REMOVAL_TIMEOUT_MS, remainingMs - RESERVE_MS);
  const installer = new Installer(await connectByEnvironment(env), owner, deadline, log);
  // The stack also removes a webhook that points at its own URL, even if another caller registered it.
  const ownUrl = owner === env[OWNER_VARIABLE] ? env.BASE_URL : undefined;
  await installer.remove(options, ownUrl).catch((error: unknown) => {
    if (installer.answered || !isGone(error, options)) throw error;
    log('warn', 'the cluster does not answer, so it is taken to be gone', { error: messageOf(error) });
  });
}

/** The installation has succeeded by now, so nothing here may fail it. */
function updaterWarnings(api: ApiReads, options: Options): Promise<string[]> {
  return lookForUpdaters(api, options.updaterNamespace).then(
    (updaters) => updaterFaults(updaters, options).map(({ message, fix }) => `${message}: ${fix}`),
    (error: unknown) => [`the updater could not be looked for (${messageOf(error)}): run \`vpa-webhook doctor\``],
  );
}

function releaseOf(properties: InstallerProperties): Release {
  return {
    options: readSettings('installer', toTexts(JSON.parse(properties.Installation))),
    digest: digestOf(JSON.stringify(properties, Object.keys(properties).sort())).toString('hex'),
  };
}

async function urlOf({ BaseUrl, SecretArn, TokenDigest }: InstallerProperties): Promise<string> {
  const token = await readToken(SecretArn);
  if (!isAccepted(token, toDigests(TokenDigest))) {
    throw new Error(`${SecretArn} was changed by hand, and the function would refuse it: rotate with tokenVersions`);
  }
  return `${BaseUrl.replace(/\/$/, '')}/${token}`;
}

/**
 * Whether the cluster has been deleted. One that answers 401, or has another certificate, still exists. A timeout counts
 * only if the objects that would stay behind can neither reject nor size a pod.
 */
export function isGone(error: unknown, { mode, failurePolicy, mutationPolicy }: Installation): boolean {
  if (!(error instanceof ClusterError)) return false;
  const { code } = (error.cause ?? {}) as NodeJS.ErrnoException;
  if (code === 'ENOTFOUND' || code === 'ECONNREFUSED') return true;
  const silent = error.reason === 'timeout' || code === 'ETIMEDOUT' || code === 'EHOSTUNREACH';
  return silent && (mode !== 'enforce' || (failurePolicy === 'Ignore' && !mutationPolicy));
}
