import { dirname, resolve } from 'node:path';
import { isObject } from '../kube/schema.ts';
import { fieldAt, listAt } from '../kube/template.ts';
import { parseYaml } from '../kube/yaml.ts';
import { readText } from './files.ts';
import { typeFinding } from './kinds.ts';
import { isKustomization, type Kustomization } from './kustomizations.ts';
import { REMOTE, referencesIn } from './references.ts';

/** Texts that replace the contents of files, by their absolute paths. */
export type Texts = ReadonlyMap<string, string>;

const GENERATORS = ['configMapGenerator', 'secretGenerator'];

/**
 * Each kustomization's file, rewritten so that Kustomize builds only the local objects. URLs, charts and generators only
 * add objects, so the local ones come out the same. But Kustomize fails on a patch, a count of replicas or a merged
 * ConfigMap that is for an absent object, and so those are rewritten too.
 */
export async function withoutExternals(
  { files, patches: patchFiles, externals }: Kustomization,
  texts: Texts = new Map(),
): Promise<Texts> {
  const documents = new Map<string, unknown[]>();
  for (const file of files) {
    const text = texts.get(file) ?? (await readText(file));
    documents.set(file, isKustomization(file) || patchFiles.has(file) ? parseYaml(text) : parseIfYaml(text));
  }
  const isExternal = (entry: unknown): boolean => externals.some(({ name }) => name === entry);
  const mayBeLocal = localNameTest([...documents].flatMap(([file, each]) => (patchFiles.has(file) ? [] : each)));

  const rewritten = new Map(texts);
  for (const [file, [written]] of documents) {
    if (!isKustomization(file) || !isObject(written)) continue;
    const { helmCharts, helmChartInflationGenerator, patchesStrategicMerge, ...own } = written;
    const keep = (field: string, test: (entry: unknown) => boolean): void => {
      own[field] = listAt(own, field).filter(test);
    };
    for (const field of ['resources', 'bases', 'generators']) keep(field, (entry) => !isExternal(entry));
    keep('replicas', mayBeLocal);
    for (const field of GENERATORS) keep(field, (entry) => !isMerged(entry) || mayBeLocal(entry));

    const read = (pathOrText: unknown): unknown[] =>
      documents.get(resolve(dirname(file), String(pathOrText))) ?? parseYaml(String(pathOrText));
    own.patches = [
      ...listAt(written, 'patchesStrategicMerge').flatMap((patch) => withTargets(read(patch))),
      ...listAt(written, 'patches').flatMap((entry) =>
        isObject(entry) && !entry.target ? withTargets(read(entry.path ?? entry.patch), entry.options) : [entry],
      ),
    ];
    if (referencesIn([own]).some(({ name }) => REMOTE.test(name))) throw new Error(`${file} still names a URL`);
    rewritten.set(file, JSON.stringify(own));
  }
  return rewritten;
}

/** Ignores syntax errors, because a configMapGenerator's file may hold anything. */
function parseIfYaml(text: string): unknown[] {
  try {
    return parseYaml(text);
  } catch {
    return [];
  }
}

const isMerged = (generator: unknown): boolean => /^(?:merge|replace)$/.test(String(fieldAt(generator, 'behavior')));

/** Could an entry's `name` be that of a local object, to which a base may have added a prefix or a suffix? */
function localNameTest(documents: readonly unknown[]): (entry: unknown) => boolean {
  const generators = documents.flatMap((each) => GENERATORS.flatMap((field) => listAt(each, field)));
  const scalableOrData = /^(?:Deployment|StatefulSet|ReplicaSet|ReplicationController|ConfigMap|Secret)$/;
  const names = [
    ...documents
      .filter((each) => scalableOrData.test(String(fieldAt(each, 'kind'))))
      .map((each) => fieldAt(each, 'metadata.name')),
    ...generators.filter((each) => !isMerged(each)).map((each) => fieldAt(each, 'name')),
  ];
  const isRenamed = documents.some((each) => fieldAt(each, 'namePrefix') ?? fieldAt(each, 'nameSuffix'));
  return (entry) => {
    const wanted = String(fieldAt(entry, 'name'));
    return names.some((name) => (isRenamed ? wanted.includes(String(name)) : wanted === name));
  };
}

/** Gives each strategic merge patch a `target`, because Kustomize then allows it to match no object. */
function withTargets(patches: readonly unknown[], options?: unknown): object[] {
  return patches.filter(isObject).map((patch) => {
    const misspelt = typeFinding({ apiVersion: String(patch.apiVersion), kind: String(patch.kind) });
    if (misspelt?.code === 'unknown-kind') throw new Error(`a patch fails (${misspelt.message})`);
    const [name, namespace] = [fieldAt(patch, 'metadata.name'), fieldAt(patch, 'metadata.namespace')];
    return { patch: JSON.stringify(patch), options, target: { kind: patch.kind, name, namespace } };
  });
}
