import { existsSync, statSync } from 'node:fs';
import { basename, isAbsolute, join, relative, resolve } from 'node:path';
import { groupsOf } from '../../kube/groups.ts';
import { foldersAbove, isWithin, STANDARD_INPUT_NAME } from '../files.ts';
import type { Location } from '../input.ts';
import { hasPlaceholder } from '../templates.ts';
import type { Delivery } from './delivery.ts';
import { BOOTSTRAP_SOURCE } from './flux.ts';

// A delivery's path starts at the root of a repository, and no file says where that is on disk, or whether it is the
// repository at hand. So a path counts as ours if it exists below one of the folders above the file that names it.

/** Finds a repository path on disk. The result is absolute only if `location` is, and else relative to the cwd. */
export function findFolder(path: string, location: Location | undefined, roots: readonly string[]): string | undefined {
  if (!location || location.file === STANDARD_INPUT_NAME) return undefined;
  const above = foldersAbove(resolve(location.file));
  const checkout = above.findIndex((folder) => existsSync(join(folder, '.git')));
  const bases = checkout >= 0 ? above.slice(0, checkout + 1) : above.filter((folder) => isWithin(folder, roots));
  // The outermost is the likeliest root, but an OCI artifact may hold only a part of the repository.
  const found = bases
    .map((base) => join(base, join('/', path)))
    .map((folder) => resolve(folder))
    .findLast((folder) => isWithin(folder, roots) && existsSync(folder) && statSync(folder).isDirectory());
  return found && (isAbsolute(location.file) ? found : relative('.', found) || '.');
}

/** The folder of each delivery whose path is in the files. */
export function foldersOf(deliveries: readonly Delivery[], roots: readonly string[]): Map<Delivery, string> {
  const found = deliveries.flatMap((delivery): Found[] => {
    const folder = delivery.path !== undefined && findFolder(delivery.path, delivery.location, roots);
    return folder ? [[delivery, folder]] : [];
  });
  // The root path exists in every repository, so it counts only if the delivery's source is known to be this one.
  const ours = new Set(found.filter(([{ path = '' }]) => /[^./]/.test(path)).map(([{ source }]) => source));
  const local = found.filter(([{ source }]) => ours.has(source) || source === BOOTSTRAP_SOURCE);
  return new Map(groupsOf(local, rootOf).flatMap(withoutOtherRepositories));
}

type Found = [delivery: Delivery, folder: string];

const rootOf = ([{ path = '' }, folder]: Found): string => resolve(folder, relative(join('/', path), '/'));

/** Drops deliveries from other repositories that have the same paths. Ours is taken to be the one named most often. */
function withoutOtherRepositories(found: readonly Found[]): Found[] {
  const hasUrl = ([{ source }]: Found): boolean => source.includes('/') && !hasPlaceholder(source);
  // A repository's SSH, HTTPS and mirror URLs differ, so compare only their last segment.
  const repositories = groupsOf(found.filter(hasUrl), ([{ source }]) => basename(source).toLowerCase());
  const most = Math.max(...repositories.map(({ length }) => length));
  return [...found.filter((each) => !hasUrl(each)), ...repositories.filter(({ length }) => length === most).flat()];
}
