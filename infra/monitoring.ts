import { Duration } from 'aws-cdk-lib';
import {
  AlarmStatusWidget,
  ComparisonOperator,
  Dashboard,
  GraphWidget,
  type IMetric,
  Metric,
  SearchExpression,
  TreatMissingData,
} from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { FilterPattern, type ILogGroup, MetricFilter } from 'aws-cdk-lib/aws-logs';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import { Construct } from 'constructs';
import { METRIC_DIMENSION, METRIC_NAMESPACE, METRICS, REASON_DIMENSION } from '../src/telemetry/metric-names.ts';
import { SIZE_FAILING } from '../src/vpa/running/wait.ts';

const period = Duration.minutes(1);

interface MonitoringProps {
  readonly clusterName: string;
  readonly admission: IFunction;
  /** The HTTP API's access logs, if the endpoint is one. */
  readonly accessLogs?: ILogGroup;
  readonly topic?: ITopic;
}

/** Alarms for each way in which pods go unsized and for a size that fails, and a dashboard. */
export class Monitoring extends Construct {
  constructor(scope: Construct, id: string, { clusterName, admission, accessLogs, topic }: MonitoringProps) {
    super(scope, id);
    const ours = (metricName: string, dimensions = {}): Metric =>
      new Metric({
        namespace: METRIC_NAMESPACE,
        metricName,
        dimensionsMap: { [METRIC_DIMENSION]: clusterName, ...dimensions },
        statistic: 'Sum',
        period,
      });
    const whenAny = (name: string, metric: Metric, alarmDescription: string) =>
      metric.createAlarm(this, name, {
        alarmDescription,
        threshold: 1,
        evaluationPeriods: 5,
        datapointsToAlarm: 1,
        treatMissingData: TreatMissingData.NOT_BREACHING,
      });

    const alarms = [
      ours(METRICS.renewed).createAlarm(this, 'LeaseLapsed', {
        alarmDescription: "The Lease has lapsed, so the updater evicts nothing. The heartbeat's log says why.",
        comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD,
        threshold: 1,
        evaluationPeriods: 3,
        // A heartbeat that does not run publishes no metric.
        treatMissingData: TreatMissingData.BREACHING,
      }),
      whenAny(
        'Throttled',
        admission.metricThrottles({ period }),
        'Lambda throttled the webhook, so pods went unsized. Raise its concurrency.',
      ),
      whenAny(
        'Unsized',
        ours(METRICS.unsized),
        "Pods were admitted unsized because of an error. The admission function's log names it.",
      ),
      whenAny('Crashed', admission.metricErrors({ period }), 'The webhook crashed or timed out, so pods went unsized.'),
      whenAny(
        'CaRotating',
        ours(METRICS.untrustedCas),
        'The cluster has a new CA that the functions lack. Deploy again before it starts to sign, or pods will go unsized.',
      ),
      whenAny(
        'SizeUndone',
        ours(METRICS.failedSizes),
        "A pod failed at a size that it was given. The heartbeat's log, and an Event on the workload, say what was done.",
      ),
      whenAny(
        'FallbackFailed',
        ours(METRICS.fallbackErrors),
        "The fallback could not read or write, so a size that fails may not be undone. The heartbeat's log says why.",
      ),
      ours(METRICS.disruptionsRefused, { [REASON_DIMENSION]: SIZE_FAILING })
        .with({ period: Duration.minutes(5) })
        .createAlarm(this, 'SizeFailing', {
          alarmDescription:
            'A workload is stuck on a size at which its pods do not become ready. vpa-webhook doctor names it.',
          threshold: 1,
          // This refusal also occurs briefly when a better size arrives, so one period is not enough.
          evaluationPeriods: 3,
          treatMissingData: TreatMissingData.NOT_BREACHING,
        }),
    ];
    if (accessLogs) {
      // An HTTP API's 4xx metric cannot tell a throttled call from a stranger's 404, so count 429s in the log.
      const throttles = new MetricFilter(this, 'ApiThrottles', {
        logGroup: accessLogs,
        filterPattern: FilterPattern.stringValue('$.status', '=', '429'),
        metricNamespace: METRIC_NAMESPACE,
        metricName: `ApiThrottles-${clusterName}`,
      }).metric({ statistic: 'Sum', period });
      const description = 'The HTTP API throttled calls, so pods may have gone unsized. Its access log says whose.';
      alarms.push(whenAny('ApiThrottled', throttles, description));
    }
    if (topic) for (const alarm of alarms) alarm.addAlarmAction(new SnsAction(topic));

    const graph = (title: string, left: IMetric[], width = 6): GraphWidget => new GraphWidget({ title, left, width });
    const schema = [METRIC_NAMESPACE, METRIC_DIMENSION, REASON_DIMENSION].join();
    const terms = `MetricName="${METRICS.disruptionsRefused}" ${METRIC_DIMENSION}="${clusterName}"`;
    const byReason = new SearchExpression({
      expression: `SEARCH('{${schema}} ${terms}', 'Sum', 60)`,
      label: '',
      period,
    });
    new Dashboard(this, 'Dashboard', {
      widgets: [
        [new AlarmStatusWidget({ title: `vpa-webhook for ${clusterName}`, alarms, width: 24, height: 2 })],
        [
          graph('Pods', [ours(METRICS.sized), ours(METRICS.unsized), ours(METRICS.errors)]),
          graph('Calls', [
            admission.metricInvocations({ period }),
            admission.metricThrottles({ period }),
            admission.metricErrors({ period }),
          ]),
          graph(
            'Duration',
            ['p50', 'p99'].map((statistic) => admission.metricDuration({ period, statistic, label: statistic })),
          ),
          graph('Lease renewals', [ours(METRICS.renewed)]),
        ],
        [
          graph('Cores requested, at admission', [ours(METRICS.cpuAdded), ours(METRICS.cpuRemoved)]),
          graph('Memory requested, at admission', [ours(METRICS.memoryAdded), ours(METRICS.memoryRemoved)]),
          graph('Refused evictions and resizes, by reason', [byReason], 12),
        ],
      ],
    });
  }
}
