import { ClusterError } from '../../errors.ts';
import type { Manifest } from '../../kube/manifest.ts';
import type { Selector } from '../../kube/selector.ts';
import { patchesOf } from '../../suggest/manifests.ts';
import { type Suggestions, suggest } from '../../suggest/suggest.ts';
import { planWrites } from '../../suggest/write/plan.ts';
import { Repository } from '../../suggest/write/repository.ts';
import { saveAll } from '../../suggest/write/text-file.ts';
import type { Source } from '../../survey/source.ts';
import { openConnected, openSources } from '../explain/input.ts';
import type { InputFlags } from '../explain/input-flags.ts';
import { print, printError, printJson, type Show, withProgress } from '../terminal.ts';
import { toYaml } from '../yaml.ts';
import { asMarkdown } from './markdown.ts';
import { toPrintedSuggestions } from './printed.ts';
import { printableDiff, remarksAsText, suggestionsAsText } from './text.ts';

export interface SuggestFlags {
  readonly output: 'text' | 'patch' | 'json' | 'markdown';
  readonly selector?: Selector;
  readonly write?: string;
  readonly dryRun?: boolean;
}

const SCALED_OBJECTS = { apiVersion: 'keda.sh/v1alpha1', kind: 'ScaledObject', plural: 'scaledobjects' };

/** Resolves with the exit status. */
export async function runSuggest(flags: SuggestFlags & InputFlags): Promise<number> {
  const { output, write, dryRun = false, exclude, filename } = flags;
  if (dryRun && write === undefined)
    throw new Error('--dry-run goes with --write: without that, nothing is changed anyway');
  const { found, plan } = await withProgress(async (show) => {
    const onProgress = (done: number, total: number): void => show(`Reading files: ${done} of ${total}`);
    const repository = write === undefined ? undefined : await Repository.open(write, { exclude, onProgress });
    const found = await suggestAll(repository && !filename ? { ...flags, exclude: undefined } : flags, show);
    return { found, plan: repository && (await planWrites(found, repository)) };
  });
  if (plan && !dryRun) await saveAll(plan.files);

  const printed = toPrintedSuggestions(found, plan, dryRun);
  if (output === 'json') printJson(printed);
  if (output === 'markdown') print(asMarkdown(printed));
  if (output === 'text') {
    print(suggestionsAsText(printed));
    if (printed.diff) process.stdout.write(`\n${printableDiff(printed.diff)}`);
  }
  if (output === 'patch') {
    process.stdout.write(toYaml(found.suggestions.flatMap(patchesOf)));
    printError(remarksAsText(printed));
  }
  return found.leftOut.some(({ code }) => code === 'error') ? 1 : 0;
}

async function suggestAll(flags: SuggestFlags & InputFlags, show: Show): Promise<Suggestions> {
  const [sources, scaledObjects] =
    flags.filename || flags.exclude ? [await openSources(flags, show), []] : await readCluster(flags, show);
  const onProgress = (done: number, total: number): void => show(`Sizing: ${done} of ${total} workloads`);
  return suggest(sources, { now: Date.now(), selector: flags.selector, scaledObjects, onProgress });
}

async function readCluster(flags: InputFlags, show: Show): Promise<[Source[], Manifest[]]> {
  // The Kubernetes client is slow to load, and files need none of it.
  const [{ connect }, { listObjects }] = await Promise.all([
    import('../cluster.ts'),
    import('../../cluster/readers/snapshot.ts'),
  ]);
  const cluster = await connect(flags);
  const source = await openConnected(cluster, flags, show, { withPods: true });
  // If ScaledObjects cannot be listed, the HPAs that KEDA generates still show which requests must not change.
  const scaledObjects = await listObjects(cluster.api, SCALED_OBJECTS, source.namespace, source.deadline).catch(
    (error: unknown) =>
      error instanceof ClusterError && ['not-found', 'forbidden'].includes(error.reason) ? [] : Promise.reject(error),
  );
  return [[source], scaledObjects];
}
