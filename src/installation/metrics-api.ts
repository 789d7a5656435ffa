import type { ApiReads } from '../cluster/client/api.ts';
import { failedWith } from '../errors.ts';

/** Why the recommender can get no usage from `metrics.k8s.io`. Undefined if it can. Needs no RBAC permission. */
export async function whyNoMetrics(api: ApiReads, deadline: number): Promise<string | undefined> {
  try {
    const served = await api.get({ apiVersion: 'metrics.k8s.io/v1beta1' }, deadline);
    return served ? undefined : 'the cluster has no metrics API (metrics.k8s.io)';
  } catch (error) {
    if (!failedWith(error, 'server-error')) throw error;
    return 'the metrics API (metrics.k8s.io) is registered, but its server does not answer';
  }
}
