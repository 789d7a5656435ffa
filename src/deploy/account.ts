import { type Cluster, DescribeClusterCommand, EKSClient, type EKSClientResolvedConfig } from '@aws-sdk/client-eks';
import { Connection } from '../cluster/client/connection.ts';
import { eksAccess } from '../cluster/client/eks.ts';
import { messageOf, SettingError } from '../errors.ts';
import type { Target } from './target.ts';

/** The configuration of every AWS client for one target. */
export interface Account {
  readonly region: string;
  readonly profile?: string;
  readonly credentials: EKSClientResolvedConfig['credentials'];
  readonly requestHandler: { readonly connectionTimeout: number; readonly socketTimeout: number };
}

/** Resolves the profile and the Region once, with the same variables as the CDK, so that both reach the same account. */
export async function accountOf(target: Omit<Target, 'settings'>): Promise<Account> {
  // The SDK is bundled, so a user cannot act on its warning that future releases drop Node.js 20.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  const { AWS_PROFILE, AWS_DEFAULT_PROFILE, AWS_REGION, AWS_DEFAULT_REGION } = process.env;
  const profile = target.profile || AWS_PROFILE || AWS_DEFAULT_PROFILE || undefined;
  const { config } = new EKSClient({ profile, region: target.region || AWS_REGION || AWS_DEFAULT_REGION || undefined });
  const region = await config.region().catch(() => {
    throw new SettingError('region', 'is not known: give it, or set AWS_REGION or the region of the profile');
  });
  await config.credentials().catch((error: unknown) => {
    throw new SettingError('profile', `${profile ?? 'the environment'} gives no credentials: ${messageOf(error)}`);
  });
  const requestHandler = { connectionTimeout: 10_000, socketTimeout: 30_000 };
  return { region, profile, credentials: config.credentials, requestHandler };
}

/** Reaches a fleet's cluster with no kubeconfig, as the IAM identity of its profile. */
export async function connectTo(target: Target): Promise<Connection> {
  const account = await accountOf(target);
  const { cluster: name } = target.settings;
  return connectToEks(account, name, await describeCluster(account, name));
}

export async function describeCluster(account: Account, name: string): Promise<Cluster> {
  const { cluster = {} } = await new EKSClient(account)
    .send(new DescribeClusterCommand({ name }))
    .catch((error: unknown) => {
      const place = `in ${account.region}${account.profile ? ` as profile ${account.profile}` : ''}`;
      throw new SettingError('cluster', `cannot describe ${name} ${place}: ${messageOf(error)}`);
    });
  return cluster;
}

/** Connects as the caller's own IAM identity, which may have no access to the cluster. */
export async function connectToEks(
  { region, credentials }: Account,
  name: string,
  cluster: Cluster,
): Promise<Connection> {
  const { accessKeyId, secretAccessKey, sessionToken } = await credentials();
  const { endpoint = '', certificateAuthority } = cluster;
  const access = eksAccess(
    { name, endpoint, certificateAuthority: certificateAuthority?.data ?? '' },
    {
      AWS_REGION: region,
      AWS_ACCESS_KEY_ID: accessKeyId,
      AWS_SECRET_ACCESS_KEY: secretAccessKey,
      AWS_SESSION_TOKEN: sessionToken,
    },
  );
  return new Connection(access);
}
