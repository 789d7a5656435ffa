import type {
  V1LabelSelector,
  V1MatchCondition,
  V1MutatingWebhook,
  V1RuleWithOperations,
} from '@kubernetes/client-node';
import { PROBE_NAME } from '../admission/probe.ts';
import { inScope, type NamespaceScope } from '../admission/scope.ts';
import type { Manifest } from '../kube/manifest.ts';
import { celIsUpdater } from '../vpa/running/updater-user.ts';
import { VPA_GROUP, VPA_PLURAL } from '../vpa/vpa.ts';
import {
  configurationNamed,
  NAMESPACE_CONDITION,
  NAMESPACE_LABEL,
  POLICY_CONDITION,
  TRIAL_CONFIGURATION,
  UPDATER_CONDITION,
  UPDATER_WEBHOOK_NAME,
  WEBHOOK_NAME,
} from './names.ts';
import { CEL_CONTROLLERS, celIsAsRecorded, celMayFixHeap } from './pod-cel.ts';

export interface WebhookOptions {
  readonly name: string;
  readonly labels?: Readonly<Record<string, string>>;
  readonly clientConfig: V1MutatingWebhook['clientConfig'];
  readonly failurePolicy: 'Ignore' | 'Fail';
  readonly reinvocationPolicy: 'IfNeeded' | 'Never';
  readonly timeoutSeconds: number;
  readonly namespaces: NamespaceScope;
  /** The namespace in which the heartbeat sends its probe. */
  readonly leaseNamespace: string;
  /** Leave out pods that the mutation policy has sized. */
  readonly behindPolicy?: boolean;
  /** An installation that does not enforce is not sent the updater's evictions and resizes. */
  readonly enforcing?: boolean;
  readonly updaterUser?: string;
}

/** Otherwise AKS's admissions enforcer excludes its own namespaces from each selector, which would block the probe. */
const AKS_OPT_OUT = { 'admissions.enforcer/disabled': 'true' };

/** The requests that a webhook or an admission policy is called for. */
export function ruleFor(operations: string[], resource: string, group = '', version = 'v1'): V1RuleWithOperations {
  return { apiGroups: [group], apiVersions: [version], operations, resources: [resource] };
}

const PROBE_RULE = ruleFor(['CREATE'], 'leases', 'coordination.k8s.io');
const celIsNamed = (name: string): string => `object.metadata.?name.orValue('') == '${name}'`;

/** Pods, VPAs and the probe share one entry, so that the probe proves the very URL and CA that pods depend on. */
export function webhookConfiguration(options: WebhookOptions): Manifest {
  const { namespaces, leaseNamespace } = options;
  const webhook: V1MutatingWebhook = {
    name: WEBHOOK_NAME,
    clientConfig: options.clientConfig,
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    failurePolicy: options.failurePolicy,
    reinvocationPolicy: options.reinvocationPolicy,
    timeoutSeconds: options.timeoutSeconds,
    rules: [ruleFor(['CREATE'], 'pods'), ruleFor(['CREATE', 'UPDATE'], VPA_PLURAL, VPA_GROUP, '*'), PROBE_RULE],
    // The probe must get through even if its namespace is not selected. A match condition keeps the rest out.
    namespaceSelector: namespaceSelector({
      only: namespaces.only?.length ? [...namespaces.only, leaseNamespace] : undefined,
      except: namespaces.except?.filter((namespace) => namespace !== leaseNamespace),
    }),
    matchConditions: matchConditions(options),
  };
  const empty = configurationNamed(options.name);
  const { name, labels } = empty.metadata;
  return {
    ...empty,
    metadata: { name, labels: { ...labels, ...options.labels }, annotations: AKS_OPT_OUT },
    webhooks: [webhook, ...(options.enforcing === false ? [] : [updaterWebhook(options)])],
  };
}

/**
 * The updater's evictions and resizes have their own webhook. It fails closed, as the updater ignores our guards. A
 * match condition excludes other callers. It selects every namespace, to refuse evictions where no pod is sized.
 */
function updaterWebhook(options: WebhookOptions): V1MutatingWebhook {
  const { clientConfig, timeoutSeconds, updaterUser, leaseNamespace: updaterNamespace } = options;
  return {
    name: UPDATER_WEBHOOK_NAME,
    clientConfig,
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    failurePolicy: 'Fail',
    reinvocationPolicy: 'Never',
    timeoutSeconds,
    rules: [ruleFor(['CREATE'], 'pods/eviction'), ruleFor(['UPDATE'], 'pods/resize')],
    matchConditions: [{ name: UPDATER_CONDITION, expression: celIsUpdater({ updaterUser, updaterNamespace }) }],
  };
}

export interface Trial extends Pick<V1MutatingWebhook, 'clientConfig' | 'timeoutSeconds'> {
  /** A name that is used once, so that no other webhook, and no earlier trial, answers for this one. */
  readonly probeName: string;
  readonly namespace: string;
}

/** A webhook that matches only one probe. So it can fail closed, and the API server then reports why a call failed. */
export function trialConfiguration({ probeName, namespace, ...call }: Trial): Manifest {
  const webhook: V1MutatingWebhook = {
    ...call,
    name: 'trial.vpa-webhook.io',
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    failurePolicy: 'Fail',
    rules: [PROBE_RULE],
    namespaceSelector: namespaceSelector({ only: [namespace] }),
    matchConditions: [{ name: 'lease-is-the-probe', expression: celIsNamed(probeName) }],
  };
  return { ...configurationNamed(TRIAL_CONFIGURATION), webhooks: [webhook] };
}

export function webhookEntryOf(configuration: Manifest | undefined, name: string): V1MutatingWebhook | undefined {
  return (configuration?.webhooks as V1MutatingWebhook[] | undefined)?.find((each) => each.name === name);
}

/** Undefined if the configuration is not one of ours. */
export function clientConfigOf(configuration: Manifest | undefined): V1MutatingWebhook['clientConfig'] | undefined {
  return webhookEntryOf(configuration, WEBHOOK_NAME)?.clientConfig;
}

export function namespaceSelector({ only = [], except = [] }: NamespaceScope): V1LabelSelector {
  const matchExpressions = [
    { operator: 'In', values: only },
    { operator: 'NotIn', values: except },
  ]
    .filter(({ values }) => values.length > 0)
    .map(({ operator, values }) => ({ key: NAMESPACE_LABEL, operator, values: [...new Set(values)].sort() }));
  return matchExpressions.length > 0 ? { matchExpressions } : {};
}

function matchConditions({ namespaces, leaseNamespace, behindPolicy }: WebhookOptions): V1MatchCondition[] {
  const unless = (resource: string, test: string): string => `request.resource.resource != '${resource}' || ${test}`;
  const conditions = [
    {
      name: 'pod-has-a-controller',
      expression: unless('pods', `${CEL_CONTROLLERS}.exists(o, o.kind != 'Node' || o.apiVersion != 'v1')`),
    },
    { name: 'lease-is-the-probe', expression: unless('leases', celIsNamed(PROBE_NAME)) },
  ];
  if (!inScope(namespaces, leaseNamespace)) {
    conditions.push({
      name: NAMESPACE_CONDITION,
      expression: `request.resource.resource == 'leases' || request.namespace != '${leaseNamespace}'`,
    });
  }
  if (behindPolicy)
    conditions.push({
      name: POLICY_CONDITION,
      expression: unless('pods', `!(${celIsAsRecorded()}) || ${celMayFixHeap()}`),
    });
  return conditions;
}
