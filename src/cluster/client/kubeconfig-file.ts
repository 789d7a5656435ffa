import { readFileSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import type { User } from '@kubernetes/client-node/dist/config_types.js';
import * as z from 'zod/mini';
import { messageOf } from '../../errors.ts';
import { optional, parse } from '../../kube/schema.ts';
import { decode, parseDocument, sizeCheckFor, splitDocuments, YamlError } from '../../kube/yaml.ts';
import type { Credentials } from './connection.ts';

export interface KubeconfigUser extends User {
  /** The headers of `as-uid`, `as-groups` and `as-user-extra`. The client knows only `as`. */
  readonly impersonation?: Credentials['headers'];
}

export interface KubeconfigFile extends Pick<KubeConfig, 'currentContext' | 'contexts' | 'clusters'> {
  readonly users: readonly KubeconfigUser[];
}

/** Fields that kubectl obeys, and @kubernetes/client-node silently ignores. */
const dropped = z.object({
  tokenFile: optional(z.string()),
  'as-uid': optional(z.string()),
  'as-groups': optional(z.array(z.string())),
  'as-user-extra': optional(z.record(z.string(), z.array(z.string()))),
});
type Dropped = z.infer<typeof dropped>;

const kubeconfig = z.object({
  contexts: optional(z.array(z.object({ context: optional(z.object({ namespace: optional(z.string()) })) }))),
  users: optional(z.array(z.object({ name: optional(z.string()), user: optional(dropped) }))),
});

export function readKubeconfig(file: string): KubeconfigFile {
  const json = firstDocumentOf(file);
  const { users = [] } = parse(kubeconfig, json, `${file} is not a kubeconfig`);
  const config = new KubeConfig();
  // Like kubectl, ignore an invalid entry unless the context uses it.
  config.loadFromString(JSON.stringify(json), { onInvalidEntry: 'filter' });
  const folder = resolve(dirname(file));
  config.makePathsAbsolute(folder);
  const { currentContext, contexts, clusters } = config;
  const completed = config.users.map((user) =>
    complete(user, users.find(({ name }) => name === user.name)?.user ?? {}, folder),
  );
  return { currentContext, contexts, clusters, users: completed };
}

/** kubectl reads one document, and takes an empty file for one with nothing in it. */
function firstDocumentOf(file: string): unknown {
  const text = decode(readFileSync(file));
  const document = splitDocuments(text).find((part) => /^[^\S\n]*[^#\s]/m.test(part.text));
  if (!document) return {};
  try {
    const [json] = parseDocument(document);
    sizeCheckFor(text)(json);
    return json ?? {};
  } catch (error) {
    const fault = error instanceof YamlError ? `line ${error.line}: ${error.redacted}` : messageOf(error);
    throw new Error(`${file} is not a kubeconfig: ${fault}`);
  }
}

function complete(user: User, { tokenFile, ...as }: Dropped, folder: string): KubeconfigUser {
  // A plugin's bare name is looked for on PATH, and a path is relative to the file.
  const { command } = user.exec ?? {};
  const isPath = typeof command === 'string' && command !== basename(command);
  const extra = Object.entries(as['as-user-extra'] ?? {});
  return {
    ...user,
    ...(isPath && { exec: { ...user.exec, command: resolve(folder, command) } }),
    // The client supports a token file only as an auth provider.
    ...(tokenFile && { authProvider: { name: 'tokenFile', config: { tokenFile: resolve(folder, tokenFile) } } }),
    impersonation: {
      ...(as['as-uid'] && { 'Impersonate-Uid': as['as-uid'] }),
      ...(as['as-groups']?.length && { 'Impersonate-Group': as['as-groups'].map(toHeaderBytes) }),
      ...Object.fromEntries(extra.map(([key, values]) => [extraHeaderOf(key), values.map(toHeaderBytes)])),
    },
  };
}

function extraHeaderOf(key: string): string {
  return `Impersonate-Extra-${encodeURIComponent(key)}`;
}

/** Node writes a header in Latin-1, and the API server reads it as UTF-8. */
export function toHeaderBytes(text: string): string {
  return Buffer.from(text).toString('latin1');
}
