import { dirname, resolve } from 'node:path';
import { groupsOf } from '../../kube/groups.ts';
import type { Manifest } from '../../kube/manifest.ts';
import { decode } from '../../kube/yaml.ts';
import type { Build } from '../../offline/builds.ts';
import { asDelivered, kustomizationAsDelivered } from '../../offline/gitops/deliver.ts';
import { withVariables } from '../../offline/gitops/variables.ts';
import { build } from '../../offline/kustomize.ts';
import { parseManifests } from '../../offline/parse.ts';

/** Files that are built together: a kustomization, or one plain file. Includes Flux's or Argo CD's changes. */
export interface Unit extends Build {
  /** The kustomization's folder, or the file. */
  readonly name: string;
  /** Absolute paths. The first is the kustomization's own, which does not exist if Flux generates it. */
  readonly files: readonly [string, ...string[]];
}

export function unitsOfBuild(whole: Build): Unit[] {
  const { top, objects } = whole;
  if (top) return [{ ...whole, name: dirname(top.file), files: [resolve(top.file), ...[...top.files].slice(1)] }];
  return groupsOf(objects, ({ location }) => location?.file).map((group) => {
    const name = group[0].location?.file ?? '';
    return { ...whole, name, files: [resolve(name)], objects: group };
  });
}

/** The objects that a unit would have if some of its files had other texts. Rejects if it cannot be built. */
export async function render(unit: Unit, texts: ReadonlyMap<string, string>): Promise<Manifest[]> {
  const { name, top, files, delivery } = unit;
  const text = top ? await build(top, files, withDeliveryEdits(unit, texts)) : texts.get(files[0]);
  const built = parseManifests(name, decode(Buffer.from(text ?? '')));
  return (delivery ? asDelivered(built, delivery) : withVariables(built)).objects.map(({ object }) => object);
}

/** Flux and Argo CD add their patches, components and name prefixes to the kustomization before they build it. */
function withDeliveryEdits(
  { name, top, files: [own], delivery }: Unit,
  texts: ReadonlyMap<string, string>,
): ReadonlyMap<string, string> {
  if (!delivery || top?.text === undefined) return texts;
  const text = texts.get(own);
  const delivered = text && kustomizationAsDelivered(decode(Buffer.from(text)), delivery.settings, name);
  return new Map(texts).set(own, delivered ?? top.text);
}
