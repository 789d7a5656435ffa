import { setTimeout as sleep } from 'node:timers/promises';
import type { NamespaceScope } from '../admission/scope.ts';
import type { ClusterWriter } from '../cluster/client/writer.ts';
import { ClusterError, failedWith, messageOf, SettingError } from '../errors.ts';
import { DIGESTS_VARIABLE, isAccepted } from '../http/token.ts';
import type { Manifest } from '../kube/manifest.ts';
import { configurationNamed, PREVIEW_CONFIGURATION, SERVE_CONFIGURATION } from '../manifests/names.ts';
import { pausedSince, withPause } from '../manifests/pause.ts';
import { clientConfigOf, type WebhookOptions, webhookConfiguration } from '../manifests/webhook.ts';
import type { SettingsOf } from '../settings/table.ts';
import type { Log } from '../telemetry/log.ts';
import { readCaBundle } from './certificates.ts';

const ATTEMPTS = 5;
const FIRST_WAIT_MS = 250;
const LONGEST_WAIT_MS = 10_000;

export interface Registration {
  readonly flags: SettingsOf<'serve'>;
  readonly digests?: readonly Buffer[];
  readonly namespaces: NamespaceScope;
  readonly ownNamespace: string;
  readonly leaseNamespace: string;
}

export function configurationOf(registration: Registration): Manifest {
  const { flags, namespaces, leaseNamespace } = registration;
  const enforcing = flags.mode === 'enforce';
  return webhookConfiguration({
    name: enforcing ? SERVE_CONFIGURATION : PREVIEW_CONFIGURATION,
    labels: flags.webhookLabels,
    clientConfig: { ...endpointOf(registration), caBundle: readCaBundle(flags) },
    failurePolicy: enforcing && flags.webhookFailurePolicyFail ? 'Fail' : 'Ignore',
    reinvocationPolicy: 'IfNeeded',
    timeoutSeconds: flags.webhookTimeoutSeconds,
    namespaces,
    leaseNamespace,
    enforcing,
    updaterUser: flags.updaterUser,
  });
}

/** Refuses to register a path that we would answer with 404: every pod would go unsized, and nothing would say so. */
function endpointOf({ flags, digests, ownNamespace }: Registration): WebhookOptions['clientConfig'] {
  if (!flags.registerByUrl) {
    if (!digests) return { service: { name: flags.webhookService, namespace: ownNamespace } };
    throw new SettingError(
      DIGESTS_VARIABLE,
      'a Service is registered without the token: use --register-by-url with --webhook-address=https://HOST/TOKEN, or --register-webhook=false',
    );
  }
  const address = flags.webhookAddress ?? '';
  if (!address.startsWith('https://') || !URL.canParse(address)) {
    throw new SettingError('--webhook-address', '--register-by-url needs it to be an https:// URL');
  }
  const url = new URL(address);
  if (flags.webhookPort) url.port = String(flags.webhookPort);
  const token = url.pathname.slice(1);
  if (digests ? !isAccepted(token, digests) : token !== '') {
    throw new SettingError(
      '--webhook-address',
      `it must have a path exactly when ${DIGESTS_VARIABLE} lists that path's digest`,
    );
  }
  return { url: token ? url.href : url.origin };
}

/**
 * Creates or replaces the webhook configuration, even upstream's, with no moment in which there is none. A pause is
 * kept, even across a change of mode, and its start time is returned.
 */
async function register(writer: ClusterWriter, configuration: Manifest): Promise<string | undefined> {
  const { name } = configuration.metadata;
  const other = configurationNamed(name === SERVE_CONFIGURATION ? PREVIEW_CONFIGURATION : SERVE_CONFIGURATION);
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const [stored, storedOther] = [await writer.get(configuration), await writer.get(other)];
    const paused = pausedSince(stored) ?? pausedSince(storedOther);
    const wanted = withPause(configuration, paused);
    // Send the resourceVersion that was read, so that a pause or a resume since then is not overwritten.
    const metadata = { ...wanted.metadata, resourceVersion: stored?.metadata.resourceVersion };
    if (!(await (stored ? writer.merge({ ...wanted, metadata }) : writer.create(wanted)))) continue;
    // A preview deletes the enforcing configuration only if it points at this server, which would refuse the updater.
    const isReplaced = name === SERVE_CONFIGURATION || addressOf(storedOther) === addressOf(configuration);
    if (storedOther && isReplaced) await writer.delete(other);
    return paused;
  }
  throw new ClusterError('refused', `something else keeps changing ${name}`);
}

/** Where a configuration of ours sends pods. */
function addressOf(configuration: Manifest | undefined): string | undefined {
  const { url, service } = clientConfigOf(configuration) ?? {};
  return service ? `${service.namespace}/${service.name}` : url;
}

/** Uses a dry run to find errors that a retry cannot fix: a wrong kubeconfig, or no permission to register. */
export async function checkRegistration(writer: ClusterWriter, configuration: Manifest): Promise<void> {
  await writer.create(configuration, { dryRun: true }).catch((error: unknown) => {
    if (failedWith(error, 'timeout', 'throttled', 'server-error')) return;
    throw new SettingError('--register-webhook', `${messageOf(error)}; check --kubeconfig, or set it to false`);
  });
}

/**
 * Resolves after the first attempt, and goes on trying until one succeeds. Meanwhile pods are served through the
 * configuration that is there.
 */
export async function registerWithRetries(
  writer: ClusterWriter,
  registration: Registration,
  log: Log,
  signal: AbortSignal,
  waitMs = FIRST_WAIT_MS,
): Promise<void> {
  try {
    const since = await register(writer, configurationOf(registration));
    if (waitMs > FIRST_WAIT_MS) log('info', 'registered');
    if (since) log('warn', 'the webhook is paused: `vpa-webhook resume` ends that', { since });
  } catch (error) {
    log('error', 'not registered yet: trying again', { error: messageOf(error) });
    const again = (): Promise<void> =>
      registerWithRetries(writer, registration, log, signal, Math.min(2 * waitMs, LONGEST_WAIT_MS));
    void sleep(waitMs, undefined, { signal }).then(again, () => {});
  }
}
