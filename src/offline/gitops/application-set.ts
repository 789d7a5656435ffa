import { posix, sep } from 'node:path';
import picomatch from 'picomatch';
import type { Manifest } from '../../kube/manifest.ts';
import { isObject, tryParse } from '../../kube/schema.ts';
import { labelSelector, matches } from '../../kube/selector.ts';
import { fieldAt, listAt } from '../../kube/template.ts';
import { parseYaml } from '../../kube/yaml.ts';
import { foldersAbove, readText } from '../files.ts';
import type { Located } from '../input.ts';
import { mapStrings } from './values.ts';

/** One Application's parameters, by dotted names. */
type Parameters = ReadonlyMap<string, string>;

/** The files below a path of the repository: each one's path from the repository's root, and its path on disk. */
export type ListFiles = (path: string) => Promise<[inRepository: string, onDisk: string][]>;

const MAX_APPLICATIONS = 10_000;
/** Marks a set of parameters as incomplete, because a generator needs a cluster or a server to produce the rest. */
const INCOMPLETE = '(incomplete)';
const NOT_KNOWN: Parameters[] = [new Map([[INCOMPLETE, '']])];

/**
 * The Applications of an Argo CD ApplicationSet. The list, Git and matrix generators need only the files. Any other
 * gives one Application, in which its parameters stay as placeholders.
 */
export async function applicationsOf({ object, location }: Located, listFiles: ListFiles): Promise<Located[]> {
  const template = fieldAt(object, 'spec.template');
  // A templatePatch is a Go template. One that may change what is deployed, or where, leaves the Applications unknown.
  const isPatched = /\b(sources?|destination):/.test(String(fieldAt(object, 'spec.templatePatch') ?? ''));
  const renderAll = async (generator: unknown): Promise<unknown[]> => {
    const own = Object.values(generator ?? {})
      .map((each) => fieldAt(each, 'template'))
      .reduce(overridden, template);
    return (await generate(generator, listFiles)).map((parameters) => render(own, parameters));
  };
  const all = isPatched ? [template] : (await Promise.all(listAt(object, 'spec.generators').map(renderAll))).flat();
  return all.map((rendered) => {
    const name = fieldAt(rendered, 'metadata.name');
    const isNamed = typeof name === 'string' && !name.includes('{{');
    const header = isNamed ? { kind: 'Application', metadata: { ...object.metadata, name } } : {};
    return { location, object: { ...object, ...header, spec: fieldAt(rendered, 'spec') } satisfies Manifest };
  });
}

/** A generator's own template overrides the ApplicationSet's template, except in fields that it leaves empty. */
function overridden(base: unknown, own: unknown): unknown {
  if (!isObject(base) || !isObject(own)) return own || base;
  return { ...base, ...Object.fromEntries(Object.keys(own).map((key) => [key, overridden(base[key], own[key])])) };
}

async function generate(generator: unknown, listFiles: ListFiles): Promise<Parameters[]> {
  const all = await beforeSelector(generator, listFiles);
  const selector = tryParse(labelSelector, fieldAt(generator, 'selector') ?? {});
  if (!selector) return NOT_KNOWN;
  const decidable = (parameters: Parameters): typeof selector =>
    selector.filter(({ key }) => parameters.has(key) || !parameters.has(INCOMPLETE));
  return all.filter((parameters) => matches(decidable(parameters), parameters));
}

async function beforeSelector(generator: unknown, listFiles: ListFiles): Promise<Parameters[]> {
  const elements = listAt(generator, 'list.elements');
  if (elements.length > 0) return elements.map((element) => new Map(flatten(element)));
  const git = fieldAt(generator, 'git');
  const [first, second] = listAt(generator, 'matrix.generators');
  const all = git ? await fromGit(git, listFiles) : [];
  for (const outer of first ? await generate(first, listFiles) : []) {
    if (all.length > MAX_APPLICATIONS) return NOT_KNOWN;
    for (const inner of await generate(render(second, outer), listFiles)) all.push(new Map([...outer, ...inner]));
  }
  return all.length > 0 ? all : NOT_KNOWN;
}

async function fromGit(git: unknown, listFiles: ListFiles): Promise<Parameters[]> {
  const prefix = [fieldAt(git, 'pathParamPrefix'), 'path'].filter(Boolean).join('.');
  const folders = await matching(listAt(git, 'directories'), listFiles, (file) =>
    foldersAbove(file).slice(0, -1).reverse(),
  );
  const all = [...folders.keys()].map((folder) => pathParameters(prefix, folder));
  for (const [file, onDisk] of await matching(listAt(git, 'files'), listFiles, (each) => [each])) {
    const ofPath = [...pathParameters(prefix, posix.dirname(file)), ...names(`${prefix}.filename`, file)];
    // The parameters of a file that cannot be parsed stay as placeholders, and those are reported.
    const values = await readText(onDisk)
      .then(parseYaml)
      .catch(() => [{}]);
    for (const value of values.flat()) all.push([...flatten(value), ...ofPath]);
  }
  return all.map((entries) => {
    const values = flatten(render(fieldAt(git, 'values'), new Map(entries)), 'values');
    return new Map([...entries, ...values]);
  });
}

/** The paths that some rule includes and none excludes, each with a file that lies at it or below it. */
async function matching(
  rules: readonly unknown[],
  listFiles: ListFiles,
  candidatesOf: (file: string) => string[],
): Promise<Map<string, string>> {
  const patterns = (exclude: boolean): string[] =>
    rules
      .filter((rule) => !!fieldAt(rule, 'exclude') === exclude)
      .map((rule) => posix.normalize(String(fieldAt(rule, 'path'))));
  const isExcluded = picomatch(patterns(true));
  const found = new Map<string, string>();
  for (const pattern of patterns(false)) {
    const { base, isGlob } = picomatch.scan(pattern);
    const isIncluded = picomatch(pattern);
    for (const [file, onDisk] of await listFiles(isGlob ? base : posix.dirname(pattern)))
      for (const path of candidatesOf(file.replaceAll(sep, '/')))
        if (isIncluded(path) && !isExcluded(path)) found.set(path, onDisk);
  }
  return found;
}

type Entry = [name: string, value: string];

function pathParameters(prefix: string, folder: string): Entry[] {
  return [
    [prefix, folder],
    [`${prefix}.path`, folder],
    ...names(`${prefix}.basename`, folder),
    ...flatten(folder.split('/'), `${prefix}.segments`),
    ...folder.split('/').map((step, index): Entry => [`${prefix}[${index}]`, step]),
  ];
}

function names(key: string, path: string): Entry[] {
  const name = posix.basename(path);
  return [
    [key, name],
    [`${key}Normalized`, name.toLowerCase().replace(/[^a-z\d.-]/g, '-')],
  ];
}

function flatten(value: unknown, name = ''): Entry[] {
  if (!isObject(value) && !Array.isArray(value)) return value == null ? [] : [[name, String(value)]];
  return Object.entries(value).flatMap(([key, child]) => flatten(child, name ? `${name}.${key}` : key));
}

/** Fills in `{{name}}`, and Go's `{{.name}}` and `{{index .name 1}}`. Any other expression stays. */
function render(template: unknown, parameters: Parameters): unknown {
  return mapStrings(template, (text) =>
    text.replace(/\{\{([^{}]*)\}\}/g, (whole, expression: string) => {
      const name = expression.trim().replace(/^index +(\S+) +"?([^"\s]+)"?$/, '$1.$2');
      return parameters.get(name.replace(/^\./, '')) ?? whole;
    }),
  );
}
