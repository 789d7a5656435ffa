import { setTimeout as sleep } from 'node:timers/promises';
import { PROBE_OK } from '../../admission/probe.ts';
import { ClusterWriter } from '../../cluster/client/writer.ts';
import type { DoctorFacts } from '../../doctor/facts.ts';
import { checkReach } from '../../doctor/reach.ts';
import { messageOf } from '../../errors.ts';
import type { LeaseRef } from '../../installation/lease.ts';
import { type Access, dropLeases, findOurLeases, setPause } from '../../installation/pause.ts';
import { type Probed, probeWebhook } from '../../installation/probe.ts';
import { isOurs, listWebhooks } from '../../installation/webhooks.ts';
import { nameOf } from '../../kube/owner.ts';
import { refTo } from '../../kube/template.ts';
import { pausedSince } from '../../manifests/pause.ts';
import { type Cluster, TIMEOUT_MS } from '../cluster.ts';

// The API server takes a moment to notice a changed configuration.
const NOTICE_MS = 3000;
const RETRY_MS = 50;
// A pause does not wait for a webhook that hangs.
const HUNG_MS = 500;

/** Prints each step as soon as it is done, because the next step may fail. */
export type Say = (lines: readonly string[]) => void;

export async function pause(cluster: Cluster, say: Say): Promise<void> {
  const context = contextOf(cluster);
  const objects = await setPause(context, new Date().toISOString());
  if (objects.length === 0)
    throw new Error(`nothing of vpa-webhook is installed in ${cluster.connection.server.origin}`);
  for (const object of objects) {
    const since = pausedSince(object);
    say([`${nameOf(refTo(object))} ${since ? `has been paused since ${since}` : 'is paused'}`]);
  }

  const leases = await stopUpdater(context).catch((cause: unknown) => {
    throw new Error(`it is paused, but the Lease was not deleted: ${messageOf(cause)}`, { cause });
  });
  say(leases.map(({ namespace, name }) => `Lease ${namespace}/${name} is deleted, so the updater stops evicting`));
}

async function stopUpdater(context: Access): Promise<LeaseRef[]> {
  const leases = await findOurLeases(context);
  const dropped = await dropLeases(context.writer, leases);
  // A heartbeat may recreate the Lease until the API server notices the pause. Wait for that, and delete it again.
  const withShortTimeout = { ...context, writer: new ClusterWriter(context.api.connection, HUNG_MS) };
  await probeUntil(withShortTimeout, (probed) => !isCalled(probed)).catch(() => {});
  await dropLeases(context.writer, leases);
  return dropped;
}

/** Resolves with a warning, if the webhook that it has resumed does not work. */
export async function resume(cluster: Cluster, say: Say): Promise<string | undefined> {
  const context = contextOf(cluster);
  const resumed = (await setPause(context, undefined)).filter(pausedSince);
  say(resumed.length > 0 ? resumed.map((each) => `${nameOf(refTo(each))} is resumed`) : ['Nothing is paused.']);
  if (resumed.length === 0) return undefined;

  const last = await probeUntil(context, isCalled);
  if (last?.probed.result === PROBE_OK) say(['The webhook works.']);
  if (!last || last.probed.result === PROBE_OK) return undefined;
  const effect = last.probed.refusal ? 'pods are refused until you pause again' : 'pods go unsized';
  return `the webhook does not work, so ${effect}: ${checkReach(last)[0]?.message}`;
}

function contextOf({ api, connection }: Cluster): Access {
  return { api, writer: new ClusterWriter(connection), deadline: Date.now() + TIMEOUT_MS };
}

const isCalled = ({ result, refusal }: Probed): boolean => result !== undefined || !!refusal;

/** Probes until `settled` holds or time is up, and gives the last probe. Undefined if our webhook is not registered. */
async function probeUntil(
  { api, writer, deadline }: Access,
  settled: (probed: Probed) => boolean,
): Promise<Pick<DoctorFacts, 'webhook' | 'probed'> | undefined> {
  const webhook = (await listWebhooks(api, deadline)).findLast(isOurs);
  if (!webhook) return undefined;
  for (const end = Date.now() + NOTICE_MS; ; await sleep(RETRY_MS)) {
    const probed = await probeWebhook(writer, webhook);
    if (settled(probed) || Date.now() > end) return { webhook, probed };
  }
}
