import { failedWith, messageOf } from '../errors.ts';
import { whyNoMetrics } from '../installation/metrics-api.ts';
import { fieldAt } from '../kube/template.ts';
import { usesExternalMetrics } from '../survey/recommender.ts';
import type { Workload } from '../survey/workload.ts';
import type { LivePod } from '../survey/written.ts';
import { EXTERNAL_METRICS_GROUP, METRICS_GROUP } from './access.ts';
import type { CheckContext } from './facts.ts';
import { type CheckOutcome, type Findings, fail, ok, STEPS, someOf, warn } from './outcome.ts';

/** With no samples and no history, the recommender reports no fault, and its recommendation is applied. */
export const NO_USAGE = 'sees no usage, and may recommend its minimum';

/** A broken metrics API fails the check only if a recommender is known to need it. Otherwise it is a warning. */
export async function checkMetrics(context: CheckContext): Promise<Findings> {
  const recommenders = context.upstream?.recommenders.filter(({ replicas }) => replicas > 0) ?? [];
  const external = recommenders.filter(usesExternalMetrics).length;
  return [
    external > 0 && (await checkExternal(context)),
    (external === 0 || external < recommenders.length) &&
      (await checkUsage(context, recommenders.length > 0 ? fail : warn)),
  ];
}

async function checkExternal({ api, deadline }: CheckContext): Promise<CheckOutcome> {
  if (await api.get({ apiVersion: `${EXTERNAL_METRICS_GROUP}/v1beta1` }, deadline))
    return ok('the external metrics API answers; its metrics are not read');
  return fail(
    `the cluster has no external metrics API (${EXTERNAL_METRICS_GROUP}), so the recommender ${NO_USAGE}`,
    "install an adapter that serves it, or remove the recommender's --use-external-metrics",
  );
}

/** Time for metrics-server to scrape a new pod twice. */
const SCRAPED_WITHIN_MS = 300_000;

const isMeasurable = ({ running: { isReady, readinessSince = 0 } }: LivePod): boolean =>
  isReady && Date.now() - readinessSince > SCRAPED_WITHIN_MS;

/** Checks that pods have metrics, because a metrics-server that cannot scrape the kubelets returns an empty list. */
async function checkUsage(context: CheckContext, report: typeof fail): Promise<CheckOutcome> {
  const { api, deadline, workloads = [] } = context;
  const broken = (why: string): CheckOutcome =>
    report(`${why}, so the recommender ${NO_USAGE}`, `install metrics-server, or fix it: ${STEPS.metrics}`);
  const why = await whyNoMetrics(api, deadline);
  if (why) return broken(why);
  const running = workloads.filter(({ pods }) => pods.some(isMeasurable));
  if (running.length === 0) return ok('the metrics API answers');

  const keyOf = (pod: unknown): string => `${fieldAt(pod, 'metadata.namespace')}/${fieldAt(pod, 'metadata.name')}`;
  let measured: Set<string>;
  try {
    measured = new Set(
      (await api.list({ apiVersion: `${METRICS_GROUP}/v1beta1`, plural: 'pods' }, deadline, keyOf)).items,
    );
  } catch (error) {
    if (!failedWith(error, 'server-error', 'not-found')) throw error;
    return broken(messageOf(error));
  }
  if (measured.size === 0) return broken('the metrics API answers, but has the usage of no pod');
  const isMissed = ({ vpas, pods }: Workload): boolean =>
    vpas.length > 0 && !pods.some(({ json }) => measured.has(keyOf(json)));
  const missed = running.filter(isMissed).map(({ namespace, name }) => `${namespace}/${name}`);
  if (missed.length === 0) return ok(`the metrics API has the usage of ${measured.size} pods`);
  return warn(
    `the metrics API has no pod of ${someOf(missed)}, so there the recommender ${NO_USAGE}`,
    "read metrics-server's log, which names the nodes that it cannot scrape",
  );
}
