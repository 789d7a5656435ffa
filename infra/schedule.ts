import { Duration } from 'aws-cdk-lib';
import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { SqsEventSource } from 'aws-cdk-lib/aws-lambda-event-sources';
import { Schedule, ScheduleExpression, ScheduleTargetInput } from 'aws-cdk-lib/aws-scheduler';
import { Universal } from 'aws-cdk-lib/aws-scheduler-targets';
import { Queue, QueueEncryption } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import { acknowledge } from './function.ts';

/** A schedule runs at most once a minute, and two runs can be 119 s apart. Each run queues beats to fill that gap. */
const DELAYS_SECONDS = [0, 30, 60, 90];

/** Calls a function at least every 30 s, with no function kept waiting in between. */
export class HalfMinuteSchedule extends Construct {
  constructor(scope: Construct, id: string, target: IFunction, timeout: Duration) {
    super(scope, id);
    const queue = new Queue(this, 'Queue', {
      encryption: QueueEncryption.SQS_MANAGED,
      enforceSSL: true,
      visibilityTimeout: timeout,
      retentionPeriod: Duration.minutes(3),
    });
    acknowledge(
      queue,
      'SQS3',
      'A beat that fails is worth nothing later: the next is due within 30 s, and an alarm watches the Lease.',
    );
    // The messages of two runs can coincide, and one invocation may then handle both.
    target.addEventSource(new SqsEventSource(queue, { batchSize: 10 }));

    const entries = DELAYS_SECONDS.map((delay) => ({ Id: `after-${delay}`, MessageBody: 'beat', DelaySeconds: delay }));
    new Schedule(this, 'Schedule', {
      description: 'The heartbeat of vpa-webhook',
      schedule: ScheduleExpression.rate(Duration.minutes(1)),
      target: new Universal({
        service: 'sqs',
        action: 'sendMessageBatch',
        input: ScheduleTargetInput.fromObject({ QueueUrl: queue.queueUrl, Entries: entries }),
        policyStatements: [new PolicyStatement({ actions: ['sqs:SendMessage'], resources: [queue.queueArn] })],
        maxEventAge: Duration.minutes(1),
        retryAttempts: 2,
      }),
    });
  }
}
