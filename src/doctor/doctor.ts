import { messageOf } from '../admission/failure.ts';
import type { ApiReads } from '../cluster/api.ts';
import type { LeaseRef } from '../cluster/lease.ts';
import { isOurs, listWebhooks } from '../cluster/webhooks.ts';
import type { ClusterWriter } from '../cluster/writer.ts';
import { LEASE_NAME } from '../manifests/names.ts';
import { type Clinic, type Finding, fail } from './finding.ts';
import { checkLease, findLeases, findUpdater } from './lease.ts';
import { checkAnswers, checkCrd, checkPolicies, checkVpas } from './objects.ts';
import { checkAuthorities, checkReach, probeWebhook } from './reach.ts';
import { checkConfiguration, checkOrder, checkUpstream } from './registration.ts';
import { checkRights } from './rights.ts';

export interface CheckResult extends Finding {
  readonly check: string;
}

/** Runs every check, and changes nothing. Rejects only if the cluster cannot be reached at all. */
export async function examine(
  api: ApiReads,
  writer: ClusterWriter,
  deadline: number,
  updaterNamespace?: string,
): Promise<CheckResult[]> {
  await api.get({ apiVersion: 'v1' }, deadline);

  const webhooks = once(() => listWebhooks(api, deadline));
  const clinic: Clinic = { api, writer, deadline, webhooks, webhook: async () => (await webhooks()).findLast(isOurs) };
  const updater = once(
    async (): Promise<LeaseRef | undefined> =>
      updaterNamespace ? { name: LEASE_NAME, namespace: updaterNamespace } : findUpdater(clinic),
  );
  const leases = once(async () => findLeases(clinic, (await updater())?.name ?? LEASE_NAME));
  // Where the heartbeat works, as far as can be told. Not knowing must not fail the checks that only prefer it.
  const leaseNamespace = once(async () => (await leases())[0]?.namespace ?? (await updater())?.namespace);
  const place = (): Promise<string | undefined> => leaseNamespace().catch(() => undefined);
  const probed = once(async () =>
    probeWebhook(
      clinic,
      [await place()].filter((each) => each !== undefined),
    ),
  );

  const checks: Record<string, () => Promise<Finding[]>> = {
    crd: () => checkCrd(clinic),
    configuration: () => checkConfiguration(clinic),
    'dry-run': async () => checkReach(await probed()),
    rbac: async () => checkRights(clinic, await probed(), await place()),
    lease: async () => checkLease(await updater(), await leases()),
    upstream: () => checkUpstream(clinic),
    order: () => checkOrder(clinic),
    ca: async () => checkAuthorities(clinic, await probed()),
    vpas: () => checkVpas(clinic),
    validation: () => checkPolicies(clinic),
    answers: () => checkAnswers(clinic),
  };
  const results = Object.entries(checks).map(async ([check, run]) => {
    const findings = await run().catch((error: unknown) => [
      fail(`could not be checked: ${messageOf(error)}`, 'mend any failure above, or run doctor with more rights'),
    ]);
    return findings.map((finding) => ({ check, ...finding }));
  });
  return (await Promise.all(results)).flat();
}

function once<T>(read: () => Promise<T>): () => Promise<T> {
  let result: Promise<T> | undefined;
  return () => (result ??= read());
}
