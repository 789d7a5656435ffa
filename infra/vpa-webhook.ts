import { Aws, CfnOutput, type CfnResource, Duration, FileSystem } from 'aws-cdk-lib';
import type { Alias, IFunction } from 'aws-cdk-lib/aws-lambda';
import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { ISecret } from 'aws-cdk-lib/aws-secretsmanager';
import { Construct } from 'constructs';
import { DIGESTS_VARIABLE } from '../src/http/token.ts';
import type { InstallerProperties } from '../src/lambda/deployment.ts';
import { manifestsCommandLine } from '../src/manifests/manifests-command.ts';
import { ADMISSION_GROUP, HEARTBEAT_GROUP } from '../src/manifests/names.ts';
import { toTexts, withDefaultProps } from '../src/settings/read.ts';
import type { DefaultedPropsOf } from '../src/settings/table.ts';
import { Endpoint } from './endpoint.ts';
import { environmentOf, installationOf, installerEnvironment } from './environment.ts';
import { BundledFunction, type BundledFunctionProps, bundlePath } from './function.ts';
import { Monitoring } from './monitoring.ts';
import { Network } from './network.ts';
import type { VpaWebhookProps } from './props.ts';
import { HalfMinuteSchedule } from './schedule.ts';
import { Tokens } from './tokens.ts';
import { validate } from './validate.ts';

/**
 * VPA's admission webhook for an existing EKS cluster: the function, its heartbeat and the Kubernetes objects. The
 * inner constructs' IDs make up the logical IDs, and a new logical ID for the function changes its URL.
 */
export class VpaWebhook extends Construct {
  /** The webhook's URL without the token, which follows it. */
  readonly baseUrl: string;
  /** Holds the token that is registered. */
  readonly tokenSecret: ISecret;
  readonly admissionFunction: IFunction;

  readonly #props: VpaWebhookProps & DefaultedPropsOf<'stack'>;
  readonly #shared: Pick<BundledFunctionProps, 'logRetention' | 'placement'>;

  constructor(scope: Construct, id: string, props: VpaWebhookProps) {
    super(scope, id);
    validate(props);
    const { logRetention = RetentionDays.ONE_MONTH } = props;
    const network = props.network && new Network(this, 'Network', props.network);
    this.#props = { ...props, ...withDefaultProps('stack', props) };
    this.#shared = { logRetention, placement: network?.placement };

    const tokens = new Tokens(this, 'Tokens', this.#props.tokenVersions, logRetention);
    const { admission, alias } = this.#admission(tokens.digests);
    const endpoint = new Endpoint(this, 'Endpoint', alias, {
      kind: this.#props.endpoint,
      rateLimit: this.#props.apiRateLimit,
      logRetention,
    });
    this.baseUrl = endpoint.baseUrl;
    this.tokenSecret = tokens.current.secret;
    this.admissionFunction = admission.function;
    this.#heartbeat();
    new Monitoring(this, 'Monitoring', {
      clusterName: props.cluster.name,
      admission: admission.function,
      accessLogs: endpoint.accessLogs,
      topic: props.alarmTopic,
    });

    // The dependencies register the URL only once it works, and unregister it before anything behind it is deleted.
    if (this.#props.installer)
      this.#install(tokens, alias).node.addDependency(admission, endpoint, ...(network ? [network] : []));
    else
      new CfnOutput(this, 'ManifestsCommand', {
        value: manifestsCommandLine(toTexts(this.#props)),
        description: 'Add --url=BASE_URL + TOKEN',
      });
    new CfnOutput(this, 'BaseUrl', { value: this.baseUrl, description: "The webhook's URL, without its token" });
    new CfnOutput(this, 'TokenSecret', {
      value: this.tokenSecret.secretArn,
      description: 'The secret that holds the token',
    });
  }

  #admission(digests: string): { admission: BundledFunction; alias: Alias } {
    const { cluster, timeoutSeconds, memorySize, provisionedConcurrency, reservedConcurrency } = this.#props;
    const admission = new BundledFunction(this, 'Admission', {
      ...this.#shared,
      bundle: 'admission',
      description: 'Sizes pods from VPA recommendations',
      memorySize,
      timeout: Duration.seconds(timeoutSeconds + 1),
      reservedConcurrentExecutions: reservedConcurrency,
      environment: { ...environmentOf('admission', this.#props), [DIGESTS_VARIABLE]: digests },
    });
    admission.addAccessEntry(cluster.name, { kubernetesGroups: [ADMISSION_GROUP] });
    const alias = admission.function.addAlias('live', {
      provisionedConcurrentExecutions: provisionedConcurrency || undefined,
    });
    return { admission, alias };
  }

  #heartbeat(): void {
    // The timeout is long because a cold start lists every pod in the cluster.
    const timeout = Duration.seconds(90);
    const heartbeat = new BundledFunction(this, 'Heartbeat', {
      ...this.#shared,
      bundle: 'heartbeat',
      description: "Renews the updater's Lease while the webhook works",
      memorySize: 512,
      timeout,
      environment: environmentOf('heartbeat', this.#props),
    });
    heartbeat.addAccessEntry(this.#props.cluster.name, { kubernetesGroups: [HEARTBEAT_GROUP] });
    new HalfMinuteSchedule(heartbeat, 'Beats', heartbeat.function, timeout);
  }

  #install({ current: { secret, digest }, secrets }: Tokens, alias: Alias): Construct {
    const { cluster, revision = '', provisionedConcurrency } = this.#props;
    const installer = new BundledFunction(this, 'Installer', {
      ...this.#shared,
      bundle: 'installer',
      description: "Applies and removes the cluster's side of vpa-webhook",
      memorySize: 512,
      // With provisioned concurrency, the installer waits for the new version to be warm.
      timeout: Duration.minutes(provisionedConcurrency ? 12 : 5),
    });
    // The installer may read every token, so that a rollback can register the old one at once.
    for (const each of secrets) each.grantRead(installer.role);
    // No narrower access policy of EKS may create RBAC objects.
    const policyArn = `arn:${Aws.PARTITION}:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy`;
    installer.addAccessEntry(cluster.name, { accessPolicies: [{ policyArn, accessScope: { type: 'cluster' } }] });

    const properties: InstallerProperties = {
      ClusterName: cluster.name,
      ClusterEndpoint: cluster.endpoint,
      ClusterCa: cluster.certificateAuthority,
      BaseUrl: this.baseUrl,
      SecretArn: secret.secretArn,
      TokenDigest: digest,
      Installation: installationOf(this.#props),
      Revision: `${FileSystem.fingerprint(bundlePath('installer'))}/${revision}`,
      FunctionVersion: alias.version.version,
    };
    const resource = installer.provide('Custom::VpaWebhookInstallation')(this, 'Installation', properties);
    const owner = `${Aws.STACK_ID}/${(resource.node.defaultChild as CfnResource).logicalId}`;
    for (const [name, value] of Object.entries(installerEnvironment(properties, owner)))
      installer.function.addEnvironment(name, value);
    new CfnOutput(this, 'Warnings', {
      value: resource.getAttString('Warnings'),
      description: 'What the installer found',
    });
    return resource;
  }
}
