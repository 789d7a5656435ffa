import * as z from 'zod/mini';
import type { Manifest } from '../kube/manifest.ts';
import { parseGates } from '../vpa/gates.ts';
import { type MutationVersion, mutationPolicy, tableGuard } from './mutation-policy.ts';
import { WEBHOOK_CONFIGURATION } from './names.ts';
import { flowSchema, rbac, syncRbac } from './rbac.ts';
import { validationPolicies } from './validation-policy.ts';
import { type WebhookOptions, webhookConfiguration } from './webhook.ts';

/** A deployed stack stores these, and a later release reads them to update or delete it. New fields need defaults. */
export const installation = z.object({
  updaterNamespace: z.string(),
  namespaces: z.array(z.string()),
  ignoredNamespaces: z.array(z.string()),
  failurePolicy: z.enum(['Ignore', 'Fail']),
  reinvocationPolicy: z.enum(['IfNeeded', 'Never']),
  timeoutSeconds: z.number(),
  featureGates: z.string(),
  validationPolicy: z.boolean(),
  mutationPolicy: z.boolean(),
  flowSchema: z.boolean(),
});

export type Installation = z.infer<typeof installation>;

/** Everything on the cluster's side, in the order in which to apply it. Remove it in the reverse. */
export function installationManifests(
  options: Installation,
  clientConfig: WebhookOptions['clientConfig'],
  mutationVersion: MutationVersion,
): Manifest[] {
  const { updaterNamespace: leaseNamespace, failurePolicy, reinvocationPolicy, timeoutSeconds } = options;
  const namespaces = { only: options.namespaces, except: options.ignoredNamespaces };
  return [
    ...rbac(leaseNamespace),
    ...(options.flowSchema ? [flowSchema()] : []),
    ...(options.validationPolicy ? validationPolicies(parseGates(options.featureGates)) : []),
    ...(options.mutationPolicy ? [...syncRbac(), ...tableGuard(), ...mutationPolicy(mutationVersion, namespaces)] : []),
    webhookConfiguration({
      name: WEBHOOK_CONFIGURATION,
      clientConfig,
      failurePolicy,
      reinvocationPolicy,
      timeoutSeconds,
      namespaces,
      leaseNamespace,
      behindPolicy: options.mutationPolicy,
    }),
  ];
}
