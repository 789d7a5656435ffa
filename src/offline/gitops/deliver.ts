import { existsSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import picomatch from 'picomatch';
import type { Manifest } from '../../kube/manifest.ts';
import { isObject } from '../../kube/schema.ts';
import { isCore, listAt } from '../../kube/template.ts';
import { parseYaml } from '../../kube/yaml.ts';
import type { Build, Builder } from '../builds.ts';
import { type FileEntry, readText } from '../files.ts';
import { type InputFinding, joined, type Located } from '../input.ts';
import { isKustomization, kustomizationIn } from '../kustomizations.ts';
import { hasPlaceholder } from '../templates.ts';
import { ANY_NAMESPACE } from '../unseen.ts';
import type { Delivery, DeliverySettings } from './delivery.ts';
import { withVariables } from './variables.ts';

/** The objects that Flux or Argo CD applies from a folder. */
export async function deliver(delivery: Delivery, folder: string, builder: Builder): Promise<Build[]> {
  const builds = await buildFolder(delivery, folder, builder);
  return builds.map((build) => asDelivered(build, delivery, build.kustomization ?? folder));
}

async function buildFolder({ settings, location }: Delivery, folder: string, builder: Builder): Promise<Build[]> {
  const hasEdits = Object.keys(editsIn(settings, folder)).length > 0;
  const buildEdited = async (file: string, text: string): Promise<Build> => {
    const build = await builder.build(file, kustomizationAsDelivered(text, settings, folder));
    const findings = build.findings.map((each) => (each.code === 'not-built' ? { ...each, location } : each));
    return { ...build, findings };
  };

  const own = await kustomizationIn(folder);
  if (own) {
    // If the kustomization cannot be parsed, build it unedited, so that the build reports why.
    const build =
      hasEdits &&
      (await readText(own)
        .then((text) => buildEdited(own, text))
        .catch(() => undefined));
    return [build || (await builder.build(own))];
  }
  const entries = contentsOf(folder, await builder.filesAt(folder), settings);
  if (hasEdits && settings.generatesKustomization) {
    const resources = entries.map(({ path }) => relative(folder, isKustomization(path) ? dirname(path) : path));
    return [await buildEdited(join(folder, 'kustomization.yaml'), JSON.stringify({ resources }))];
  }
  const builds: Build[] = [];
  const plain = [];
  for (const entry of entries) {
    if (isKustomization(entry.path)) builds.push(await builder.build(entry.path));
    else plain.push(await builder.read(entry));
  }
  return [{ ...joined(plain), plainFiles: plain.map(({ path }) => resolve(path)) }, ...builds];
}

/** The manifests under a folder. A subfolder that has a kustomization is represented by that file alone. */
function contentsOf(
  folder: string,
  all: readonly FileEntry[],
  { files: { recurse, include, exclude }, generatesKustomization }: DeliverySettings,
): FileEntry[] {
  const entries = all.filter(({ skipped }) => !skipped);
  const ownedFolders = new Set(
    entries
      .filter(({ path }) => isKustomization(path) || basename(path) === 'Chart.yaml')
      .map(({ path }) => dirname(path)),
  );
  const isOwned = (path: string): boolean =>
    relative(folder, path) !== '' && (ownedFolders.has(path) || isOwned(dirname(path)));
  // Argo CD's wildcards match across folders.
  const matches = (pattern: string, path: string): boolean => picomatch.isMatch(path, pattern, { bash: true });
  return entries.filter(({ path }) => {
    const name = relative(folder, path).replaceAll(sep, '/');
    if (!recurse && name.includes('/')) return false;
    const isMatched = (!include || matches(include, name)) && !(exclude && matches(exclude, name));
    // With `include`, Argo CD selects files by the patterns alone, even in a subfolder that has a kustomization.
    if (include && !generatesKustomization) return isMatched && !isKustomization(path);
    if (isKustomization(path)) return !isOwned(dirname(dirname(path))) && !(exclude && matches(exclude, name));
    return isMatched && !isOwned(dirname(path));
  });
}

/** The text of a folder's kustomization, with the fields that Flux or Argo CD adds to it. */
export function kustomizationAsDelivered(text: string, settings: DeliverySettings, folder: string): string {
  const kustomization = parseYaml(text).find(isObject) ?? {};
  for (const [field, edit] of Object.entries(editsIn(settings, folder)))
    kustomization[field] = merge(kustomization[field], edit);
  return JSON.stringify(kustomization);
}

/** The non-empty fields that Flux or Argo CD adds to the folder's kustomization. */
function editsIn({ edits, ignoreMissingComponents }: DeliverySettings, folder: string): Record<string, unknown> {
  const components = listAt(edits, 'components').filter(
    (path) => !ignoreMissingComponents || existsSync(resolve(folder, String(path))),
  );
  const isSet = (value: unknown): boolean => Object.keys(value ?? {}).length > 0;
  return Object.fromEntries(Object.entries({ ...edits, components }).filter(([, value]) => isSet(value)));
}

/** A list is added to, a mapping is merged, and anything else is replaced. */
function merge(own: unknown, edit: unknown): unknown {
  if (Array.isArray(own) && Array.isArray(edit)) return [...new Set([...own, ...edit])];
  return isObject(own) && isObject(edit) ? { ...own, ...edit } : edit;
}

/** The namespace that a delivery applies its objects to, or `ANY_NAMESPACE` if the files do not say. */
export function destinationOf({ namespace, defaultNamespace }: DeliverySettings): string {
  return known(namespace) ?? known(defaultNamespace) ?? ANY_NAMESPACE;
}

const known = (text: string | undefined): string | undefined => (text && !hasPlaceholder(text) ? text : undefined);

/** Sets the namespace, common metadata and variables, as Flux or Argo CD does after a build. */
export function asDelivered(build: Build, delivery: Delivery, folder?: string): Build {
  const { settings } = delivery;
  const place = (located: readonly Located[]): Located[] =>
    located.map(({ object, location }) => ({ location, object: placed(object, settings) }));
  const namespacesOf = (own: readonly string[]): string[] =>
    own.map((each) => known(settings.namespace) ?? (each || destinationOf(settings)));
  const findings = build.findings.map((each) => ({
    ...each,
    namespaces: each.namespaces && namespacesOf(each.namespaces),
  }));
  const objects = place([...createdNamespace(delivery), ...build.objects]);
  return {
    ...build,
    ...withVariables({ objects, findings: [...findings, ...unknownNamespace(delivery)] }, settings.variables),
    unbuilt: withVariables({ objects: place(build.unbuilt ?? []), findings: [] }, settings.variables).objects,
    cluster: settings.cluster,
    delivery: folder ? { ...delivery, folder } : undefined,
  };
}

function placed(object: Manifest, { namespace, defaultNamespace, commonMetadata }: DeliverySettings): Manifest {
  const own = object.metadata;
  const where = isCore(object, 'Namespace')
    ? { name: known(namespace) ?? own.name }
    : { namespace: known(namespace) ?? (own.namespace || known(defaultNamespace)) };
  const common = (['labels', 'annotations'] as const)
    .filter((map) => commonMetadata?.[map])
    .map((map) => [map, { ...own[map], ...commonMetadata?.[map] }]);
  return { ...object, metadata: { ...own, ...where, ...Object.fromEntries(common) } };
}

/** The Namespace that Argo CD creates from `managedNamespaceMetadata`. A manifest of that Namespace replaces it. */
function createdNamespace({ settings: { defaultNamespace, namespaceMetadata }, location }: Delivery): Located[] {
  const name = known(defaultNamespace);
  const object = { apiVersion: 'v1', kind: 'Namespace', metadata: { ...namespaceMetadata, name } } as Manifest;
  return name && namespaceMetadata ? [{ object, location }] : [];
}

function unknownNamespace({ name, location, settings }: Delivery): InputFinding[] {
  const namespace = settings.namespace ?? settings.defaultNamespace;
  const message = `${name} applies to the namespace ${namespace}, which the files do not tell, so its objects stay where they are written`;
  return hasPlaceholder(namespace) ? [{ code: 'assumed', message, location }] : [];
}
