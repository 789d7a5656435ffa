import { basename } from 'node:path';
import { FileError, messageOf } from '../errors.ts';
import { type FileEntry, fileNameOf, readText } from './files.ts';
import { atLine, type Input, type InputFinding, placeOf } from './input.ts';
import { mayHoldVpa, mayHoldWorkload } from './kinds.ts';
import { isKustomization } from './kustomizations.ts';
import { parseManifests } from './parse.ts';

/** One file, as it is written. */
export interface ReadFile extends FileEntry, Input {
  readonly mentions?: 'vpa' | 'workload';
}

const UNPARSED: readonly InputFinding['code'][] = ['unreadable-file', 'undecodable', 'syntax'];

const WHY_SKIPPED = {
  hidden: 'it is hidden, or in a hidden folder: name it with -f to have it read',
  extension: 'its name does not end in .yaml, .yml or .json: render it, or name it with -f',
  'linked-folder': 'it is a link to a folder: name it with -f to have it read',
} as const;

const MISCASED = 'Kustomize ignores a file of that name, if letter case matters: name it kustomization.yaml';
const NEEDS_RENDERING = 'another program makes manifests from it: render it, and pipe the result to -f -';

/** Jsonnet, Helmfile and Rancher Fleet install workloads from files that name no Kubernetes kind. */
function isForAnotherProgram(path: string, text: string): boolean {
  if (/\.jsonnet$|(?:^|[/\\])helmfile\.(?:ya?ml|d[/\\])/.test(path)) return true;
  return /(?:^|[/\\])fleet\.ya?ml$/.test(path) && /^helm:/m.test(text);
}

/** Rejects if a file that the user named cannot be parsed. For a file found in a folder, that is only a finding. */
export async function readFile(entry: FileEntry): Promise<ReadFile> {
  const read = await readEntry(entry);
  const fatal = read.findings.find(({ code }) => entry.named && UNPARSED.includes(code));
  if (fatal?.location)
    throw new FileError(fatal.code === 'syntax' ? placeOf(fatal.location) : fatal.location.file, fatal.message);
  return { ...entry, ...read };
}

async function readEntry({ path, named, skipped }: FileEntry): Promise<Omit<ReadFile, keyof FileEntry>> {
  const file = fileNameOf(path);
  const only = (code: InputFinding['code'], message: string, isProgramInput?: boolean): Input => ({
    objects: [],
    findings: [
      {
        code,
        message,
        isProgramInput,
        location: atLine(file, named),
        unparsed: skipped === 'hidden' ? 'other' : 'workload',
      },
    ],
  });
  if (skipped === 'linked-folder') return only('not-read', WHY_SKIPPED[skipped]);
  let text: string;
  try {
    text = await readText(path);
  } catch (error) {
    return skipped ? only('not-read', WHY_SKIPPED[skipped]) : only('unreadable-file', messageOf(error));
  }
  if (!named && skipped !== 'hidden' && isForAnotherProgram(path, text)) return only('not-read', NEEDS_RENDERING, true);
  if (!named && /^kustomization\.ya?ml$/i.test(basename(path)) && !isKustomization(path))
    return only('not-read', MISCASED);
  const workload = mayHoldWorkload(text) ? 'workload' : undefined;
  const mentions = mayHoldVpa(text) ? 'vpa' : workload;
  if (!skipped) return { ...parseManifests(file, text, named), mentions };
  return mentions || /^kind: *Application(?:Set)?\b/m.test(text)
    ? { ...only('not-read', WHY_SKIPPED[skipped]), mentions }
    : { objects: [], findings: [] };
}
