import { realpath, stat } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { messageOf } from '../errors.ts';
import { isObject } from '../kube/schema.ts';
import { fieldAt } from '../kube/template.ts';
import { parseYaml } from '../kube/yaml.ts';
import { oncePerKey } from '../once.ts';
import { readText } from './files.ts';
import { isPlugin, REMOTE, type Reference, referencesIn } from './references.ts';
import { ANY_NAMESPACE } from './unseen.ts';

// Finds the files that a kustomization includes. Only Kustomize itself builds them.

const FILE_NAMES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

export function isKustomization(path: string): boolean {
  return FILE_NAMES.includes(basename(path));
}

/** A kustomization, with all that it includes at any depth. The paths of what it includes are absolute. */
export interface Kustomization {
  readonly file: string;
  /** Every file that the kustomization includes, starting with its own. */
  readonly files: ReadonlySet<string>;
  readonly patches: ReadonlySet<string>;
  /** The kustomizations among its resources, not counting components. */
  readonly bases: ReadonlySet<string>;
  /** Why it must not be built, or cannot be. */
  readonly obstacles: readonly string[];
  /** The `namespace` field of the kustomization's own file. */
  readonly namespace?: string;
  /** The namespaces that each file's objects get. Undefined where no kustomization above the file sets one. */
  readonly namespaces: ReadonlyMap<string, ReadonlySet<string | undefined>>;
  readonly externals: readonly External[];
  /** The text that was read in place of its own file, which then need not exist. */
  readonly text?: string;
}

/** A URL, a chart or a plugin, whose objects can be built only by downloading or running something. */
export interface External {
  /** The entry as the kustomization lists it. Absent for a chart. */
  readonly name?: string;
  /** The namespace that its objects are applied to. */
  readonly namespace: string;
  readonly why: string;
}

const NEEDS_HELM = 'it renders a Helm chart: pipe `kustomize build --enable-helm` of it to -f -';

/** A kustomization while it is being read. */
interface Found extends Kustomization {
  readonly files: Set<string>;
  readonly patches: Set<string>;
  readonly bases: Set<string>;
  readonly obstacles: string[];
  readonly externals: External[];
  readonly namespaces: Map<string, Set<string | undefined>>;
  namespace?: string;
}

interface Parsed {
  readonly references: readonly Reference[];
  readonly namespace?: string;
  /** The namespace of each of its `helmCharts`. */
  readonly charts: readonly string[];
  /** The generator's kind, if the file configures a generator that runs a program. */
  readonly program?: string;
}

/** What a file inherits from the kustomization that includes it. */
interface Context {
  /** Paths in a plugin's configuration are relative to this folder. */
  readonly folder: string;
  readonly inPlugin: boolean;
  readonly namespace?: string;
}

/** Reads each file once, however many overlays include it. */
export class Kustomizations {
  readonly #parsed = new Map<string, Promise<Parsed>>();

  /** `text` replaces the contents of `file`, which then need not exist. */
  async read(file: string, text?: string): Promise<Kustomization> {
    const found: Found = {
      file,
      text,
      files: new Set(),
      patches: new Set(),
      bases: new Set(),
      obstacles: [],
      externals: [],
      namespaces: new Map(),
    };
    await this.#visit(resolve(file), { folder: dirname(file), inPlugin: false }, found);
    return found;
  }

  async #visit(path: string, { folder, inPlugin, namespace: outer }: Context, found: Found): Promise<void> {
    const [isOwn, isTop] = [isKustomization(path), found.files.size === 0];
    // Two overlays may include one base, and each puts its charts and URLs in another namespace.
    const namespaces = oncePerKey(found.namespaces, path, () => new Set());
    const needsParsing = !namespaces.has(outer) && (isOwn || inPlugin);
    namespaces.add(outer);
    found.files.add(path);
    if (!needsParsing) return;
    const parsed = await this.#parse(path, isTop ? found.text : undefined).catch((error: unknown): Parsed => {
      found.obstacles.push(`${relative('.', path)} cannot be read: ${messageOf(error)}`);
      return { references: [], charts: [] };
    });
    const [base, namespace] = [isOwn ? dirname(path) : folder, outer ?? parsed.namespace];
    if (isTop) found.namespace = namespace;
    for (const ofChart of parsed.charts) found.externals.push({ namespace: namespace ?? ofChart, why: NEEDS_HELM });
    for (const reference of parsed.references)
      await this.#follow(reference, { folder: base, inPlugin: isOwn && inPlugin, namespace }, found);
  }

  async #follow({ name, role }: Reference, context: Context, found: Found): Promise<void> {
    const file = await fileAt(context.folder, name);
    if (!file) {
      const [why, isRemote] = [describeAbsent(name), REMOTE.test(name)];
      if (isRemote) found.externals.push({ name, namespace: context.namespace ?? ANY_NAMESPACE, why });
      // A remote component or patch may change the local objects too.
      if (!isRemote || role !== 'resource') found.obstacles.push(why);
      return;
    }
    const generator = role === 'generator' ? await this.#parse(file).catch(() => undefined) : undefined;
    if (generator?.program) {
      const why = `it runs the generator ${generator.program}: pipe your own \`kustomize build\` of it to -f -`;
      found.externals.push({ name, namespace: context.namespace ?? generator.namespace ?? ANY_NAMESPACE, why });
    }
    if (role === 'resource' && isKustomization(file)) found.bases.add(file);
    if (role === 'patch') found.patches.add(file);
    await this.#visit(file, { ...context, inPlugin: context.inPlugin || isPlugin(role) }, found);
  }

  async #parse(path: string, text?: string): Promise<Parsed> {
    return text === undefined ? oncePerKey(this.#parsed, path, () => readText(path).then(parse)) : parse(text);
  }
}

function parse(text: string): Parsed {
  const documents = parseYaml(text);
  const own = documents.find(isObject);
  const kind = String(own?.kind ?? '');
  const namespaceIn = (value: unknown): string | undefined => String(fieldAt(value, 'namespace') ?? '') || undefined;
  return {
    references: referencesIn(documents),
    namespace: namespaceIn(own),
    charts: [own?.helmCharts ?? [], own?.helmChartInflationGenerator ?? []]
      .flat()
      .map((chart) => namespaceIn(chart) ?? ANY_NAMESPACE),
    program: /^(?:ConfigMapGenerator|SecretGenerator|Kustomization|)$/.test(kind) ? undefined : kind,
  };
}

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
