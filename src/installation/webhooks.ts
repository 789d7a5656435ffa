import * as z from 'zod/mini';
import type { ApiReads } from '../cluster/client/api.ts';
import { optional, parse, readJson, tryParse } from '../kube/schema.ts';
import { labelSelector, matches } from '../kube/selector.ts';
import {
  ADMISSION_API,
  NAMESPACE_CONDITION,
  NAMESPACE_LABEL,
  PAUSE_CONDITION,
  SETTINGS_ANNOTATION,
  WEBHOOK_NAME,
} from '../manifests/names.ts';
import type { SettingTexts } from '../settings/read.ts';

export const textMap = z.record(z.string(), z.string());
const names = optional(z.array(z.string()));
const webhook = z.object({
  name: z.string(),
  clientConfig: z.object({ url: optional(z.string()), caBundle: optional(z.string()) }),
  rules: optional(z.array(z.object({ apiGroups: names, operations: names, resources: names }))),
  namespaceSelector: optional(labelSelector),
  matchConditions: optional(z.array(z.object({ name: z.string(), expression: z.string() }))),
  failurePolicy: optional(z.string()),
  reinvocationPolicy: optional(z.string()),
});
const configuration = z.object({
  metadata: z.object({ name: z.string(), annotations: optional(textMap) }),
  webhooks: optional(z.array(webhook)),
});

/** A registered mutating webhook. Its URL may hold a token, so it is never printed whole. */
export type Webhook = z.infer<typeof webhook> & {
  readonly configuration: string;
  readonly annotations?: Readonly<Record<string, string>>;
};

/** Every mutating webhook, in the order in which the API server calls them. */
export async function listWebhooks(api: ApiReads, deadline: number): Promise<Webhook[]> {
  const address = { apiVersion: `${ADMISSION_API}/v1`, plural: 'mutatingwebhookconfigurations' };
  const { items } = await api.list(address, deadline, (item) => parse(configuration, item, 'a webhook configuration'));
  return items
    .toSorted((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1))
    .flatMap(({ metadata, webhooks = [] }) =>
      webhooks.map((each) => ({ ...each, configuration: metadata.name, annotations: metadata.annotations })),
    );
}

export function isOurs({ name }: Webhook): boolean {
  return name === WEBHOOK_NAME;
}

export function isPaused({ matchConditions = [] }: Webhook): boolean {
  return matchConditions.some(({ name }) => name === PAUSE_CONDITION);
}

/** The settings recorded on a webhook configuration. Empty for `serve`, and for the oldest configurations. */
export function installedSettings({ annotations }: Pick<Webhook, 'annotations'>): SettingTexts {
  return tryParse(textMap, readJson(annotations?.[SETTINGS_ANNOTATION])) ?? {};
}

export function seesCreationOf({ rules = [] }: Webhook, group: string, plural: string): boolean {
  const covers = (list: readonly string[] | undefined, name: string): boolean =>
    !!list?.some((each) => [name, '*', '*/*'].includes(each));
  return rules.some(
    (rule) => covers(rule.apiGroups, group) && covers(rule.resources, plural) && covers(rule.operations, 'CREATE'),
  );
}

/** Judged by the namespace's name, which is all that our own configurations select by. */
function seesNamespace({ namespaceSelector = [] }: Webhook, namespace: string): boolean {
  return matches(
    namespaceSelector.filter(({ key }) => key === NAMESPACE_LABEL),
    new Map([[NAMESPACE_LABEL, namespace]]),
  );
}

/** A namespace whose probe reaches the webhook, which is `preferred` if the webhook selects it. */
export function probeNamespace(webhook: Webhook | undefined, preferred = 'kube-system'): string {
  const listed = (webhook?.namespaceSelector ?? []).flatMap(({ values }) => values);
  const candidates = [preferred, 'kube-system', 'default', ...listed];
  return candidates.find((each) => !webhook || seesNamespace(webhook, each)) ?? preferred;
}

/** The namespaceSelector always has the Lease's namespace, for the probe. A match condition may exclude its pods. */
export function sizesNamespace(ours: Webhook, namespace: string): boolean {
  const probeOnly = ours.matchConditions?.some(
    ({ name, expression }) => name === NAMESPACE_CONDITION && expression.endsWith(`'${namespace}'`),
  );
  return seesNamespace(ours, namespace) && !probeOnly;
}
