import type { Cluster } from '@aws-sdk/client-eks';

/** A made-up cluster, for synthesis with no account. */
export const EXAMPLE_CLUSTER: Cluster = {
  name: 'example',
  arn: 'arn:aws:eks:us-east-1:111122223333:cluster/example',
  version: '1.36',
  endpoint: 'https://example.eks.invalid',
  certificateAuthority: { data: btoa('-----BEGIN CERTIFICATE-----\nexample\n-----END CERTIFICATE-----\n') },
  accessConfig: { authenticationMode: 'API' },
  resourcesVpcConfig: {
    vpcId: 'vpc-0123456789abcdef0',
    subnetIds: ['subnet-0123456789abcdef0', 'subnet-0123456789abcdef1'],
    clusterSecurityGroupId: 'sg-0123456789abcdef0',
    endpointPublicAccess: true,
    publicAccessCidrs: ['0.0.0.0/0'],
  },
};
