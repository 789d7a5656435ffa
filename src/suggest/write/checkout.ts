import { existsSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { addTo } from '../../kube/groups.ts';
import { type FileEntry, readText } from '../../offline/files.ts';
import { isKustomization, type Kustomization, Kustomizations, realPathOf } from '../../offline/kustomizations.ts';

// An overlay, a Flux Kustomization or an Argo CD Application anywhere in the git checkout may use a file that we edit.

const GITOPS_GROUP = /kustomize\.toolkit\.fluxcd\.io\/|argoproj\.io\//;

/** The root of the git checkout that holds a folder. */
export function checkoutOf(folder: string): string | undefined {
  if (existsSync(join(folder, '.git'))) return relative('.', folder) || '.';
  const parent = resolve(folder, '..');
  return parent === resolve(folder) ? undefined : checkoutOf(parent);
}

export async function mentionsGitOps(entries: readonly FileEntry[]): Promise<boolean> {
  for (const { path, skipped } of entries)
    if (!skipped && GITOPS_GROUP.test(await readText(path).catch(() => ''))) return true;
  return false;
}

/** The folders of the overlays that use each file, by its real path. */
export async function overlaysByFile(entries: readonly FileEntry[]): Promise<Map<string, string[]>> {
  const reader = new Kustomizations();
  const all: Kustomization[] = [];
  for (const { path } of entries) if (isKustomization(path)) all.push(await reader.read(path));
  const includers = new Map<string, Kustomization[]>();
  for (const each of all) for (const file of [...each.files].slice(1)) addTo(includers, file, each);

  // A base whose namespace differs from its overlay's may also be applied by itself, so it counts as an overlay.
  const overlays = all.filter(
    ({ file, namespace }) =>
      includers.get(resolve(file))?.some((other) => namespace && other.namespace && other.namespace !== namespace) ??
      true,
  );
  const byFile = new Map<string, string[]>();
  for (const { file, files } of overlays)
    for (const real of new Set(await Promise.all([...files].map(realPathOf))))
      addTo(byFile, real, relative('.', dirname(file)) || '.');
  return byFile;
}
