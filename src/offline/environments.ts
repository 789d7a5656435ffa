import { resolve, sep } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { groupsOf } from '../kube/groups.ts';
import type { Build } from './builds.ts';
import { foldersAbove } from './files.ts';
import type { InputFinding, Located } from './input.ts';
import { affectsSizes } from './kinds.ts';
import { qualifiedNameOf } from './unseen.ts';

/**
 * Plain files such as `dev/shop.yaml` and `prod/shop.yaml` may give one object different contents. Nobody applies both
 * to one cluster, so each such folder becomes a build of its own.
 */
export function splitByEnvironment(build: Build): Build[] {
  if (build.top || build.delivery) return [build];
  const found = build.objects.filter(({ object, location }) => affectsSizes(object) && location && !location.named);
  const differing = groupsOf(found, ({ object }) => qualifiedNameOf(object)).filter(([first, ...others]) =>
    others.some(({ object }) => !isDeepStrictEqual(object, first.object)),
  );
  const folders = parallelFoldersOf(
    differing.map((group) => group.map(({ location }) => ({ file: location?.file ?? '' }))),
  );
  if (folders.length === 0) return [build];

  const innermost = innermostOf(folders);
  const folderOf = ({ location }: Located): string | undefined => location && innermost(location.file);
  const note: InputFinding = {
    code: 'assumed',
    message: `${folders.join(', ')} define the same objects differently, so each is checked apart and all are counted: for one cluster's figures, give -f its folder`,
  };
  const parts = groupsOf(build.objects, folderOf).map(
    (objects): Build => ({ objects, findings: [], kustomization: folderOf(objects[0]) }),
  );
  return [{ ...build, objects: [], findings: [...build.findings, note] }, ...parts];
}

/** The folders, such as `dev` and `prod`, that are the only difference between a group's paths. Outermost first. */
export function parallelFoldersOf(groups: readonly (readonly { readonly file: string }[])[]): string[] {
  const pairs = groups.flatMap(([first, ...others]) =>
    others.map((other) => parallelFolders(first?.file ?? '', other.file)),
  );
  return [...new Set(pairs.flat())].sort();
}

/** Finds the innermost of these folders that holds a file. */
export function innermostOf(folders: readonly string[]): (file: string) => string | undefined {
  const byPath = new Map(folders.map((folder) => [resolve(folder), folder]));
  return (file) => foldersAbove(resolve(file)).flatMap((folder) => byPath.get(folder) ?? [])[0];
}

function parallelFolders(a: string, b: string): string[] {
  const [first, second] = [a.split(sep), b.split(sep)];
  const [depth, ...others] = [...first.keys()].filter((index) => first[index] !== second[index]);
  if (first.length !== second.length || depth === undefined || depth === first.length - 1 || others.length > 0)
    return [];
  return [first, second].map((steps) => steps.slice(0, depth + 1).join(sep));
}
