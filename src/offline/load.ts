import { basename, dirname, resolve } from 'node:path';
import * as z from 'zod/mini';
import { FileError, messageOf } from '../errors.ts';
import { check, optional } from '../kube/schema.ts';
import { type FileEntry, fileNameOf, filesAt, readBounded } from './files.ts';
import { atLine, type Input, type InputProblem, nameAsWritten, placeOf } from './input.ts';
import { mayHoldWorkload } from './kinds.ts';
import { decode, parseManifests } from './parse.ts';
import { parseDocument } from './yaml.ts';

export interface LoadOptions {
  /** Globs of what to leave out of folders. */
  readonly exclude?: readonly string[];
  readonly onProgress?: (done: number, total: number) => void;
}

/**
 * The objects in files, in folders at any depth, and for `-`, on standard input. It rejects for a file that was asked
 * for by name and cannot be parsed. One in a folder is among the problems.
 */
export async function loadManifests(
  paths: readonly string[],
  { exclude = [], onProgress }: LoadOptions = {},
): Promise<Input> {
  const entries = (await Promise.all(paths.map((path) => filesAt(path, exclude)))).flat();
  const files: [FileEntry, Input][] = [];
  const patches = new Set<string>();
  for (const entry of entries) {
    onProgress?.(files.length, entries.length);
    const input = await readEntry(entry, patches);
    const fatal = input.problems.find(({ code }) => entry.named && UNPARSED.includes(code));
    if (fatal?.location)
      throw new FileError(fatal.code === 'syntax' ? placeOf(fatal.location) : fatal.location.file, fatal.message);
    files.push([entry, input]);
  }
  const inputs = files.map(([{ path, named }, input]) =>
    !named && patches.has(resolve(path)) ? asPatch(path, input) : input,
  );
  return { objects: inputs.flatMap(({ objects }) => objects), problems: inputs.flatMap(({ problems }) => problems) };
}

const UNPARSED: readonly InputProblem['code'][] = ['unreadable-file', 'undecodable', 'syntax'];

const PASSED_OVER = {
  hidden: 'it is hidden, or in a hidden folder: name it with -f to have it read',
  extension: 'its name does not end in .yaml, .yml or .json: render it, or name it with -f',
  'linked-folder': 'it is a link to a folder: name it with -f to have it read',
} as const;

/** Adds to `patches` the files that a kustomization applies as such. */
async function readEntry({ path, named, passedOver }: FileEntry, patches: Set<string>): Promise<Input> {
  const file = fileNameOf(path);
  const only = (code: InputProblem['code'], message: string): Input => ({
    objects: [],
    problems: [{ code, message, location: atLine(file, named) }],
  });
  if (passedOver === 'linked-folder') return only('not-read', PASSED_OVER[passedOver]);
  let text: string;
  try {
    text = decode(await readBounded(path));
  } catch (error) {
    return passedOver ? only('not-read', PASSED_OVER[passedOver]) : only('unreadable-file', messageOf(error));
  }
  const nothing = { objects: [], problems: [] };
  if (passedOver) return mayHoldWorkload(text) ? only('not-read', PASSED_OVER[passedOver]) : nothing;

  const input = parseManifests(file, text, named);
  if (/^kustomization\.ya?ml$/i.test(basename(path)))
    for (const patch of patchesIn(text)) patches.add(resolve(dirname(path), patch));
  return input;
}

const kustomization = z.object({
  patches: optional(z.array(z.union([z.string(), z.object({ path: optional(z.string()) })]))),
  patchesStrategicMerge: optional(z.array(z.string())),
});

function patchesIn(text: string): string[] {
  try {
    const parsed = check(kustomization, parseDocument({ text, firstLine: 1 }).find(Boolean));
    const { patches = [], patchesStrategicMerge = [] } = 'value' in parsed ? parsed.value : {};
    return [
      ...patchesStrategicMerge,
      ...patches.flatMap((each) => (typeof each === 'string' ? each : (each.path ?? []))),
    ];
  } catch {
    // The file's own problem says that it cannot be parsed.
    return [];
  }
}

function asPatch(file: string, { objects }: Input): Input {
  const patch = { code: 'patch', message: 'it is a patch: pipe `kustomize build` to -f - to have it applied' } as const;
  const problems = objects.map(({ object, location }) => ({ ...patch, location, leftOut: nameAsWritten(object) }));
  return { objects: [], problems: problems.length > 0 ? problems : [{ ...patch, location: atLine(file, false) }] };
}
