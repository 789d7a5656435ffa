import * as z from 'zod/mini';
import { groupOf, isApiVersion, isDnsLabel } from '../../kube/names.ts';
import { optional, parse } from '../../kube/schema.ts';
import type { ApiReads, Terms } from './api.ts';

/** How the API server serves one kind. */
export interface Served {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly shortNames: readonly string[];
  readonly scalable: boolean;
}

const resourceList = z.object({
  resources: z.array(
    z.object({
      name: z.string(),
      kind: z.string(),
      namespaced: z.boolean(),
      shortNames: optional(z.array(z.string())),
    }),
  ),
});
const group = z.object({ versions: z.array(z.object({ groupVersion: z.string() })) });

export async function servedKinds(api: ApiReads, apiVersion: string, terms: Terms | number): Promise<Served[]> {
  const json = await api.get({ apiVersion }, terms);
  if (json === undefined) return [];
  const { resources } = parse(resourceList, json, `the discovery of ${apiVersion}`);
  return resources
    .filter(({ name }) => isDnsLabel(name))
    .map(({ name, kind, namespaced, shortNames = [] }) => ({
      apiVersion,
      kind,
      plural: name,
      shortNames,
      scalable: namespaced && resources.some((other) => other.name === `${name}/scale`),
    }));
}

const groups = z.object({ groups: z.array(z.object({ preferredVersion: z.object({ groupVersion: z.string() }) })) });

/** Every kind outside the core group. As in kubectl, a group whose API server is down is skipped. */
export async function allServedKinds(api: ApiReads, deadline: number): Promise<Served[]> {
  const list = parse(groups, await api.get({ apiVersion: '' }, deadline), 'the list of API groups');
  const kinds = list.groups.map(({ preferredVersion }) =>
    servedKinds(api, preferredVersion.groupVersion, deadline).catch(() => []),
  );
  return (await Promise.all(kinds)).flat();
}

/** Finds a kind. An ownerReference may name a version that is no longer served, so other versions are tried too. */
export async function discoverKind(
  api: ApiReads,
  { apiVersion, kind }: Pick<Served, 'apiVersion' | 'kind'>,
  terms: Terms | number,
): Promise<Served | undefined> {
  const find = async (version: string): Promise<Served | undefined> =>
    (await servedKinds(api, version, terms)).find((served) => served.kind === kind);
  const named = await find(apiVersion);
  if (named || !groupOf(apiVersion)) return named;

  const json = await api.get({ apiVersion: groupOf(apiVersion) }, terms);
  for (const { groupVersion } of json ? parse(group, json, `the discovery of ${apiVersion}`).versions : []) {
    const served = groupVersion !== apiVersion && isApiVersion(groupVersion) && (await find(groupVersion));
    if (served) return served;
  }
  return undefined;
}
