import { availableParallelism } from 'node:os';
import { dirname, relative, resolve } from 'node:path';
import { Readable } from 'node:stream';
import { messageOf } from '../errors.ts';
import { podFromTemplate } from '../kube/template.ts';
import { oncePerKey } from '../once.ts';
import { isVpa } from '../vpa/vpa.ts';
import { exclusionBy, type FileEntry, filesAt } from './files.ts';
import type { Delivery } from './gitops/delivery.ts';
import { atLine, type Input, type InputFinding, inNamespace, type Located, nameAsWritten } from './input.ts';
import { type Kustomization, Kustomizations } from './kustomizations.ts';
import { build } from './kustomize.ts';
import { locator } from './locator.ts';
import { parseManifests } from './parse.ts';
import { type ReadFile, readFile } from './read-file.ts';
import { hasPlaceholder } from './templates.ts';
import { ANY_NAMESPACE } from './unseen.ts';

/** Objects that are applied together. */
export interface Build extends Input {
  /** The folder of the kustomization that built the objects. Absent for plain files. */
  readonly kustomization?: string;
  /** That kustomization, with the files that it includes. */
  readonly top?: Kustomization;
  /** If the kustomization could not be built, the objects as they are written in its files. */
  readonly unbuilt?: readonly Located[];
  /** The objects in files that lie beside a kustomization, and that it does not list. */
  readonly unlisted?: readonly Located[];
  /** The absolute paths of the build's files, if Flux or Argo CD applies them with no kustomization. */
  readonly plainFiles?: readonly string[];
  /** The Flux Kustomization or Argo CD Application that applies the objects, and the folder that they come from. */
  readonly delivery?: Delivery & { readonly folder: string };
  /** The cluster that Flux or Argo CD applies the objects to, if the files name one. */
  readonly cluster?: string;
}

export function mayShareCluster(a: Pick<Build, 'cluster'>, b: Pick<Build, 'cluster'>): boolean {
  return !a.cluster || !b.cluster || a.cluster === b.cluster;
}

/** An object that names no namespace, or has a variable for it, gets one when it is applied. */
export function mayShareNamespace(a: { namespace?: string }, b: { namespace?: string }): boolean {
  return !a.namespace || !b.namespace || a.namespace === b.namespace || hasPlaceholder([a.namespace, b.namespace]);
}

/** Reads each file and builds each kustomization once, however often it is asked for. */
export class Builder {
  /** The folders whose files a build may use. */
  readonly roots: readonly string[];
  readonly kustomizations = new Kustomizations();
  /** Whether any file read so far mentions the kind VerticalPodAutoscaler. */
  mentionsVpa = false;
  readonly #exclude: readonly string[];
  readonly #listings = new Map<string, Promise<FileEntry[]>>();
  readonly #files = new Map<string, Promise<ReadFile>>();
  readonly #builds = new Map<string, Promise<Build>>();

  constructor(paths: readonly string[], exclude: readonly string[] = []) {
    this.roots = ['.', ...paths];
    this.#exclude = exclude;
  }

