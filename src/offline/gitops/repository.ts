import { readdir } from 'node:fs/promises';
import { join, relative, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { groupsOf } from '../../kube/groups.ts';
import type { Manifest } from '../../kube/manifest.ts';
import { oncePerKey } from '../../once.ts';
import { type Build, Builder, inParallel, mayShareCluster } from '../builds.ts';
import { innermostOf, parallelFoldersOf } from '../environments.ts';
import { isWithin } from '../files.ts';
import type { InputFinding, Located, Location } from '../input.ts';
import { FLUX_KUSTOMIZATION, typeOf } from '../kinds.ts';
import { type LoadOptions, loadWith } from '../load.ts';
import { isFromCluster, qualifiedNameOf, templatesIn, type Unseen, unseenBehind } from '../unseen.ts';
import { applicationsOf, type ListFiles } from './application-set.ts';
import { argoDeliveries } from './argo.ts';
import { asDelivered, deliver, destinationOf } from './deliver.ts';
import type { Delivery } from './delivery.ts';
import { fluxDeliveries } from './flux.ts';
import { findFolder, foldersOf } from './repository-folders.ts';
import { withUnappliedNamed } from './unapplied.ts';
import { type VariableSources, variableSourcesIn, variablesOf } from './variable-sources.ts';
import { withVariables } from './variables.ts';

export interface AppliedFiles {
  readonly builds: readonly Build[];
  /** The releases, operators' resources and other repositories whose workloads are in none of the builds. */
  readonly unseen: readonly Unseen[];
  /** Whether any file mentions a VPA, even one that could not be parsed. */
  readonly mentionsVpa: boolean;
}

const DELIVERY_TYPES = [FLUX_KUSTOMIZATION, 'argoproj.io/Application', 'argoproj.io/ApplicationSet'];

/** The deepest nesting that is followed, when Kustomizations and Applications apply one another. */
const MAX_ROUNDS = 12;

/**
 * The objects at `paths` as Flux or Argo CD would apply them. A folder that neither names is taken as it is.
 *
 * One Kustomization may patch another, or apply the ConfigMap that holds its variables. So each round carries out the
 * deliveries that the round before it ended with, until they no longer change.
 */
export async function loadAsApplied(paths: readonly string[], options: LoadOptions = {}): Promise<AppliedFiles> {
  const builder = new Builder(paths, options.exclude);
  const plain = (await loadWith(builder, paths, options)).map((build) => ({ ...build, ...withVariables(build) }));
  let current: Pick<AppliedFiles, 'builds' | 'unseen'> = { builds: plain, unseen: [] };
  const rounds = new Set(['[]']);
  const results = new Map<string, Promise<Build[]>>();
  while (rounds.size <= MAX_ROUNDS) {
    const orders = await ordersIn(current.builds, builder);
    const round = JSON.stringify([...orders.keys()].sort());
    if (rounds.has(round)) break;
    rounds.add(round);
    const carryOut = ([key, order]: [string, Order]): Promise<Build[]> =>
      oncePerKey(results, key, () => deliverOrder(order, builder));
    const delivered = (await inParallel([...orders], carryOut, options.onProgress)).flat();
    const taken = new Set(delivered.flatMap(({ top, plainFiles = [] }) => [...(top?.files ?? plainFiles)]));
    const rendered = [...orders.values()].flatMap(({ folder, unseen }) => (unseen && folder) || []);
    current = {
      builds: [...plain.map((build) => without(build, taken)), ...delivered].map((build) =>
        withoutInputsOfPlugins(build, rendered),
      ),
      unseen: [...orders.values()].flatMap(({ unseen }) => unseen ?? []),
    };
  }
  const builds = withUnappliedNamed(distinct(current.builds)).sort(byName);
  const held = builds.flatMap(({ objects, unbuilt = [] }) => [...objects, ...unbuilt]);
  const unseen = [...current.unseen, ...held.flatMap(unseenBehind), ...held.flatMap(templatesIn)];
  return { builds, unseen, mentionsVpa: builder.mentionsVpa };
}

/** A delivery, with its folder if that can be read, and the chart, plugin or path whose objects cannot be seen. */
interface Order {
  readonly delivery: Delivery;
  readonly folder?: string;
  readonly unseen?: Unseen;
}

async function deliverOrder({ delivery, folder }: Order, builder: Builder): Promise<Build[]> {
  if (folder) return deliver(delivery, folder, builder);
  // Argo CD may still create a Namespace for a delivery whose folder cannot be read.
  const { objects, cluster } = asDelivered({ objects: [], findings: [] }, delivery);
  const { name, location, fault } = delivery;
  const message = `${name} cannot be followed: ${fault?.field}: ${fault?.message}`;
  return [{ objects, cluster, findings: fault ? [{ code: 'not-read', message, location }] : [] }];
}

/** The orders in the builds, under a key that is equal for orders that give the same objects. */
async function ordersIn(builds: readonly Build[], builder: Builder): Promise<Map<string, Order>> {
  const deliveries: Delivery[] = [];
  // A kustomization that cannot be built, as one that installs Argo CD from a URL, still shows its Applications. An
  // Application often lies beside the kustomization that it applies, which then does not list it.
  const held = builds.flatMap((build) =>
    [...build.objects, ...(build.unbuilt ?? []), ...(build.unlisted ?? [])]
      .filter((each) => DELIVERY_TYPES.includes(typeOf(each.object)) && !isFromCluster(each))
      .map((located) => ({ located, build, file: build.top?.file ?? located.location?.file ?? '' })),
  );
  // A cluster cannot hold two objects of one name, so parallel folders that both define it are different clusters.
  const roots = held.filter(({ build }) => !build.delivery);
  const clusterOf = innermostOf(parallelFoldersOf(groupsOf(roots, ({ located }) => qualifiedNameOf(located.object))));
  for (const { located, build, file } of held) {
    const cluster = build.delivery ? build.cluster : clusterOf(file);
    deliveries.push(...(await deliveriesOf(located, cluster, builder)));
  }
  const folders = foldersOf(deliveries, builder.roots);
  const sources = variableSourcesIn(deliveries.length > 0 ? builds : []);

  const orders = new Map<string, Order>();
  for (const delivery of deliveries) {
    const folder = folders.get(delivery);
    if (folder && builder.isExcluded(folder)) continue;
    const order = await orderOf(withClusterAndVariables(delivery, folder, sources), folder);
    const hidden = order.unseen && [delivery.name, delivery.path];
    orders.set(JSON.stringify([order.folder, hidden, order.delivery.settings]), order);
  }
  return orders;
}

function withClusterAndVariables(delivery: Delivery, folder: string | undefined, sources: VariableSources): Delivery {
  const isBootstrap = delivery.mayBootstrap && folder && isWithin(delivery.location?.file ?? '', [folder]);
  const settings = { ...delivery.settings, cluster: isBootstrap ? folder : delivery.settings.cluster };
  return { ...delivery, settings: { ...settings, variables: variablesOf({ ...delivery, settings }, sources) } };
}

const NEEDS_A_PROGRAM = /\.jsonnet$|^helmfile\./;

async function orderOf(delivery: Delivery, folder: string | undefined): Promise<Order> {
  const { name, location, path, settings } = delivery;
  const about = { name, location, namespaces: [destinationOf(settings)] };
  const names = folder ? await readdir(folder) : [];
  if (delivery.isChart || names.includes('Chart.yaml'))
    return { delivery, unseen: { ...about, kind: 'release', chart: path } };
  // A submodule that is not checked out leaves an empty folder.
  if (names.length === 0) return { delivery, unseen: { ...about, kind: 'source' } };
  // The folder's plain manifests are still read, because a plugin often only fills in secrets.
  const isRendered =
    delivery.hasPlugin || (!settings.generatesKustomization && names.some((each) => NEEDS_A_PROGRAM.test(each)));
  return { delivery, folder, unseen: isRendered ? { ...about, kind: 'plugin' } : undefined };
}

async function deliveriesOf(located: Located, cluster: string | undefined, builder: Builder): Promise<Delivery[]> {
  if (located.object.kind === 'Kustomization') return fluxDeliveries(located, cluster);
  if (located.object.kind === 'Application') return argoDeliveries(located, cluster);
  const listFiles: ListFiles = async (path) => {
    const folder = findFolder(path, located.location, builder.roots);
    const entries = folder ? await builder.filesAt(folder) : [];
    return entries.map((each) => [join(path, relative(folder ?? '', each.path)), each.path]);
  };
  return (await applicationsOf(located, listFiles)).flatMap((application) => argoDeliveries(application, cluster));
}

/** A build without the files that Flux or Argo CD applies, which would otherwise count twice. */
function without(build: Build, taken: ReadonlySet<string>): Build {
  if (build.top && !taken.has(resolve(build.top.file))) return build;
  // A file that was named with -f may have joined a kustomization.
  const isLeft = ({ location }: { location?: Location }): boolean => !location || !taken.has(resolve(location.file));
  const { objects, findings, unlisted } = build;
  return { objects: objects.filter(isLeft), findings: findings.filter(isLeft), unlisted: unlisted?.filter(isLeft) };
}

/** Drops the notes on a plugin's input files, because the Application that runs the plugin is reported instead. */
function withoutInputsOfPlugins(build: Build, folders: readonly string[]): Build {
  const isInput = ({ isProgramInput, location }: InputFinding): boolean =>
    !!isProgramInput && isWithin(location?.file ?? '', folders);
  return { ...build, findings: build.findings.filter((each) => !isInput(each)) };
}

/** A folder that is applied twice with the same result counts once. Results that differ each get a label. */
function distinct(builds: readonly Build[]): Build[] {
  const isSame = (a: Build, b: Build): boolean =>
    mayShareCluster(a, b) && isDeepStrictEqual(objectsOf(a), objectsOf(b));
  const objectsOf = ({ objects }: Build): Manifest[] => objects.map(({ object }) => object);
  // Of two identical builds, keep the one whose cluster is known.
  const knownFirst = builds.toSorted((a, b) => Number(!a.cluster) - Number(!b.cluster));
  return groupsOf(knownFirst, (build) => build.delivery?.folder ?? build).flatMap((ofFolder) => {
    const kept: Build[] = [];
    for (const build of ofFolder) if (!kept.some((other) => isSame(build, other))) kept.push(build);
    const byCluster = new Set(kept.map(({ cluster }) => cluster)).size === kept.length;
    const labelOf = ({ delivery, cluster }: Build): string =>
      `${delivery?.folder} (${(byCluster && cluster) || delivery?.name})`;
    return kept.length === 1 ? kept : kept.map((build) => ({ ...build, kustomization: labelOf(build) }));
  });
}

/** The files that no kustomization includes come first. */
const byName = (a: Build, b: Build): number => (a.kustomization ?? '').localeCompare(b.kustomization ?? '', 'en');
