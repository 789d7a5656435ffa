import { BlockList } from 'node:net';
import {
  DescribeNatGatewaysCommand,
  DescribeSubnetsCommand,
  EC2Client,
  paginateDescribeRouteTables,
  paginateDescribeVpcEndpoints,
  type Route,
  type RouteTable,
} from '@aws-sdk/client-ec2';
import type { VpcConfigResponse } from '@aws-sdk/client-eks';
import { type CheckOutcome, fail, ok, orOk } from '../doctor/outcome.ts';
import type { Account } from './account.ts';
import type { StackPlan } from './lookup.ts';

const NAT = 'give it a default route to a NAT gateway';

/** The functions must reach the cluster's endpoint, and the installer must also reach Secrets Manager. */
export async function checkSubnets(account: Account, { settings, cluster }: StackPlan): Promise<CheckOutcome[]> {
  const { subnets = [], installer = true } = settings;
  const config = cluster.resourcesVpcConfig ?? {};
  if (subnets.length === 0) return [];
  const client = new EC2Client(account);
  const Filters = [{ Name: 'subnet-id', Values: [...subnets] }];
  const { Subnets = [] } = await client.send(new DescribeSubnetsCommand({ Filters }));
  const foreign = subnets.filter(
    (id) => !Subnets.some(({ SubnetId, VpcId }) => SubnetId === id && VpcId === config.vpcId),
  );
  if (foreign.length > 0)
    return [
      fail(`the cluster's VPC has no ${foreign.join(' or ')}`, `set subnets to private subnets of ${config.vpcId}`),
    ];

  const defaultRouteOf = await defaultRoutes(client, config);
  const needsNoRoute = !installer || (await hasSecretsEndpoint(client, config));
  const findings = await Promise.all(
    subnets.map(async (id) => {
      const route = defaultRouteOf(id);
      if (!config.endpointPrivateAccess) {
        if (route) return checkNatAddress(client, id, route, config);
        return [fail(`${id} has no route to the cluster's public endpoint`, `${NAT}, or turn on the private endpoint`)];
      }
      if (route || needsNoRoute) return [];
      return [
        fail(`${id} has no route to Secrets Manager`, `${NAT}, or the VPC an interface endpoint with private DNS`),
      ];
    }),
  );
  return orOk(findings.flat(), 'the subnets have the routes that the functions need');
}

/** Checks that the control plane can reach the webhook's public URL. */
export async function checkEgress(account: Account, { cluster }: StackPlan): Promise<CheckOutcome[]> {
  const config = cluster.resourcesVpcConfig ?? {};
  const { controlPlaneEgressMode: mode = 'AWS_MANAGED', subnetIds = [] } = config;
  if (mode === 'CUSTOMER_ISOLATED')
    return [
      fail(`under ${mode} the control plane cannot reach a public URL`, 'run `vpa-webhook serve` inside the VPC'),
    ];
  if (mode !== 'CUSTOMER_ROUTED') return [ok('AWS routes the control plane to public URLs')];
  const defaultRouteOf = await defaultRoutes(new EC2Client(account), config);
  const closed = subnetIds.filter((id) => !defaultRouteOf(id));
  if (closed.length === 0) return [ok("the control plane's subnets have a route to public URLs")];
  return closed.map((id) => fail(`under ${mode} the control plane cannot reach a public URL from ${id}`, NAT));
}

/** Looks up a subnet's default route. An internet gateway does not count, as these interfaces have no public IP. */
async function defaultRoutes(
  client: EC2Client,
  { vpcId = '' }: VpcConfigResponse,
): Promise<(id: string) => Route | undefined> {
  const tables: RouteTable[] = [];
  for await (const page of paginateDescribeRouteTables({ client }, { Filters: [{ Name: 'vpc-id', Values: [vpcId] }] }))
    tables.push(...(page.RouteTables ?? []));
  return (id) => {
    const table =
      tables.find(({ Associations }) => Associations?.some(({ SubnetId }) => SubnetId === id)) ??
      tables.find(({ Associations }) => Associations?.some(({ Main }) => Main));
    return table?.Routes?.find(
      ({ DestinationCidrBlock, GatewayId, State }) =>
        DestinationCidrBlock === '0.0.0.0/0' && !GatewayId?.startsWith('igw-') && State !== 'blackhole',
    );
  };
}

async function hasSecretsEndpoint(client: EC2Client, { vpcId = '' }: VpcConfigResponse): Promise<boolean> {
  const Filters = [{ Name: 'vpc-id', Values: [vpcId] }];
  for await (const { VpcEndpoints = [] } of paginateDescribeVpcEndpoints({ client }, { Filters })) {
    if (VpcEndpoints.some((each) => each.ServiceName?.endsWith('.secretsmanager') && each.PrivateDnsEnabled))
      return true;
  }
  return false;
}

/** Checks that publicAccessCidrs allows the subnet's NAT gateway. For any other route the address is unknown. */
async function checkNatAddress(
  client: EC2Client,
  subnet: string,
  { NatGatewayId }: Route,
  { publicAccessCidrs = [] }: VpcConfigResponse,
): Promise<CheckOutcome[]> {
  if (!NatGatewayId) return [];
  const allowed = new BlockList();
  for (const [network = '', prefix] of publicAccessCidrs.map((cidr) => cidr.split('/')))
    allowed.addSubnet(network, Number(prefix), network.includes(':') ? 'ipv6' : 'ipv4');
  const { NatGateways = [] } = await client.send(new DescribeNatGatewaysCommand({ NatGatewayIds: [NatGatewayId] }));
  return NatGateways.flatMap(({ NatGatewayAddresses = [] }) => NatGatewayAddresses).flatMap(({ PublicIp }) =>
    PublicIp && !allowed.check(PublicIp)
      ? [
          fail(
            `the cluster's endpoint does not allow ${PublicIp}, the NAT address of ${subnet}`,
            `add ${PublicIp}/32 to its publicAccessCidrs, or turn on the private endpoint`,
          ),
        ]
      : [],
  );
}
