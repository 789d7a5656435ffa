import { dirname, join, resolve } from 'node:path';
import { addTo, groupsOf } from '../../kube/groups.ts';
import type { Build } from '../../offline/builds.ts';
import { type InputFinding, placeOf } from '../../offline/input.ts';
import { typeOf } from '../../offline/kinds.ts';
import { hasPlaceholder } from '../../offline/templates.ts';
import { ANY_NAMESPACE, type Unseen } from '../../offline/unseen.ts';
import { isWorkload } from './siblings.ts';

/** For each kind: the singular, the plural, and why its workloads cannot be seen. */
const WORDS = {
  release: ['Helm release', 'Helm releases', 'not rendered'],
  chart: ['Helm chart', 'Helm charts', 'not rendered'],
  kustomization: ['kustomization', 'kustomizations', 'not built'],
  download: [
    "kustomization's remote objects",
    "kustomizations' remote objects",
    'which need a URL, a chart or a plugin',
  ],
  source: ['Flux or Argo CD path', 'Flux or Argo CD paths', 'not found in these files'],
  plugin: ["Application's generated objects", "Applications' generated objects", 'which need a plugin or Jsonnet'],
  operator: ['custom resource', 'custom resources', 'whose pods an operator makes'],
  custom: ['kind of custom resource', 'kinds of custom resource', 'for which an operator may make pods'],
  template: [
    'template of a VPA, LimitRange or quota',
    'templates of VPAs, LimitRanges or quotas',
    'from which a controller may make objects',
  ],
  object: ['manifest', 'manifests', 'not read'],
} as const satisfies Record<Unseen['kind'], readonly string[]>;

const MAKES_PODS =
  /^(?:Deployment|StatefulSet|DaemonSet|ReplicaSet|(?:Cron)?Job|Pod|Rollout|HelmRelease|Application(?:Set)?)\b/i;
const INSTALLERS: readonly Unseen['kind'][] = ['release', 'chart', 'kustomization', 'download', 'source'];
const NAMES_IN_BRIEF = 3;

/** Describes what may create a VPA's target. `likely` if it is known to create pods in the VPA's namespace. */
export interface Maker {
  readonly what: string;
  readonly likely: boolean;
}

/** A custom resource or a plugin may create no pod at all. A plugin often only fills in secrets. */
const isDoubtful = ({ kind }: Unseen): boolean => kind === 'custom' || kind === 'plugin';
const needsOperator = (each: Unseen): boolean => each.kind === 'operator' || isDoubtful(each);

/** The releases, charts, operators and unread files of a repository, whose workloads the commands cannot see. */
export class NotSeen {
  readonly #all: readonly Unseen[];
  readonly #byNamespace = new Map<string, Unseen[]>();
  readonly #namespacesWithWorkloads = new Set<string | undefined>();
  /** By namespace, software that is often installed before any file of the repository is applied. */
  readonly #installations = new Map<string | undefined, string>([['kube-system', "the cluster's own add-ons"]]);

