import { randomUUID } from 'node:crypto';
import { PROBE_NAME } from '../admission/probe.ts';
import { whyWebhookNotReached } from '../cluster/client/statuses.ts';
import type { ClusterWriter } from '../cluster/client/writer.ts';
import { ProbeError } from '../errors.ts';
import { type Trial, trialConfiguration } from '../manifests/webhook.ts';
import { type ProbeResult, probe } from './probe.ts';
import type { Retry } from './retry.ts';

/** The function to register. */
export interface WebhookFunction {
  /** Secret, because it holds the token. */
  readonly url: string;
  /** The published Lambda version that must answer at the URL. */
  readonly functionVersion: string;
}

/** Probes a new URL through the API server before any pod is sent to it. The registered webhook is not affected. */
export async function tryUrl(
  writer: ClusterWriter,
  retry: Retry,
  trial: Omit<Trial, 'probeName'>,
  functionVersion: string,
): Promise<void> {
  const probeName = `${PROBE_NAME}-${randomUUID()}`;
  const configuration = trialConfiguration({ ...trial, probeName });
  try {
    await retry(() => writer.apply(configuration));
    const prove = async (): Promise<void> =>
      checkVersion(await probe(writer, trial.namespace, probeName), functionVersion);
    await retry(prove).catch((cause: unknown) => {
      const said = whyWebhookNotReached(cause);
      if (said === undefined) throw cause;
      throw new ProbeError(`the API server cannot call the webhook: ${said}`, { cause });
    });
  } finally {
    // If the delete fails, the leftover configuration matches nothing. The next trial or the uninstall deletes it.
    await writer.delete(configuration).catch(() => {});
  }
}

/** An alias with provisioned concurrency sends every call to its earlier version until the new one is warm. */
function checkVersion({ settings }: ProbeResult, wanted: string): void {
  // An earlier release reports no version. $LATEST is unpublished code, which no alias can lag behind.
  if (settings?.functionVersion === wanted || settings?.functionVersion === '$LATEST') return;
  throw new ProbeError(
    `the function's earlier version still answers, so version ${wanted} is not proved: its log says whether it can start`,
  );
}
