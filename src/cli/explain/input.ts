import { setFlagsFromString } from 'node:v8';
import { compile } from 'zod/mini';
import { compileSchemasWith } from '../../kube/schema.ts';
import { sizingOf } from '../../settings/sizing.ts';
import { openFiles } from '../../survey/open/files.ts';
import type { WantedObject } from '../../survey/open/wanted.ts';
import type { Source } from '../../survey/source.ts';
import { withPolicyAnnotations } from '../../survey/what-if.ts';
import type { Cluster } from '../cluster.ts';
import type { Show } from '../terminal.ts';
import type { InputFlags } from './input-flags.ts';

// These commands hold a whole cluster and make much garbage. By default V8 lets the old heap grow to four times what is
// in use, and on Node 24 adds up to 192 MiB of young heap.
setFlagsFromString('--heap-growing-percent=25');
setFlagsFromString('--semi-space-growth-factor=1');

interface Needs {
  readonly wanted?: WantedObject;
  readonly withPods?: boolean;
}

/** Opens what the flags name: a cluster, or files, where each kustomization is a source of its own. */
export async function openSources(flags: InputFlags, show: Show, needs: Needs = {}): Promise<Source[]> {
  const { filename: paths, exclude, namespace, allNamespaces } = flags;
  const { wanted } = needs;
  if (exclude?.includes('')) throw new Error('--exclude: the pattern is empty');
  if (paths) {
    const onProgress = (done: number, total: number): void => show(`Reading files: ${done} of ${total}`);
    const options = sizingOf(flags.settings);
    const sources = await openFiles({ paths, exclude, namespace, allNamespaces, wanted, onProgress, options });
    return sources.map((source) => withPolicyAnnotations(source, flags.whatIf ?? {}));
  }
  if (exclude) throw new Error('--exclude is for files: use it with -f');
  if (wanted && allNamespaces) throw new Error('--all-namespaces cannot be used with a name');
  // The Kubernetes client is slow to load, and files need none of it.
  const { connect } = await import('../cluster.ts');
  return [await openConnected(await connect(flags), flags, show, needs)];
}

export async function openConnected(
  cluster: Cluster,
  flags: InputFlags,
  show: Show,
  needs: Needs = {},
): Promise<Source> {
  const [{ TIMEOUT_MS }, { ClusterWriter }, { openCluster }] = await Promise.all([
    import('../cluster.ts'),
    import('../../cluster/client/writer.ts'),
    import('../../survey/open/cluster.ts'),
  ]);
  // Compiled schemas pay off here, because a cluster has thousands of pods to parse.
  compileSchemasWith(compile);
  const source = await openCluster(cluster.api, new ClusterWriter(cluster.connection), {
    ...needs,
    namespace: flags.allNamespaces ? undefined : (flags.namespace ?? cluster.namespace),
    deadline: Date.now() + TIMEOUT_MS,
    settings: flags.givenSettings,
    onProgress: (done, total) => show(`Reading the cluster: ${done} of ${total} lists`),
  });
  return withPolicyAnnotations({ ...source, cluster: cluster.connection.name }, flags.whatIf ?? {});
}
