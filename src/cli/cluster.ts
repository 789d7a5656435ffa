import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { connectByKubeconfig, splitPaths } from '../cluster/client/access.ts';
import { ApiReads } from '../cluster/client/api.ts';
import type { Connection } from '../cluster/client/connection.ts';
import type { ClusterFlags } from './options.ts';

export interface Cluster {
  readonly connection: Connection;
  readonly api: ApiReads;
  /** The namespace of the kubeconfig's context. */
  readonly namespace: string;
}

/** The time that a command allows for reading the cluster. */
export const TIMEOUT_MS = 120_000;

/** Finds a kubeconfig where kubectl would, and failing that uses the pod's service account. */
export async function connect({ kubeconfig, context }: ClusterFlags): Promise<Cluster> {
  const { KUBECONFIG } = process.env;
  const usual = KUBECONFIG ? splitPaths(KUBECONFIG) : [join(homedir(), '.kube', 'config')];
  const found = usual.filter((file) => existsSync(file));
  const files = kubeconfig ? [kubeconfig] : found.length === 0 && KUBECONFIG ? usual : found;
  const setting = !kubeconfig && KUBECONFIG ? 'KUBECONFIG' : '--kubeconfig';
  const { connection, namespace } = await connectByKubeconfig(setting, files, context);
  return clusterAt(connection, namespace);
}

export function clusterAt(connection: Connection, namespace = 'default'): Cluster {
  return { connection, namespace, api: new ApiReads(connection, { qps: 200, burst: 300 }) };
}
