import type { Manifest } from '../kube/manifest.ts';

// Objects in users' clusters carry these names, so none of them may change.

/** Mutating webhooks are called in the order of their configurations' names, and we must see injected sidecars. */
export const WEBHOOK_CONFIGURATION = 'zzz-vpa-webhook';

/** The name of upstream's MutatingWebhookConfiguration, which `serve` takes over. */
export const SERVE_CONFIGURATION = 'vpa-webhook-config';

/** The MutatingWebhookConfiguration that the Helm chart installs. */
export const CHART_CONFIGURATION = 'zzz-vpa-webhook-helm';

/** The webhook configurations that may review the updater, and so may own its Lease. */
export const ENFORCING_CONFIGURATIONS = [CHART_CONFIGURATION, WEBHOOK_CONFIGURATION, SERVE_CONFIGURATION];

/** What `serve` registers when it does not enforce, so that upstream's configuration stays. It sorts after that one. */
export const PREVIEW_CONFIGURATION = 'vpa-webhook-preview';

export const WEBHOOK_NAME = 'sizer.vpa-webhook.io';
export const UPDATER_WEBHOOK_NAME = 'updater.vpa-webhook.io';

/** The Kubernetes groups of the two functions, and the names of their roles and bindings. */
export const ADMISSION_GROUP = 'vpa-webhook:admission';
export const HEARTBEAT_GROUP = 'vpa-webhook:heartbeat';

export const VALIDATION_POLICY = 'vpa-webhook-validation';
export const WARNING_POLICY = 'vpa-webhook-warnings';
export const MUTATION_POLICY = 'vpa-webhook-sizing';

export const ADMISSION_API = 'admissionregistration.k8s.io';

export function metadata(name: string): { name: string; labels: Record<string, string> } {
  return { name, labels: { 'app.kubernetes.io/name': 'vpa-webhook' } };
}

export function configurationNamed(name: string): Manifest {
  return { apiVersion: `${ADMISSION_API}/v1`, kind: 'MutatingWebhookConfiguration', metadata: metadata(name) };
}

/** Stands for the webhook's URL where the real one is not known. No such host can exist. */
export const PLACEHOLDER_URL = 'https://webhook.invalid/TOKEN';

export const NAMESPACE_LABEL = 'kubernetes.io/metadata.name';

/** The webhook's match conditions that `doctor` and `explain` look for. */
export const NAMESPACE_CONDITION = 'namespace-is-selected';
export const UPDATER_CONDITION = 'caller-is-the-updater';
export const POLICY_CONDITION = 'pod-is-not-sized-yet';

/** On the webhook configuration: the stack and the resource that installed it. */
export const OWNER_ANNOTATION = 'vpa-webhook.io/installed-by';

/** On the webhook configuration: the release that made it, and in JSON the settings that it shares with the functions. */
export const VERSION_ANNOTATION = 'vpa-webhook.io/version';
export const SETTINGS_ANNOTATION = 'vpa-webhook.io/settings';

/** On the webhook configuration: what the installer installed, written once the probe has passed. */
export const RELEASE_ANNOTATION = 'vpa-webhook.io/release';

/** The temporary webhook configuration with which the installer tests a URL. */
export const TRIAL_CONFIGURATION = 'vpa-webhook-trial';

/** A paused object has both. The annotation holds the start time, and the match condition stops all webhook calls. */
export const PAUSE_ANNOTATION = 'vpa-webhook.io/paused';
export const PAUSE_CONDITION = 'vpa-webhook-is-paused';

/** Where Kubernetes publishes the cluster's CAs, in every namespace. */
export const ROOT_CA_CONFIG_MAP = 'kube-root-ca.crt';
