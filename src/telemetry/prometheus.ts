import { LRUCache } from 'lru-cache';
import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { Outcome, Verdict } from '../admission/verdict.ts';
import { CAUSES } from '../errors.ts';
import { SIZE_FAILING } from '../vpa/running/wait.ts';
import {
  FALLBACK_ACTIONS,
  type FallbackObserver,
  isRefusedDisruption,
  type Observer,
  type Timing,
} from './observer.ts';
import { requestChanges } from './request-changes.ts';

// The names, labels and buckets under this prefix are upstream's, so that dashboards and alerts carry over.
const UPSTREAM = 'vpa_admission_controller';
const ADMISSION_BUCKETS = [
  0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 2, 5, 10, 20, 30, 60, 120, 300,
];
const STEP_BUCKETS = [
  0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 100, 120, 150, 240, 300,
];

const STATUS: Readonly<Record<Outcome, 'applied' | 'skipped' | 'error'>> = {
  sized: 'applied',
  unchanged: 'applied',
  repaired: 'applied',
  previewed: 'skipped',
  skipped: 'skipped',
  allowed: 'skipped',
  failed: 'error',
  denied: 'error',
};

export interface PrometheusMetrics extends Observer, FallbackObserver {
  readonly registry: Registry;
  heartbeat(renewed: boolean): void;
}

export function prometheusMetrics(): PrometheusMetrics {
  const registry = new Registry();
  const counter = (name: string, help: string, ...labelNames: string[]): Counter =>
    new Counter({ name, help, labelNames, registers: [registry] });
  const histogram = (name: string, help: string, labelNames: string[], buckets: number[]): Histogram =>
    new Histogram({ name, help, labelNames, buckets, registers: [registry] });

  const pods = counter(`${UPSTREAM}_admission_pods_total`, 'Pods reviewed, by whether a VPA applied.', 'applied');
  const latency = histogram(
    `${UPSTREAM}_admission_latency_seconds`,
    'Time to answer a review.',
    ['status', 'resource'],
    ADMISSION_BUCKETS,
  );
  const steps = histogram(
    `${UPSTREAM}_execution_latency_seconds`,
    'Time in each part of a review.',
    ['step'],
    STEP_BUCKETS,
  );
  const errors = counter('vpa_webhook_errors_total', 'Reviews that could not be decided on current data.', 'cause');
  const refusals = counter('vpa_webhook_refused_requests_total', 'Requests that were not reviews.', 'reason');
  const beats = counter('vpa_webhook_heartbeats_total', "Attempts to renew the updater's Lease.", 'result');
  const previews = counter('vpa_webhook_previews_total', 'Pods whose sizes were only previewed.', 'reason');
  const ofUpdater = {
    eviction: counter('vpa_webhook_evictions_total', "The updater's evictions.", 'outcome', 'reason'),
    resize: counter('vpa_webhook_resizes_total', "The updater's resizes.", 'outcome', 'reason'),
  };
  const requested = (resource: string, unit: string): Counter =>
    counter(
      `vpa_webhook_request_changes_${resource}_${unit}_total`,
      `The ${unit} added to the requests of new and resized pods, or removed.`,
      'direction',
    );
  const changes = { cpu: requested('cpu', 'cores'), memory: requested('memory', 'bytes') };
  const ofFallback = counter('vpa_webhook_fallback_actions_total', 'What was done about sizes that failed.', 'action');
  const isFailing = workloadGauge(
    registry,
    'vpa_webhook_workload_size_failing',
    '1 for a workload that is stuck on a size at which its pods do not become ready.',
  );
  const isOverdue = workloadGauge(
    registry,
    'vpa_webhook_workload_wait_overdue',
    '1 for a workload with a pod that has waited five proving periods for its next size.',
  );
  // Start each series at zero. `rate()` misses the first error of a series that only appears with that error.
  for (const cause of CAUSES) errors.inc({ cause }, 0);
  for (const action of FALLBACK_ACTIONS) ofFallback.inc({ action }, 0);
  for (const each of Object.values(changes)) for (const direction of ['added', 'removed']) each.inc({ direction }, 0);

  const countUpstreams = ({ subject, outcome, patch }: Verdict, { started, read, decided, answered }: Timing): void => {
    const status = outcome === 'allowed' && patch?.length ? 'applied' : STATUS[outcome];
    if (subject === 'Pod') pods.inc({ applied: String(status === 'applied') });
    latency.observe({ status, resource: subject }, (answered - started) / 1000);
    steps.observe({ step: 'read_request' }, (read - started) / 1000);
    steps.observe({ step: 'admit' }, (decided - read) / 1000);
    steps.observe({ step: 'build_response' }, (answered - decided) / 1000);
    steps.observe({ step: 'total' }, (answered - started) / 1000);
  };

  const noteRefusal = ({ namespace = '' }: { namespace?: string }, verdict: Verdict): void => {
    if (isRefusedDisruption(verdict) && verdict.reason === SIZE_FAILING) isFailing(namespace, verdict.workload ?? '');
  };

  return {
    registry,
    admitted: (request, verdict, timing) => {
      const { subject, outcome, reason, failure } = verdict;
      for (const { resource, direction, amount } of requestChanges(request, verdict))
        changes[resource].inc({ direction }, amount);
      noteRefusal(request, verdict);
      if (verdict.overdueMs) isOverdue(request.namespace ?? '', verdict.workload ?? '');
      if (failure) errors.inc({ cause: failure.reason });
      if (outcome === 'previewed') previews.inc({ reason });
      // Upstream's webhook sees no eviction, resize or probe, so its metrics leave them out.
      if (subject === 'eviction' || subject === 'resize') ofUpdater[subject].inc({ outcome, reason });
      else if (subject !== 'probe') countUpstreams(verdict, timing);
    },
    refused: ({ reason }) => refusals.inc({ reason }),
    crashed: () => errors.inc({ cause: 'internal' }),
    acted: (action) => ofFallback.inc({ action }),
    isFailing,
    heartbeat: (renewed) => beats.inc({ result: renewed ? 'renewed' : 'failed' }),
  };
}

// How long a workload stays in a gauge. The updater retries each minute, which flags the workload again.
const FLAGGED_MS = 3 * 60_000;
const MAX_FLAGGED = 200;

/** A gauge with a series for each workload that has lately been flagged, so that an alert can name it. */
function workloadGauge(registry: Registry, name: string, help: string): FallbackObserver['isFailing'] {
  const flagged = new LRUCache<string, { labels: Record<string, string>; at: number }>({ max: MAX_FLAGGED });
  new Gauge({
    name,
    help,
    labelNames: ['workload_namespace', 'workload'],
    registers: [registry],
    collect(): void {
      this.reset();
      for (const { labels, at } of flagged.values()) if (Date.now() - at < FLAGGED_MS) this.set(labels, 1);
    },
  });
  return (namespace, workload) => {
    // Not `namespace`: Prometheus uses that label for the scraped pod, and would rename ours.
    flagged.set(`${namespace}/${workload}`, { labels: { workload_namespace: namespace, workload }, at: Date.now() });
  };
}
