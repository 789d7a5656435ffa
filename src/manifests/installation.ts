import type { Manifest } from '../kube/manifest.ts';
import { settingsOf } from '../settings/read.ts';
import { defaultText } from '../settings/setting.ts';
import { scopeOf } from '../settings/sizing.ts';
import type { SettingsOf } from '../settings/table.ts';
import { VERSION } from '../version.ts';
import { type MutationVersion, mutationPolicy, tableGuard } from './mutation-policy.ts';
import { SETTINGS_ANNOTATION, VERSION_ANNOTATION, WEBHOOK_CONFIGURATION } from './names.ts';
import { flowSchema, rbac, syncRbac } from './rbac.ts';
import { validationPolicies } from './validation-policy.ts';
import { type WebhookOptions, webhookConfiguration } from './webhook.ts';

export type Installation = SettingsOf<'manifests'>;

/** Every Kubernetes object of an installation, in the order in which to apply them. Remove them in reverse. */
export function installationManifests(
  options: Installation,
  clientConfig: WebhookOptions['clientConfig'],
  mutationVersion: MutationVersion,
): Manifest[] {
  const { updaterNamespace: leaseNamespace, reinvocationPolicy, timeoutSeconds } = options;
  // An installation that only previews, or is off, refuses nothing.
  const enforcing = options.mode === 'enforce';
  const mutating = enforcing && options.mutationPolicy;
  const namespaces = scopeOf(options);
  const configuration = webhookConfiguration({
    name: WEBHOOK_CONFIGURATION,
    clientConfig,
    failurePolicy: enforcing ? options.failurePolicy : 'Ignore',
    reinvocationPolicy,
    timeoutSeconds,
    namespaces,
    leaseNamespace,
    behindPolicy: mutating,
    enforcing,
    updaterUser: options.updaterUser,
  });
  return [
    ...rbac(options),
    ...(options.flowSchema ? [flowSchema()] : []),
    ...(enforcing && options.validationPolicy ? validationPolicies(options.featureGates) : []),
    ...(mutating ? [...syncRbac(), ...tableGuard(), ...mutationPolicy(mutationVersion, namespaces)] : []),
    annotated(configuration, {
      [VERSION_ANNOTATION]: VERSION,
      [SETTINGS_ANNOTATION]: JSON.stringify(sharedTexts(options)),
    }),
  ];
}

export function annotated(object: Manifest, annotations: Readonly<Record<string, string>>): Manifest {
  const { metadata } = object;
  return { ...object, metadata: { ...metadata, annotations: { ...metadata.annotations, ...annotations } } };
}

/** The settings shared with the functions, without the namespace lists, which the namespaceSelector already shows. */
function sharedTexts({ texts }: Installation): Record<string, string> {
  return Object.fromEntries(
    settingsOf('admission', 'heartbeat')
      .filter(([, { usedBy, type }]) => usedBy.includes('manifests') && type.schema.type !== 'array')
      .map(([name, setting]) => [name, texts[name] ?? defaultText(setting) ?? '']),
  );
}
