import type { AdmissionRequest } from './review.ts';

/**
 * The probe is a dry run that creates a Lease with this name. Whoever renews the updater's Lease already has the
 * permission for that, and the permission cannot be used to resize anything.
 */
export const PROBE_NAME = 'vpa-webhook-probe';

/** The webhook answers in these annotations. */
export const PROBE_ANNOTATIONS = {
  /** `ok`, or a message that says why pods would not be sized. */
  result: 'vpa-webhook.io/probe',
  /** The cause of a failure, as a code. */
  cause: 'vpa-webhook.io/probe-cause',
  /** The cluster CAs that the webhook trusts, so that a CA rotation is noticed before it breaks the webhook. */
  trusts: 'vpa-webhook.io/trusts',
  version: 'vpa-webhook.io/version',
  /** The webhook's settings as JSON, each with the text that it was given. */
  settings: 'vpa-webhook.io/settings',
} as const;

export const PROBE_OK = 'ok';

/** The version and settings that a webhook reports in its answer to a probe. */
export interface SelfDescription {
  readonly version: string;
  readonly settings: Readonly<Record<string, string | undefined>>;
}

export function isProbe({ resource, subResource, operation, name, dryRun }: AdmissionRequest): boolean {
  const isLease = resource.group === 'coordination.k8s.io' && resource.resource === 'leases' && !subResource;
  const isNamed = name === PROBE_NAME || name?.startsWith(`${PROBE_NAME}-`) === true;
  return isLease && operation === 'CREATE' && isNamed && dryRun === true;
}
