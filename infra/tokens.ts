import { Duration, Fn, RemovalPolicy } from 'aws-cdk-lib';
import type { RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { Construct } from 'constructs';
import { SECRETS_VARIABLE } from '../src/lambda/deployment.ts';
import { acknowledge, BundledFunction } from './function.ts';

interface PathToken {
  readonly secret: Secret;
  readonly digest: string;
}

/** The generated path tokens. A template only ever holds their digests. */
export class Tokens extends Construct {
  /** The token that goes into the registered webhook URL. */
  readonly current: PathToken;
  /** The digests of all the tokens, separated by commas. */
  readonly digests: string;
  readonly secrets: readonly Secret[];

  constructor(scope: Construct, id: string, versions: readonly number[], logRetention: RetentionDays) {
    super(scope, id);
    const digester = new BundledFunction(this, 'Digester', {
      bundle: 'token-digest',
      description: "Works out a path token's SHA-256",
      memorySize: 256,
      timeout: Duration.minutes(2),
      logRetention,
    });
    const digestResource = digester.provide('Custom::VpaWebhookTokenDigest');

    // Each token version has its own resource, so a change to the set of tokens publishes a new version of the
    // admission function. The tokens are sorted, so that registering a different one publishes none.
    const tokens = new Map<number, PathToken>();
    for (const version of versions.toSorted((a, b) => a - b)) {
      const secret = new Secret(this, `Token${version}`, {
        description: `The path of the webhook's URL, version ${version}`,
        generateSecretString: { excludePunctuation: true, passwordLength: 43 },
        removalPolicy: RemovalPolicy.DESTROY,
      });
      acknowledge(
        secret,
        'SMG4',
        'A rotation must change the function and the cluster in step, so it is a deployment: see tokenVersions.',
      );
      secret.grantRead(digester.role);
      const digest = digestResource(this, `Digest${version}`, { SecretArn: secret.secretArn }).getAttString('Digest');
      tokens.set(version, { secret, digest });
    }
    this.current = tokens.get(versions[0] ?? 0) as PathToken;
    this.secrets = [...tokens.values()].map(({ secret }) => secret);
    digester.function.addEnvironment(SECRETS_VARIABLE, this.secrets.map(({ secretArn }) => secretArn).join());
    this.digests = Fn.join(
      ',',
      [...tokens.values()].map(({ digest }) => digest),
    );
  }
}
