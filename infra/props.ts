import type { IVpc, SubnetSelection } from 'aws-cdk-lib/aws-ec2';
import type { RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import type { PropsOf } from '../src/settings/table.ts';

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
   * The installer must reach Secrets Manager from these subnets, through NAT or an interface endpoint.
   * @default the VPC's private subnets
   */
  readonly subnets?: SubnetSelection;
  /** This security group gets an ingress rule for the functions on port 443. */
  readonly clusterSecurityGroupId: string;
}

/** Beside these there is a prop for each setting of the stack: docs/reference/settings.md lists them. */
export interface VpaWebhookProps extends PropsOf<'stack'> {
  readonly cluster: ClusterProps;
  /** @default the functions are in no VPC */
  readonly network?: NetworkProps;
  /** @default one month */
  readonly logRetention?: RetentionDays;
  /** @default the alarms notify no one */
  readonly alarmTopic?: ITopic;
}
