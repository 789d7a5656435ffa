import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { dirname, join, relative, resolve, sep } from 'node:path';
import picomatch from 'picomatch';
import { FileError } from '../errors.ts';
import { decode } from '../kube/yaml.ts';

const STANDARD_INPUT = '-';
export const STANDARD_INPUT_NAME = 'standard input';
export const MAX_FILE_BYTES = 16 * 1024 * 1024;

export interface FileEntry {
  readonly path: string;
  /** The user named this file, as opposed to a folder that holds it. */
  readonly named: boolean;
  /** Why it is not read as a manifest. */
  readonly skipped?: 'hidden' | 'extension' | 'linked-folder';
}

/** What a message calls the file at a path. */
export function fileNameOf(path: string): string {
  return path === STANDARD_INPUT ? STANDARD_INPUT_NAME : path;
}

const MANIFEST = /\.(?:ya?ml|json)$|(?:^|[/\\])Kustomization$/i;
const GENERATOR = /\.(?:(?:ya?ml|json)[._-][\w.-]+|tpl|tmpl|gotmpl|template|j2|jinja2?|jsonnet|libsonnet|cue)$/i;
const NEVER_ENTERED = new Set(['.git', 'node_modules']);

/** The files at a path, at any depth. An `exclude` glob matches the end of a path, with or without `root`. */
export async function filesAt(root: string, exclude: readonly string[]): Promise<FileEntry[]> {
  const isFolder =
    root !== STANDARD_INPUT &&
    (await stat(root).then(
      (stats) => stats.isDirectory(),
      (cause) => Promise.reject(new FileError(root, cause)),
    ));
  if (!isFolder) return [{ path: root, named: true }];

  const matches = exclusionBy(exclude);
  return walk(root, false, (path) => matches(path) || matches(relative(root, path)));
}

export function exclusionBy(exclude: readonly string[]): (path: string) => boolean {
  const patterns = exclude.map((each) => each.replace(/^\.\/|\/$/g, '')).flatMap((each) => [each, `**/${each}`]);
  const matches = picomatch(patterns, { dot: true });
  return (path) => matches(path.replaceAll(sep, '/'));
}

/** Is the path one of these folders, or below one? */
export function isWithin(path: string, folders: readonly string[]): boolean {
  return folders.some((folder) => join(resolve(path), sep).startsWith(join(resolve(folder), sep)));
}

/** The folders that hold a path, the innermost first. */
export function foldersAbove(path: string): string[] {
  return dirname(path) === path ? [] : [dirname(path), ...foldersAbove(dirname(path))];
}

async function walk(folder: string, inHidden: boolean, isExcluded: (path: string) => boolean): Promise<FileEntry[]> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => undefined);
  // Return an unreadable folder as a file. Reading it then fails too, and that error tells the user why.
  if (!entries) return [{ path: folder, named: false }];
  const found = entries
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .map(async (entry): Promise<FileEntry[]> => {
      const path = join(folder, entry.name);
      const hidden = inHidden || entry.name.startsWith('.');
      if (NEVER_ENTERED.has(entry.name) || isExcluded(path)) return [];
      if (entry.isDirectory()) return walk(path, hidden, isExcluded);
      const target = entry.isSymbolicLink() ? await stat(path).catch(() => undefined) : entry;
      if (target?.isDirectory()) return [{ path, named: false, skipped: 'linked-folder' }];
      return target?.isFile() === false ? [] : fileEntry(path, hidden);
    });
  return (await Promise.all(found)).flat();
}

function fileEntry(path: string, hidden: boolean): FileEntry[] {
  if (MANIFEST.test(path)) return [{ path, named: false, skipped: hidden ? 'hidden' : undefined }];
  return GENERATOR.test(path) ? [{ path, named: false, skipped: 'extension' }] : [];
}

export const readText = async (path: string): Promise<string> => decode(await readBounded(path));

export async function readBounded(path: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of (path === STANDARD_INPUT
    ? process.stdin
    : createReadStream(path)) as AsyncIterable<Buffer>) {
    bytes += chunk.length;
    if (bytes > MAX_FILE_BYTES) throw new RangeError(`it is larger than ${MAX_FILE_BYTES / 2 ** 20} MiB: split it`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
