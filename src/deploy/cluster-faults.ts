import { type CheckOutcome, fail } from '../doctor/outcome.ts';
import type { StackPlan } from './lookup.ts';
import { REGIONS_WITHOUT_FUNCTION_URLS } from './regions.ts';

/** The faults that DescribeCluster shows. No stack is made for a cluster that has one. */
export function clusterFaults({ settings, cluster }: StackPlan): CheckOutcome[] {
  const { cluster: name, mutationPolicy, subnets = [] } = settings;
  const { arn, endpoint, certificateAuthority, status, accessConfig, version = '' } = cluster;
  if (!arn || !endpoint || !certificateAuthority?.data)
    return [fail(`${name} is ${status}`, 'wait until it is ACTIVE')];
  const {
    endpointPublicAccess,
    endpointPrivateAccess,
    publicAccessCidrs,
    vpcId,
    subnetIds = [],
  } = cluster.resourcesVpcConfig ?? {};
  // Outside a VPC the functions have no fixed address, so only an endpoint that is open to all lets them in.
  const open = endpointPublicAccess && publicAccessCidrs?.includes('0.0.0.0/0');
  // The cluster's own subnets may be public, and a function in a public subnet cannot reach Secrets Manager.
  const needed = endpointPrivateAccess
    ? `that reach Secrets Manager (the cluster has ${subnetIds.join(', ')})`
    : 'whose NAT address it allows';
  const [, , , region = ''] = arn.split(':');
  return [
    settings.endpoint !== 'http-api' &&
      REGIONS_WITHOUT_FUNCTION_URLS.includes(region) &&
      fail(`Lambda has no Function URLs in ${region}`, 'set endpoint to http-api'),
    !accessConfig?.authenticationMode?.startsWith('API') &&
      fail(
        `${name} takes no access entries`,
        `run aws eks update-cluster-config --name ${name} --access-config authenticationMode=API_AND_CONFIG_MAP`,
      ),
    mutationPolicy &&
      Number(version.split('.')[1]) < 36 &&
      fail(`mutationPolicy needs Kubernetes 1.36, and ${name} runs ${version}`, 'turn it off, or upgrade the cluster'),
    !open &&
      subnets.length === 0 &&
      fail("the cluster's endpoint is not open to all", `in subnets, list private subnets of ${vpcId} ${needed}`),
  ].filter((fault) => typeof fault === 'object');
}
