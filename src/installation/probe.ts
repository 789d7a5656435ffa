import { PROBE_ANNOTATIONS, PROBE_NAME, PROBE_OK } from '../admission/probe.ts';
import { whyWebhookNotReached } from '../cluster/client/statuses.ts';
import type { ClusterWriter } from '../cluster/client/writer.ts';
import { DEFAULT_TTL_MS } from '../cluster/readers/cache.ts';
import { ProbeError } from '../errors.ts';
import { readJson, tryParse } from '../kube/schema.ts';
import type { SettingTexts } from '../settings/read.ts';
import { SETTINGS } from '../settings/table.ts';
import { leaseManifest } from './lease.ts';
import { installedSettings, probeNamespace, textMap, type Webhook } from './webhooks.ts';

export interface ProbeResult {
  /** `ok`, or what went wrong in words. Undefined if the webhook did not answer. */
  readonly result?: string;
  /** The code of what went wrong. */
  readonly cause?: string;
  /** The fingerprints of the cluster CAs that the webhook trusts. */
  readonly trusts: readonly string[];
  readonly version?: string;
  readonly settings?: SettingTexts;
}

/** A dry run that the API server sends on to the registered webhook. */
export async function sendProbe(writer: ClusterWriter, namespace: string, name = PROBE_NAME): Promise<ProbeResult> {
  const annotations = (await writer.dryRun(leaseManifest({ name, namespace })))?.metadata.annotations ?? {};
  return {
    result: annotations[PROBE_ANNOTATIONS.result],
    cause: annotations[PROBE_ANNOTATIONS.cause],
    trusts: annotations[PROBE_ANNOTATIONS.trusts]?.split(',') ?? [],
    version: annotations[PROBE_ANNOTATIONS.version],
    settings: tryParse(textMap, readJson(annotations[PROBE_ANNOTATIONS.settings])),
  };
}

export interface Probed extends ProbeResult {
  readonly namespace: string;
  /** Why the API server refused the dry run, as it does under `failurePolicy: Fail`. */
  readonly refusal?: string;
}

/** Sends the probe in a namespace that the webhook selects, which is `preferred` if possible. */
export async function probeWebhook(writer: ClusterWriter, webhook: Webhook, preferred?: string): Promise<Probed> {
  const namespace = probeNamespace(webhook, preferred ?? installedSettings(webhook).updaterNamespace);
  try {
    return { namespace, ...(await sendProbe(writer, namespace)) };
  } catch (error) {
    const refusal = whyWebhookNotReached(error);
    if (refusal === undefined) throw error;
    return { namespace, trusts: [], refusal };
  }
}

/** The webhook's cache TTL: how long any of its processes may still use an object's old version. */
export function cacheLifetimeOf(probed: ProbeResult | undefined): number {
  const reported = probed?.settings?.cacheTtlSeconds;
  return reported ? SETTINGS.cacheTtlSeconds.type.read(reported) : DEFAULT_TTL_MS;
}

/** Resolves only if the API server called the registered webhook, and the webhook could read the cluster. */
export async function probe(writer: ClusterWriter, namespace: string, name = PROBE_NAME): Promise<ProbeResult> {
  const probed = await sendProbe(writer, namespace, name);
  if (probed.result === undefined) {
    throw new ProbeError(
      'the API server got no answer from the webhook: its configuration is missing or lacks the rule for the probe, or its URL is wrong or cannot be reached',
    );
  }
  if (probed.result === PROBE_OK) return probed;
  throw new ProbeError(
    probed.cause === 'internal' ? probed.result : `the webhook cannot read the cluster: ${probed.result}`,
  );
}
