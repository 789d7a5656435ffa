import { toClusterName } from './readers.ts';
import { type Setting, sharing } from './setting.ts';
import { boolean, choice, integer, list, text } from './types.ts';

const OF_THE_CONSTRUCT = { usedBy: ['stack'], group: 'AWS' } as const;
const OF_THE_APP = { usedBy: ['app'], group: 'AWS' } as const;

/** The settings of the AWS resources. In place of the app's settings, the construct has props of CDK's own types. */
export const STACK_SETTINGS = {
  cluster: {
    ...OF_THE_APP,
    type: text('name', toClusterName, '^[0-9A-Za-z][0-9A-Za-z_-]{0,99}$'),
    required: true,
    help: "the EKS cluster's name",
  },
  subnets: {
    ...OF_THE_APP,
    type: list(text('id', String)),
    help: "put the functions in these subnets of the cluster's VPC; required if its endpoint is not open to all",
  },
  ...sharing(OF_THE_CONSTRUCT, {
    endpoint: {
      type: choice('function-url', 'http-api'),
      default: 'function-url',
      needsPlainValue: true,
      help: 'what stands in front of the function; an HTTP API is for accounts that forbid public function policies',
    },
    apiRateLimit: {
      type: integer(1, 10_000),
      default: '1000',
      help: "the calls a second that an HTTP API takes, and at once, so that strangers cannot use up the account's",
    },
    memorySize: {
      type: integer(128, 10_240),
      default: '512',
      help: "the admission function's memory in MiB; more shortens a cold start",
    },
    provisionedConcurrency: { type: integer(0, 10_000), help: 'environments that are kept warm' },
    reservedConcurrency: {
      type: integer(1, 10_000),
      help: 'the most environments; N also caps calls at 10 N a second, and a throttled call is an unsized pod',
    },
    installer: {
      type: boolean,
      default: 'true',
      needsPlainValue: true,
      help: 'without it nothing in the stack is a cluster admin, and you apply `vpa-webhook manifests` yourself',
    },
    tokenVersions: {
      type: list(integer(1, 1_000_000)),
      default: '1',
      needsPlainValue: true,
      help: 'each number is one generated token; all are accepted, and the first is registered',
    },
    revision: {
      type: text('text', String),
      help: "any change to it makes the installer apply the cluster's side again, which undoes changes made by hand",
    },
  }),
  ...sharing(OF_THE_APP, {
    findUpdater: {
      type: boolean,
      default: 'true',
      help: "set updaterUser from the updater's Deployment in updaterNamespace, if its account's name is not a usual one",
    },
    logRetentionDays: { type: integer(1, 9999), default: '30', help: 'for every log group' },
    alarmTopicArn: { type: text('arn', String), help: 'the SNS topic that the alarms notify' },
  }),
} as const satisfies Record<string, Setting>;
