import { randomUUID } from 'node:crypto';
import { PROBE_NAME } from '../admission/probe.ts';
import { whyWebhookNotReached } from '../cluster/client/statuses.ts';
import type { ClusterWriter } from '../cluster/client/writer.ts';
import { ProbeError } from '../errors.ts';
import { type Trial, trialConfiguration } from '../manifests/trial.ts';
import type { Patiently } from './patience.ts';
import { probe } from './probe.ts';

/** Proves a URL through the API server before any pod is sent to it. Whatever is registered goes on working meanwhile. */
export async function tryUrl(
  writer: ClusterWriter,
  patiently: Patiently,
  trial: Omit<Trial, 'probeName'>,
): Promise<void> {
  const probeName = `${PROBE_NAME}-${randomUUID()}`;
  const configuration = trialConfiguration({ ...trial, probeName });
  try {
    await patiently(() => writer.apply(configuration));
    await patiently(() => probe(writer, trial.namespace, probeName)).catch((cause: unknown) => {
      const said = whyWebhookNotReached(cause);
      if (said === undefined) throw cause;
      throw new ProbeError(`the API server cannot call the webhook: ${said}`, { cause });
    });
  } finally {
    // One that is left matches nothing, and goes with the next trial or with the installation.
    await writer.delete(configuration).catch(() => {});
  }
}
