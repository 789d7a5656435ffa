import { readFileSync } from 'node:fs';
import type { RequestOptions } from 'node:https';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import type { Cluster, User } from '@kubernetes/client-node/dist/config_types.js';
import { messageOf } from '../../errors.ts';
import type { ClusterAccess, Credentials } from './connection.ts';
import { type KubeconfigFile, type KubeconfigUser, readKubeconfig, toHeaderBytes } from './kubeconfig-file.ts';

export interface KubeconfigAccess extends ClusterAccess {
  /** The namespace of the kubeconfig's context. */
  readonly namespace: string;
}

/** Merges the files as kubectl does. With none, it uses the pod's service account. */
export function kubeconfigAccess(files: readonly string[], context?: string): KubeconfigAccess {
  let config = load(files, context);
  return {
    server: config.getCurrentCluster()?.server ?? '',
    name: config.getCurrentCluster()?.name,
    namespace: config.getContextObject(config.currentContext)?.namespace?.trim() || 'default',
    credentials: async (rejected) => {
      // Loading again drops an exec plugin's cached token, and picks up one that was replaced in the file.
      if (rejected) config = load(files, context);
      return credentialsOf(config);
    },
  };
}

async function credentialsOf(config: KubeConfig): Promise<Credentials> {
  const options: RequestOptions = {};
  await config.applyToHTTPSOptions(options).catch((cause: unknown) => {
    const { command, installHint } = config.getCurrentUser()?.exec ?? {};
    if (!command) throw cause;
    const hint = (cause as NodeJS.ErrnoException).code === 'ENOENT' && installHint ? ` (${installHint})` : '';
    throw new Error(
      `the credential plugin ${command} failed: ${messageOf(cause).trim() || 'it did not say why'}${hint}`,
      { cause },
    );
  });
  const { ca, cert, key, servername, rejectUnauthorized = true, auth, agent } = options;
  const user: KubeconfigUser | null = config.getCurrentUser();
  const fromClient = Object.entries(options.headers ?? {}).map(([name, value]) => [
    name,
    toHeaderBytes(String(value).trim()),
  ]);
  const headers: Record<string, string | string[]> = { ...Object.fromEntries(fromClient), ...user?.impersonation };
  if (auth) headers.Authorization = `Basic ${Buffer.from(auth).toString('base64')}`;
  const proxied = config.getCurrentCluster()?.proxyUrl && typeof agent === 'object';
  return { headers, tls: { ca, cert, key, servername, rejectUnauthorized }, agent: proxied ? agent : undefined };
}

function load(files: readonly string[], context: string | undefined): KubeConfig {
  const config = new KubeConfig();
  if (files.length === 0) {
    if (!process.env.KUBERNETES_SERVICE_HOST) throw new Error('none was given, and this is not a pod in a cluster');
    config.loadFromCluster();
    return config;
  }
  const parts = files.map(readKubeconfig);
  const name = context ?? parts.find((part) => part.currentContext)?.currentContext;
  if (!name) throw new Error(`${files.join(', ')} has no current-context`);
  const current = parts.flatMap((part) => part.contexts).find((each) => each.name === name);
  if (!current) throw new Error(`${files.join(', ')} has no context named "${name}"`);
  const cluster = parts.flatMap((part) => part.clusters).find((each) => each.name === current.cluster);
  if (!cluster) throw new Error(`context "${name}" names a cluster "${current.cluster}" that is not there`);
  if (!/^https?:\/\//.test(cluster.server) || !URL.canParse(cluster.server)) {
    throw new Error(`the server of cluster "${cluster.name}" is not an https:// URL`);
  }
  const user = current.user ? userNamed(parts, current.user, name) : undefined;

  config.loadFromOptions({
    currentContext: name,
    // The client applies no CA without a user, and refuses `kubectl proxy`'s plain HTTP unless TLS is unchecked.
    contexts: [{ ...current, user: user?.name ?? 'anonymous' }],
    users: [user ? withExecInfo(user, cluster) : { name: 'anonymous' }],
    clusters: [{ ...cluster, skipTLSVerify: cluster.skipTLSVerify || cluster.server.startsWith('http:') }],
  });
  return config;
}

function userNamed(parts: readonly KubeconfigFile[], name: string, context: string): KubeconfigUser {
  const user = parts.flatMap((part) => part.users).find((each) => each.name === name);
  if (!user) throw new Error(`context "${context}" names a user "${name}" that is not there`);
  if (!user.impersonateUser && Object.keys(user.impersonation ?? {}).length > 0) {
    throw new Error(`user "${name}" has as-groups, as-uid or as-user-extra, and no "as" to name whom it acts as`);
  }
  return user;
}

/** Sets KUBERNETES_EXEC_INFO as kubectl does. It names the API version, and some credential plugins require it. */
function withExecInfo(user: User, { server, caData, caFile, tlsServerName, skipTLSVerify, proxyUrl }: Cluster): User {
  if (!user.exec) return user;
  const cluster = user.exec.provideClusterInfo && {
    server,
    'certificate-authority-data': caData ?? (caFile && readFileSync(caFile, 'base64')),
    'tls-server-name': tlsServerName,
    'insecure-skip-tls-verify': skipTLSVerify || undefined,
    'proxy-url': proxyUrl,
  };
  const info = {
    kind: 'ExecCredential',
    apiVersion: user.exec.apiVersion,
    spec: { cluster: cluster || undefined, interactive: false },
  };
  const env = [...(user.exec.env ?? []), { name: 'KUBERNETES_EXEC_INFO', value: JSON.stringify(info) }];
  return { ...user, exec: { ...user.exec, env } };
}