  constructor(unseen: readonly Unseen[], findings: readonly InputFinding[], builds: readonly Build[]) {
    for (const { object } of builds.flatMap(({ objects }) => objects)) {
      const [{ namespace }, type] = [object.metadata, typeOf(object)];
      if (isWorkload(object)) this.#namespacesWithWorkloads.add(namespace);
      if (type.startsWith('argoproj.io/Application')) this.#installations.set(namespace, "Argo CD's own installation");
      if (type.includes('.fluxcd.io/') && namespace === 'flux-system')
        this.#installations.set(namespace, "Flux's own installation");
    }
    const released = new Set(unseen.flatMap(({ chart }) => (chart ? join('/', chart, '.') : [])));
    // A chart that a release installs is counted as that release, which also tells its namespace.
    const isReleased = ({ kind, name }: Unseen): boolean =>
      kind === 'chart' && [...released].some((path) => join(resolve(name), '/').endsWith(join(path, '/')));
    this.#all = [...unseen, ...findings.flatMap(unseenIn).filter((each) => !isReleased(each))];
    for (const each of this.#all) for (const namespace of each.namespaces) addTo(this.#byNamespace, namespace, each);
  }

  /** Whether there is an unrendered chart or an unfetched manifest, which may install any program. */
  get hasInstallers(): boolean {
    return this.#all.some(({ kind }) => INSTALLERS.includes(kind));
  }

  /** What may create the target of a VPA in build `own`. `isUnplaced` if the VPA's manifest names no namespace. */
  mayMake(namespace: string, isUnplaced: boolean, own: Build): Maker | undefined {
    const hasWorkloads = this.#namespacesWithWorkloads.has(isUnplaced ? undefined : namespace);
    const installation = this.#installations.get(namespace);
    const here = this.#byNamespace.get(namespace) ?? [];
    const anywhere = this.#byNamespace.get(ANY_NAMESPACE) ?? [];
    const likely = !here.every(isDoubtful);
    const isBuiltWithVpa = ({ location }: Unseen): boolean =>
      !!location && !!own.top?.files.has(resolve(location.file));
    // An operator may create workloads in a namespace of its own, so if the files have none here, try every operator.
    const operators = (hasWorkloads ? anywhere : this.#all).filter(needsOperator);
    const possible = [
      ...operators.filter(isBuiltWithVpa),
      ...anywhere.filter((each) => isUnplaced || !needsOperator(each)),
    ];
    const nearest = likely ? here : [...here, ...possible];
    const all = nearest.length > 0 || hasWorkloads ? nearest : operators;
    const parts = summaries([...all.filter((each) => !isDoubtful(each)), ...all.filter(isDoubtful)], NAMES_IN_BRIEF);
    if (installation) parts.push(installation);
    return parts.length > 0 ? { what: parts.join(', or '), likely } : undefined;
  }

  /** One note for each kind of unseen source, with all names. `namespace` keeps only sources that may install there. */
  findings(namespace?: string): InputFinding[] {
    return groupsOf(this.#in(namespace), ({ kind }) => kind).map((group) => ({
      code: 'not-seen',
      message: `no figure counts ${summaries(group).join()}`,
      location: group[0].location,
    }));
  }

  /** One short sentence, without the custom kinds that show no sign of making pods. */
  brief(namespace?: string): string | undefined {
    const parts = summaries(
      this.#in(namespace).filter(({ kind }) => kind !== 'custom'),
      NAMES_IN_BRIEF,
    );
    return parts.length > 0 ? `no figure counts ${parts.join('; ')}` : undefined;
  }

  #in(namespace?: string): Unseen[] {
    const mayBeIn = ({ namespaces }: Unseen): boolean =>
      namespaces.length === 0 || namespaces.some((each) => each === namespace || each === ANY_NAMESPACE);
    return this.#all.filter((each) => !namespace || mayBeIn(each));
  }
}

function unseenIn({
  code,
  location,
  leftOut = [],
  namespaces = [],
  kustomization,
  unparsed,
  isPartial,
}: InputFinding): Unseen[] {
  if (!location) return [];
  const folder = kustomization ?? dirname(location.file);
  if (code === 'helm-chart') return [{ kind: 'chart', name: folder, location, namespaces: [ANY_NAMESPACE] }];
  if (code === 'not-built')
    return [{ kind: isPartial ? 'download' : 'kustomization', name: folder, location, namespaces }];
  // Unlisted files and incomplete objects are never applied, so they hide no workload.
  if (code === 'not-in-kustomization' || code === 'incomplete') return [];
  const names =
    leftOut.length === 0 && unparsed === 'workload' ? [location.file] : leftOut.filter((name) => MAKES_PODS.test(name));
  return names.map((name) => ({
    kind: 'object',
    name: name === location.file ? name : `${name} at ${placeOf(location)}`,
    location,
    // An object whose name is unknown may be any VPA's target.
    namespaces: name === location.file || hasPlaceholder(name) ? [ANY_NAMESPACE] : [],
  }));
}

/** Such as `3 Helm releases, not rendered (a, b and 1 more)`, for each kind. */
function summaries(all: readonly Unseen[], most = Number.POSITIVE_INFINITY): string[] {
  return groupsOf(all, ({ kind }) => kind).map((group) => {
    const names = [...new Set(group.map(({ name }) => name))].sort();
    const [one, several, why] = WORDS[group[0].kind];
    const more = names.length > most ? ` and ${names.length - most} more` : '';
    return `${names.length} ${names.length === 1 ? one : several}, ${why} (${names.slice(0, most).join(', ')}${more})`;
  });
}
