import { setImmediate } from 'node:timers/promises';
import { failedWith } from '../errors.ts';
import { probeWebhook } from '../installation/probe.ts';
import { findUpstream, type Upstream } from '../installation/updater.ts';
import { isOurs, listWebhooks } from '../installation/webhooks.ts';
import { openCluster } from '../survey/open/cluster.ts';
import type { Source } from '../survey/source.ts';
import { survey } from '../survey/survey.ts';
import { readWorkload, type Workload } from '../survey/workload.ts';
import { workloadsOf } from '../survey/workloads.ts';
import type { CheckContext, DoctorFacts } from './facts.ts';
import { findLeaseNamespace } from './lease.ts';
import { type Reviews, reviewPods } from './refusals.ts';

/** Shows what is being done, on a terminal. */
export type Progress = (text: string) => void;

export interface FactsRead extends CheckContext {
  /** Why a fact could not be read. */
  readonly errors: Partial<Record<keyof DoctorFacts, unknown>>;
}

/** Reads the facts. If one cannot be read, its error is recorded and the others are still read. */
export async function readFacts(context: CheckContext, show: Progress): Promise<FactsRead> {
  const { api, writer, deadline } = context;
  const errors: FactsRead['errors'] = {};
  const attempt = <T>(fact: keyof DoctorFacts, read: Promise<T>): Promise<T | undefined> =>
    read.catch((error: unknown) => {
      errors[fact] = error;
      return undefined;
    });
  const readWebhook = async (): Promise<Partial<DoctorFacts>> => {
    const webhooks = await attempt('webhooks', listWebhooks(api, deadline));
    const webhook = webhooks?.findLast(isOurs);
    const probe = webhook && findLeaseNamespace(context).then((namespace) => probeWebhook(writer, webhook, namespace));
    return { webhooks, webhook, probed: probe && (await attempt('probed', probe)) };
  };
  const onProgress = (done: number, total: number): void => show(`Reading the cluster: ${done} of ${total} lists`);
  const [ours, source] = await Promise.all([
    readWebhook(),
    attempt('survey', openCluster(api, writer, { deadline, settings: {}, withPods: true, onProgress })),
  ]);
  const upstream = await attempt('upstream', upstreamIn(context, source));
  const surveyed = source && (await attempt('survey', reviewWorkloads(source, show)));
  return { ...context, ...ours, upstream, ...surveyed, errors };
}

/** Finds the updater and the recommender. If a cluster-wide list is forbidden, looks only in `updaterNamespace`. */
async function upstreamIn(
  { api, deadline, updaterNamespace: namespace }: CheckContext,
  source?: Source,
): Promise<Upstream> {
  if (source?.live?.upstream) return source.live.upstream;
  return findUpstream(api, deadline).catch((error: unknown) => {
    if (!namespace || !failedWith(error, 'forbidden')) throw error;
    return findUpstream(api, deadline, { namespace });
  });
}

const WORKLOADS_A_TURN = 50;

/** Reviews each workload's pods as soon as it is read, while they are still in the cache of parsed pods. */
async function reviewWorkloads(source: Source, show: Progress): Promise<Partial<DoctorFacts>> {
  // The recommender and the metrics API have checks of their own, so each VPA need not repeat that they are missing.
  const surveyed = { ...(await survey({ ...source, live: undefined })), live: source.live };
  const objects = workloadsOf(source.reader, undefined);
  const workloads: Workload[] = [];
  const reviews: Reviews = { refused: [], unjudged: [] };
  for (const object of objects) {
    if (workloads.length % WORKLOADS_A_TURN === 0) {
      show(`Checking: ${workloads.length} of ${objects.length} workloads`);
      // Yield to the event loop, or in a fleet the calls to other clusters would time out with their answers unread.
      await setImmediate();
    }
    const workload = await readWorkload(object, surveyed);
    const { refused, unjudged } = await reviewPods(workload, surveyed);
    workloads.push(workload);
    reviews.refused.push(...refused);
    reviews.unjudged.push(...unjudged);
  }
  return { survey: surveyed, workloads, reviews };
}
