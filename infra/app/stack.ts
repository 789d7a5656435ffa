import type { Cluster } from '@aws-sdk/client-eks';
import { type App, Arn, ArnFormat, Stack } from 'aws-cdk-lib';
import { Subnet, Vpc } from 'aws-cdk-lib/aws-ec2';
import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { clusterFaults } from '../../src/deploy/cluster-faults.ts';
import { chosenTexts, SETTINGS_METADATA } from '../../src/deploy/record.ts';
import { type AppSettings, stackNameOf } from '../../src/deploy/target.ts';
import { SettingError } from '../../src/errors.ts';
import type { NetworkProps } from '../props.ts';
import { VpaWebhook } from '../vpa-webhook.ts';

/** The ready-made stack, for a cluster as EKS describes it. */
export function createStack(app: App, settings: AppSettings, described: Cluster): Stack {
  const { cluster: name, subnets, alarmTopicArn, logRetentionDays, findUpdater: _, ...props } = settings;
  const { arn = '', endpoint = '', certificateAuthority: { data: certificateAuthority = '' } = {} } = described;
  const [fault] = clusterFaults({ settings, cluster: described });
  if (fault) throw new Error(`${fault.message}: ${fault.fix}`);
  if (logRetentionDays !== undefined && !(logRetentionDays in RetentionDays)) {
    throw new SettingError('logRetentionDays', 'must be one that CloudWatch offers, such as 7, 14, 30, 90 or 365');
  }

  const { account, region } = Arn.split(arn, ArnFormat.SLASH_RESOURCE_NAME);
  const stack = new Stack(app, stackNameOf(name), {
    description: `The VPA admission webhook of EKS cluster ${name}`,
    env: { account, region },
  });
  new VpaWebhook(stack, 'Webhook', {
    ...props,
    cluster: { name, endpoint, certificateAuthority },
    network: networkOf(stack, described, subnets),
    alarmTopic: alarmTopicArn ? Topic.fromTopicArn(stack, 'AlarmTopic', alarmTopicArn) : undefined,
    logRetention: logRetentionDays,
  });
  stack.addMetadata(SETTINGS_METADATA, chosenTexts(settings));
  return stack;
}

function networkOf(
  stack: Stack,
  { resourcesVpcConfig: config = {} }: Cluster,
  ids: readonly string[] = [],
): NetworkProps | undefined {
  if (ids.length === 0) return undefined;
  const { vpcId = '', clusterSecurityGroupId = '' } = config;
  const malformed = ids.find((id) => !/^subnet-[0-9a-f]+$/.test(id));
  if (malformed) throw new SettingError('subnets', `"${malformed}" is not a subnet's ID`);
  // The availability zones are never used, and finding the real ones would need a lookup.
  const vpc = Vpc.fromVpcAttributes(stack, 'Vpc', { vpcId, availabilityZones: ['unused'] });
  const subnets = ids.map((subnetId) =>
    Subnet.fromSubnetAttributes(stack, subnetId, { subnetId, routeTableId: 'unused' }),
  );
  return { vpc, subnets: { subnets }, clusterSecurityGroupId };
}
