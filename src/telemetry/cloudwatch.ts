import { Metrics, MetricUnit } from '@aws-lambda-powertools/metrics';
import type { Verdict } from '../admission/verdict.ts';
import type { Environment } from '../settings/environment.ts';
import { admissionLog, type FieldsOf } from './admission-log.ts';
import type { Log } from './log.ts';
import { METRIC_NAMESPACE, METRICS, type MetricName, REASON_DIMENSION } from './metric-names.ts';
import { isRefusedDisruption, type Observer } from './observer.ts';
import { requestChanges } from './request-changes.ts';
import { errorFields } from './stack.ts';

type Counts = Partial<Record<MetricName, number>>;

/** Returns the embedded metric format fields for a log line, so that an event and its metrics are one line. */
export type Count = (counts: Counts, byReason?: { readonly reason: string; readonly counts: Counts }) => object;

const UNITS: Partial<Record<string, 'Bytes' | 'None'>> = {
  [METRICS.cpuAdded]: MetricUnit.NoUnit,
  [METRICS.cpuRemoved]: MetricUnit.NoUnit,
  [METRICS.memoryAdded]: MetricUnit.Bytes,
  [METRICS.memoryRemoved]: MetricUnit.Bytes,
};

export function embeddedMetrics(env: Environment): Count {
  const metrics = new Metrics({
    namespace: METRIC_NAMESPACE,
    serviceName: env.POWERTOOLS_SERVICE_NAME ?? 'vpa-webhook',
  });
  const serialize = (counts: Counts, reason?: string): ReturnType<Metrics['serializeMetrics']>[] => {
    const entries = Object.entries(counts);
    if (entries.length === 0) return [];
    if (reason) metrics.addDimension(REASON_DIMENSION, reason);
    for (const [name, count] of entries) metrics.addMetric(name, UNITS[name] ?? MetricUnit.Count, count);
    const fields = metrics.serializeMetrics();
    metrics.clearMetrics();
    metrics.clearDimensions();
    return [fields];
  };
  return (counts, byReason) => {
    // The library gives all of a line's metrics the same dimensions, and CloudWatch bills each combination.
    const parts = [...serialize(counts), ...serialize(byReason?.counts ?? {}, byReason?.reason)];
    const CloudWatchMetrics = parts.flatMap(({ _aws }) => _aws.CloudWatchMetrics);
    return parts[0] ? Object.assign({}, ...parts, { _aws: { ...parts[0]._aws, CloudWatchMetrics } }) : {};
  };
}

const COUNTED: readonly [MetricName, (verdict: Verdict) => boolean][] = [
  [METRICS.sized, ({ outcome }) => outcome === 'sized'],
  [METRICS.unsized, ({ outcome, subject }) => outcome === 'failed' && subject === 'Pod'],
  [METRICS.previewed, ({ outcome }) => outcome === 'previewed'],
  [METRICS.evictionsRefused, ({ outcome, subject }) => outcome === 'denied' && subject === 'eviction'],
  [METRICS.resizesRepaired, ({ outcome }) => outcome === 'repaired'],
  [METRICS.waitsOverdue, ({ overdueMs }) => overdueMs !== undefined],
  [METRICS.errors, ({ failure }) => !!failure],
];

const AMOUNTS = {
  cpu: { added: METRICS.cpuAdded, removed: METRICS.cpuRemoved },
  memory: { added: METRICS.memoryAdded, removed: METRICS.memoryRemoved },
} as const;

export function cloudWatchObserver(log: Log, count: Count): Observer {
  const metricsOf: FieldsOf = (verdict, times, request) => {
    const counts: Counts = {};
    for (const [name, applies] of COUNTED) if (applies(verdict)) counts[name] = times;
    for (const { resource, direction, amount } of request ? requestChanges(request, verdict) : [])
      counts[AMOUNTS[resource][direction]] = amount;
    const refused = { reason: verdict.reason, counts: { [METRICS.disruptionsRefused]: times } };
    return count(counts, isRefusedDisruption(verdict) ? refused : undefined);
  };
  return {
    admitted: admissionLog(log, metricsOf),
    refused: (refusal) => log('warn', 'refused', refusal),
    crashed: (error) => log('error', 'crashed', { ...errorFields(error), ...count({ [METRICS.unsized]: 1 }) }),
  };
}
