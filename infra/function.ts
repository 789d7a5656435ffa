import { Aws, CustomResource, type Duration, RemovalPolicy, Validations } from 'aws-cdk-lib';
import { CfnAccessEntry, type CfnAccessEntryProps } from 'aws-cdk-lib/aws-eks';
import { Effect, Policy, PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Architecture, Code, type FunctionProps, Function as LambdaFunction, Runtime } from 'aws-cdk-lib/aws-lambda';
import { LogGroup, type RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Provider } from 'aws-cdk-lib/custom-resources';
import { Construct, type IConstruct } from 'constructs';
import { inPackage } from '../src/package-root.ts';

export type VpcPlacement = Pick<FunctionProps, 'vpc' | 'vpcSubnets' | 'securityGroups'>;

export interface BundledFunctionProps
  extends Pick<FunctionProps, 'description' | 'environment' | 'reservedConcurrentExecutions'> {
  /** A folder of dist/functions. */
  readonly bundle: string;
  readonly memorySize: number;
  readonly timeout: Duration;
  readonly logRetention: RetentionDays;
  readonly placement?: VpcPlacement;
}

export function bundlePath(bundle: string): string {
  return inPackage('dist', 'functions', bundle);
}

/** A log group that survives a rollback, to show why the deploy failed. A second deploy generates another name. */
export function retainedLogGroup(scope: Construct, id: string, retention: RetentionDays): LogGroup {
  return new LogGroup(scope, id, { retention, removalPolicy: RemovalPolicy.RETAIN });
}

/** Tells cdk-nag why a rule does not apply. */
export function acknowledge(construct: IConstruct, rule: string, reason: string): void {
  Validations.of(construct).acknowledge({ id: `AwsSolutions-${rule}`, reason });
}

const NETWORK_INTERFACE_ACTIONS = [
  'ec2:AssignPrivateIpAddresses',
  'ec2:CreateNetworkInterface',
  'ec2:DeleteNetworkInterface',
  'ec2:DescribeNetworkInterfaces',
  'ec2:DescribeSubnets',
  'ec2:UnassignPrivateIpAddresses',
];

/** A Lambda function with its own role, which at first has permission only to write the function's log. */
export class BundledFunction extends Construct {
  readonly function: LambdaFunction;
  readonly role: Role;
  readonly logGroup: LogGroup;

  constructor(scope: Construct, id: string, { bundle, logRetention, placement, ...props }: BundledFunctionProps) {
    super(scope, id);
    this.logGroup = retainedLogGroup(this, 'Logs', logRetention);
    this.role = this.#loggingRole('Role');
    this.function = new LambdaFunction(this, 'Function', {
      ...props,
      ...placement,
      runtime: Runtime.NODEJS_24_X,
      architecture: Architecture.ARM_64,
      code: Code.fromAsset(bundlePath(bundle)),
      handler: 'index.handler',
      role: this.role,
      logGroup: this.logGroup,
    });
    if (placement) this.#allowNetworkInterfaces(placement);
    acknowledge(this, 'L1', 'The bundles are tested on Node.js 24, the current long-term release.');
  }

  /** Creates an EKS access entry for the function's role, with the given groups or policies. */
  addAccessEntry(
    clusterName: string,
    access: Pick<CfnAccessEntryProps, 'kubernetesGroups' | 'accessPolicies'>,
  ): CfnAccessEntry {
    return new CfnAccessEntry(this, 'AccessEntry', { clusterName, principalArn: this.role.roleArn, ...access });
  }

  /**
   * Serves custom resources through CDK's provider framework. The framework stays outside any VPC and answers
   * CloudFormation itself, so a function that has no route to S3, or that times out, cannot hang the stack.
   */
  provide(resourceType: string): (scope: Construct, id: string, properties: object) => CustomResource {
    const role = this.#loggingRole('ProviderRole');
    const provider = new Provider(this, 'Provider', {
      onEventHandler: this.function,
      logGroup: this.logGroup,
      frameworkOnEventRole: role,
    });
    acknowledge(role, 'IAM5', "The wildcard covers the versions of this one function, as CDK's grantInvoke writes it.");
    return (scope, id, properties) => {
      const resource = new CustomResource(scope, id, { serviceToken: provider.serviceToken, resourceType, properties });
      resource.node.addDependency(this);
      return resource;
    };
  }

  #loggingRole(id: string): Role {
    const role = new Role(this, id, { assumedBy: new ServicePrincipal('lambda.amazonaws.com') });
    this.logGroup.grantWrite(role);
    return role;
  }

  /**
   * Lambda needs these permissions to delete the network interfaces, minutes after the function. CloudFormation cannot
   * delete the security group until then, so the group depends on the policy, which is thus deleted last.
   */
  #allowNetworkInterfaces({ securityGroups = [] }: VpcPlacement): void {
    const statement = { actions: NETWORK_INTERFACE_ACTIONS, resources: ['*'] };
    // Lambda needs these permissions to attach the function to the VPC. They are denied to the function's code.
    const conditions = { ArnLike: { 'lambda:SourceFunctionArn': `arn:${Aws.PARTITION}:lambda:*:*:function:*` } };
    const policy = new Policy(this, 'NetworkPolicy', {
      roles: [this.role],
      statements: [
        new PolicyStatement(statement),
        new PolicyStatement({ ...statement, effect: Effect.DENY, conditions }),
      ],
    });
    for (const user of [this.function, ...securityGroups]) user.node.addDependency(policy);
    acknowledge(
      policy,
      'IAM5[Resource::*]',
      "Lambda requires its network-interface actions on all resources. They are denied to the function's code.",
    );
  }
}
