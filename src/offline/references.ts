import { isObject } from '../kube/schema.ts';
import { parseYaml } from '../kube/yaml.ts';

// What Kustomize would load for a kustomization, or for the configuration of a built-in plugin. It reads keys in any
// letter case, and takes a URL wherever it takes a path.

export interface Reference {
  readonly name: string;
  /** A resource or a generator only adds objects. A generator's or plugin's configuration may refer to more files. */
  readonly role: 'resource' | 'generator' | 'plugin' | 'patch' | 'other';
}

export const isPlugin = (role: Reference['role']): boolean => role === 'generator' || role === 'plugin';

export const REMOTE = /:\/\/|^[\w.-]+@[\w.-]+[:/]|^(?:github\.com|gitlab\.com|bitbucket\.org)[/:]/;

const keys = (role: Reference['role'], names: string): [string, Reference['role']][] =>
  names.split(' ').map((name) => [name.toLowerCase(), role]);

const ROLES = new Map([
  ...keys('patch', 'patches patchesStrategicMerge path paths'),
  ...keys('resource', 'resources bases'),
  ...keys('generator', 'generators'),
  ...keys('plugin', 'transformers validators'),
  ...keys('other', 'components crds configurations files env envs targetFilePath'),
]);

/** Keys under which nothing is a file: `path` there is a field path, or the keys are chosen by the user. */
const NOT_LOADED = /^(?:fieldspecs|fields|metadata|options|helmchart\w+|vars|(?:common)?(?:labels|annotations))$/;

/** The files and URLs that the documents refer to. Throws if an inline plugin configuration is not YAML. */
export function referencesIn(documents: readonly unknown[]): Reference[] {
  // YAML aliases share one value, so walk each value only once for each role.
  const seen = new Map<unknown, Set<unknown>>();
  const walk = (value: unknown, key: string): Reference[] => {
    if (typeof value === 'string') return referencesOf(value, key);
    const roles = seen.get(value) ?? new Set();
    if (roles.has(ROLES.get(key)) || NOT_LOADED.test(key)) return [];
    seen.set(value, roles.add(ROLES.get(key)));
    if (Array.isArray(value)) return value.flatMap((item) => walk(item, key));
    return Object.entries(isObject(value) ? value : {}).flatMap(([name, child]) => walk(child, name.toLowerCase()));
  };
  return walk(documents, '');
}

function referencesOf(text: string, key: string): Reference[] {
  const role = ROLES.get(key);
  if (!role) return [];
  const name = key === 'files' ? text.replace(/^[^=/]*=/, '') : text;
  const isWrittenInPlace = /\n|: /.test(name) && !/^[\w+:]*:\/\//.test(name);
  if (!isWrittenInPlace) return [{ name, role }];
  return isPlugin(role) ? referencesIn(parseYaml(text)) : [];
}
