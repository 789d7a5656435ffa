/** The namespace of the CloudWatch metrics that the Lambda functions write and the stack's alarms read. */
export const METRIC_NAMESPACE = 'VpaWebhook';
/** The dimension on every metric. Its value is the cluster's name. */
export const METRIC_DIMENSION = 'service';
/** An extra dimension on `DisruptionsRefused`. Its values are our refusal codes, so a caller cannot add new ones. */
export const REASON_DIMENSION = 'reason';

export const METRICS = {
  sized: 'PodsSized',
  unsized: 'PodsUnsizedByError',
  previewed: 'PodsPreviewed',
  evictionsRefused: 'EvictionsRefused',
  resizesRepaired: 'ResizesRepaired',
  disruptionsRefused: 'DisruptionsRefused',
  waitsOverdue: 'WaitsOverdue',
  cpuAdded: 'CpuCoresAdded',
  cpuRemoved: 'CpuCoresRemoved',
  memoryAdded: 'MemoryBytesAdded',
  memoryRemoved: 'MemoryBytesRemoved',
  failedSizes: 'FailedSizes',
  fallbackErrors: 'FallbackErrors',
  errors: 'ReadErrors',
  renewed: 'LeaseRenewed',
  untrustedCas: 'UntrustedClusterCAs',
} as const;

export type MetricName = (typeof METRICS)[keyof typeof METRICS];