  filesAt(path: string): Promise<FileEntry[]> {
    return oncePerKey(this.#listings, path, () => filesAt(path, this.#exclude));
  }

  isExcluded(folder: string): boolean {
    const matches = exclusionBy(this.#exclude.flatMap((pattern) => [pattern, `${pattern.replace(/\/$/, '')}/**`]));
    return matches(relative('.', folder) || '.');
  }

  async read(entry: FileEntry): Promise<ReadFile> {
    const key = JSON.stringify([resolve(entry.path), entry.named, entry.skipped]);
    const file = await oncePerKey(this.#files, key, () => readFile(entry));
    this.mentionsVpa ||= file.mentions === 'vpa';
    return file;
  }

  /** Reads every file that a kustomization includes, even a base outside the folders that were given. */
  async sourcesOf({ files }: Kustomization): Promise<ReadFile[]> {
    const sources: ReadFile[] = [];
    for (const path of files) sources.push(await this.read({ path: relative('.', path), named: false }));
    return sources;
  }

  /** Builds a kustomization. `text` replaces the contents of `file`, which then need not exist. */
  build(file: string, text?: string): Promise<Build> {
    return oncePerKey(this.#builds, JSON.stringify([resolve(file), text]), async () => {
      const top = await this.kustomizations.read(file, text);
      const texts = text === undefined ? undefined : new Map([[resolve(file), text]]);
      return buildOne(top, await this.sourcesOf(top), () => build(top, this.roots, texts));
    });
  }
}

/** Runs one task for each core at a time, and reports progress as each task ends. */
export function inParallel<Item, Result>(
  items: readonly Item[],
  run: (item: Item) => Promise<Result>,
  onProgress?: (done: number, total: number) => void,
): Promise<Result[]> {
  let done = 0;
  const counted = (item: Item): Promise<Result> => run(item).finally(() => onProgress?.(++done, items.length));
  return Readable.from(items).map(counted, { concurrency: availableParallelism() }).toArray();
}

export interface Builds {
  readonly builds: readonly Build[];
  /** The absolute path of each file that some kustomization includes. */
  readonly included: ReadonlySet<string>;
  /** The findings about files that are in no build. */
  readonly findings: readonly InputFinding[];
}

const UNUSED_COMPONENT = 'it is a component that no kustomization here includes, so it is not checked';

/** Builds each of the kustomizations that no other includes. */
export async function buildAll(
  files: readonly ReadFile[],
  builder: Builder,
  onProgress?: (done: number, total: number) => void,
): Promise<Builds> {
  const all: Kustomization[] = [];
  for (const { path } of new Map(files.map((each) => [resolve(each.path), each])).values())
    all.push(await builder.kustomizations.read(path));
  const included = new Set(all.flatMap((each) => [...each.files].slice(1)));
  // A Kustomize component is only ever built as a part of a kustomization.
  const components = new Set(
    files.filter(({ objects }) => objects[0]?.object.kind === 'Component').map(({ path }) => path),
  );
  const whole = all.filter(({ file }) => !components.has(file));
  const outermost = whole.filter(({ file }) => !included.has(resolve(file)));
  const covered = new Set(outermost.flatMap((each) => [...each.files]));
  // Kustomizations that include each other in a cycle have no outermost one. Build them so that Kustomize reports it.
  const tops = [...outermost, ...whole.filter((each) => !covered.has(resolve(each.file)) && isInCircle(each, all))];

  const builds = await inParallel(tops, ({ file }) => builder.build(file), onProgress);
  const findings: InputFinding[] = [];
  for (const unused of all.filter(({ file }) => !covered.has(resolve(file)) && !included.has(resolve(file)))) {
    const sources = await builder.sourcesOf(unused);
    const leftOut = writtenIn(unused, sources).map(({ object }) => nameAsWritten(object));
    const location = atLine(unused.file, false);
    if (sources.some(({ mentions }) => mentions))
      findings.push({ code: 'not-in-kustomization', message: UNUSED_COMPONENT, location, leftOut });
  }
  return { builds, included, findings };
}

function isInCircle({ file, files }: Kustomization, all: readonly Kustomization[]): boolean {
  return all.some((other) => other.file !== file && other.files.has(resolve(file)) && files.has(resolve(other.file)));
}

/** The objects in a kustomization's files, without its patches, once for each namespace that it puts them in. */
function writtenIn({ patches, namespaces }: Kustomization, sources: readonly ReadFile[]): Located[] {
  return sources
    .filter(({ path }) => !patches.has(resolve(path)))
    .flatMap(({ path, objects }) =>
      [...(namespaces.get(resolve(path)) ?? [])].flatMap((namespace) =>
        objects.map((each) => (namespace ? { ...each, object: inNamespace(each.object, namespace) } : each)),
      ),
    );
}

async function buildOne(top: Kustomization, sources: readonly ReadFile[], run: () => Promise<string>): Promise<Build> {
  const kustomization = dirname(top.file);
  const place = atLine(top.file, false);
  const written = writtenIn(top, sources);
  const [external] = top.externals;
  const notBuilt = {
    code: 'not-built',
    location: place,
    kustomization,
    namespaces: external ? top.externals.map(({ namespace }) => namespace) : [top.namespace ?? ANY_NAMESPACE],
    needsDownload: !!external,
  } as const;
  try {
    const { objects, findings } = parseManifests(top.file, await run());
    if (external && objects.length === 0) throw new Error(external.why);
    const locate = locator(written);
    const message = `only the local files of ${kustomization} are checked, because ${external?.why}`;
    return {
      kustomization,
      top,
      objects: objects.map(({ object }) => ({ object, location: locate(object) ?? place })),
      findings: [
        ...findings.flatMap((each) => (each.code === 'no-object' ? [] : { ...each, location: place })),
        ...patchesOf(top, sources),
        ...(external ? [{ ...notBuilt, message, weight: 'warning', isPartial: true } as const] : []),
      ],
    };
  } catch (error) {
    const hidden = written.map(({ object }) => object).filter((each) => isVpa(each) || podFromTemplate(each));
    const holds = hidden.length > 0 ? `. It holds ${[...new Set(hidden.map(nameAsWritten))].join(', ')}` : '';
    const finding: InputFinding = {
      ...notBuilt,
      // If the files mention no VPA, a failed build is only a warning, and does not fail a check of VPAs.
      weight: sources.some(({ mentions }) => mentions === 'vpa') ? undefined : 'warning',
      message: `${kustomization} is not checked, because ${messageOf(error)}${holds}`,
      leftOut: written.map(({ object }) => nameAsWritten(object)),
    };
    return { kustomization, top, objects: [], unbuilt: written, findings: [finding] };
  }
}

/** A note for each patch file, because other findings point only at the base that the patch changes. */
function patchesOf({ patches }: Kustomization, sources: readonly ReadFile[]): InputFinding[] {
  const message = 'it is a Kustomize patch, and counts only in the objects that are built';
  return sources
    .filter(({ path, mentions }) => mentions && patches.has(resolve(path)))
    .map(({ path }) => ({ code: 'patch', message, location: atLine(path, false) }));
}
