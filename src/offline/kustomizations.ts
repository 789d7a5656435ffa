import { realpath, stat } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { messageOf } from '../errors.ts';
import { isObject } from '../kube/schema.ts';
import { fieldAt } from '../kube/template.ts';
import { decode, parseYaml } from '../kube/yaml.ts';
import { readBounded } from './files.ts';
import { type Reference, referencesIn } from './references.ts';
import { ANY_NAMESPACE } from './unseen.ts';

// Which files a kustomization names. What they come to is for Kustomize to say.

const FILE_NAMES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

export function isKustomization(path: string): boolean {
  return FILE_NAMES.includes(basename(path));
}

/** A kustomization, with all that it includes at any depth. The paths of what it includes are absolute. */
export interface Kustomization {
  readonly file: string;
  /** Its own file first. */
  readonly files: ReadonlySet<string>;
  readonly patches: ReadonlySet<string>;
  /** Why it must not be built, or cannot be. */
  readonly obstacles: readonly string[];
  /** The one that its own file sets. */
  readonly namespace?: string;
  /** The namespace of each chart and each URL that it includes. */
  readonly downloadsInto: ReadonlySet<string>;
  /** Was read in place of its own file, which then need not exist. */
  readonly text?: string;
}

interface Found {
  readonly files: Set<string>;
  readonly patches: Set<string>;
  readonly obstacles: string[];
  readonly downloadsInto: Set<string>;
  /** Stands in for the first file. */
  readonly text?: string;
  namespace?: string;
}

interface Parsed {
  readonly references: readonly Reference[];
  readonly namespace?: string;
  /** The namespace of each of its `helmCharts`. */
  readonly charts: readonly string[];
}

/** What a file inherits from the kustomization that includes it. */
interface Context {
  /** What a plugin's configuration names lies in this folder. */
  readonly folder: string;
  readonly inPlugin: boolean;
  readonly namespace?: string;
}

/** Reads each file once, however many overlays include it. */
export class Kustomizations {
  readonly #parsed = new Map<string, Promise<Parsed>>();

  /** `text` stands in for the file's own. */
  async read(file: string, text?: string): Promise<Kustomization> {
    const found: Found = { files: new Set(), patches: new Set(), obstacles: [], downloadsInto: new Set(), text };
    await this.#visit(resolve(file), { folder: dirname(file), inPlugin: false }, found);
    return { file, ...found };
  }

  async #visit(path: string, { folder, inPlugin, namespace: outer }: Context, found: Found): Promise<void> {
    const [isOwn, isTop] = [isKustomization(path), found.files.size === 0];
    const namesMore = !found.files.has(path) && (isOwn || inPlugin);
    found.files.add(path);
    if (!namesMore) return;
    const parsed = await this.#parse(path, isTop ? found.text : undefined).catch((error: unknown): Parsed => {
      found.obstacles.push(`${relative('.', path)} cannot be read: ${messageOf(error)}`);
      return { references: [], charts: [] };
    });
    const [base, namespace] = [isOwn ? dirname(path) : folder, outer ?? parsed.namespace];
    if (isTop) found.namespace = namespace;
    for (const ofChart of parsed.charts) found.downloadsInto.add(namespace ?? ofChart);
    for (const reference of parsed.references)
      await this.#follow(reference, { folder: base, inPlugin: isOwn && inPlugin, namespace }, found);
  }

  async #follow({ name, role }: Reference, context: Context, found: Found): Promise<void> {
    const file = await fileAt(context.folder, name);
    if (!file) {
      if (REMOTE.test(name)) found.downloadsInto.add(context.namespace ?? ANY_NAMESPACE);
      found.obstacles.push(describeAbsent(name));
      return;
    }
    if (role === 'patch') found.patches.add(file);
    await this.#visit(file, { ...context, inPlugin: context.inPlugin || role === 'plugin' }, found);
  }

  async #parse(path: string, text?: string): Promise<Parsed> {
    if (text !== undefined) return parse(text);
    const parsed = this.#parsed.get(path) ?? readBounded(path).then(decode).then(parse);
    this.#parsed.set(path, parsed);
    return parsed;
  }
}

function parse(text: string): Parsed {
  const documents = parseYaml(text);
  const own = documents.find(isObject);
  const namespaceIn = (value: unknown): string | undefined => String(fieldAt(value, 'namespace') ?? '') || undefined;
  return {
    references: referencesIn(documents),
    namespace: namespaceIn(own),
    charts: [own?.helmCharts ?? []].flat().map((chart) => namespaceIn(chart) ?? ANY_NAMESPACE),
  };
}

const REMOTE = /:\/\/|^git@|^(?:github\.com|gitlab\.com|bitbucket\.org)[/:]/;

function describeAbsent(name: string): string {
  return REMOTE.test(name)
    ? `it needs ${name}, and nothing is fetched: pipe your own \`kustomize build\` of it to -f -`
    : `it names ${name}, which is not there`;
}

/** The file that `name` refers to from the folder `base`: itself, or a folder's kustomization. */
async function fileAt(base: string, name: string): Promise<string | undefined> {
  const path = resolve(base, name);
  return (await isFile(path)) ? path : kustomizationIn(await withoutLinks(base, path));
}

export async function kustomizationIn(folder: string): Promise<string | undefined> {
  for (const name of FILE_NAMES) if (await isFile(join(folder, name))) return join(folder, name);
  return undefined;
}

const isFile = async (path: string): Promise<boolean> => !!(await stat(path).catch(() => undefined))?.isFile();

export const realPathOf = (path: string): Promise<string> => realpath(path).catch(() => resolve(path));

/**
 * Gives a folder one path however it is reached, so that a link which loops is followed once. Links above `base` stay,
 * because the paths of the other files go through them too.
 */
async function withoutLinks(base: string, folder: string): Promise<string> {
  const real = await realPathOf(folder);
  const fromBase = resolve(base, relative(await realPathOf(base), real));
  return (await realPathOf(fromBase)) === real ? fromBase : real;
}
