import type { AdmissionRequest } from './review.ts';

/**
 * The probe is a dry run of creating a Lease of this name. Whoever renews the updater's Lease may do that
 * already, and it can resize nothing.
 */
export const PROBE_NAME = 'vpa-webhook-probe';

/** The webhook answers in these annotations. */
export const PROBE_ANNOTATIONS = {
  /** `ok`, or in words why pods would go unsized. */
  result: 'vpa-webhook.io/probe',
  /** The same as a code. */
  cause: 'vpa-webhook.io/probe-cause',
  /** The cluster CAs that it trusts, so that a rotation is seen before it does harm. */
  trusts: 'vpa-webhook.io/trusts',
  version: 'vpa-webhook.io/version',
  /** Its settings in JSON, each as it was given. */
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
