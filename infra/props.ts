import type { IVpc, SubnetSelection } from 'aws-cdk-lib/aws-ec2';
import type { RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { ITopic } from 'aws-cdk-lib/aws-sns';

/** An EKS cluster whose authentication mode is `API` or `API_AND_CONFIG_MAP`. */
export interface ClusterProps {
  readonly name: string;
  readonly endpoint: string;
  /** As EKS gives it: the base64 of a PEM bundle. */
  readonly certificateAuthority: string;
}

/** For a cluster whose endpoint is private, or is open to some addresses only. */
export interface NetworkProps {
  readonly vpc: IVpc;
  /**
   * The installer reads Secrets Manager from them, through NAT or an interface endpoint.
   * @default the VPC's private subnets
   */
  readonly subnets?: SubnetSelection;
  /** Gets a rule that lets the functions in on port 443. */
  readonly clusterSecurityGroupId: string;
}

export interface VpaWebhookProps {
  readonly cluster: ClusterProps;
  /** Where upstream's updater runs, and so where it looks for the Lease. */
  readonly updaterNamespace: string;

  /**
   * What stands in front of the function. An HTTP API is for accounts that forbid public function policies.
   * @default 'function-url'
   */
  readonly endpoint?: 'function-url' | 'http-api';
  /** @default the functions are in no VPC */
  readonly network?: NetworkProps;
  /** @default none */
  readonly provisionedConcurrency?: number;
  /**
   * Also caps the rate, at ten times as many calls a second. A throttled call is an unsized pod.
   * @default none
   */
  readonly reservedConcurrency?: number;
  /**
   * The admission function's, in MiB.
   * @default 512
   */
  readonly memorySize?: number;

  /**
   * Size pods in these namespaces only.
   * @default all
   */
  readonly namespaces?: readonly string[];
  /** @default none */
  readonly ignoredNamespaces?: readonly string[];
  /**
   * `Fail` refuses pods while the function cannot be reached.
   * @default 'Ignore'
   */
  readonly failurePolicy?: 'Ignore' | 'Fail';
  /**
   * How long the API server waits, from 1 to 30.
   * @default 5
   */
  readonly timeoutSeconds?: number;
  /** @default 'IfNeeded' */
  readonly reinvocationPolicy?: 'IfNeeded' | 'Never';
  /**
   * As upstream's flag: `CPUStartupBoost=true,InPlace=true`.
   * @default all off
   */
  readonly featureGates?: string;
  /** @default no bound */
  readonly maxAllowedCpuBoost?: string;
  /**
   * How long a read of the cluster is used again, from 0 to 300.
   * @default 5
   */
  readonly cacheTtlSeconds?: number;

  /**
   * Validate VPAs inside the API server too.
   * @default true
   */
  readonly validationPolicy?: boolean;
  /**
   * Size most pods inside the API server, from answers that the heartbeat prepares. Needs Kubernetes 1.36.
   * @default false
   */
  readonly mutationPolicy?: boolean;
  /**
   * Give the functions' reads the `workload-high` priority level.
   * @default false
   */
  readonly flowSchema?: boolean;
  /**
   * Without it nothing in the stack is a cluster admin, and you apply `vpa-webhook manifests` yourself.
   * @default true
   */
  readonly installer?: boolean;
  /**
   * Any change to it makes the installer apply the cluster's side again, which undoes changes made by hand.
   * @default it runs only when a setting or this package changes
   */
  readonly revision?: string;

  /**
   * Each number is one generated token. All are accepted, and the first is registered. To rotate, deploy
   * `[2, 1]` and then `[2]`.
   * @default [1]
   */
  readonly tokenVersions?: readonly number[];
  /** @default one month */
  readonly logRetention?: RetentionDays;
  /** @default the alarms notify no one */
  readonly alarmTopic?: ITopic;
}
