import { once } from 'node:events';
import { isIP } from 'node:net';
import { connect } from 'node:tls';
import { PROBE_OK } from '../admission/probe.ts';
import { isCertificateFault } from '../cluster/client/statuses.ts';
import { untrustedAuthorities } from '../installation/authorities.ts';
import type { Probed } from '../installation/probe.ts';
import type { Webhook } from '../installation/webhooks.ts';
import { PLACEHOLDER_URL } from '../manifests/names.ts';
import type { CheckContext, DoctorFacts } from './facts.ts';
import { type CheckOutcome, type Findings, fail, ok, skip } from './outcome.ts';

/** False while the installation's mode is `preview` or `off`. */
export function isProbedEnforcing(probed: Probed | undefined): boolean {
  return (probed?.settings?.mode ?? 'enforce') === 'enforce';
}

const BEHIND_URL = "check the URL and its token, the control plane's route to it, and the function's log and throttles";
const BEHIND_SERVICE =
  "check that serve's pods are ready, and that the control plane can reach them; on an overlay network, set hostNetwork";

export function checkReach({
  webhook,
  probed: { result, refusal },
}: Pick<DoctorFacts, 'webhook' | 'probed'>): CheckOutcome[] {
  if (result === PROBE_OK) return [ok('the API server reached the webhook, and the webhook read the cluster')];
  const inCluster = !webhook.clientConfig.url;
  if (result !== undefined) {
    const fix = inCluster
      ? "check the RBAC of serve's service account"
      : "check the function's access entry, its RBAC and its route to the cluster's endpoint";
    return [fail(`the webhook answered, but cannot read the cluster: ${result}`, fix)];
  }
  const message = `the API server did not reach the webhook${refusal ? `: ${refusal}` : ''}`;
  return [fail(message, inCluster ? BEHIND_SERVICE : BEHIND_URL)];
}

const NEW_CA = "redeploy the stack, which looks the cluster's CA up again";

/** Both directions: the webhook's trust in the cluster's CA, and the API server's trust in the webhook's. */
export async function checkAuthorities({
  api,
  deadline,
  webhook,
  probed,
}: CheckContext<'webhook' | 'probed'>): Promise<Findings> {
  const outOfDate = "the webhook's copy of the cluster's CA is out of date";
  if (probed.cause === 'untrusted-certificate') return [fail(outOfDate, NEW_CA)];

  const untrusted = probed.result === undefined && (await whyUntrusted(webhook));
  if (untrusted) {
    const fix = `register the CA of the webhook's certificate as the caBundle of ${webhook.configuration}`;
    return [fail(`the caBundle is out of date: it does not vouch for the webhook's certificate (${untrusted})`, fix)];
  }
  if (probed.result !== PROBE_OK) return [skip('the dry run failed for another reason')];

  if ((await untrustedAuthorities(api, probed.namespace, probed.trusts, deadline)).length > 0) {
    return [fail(`${outOfDate}: the cluster has a new one, and is rotating to it`, NEW_CA)];
  }
  return [ok("the webhook and the API server trust each other's certificates")];
}

/** The TLS error if the caBundle rejects the webhook's certificate. Only shakes hands with the registered host. */
async function whyUntrusted({ clientConfig: { url, caBundle } }: Webhook): Promise<string | undefined> {
  if (!url || url === PLACEHOLDER_URL) return undefined;
  const { hostname, port } = new URL(url);
  const host = hostname.replace(/^\[|\]$/g, '');
  const socket = connect({
    host,
    port: Number(port || 443),
    servername: isIP(host) ? undefined : host,
    ca: caBundle && atob(caBundle),
  });
  try {
    await once(socket, 'secureConnect', { signal: AbortSignal.timeout(5000) });
    return undefined;
  } catch (error) {
    const { code = '' } = error as NodeJS.ErrnoException;
    return isCertificateFault(code) ? code : undefined;
  } finally {
    socket.destroy();
  }
}
