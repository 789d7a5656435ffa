import { connectByKubeconfig, splitPaths } from '../cluster/client/access.ts';
import { toPem } from '../cluster/client/certificates.ts';
import { Connection } from '../cluster/client/connection.ts';
import { eksAccess } from '../cluster/client/eks.ts';
import { SettingError } from '../errors.ts';
import { type Environment, required } from '../settings/environment.ts';
import { toEndpoint } from '../settings/readers.ts';

/** How a Lambda function reaches its cluster: by `KUBECONFIG` if that is set, else as its role on EKS. */
export async function connectByEnvironment(env: Environment): Promise<Connection> {
  if (env.KUBECONFIG) return (await connectByKubeconfig('KUBECONFIG', splitPaths(env.KUBECONFIG))).connection;
  if (!env.CLUSTER_NAME) throw new SettingError('CLUSTER_NAME', 'must be set, or else KUBECONFIG');
  const cluster = {
    name: env.CLUSTER_NAME,
    endpoint: required(env, 'CLUSTER_ENDPOINT', toEndpoint),
    certificateAuthority: required(env, 'CLUSTER_CA', toPem),
  };
  return new Connection(eksAccess(cluster, env));
}
