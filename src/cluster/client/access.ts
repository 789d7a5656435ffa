import { delimiter } from 'node:path';
import { SettingError } from '../../errors.ts';
import { readSetting } from '../../settings/readers.ts';
import { Connection } from './connection.ts';
import { byDeadline } from './deadline.ts';

// Long enough for a credential plugin that makes the user sign in.
const PLUGIN_MS = 120_000;

/** Connects by kubeconfig files, and checks that they yield credentials. An error names `setting` as its source. */
export async function connectByKubeconfig(
  setting: string,
  files: readonly string[],
  context?: string,
): Promise<{ connection: Connection; namespace: string }> {
  // Loaded on demand: on EKS no function needs the client's kubeconfig code, and a cold start would pay for it.
  const { kubeconfigAccess } = await import('./kubeconfig.ts');
  const access = readSetting(setting, () => kubeconfigAccess(files, context));
  const connection = new Connection(access);
  await byDeadline(connection.session(), Date.now() + PLUGIN_MS, 'get credentials').catch((error: unknown) => {
    throw new SettingError(setting, error);
  });
  return { connection, namespace: access.namespace };
}

export function splitPaths(list: string): string[] {
  return list.split(delimiter).filter(Boolean);
}
