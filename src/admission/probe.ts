import { isDnsLabel } from '../kube/names.ts';
import { toFailure } from './failure.ts';
import type { ClusterReader } from './reader.ts';
import type { AdmissionRequest } from './review.ts';
import type { Verdict } from './verdict.ts';

/**
 * The probe is a dry run of creating a Lease of this name. Whoever renews the updater's Lease may do that
 * already, and it can resize nothing.
 */
export const PROBE_NAME = 'vpa-webhook-probe';

/** The webhook sets this annotation to `ok`, or to the reason that it cannot read the cluster. */
export const PROBE_RESULT = 'vpa-webhook.io/probe';
export const PROBE_OK = 'ok';

/** Lists the cluster CAs that the webhook trusts, so that `doctor` can see a rotation before it does harm. */
export const PROBE_TRUSTS = 'vpa-webhook.io/trusts';

export function isProbe({ resource, operation, name, dryRun }: AdmissionRequest): boolean {
  const isLease = resource.group === 'coordination.k8s.io' && resource.resource === 'leases';
  return isLease && operation === 'CREATE' && name === PROBE_NAME && dryRun === true;
}

export async function answerProbe(namespace: string, reader: ClusterReader, deadline: number): Promise<Verdict> {
  const result = (text: string, trusted?: readonly string[]): Verdict['patch'] => [
    { op: 'add', path: '/metadata/annotations', value: { [PROBE_RESULT]: text, [PROBE_TRUSTS]: trusted?.join() } },
  ];
  try {
    const trusted = await reader.verify(isDnsLabel(namespace) ? namespace : 'default', deadline);
    return { subject: 'probe', outcome: 'allowed', reason: 'cluster-readable', patch: result(PROBE_OK, trusted) };
  } catch (error) {
    const failure = toFailure(error);
    return { subject: 'probe', outcome: 'failed', reason: failure.reason, failure, patch: result(failure.message) };
  }
}
