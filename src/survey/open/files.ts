import { FileError } from '../../errors.ts';
import { toUpdater } from '../../installation/updater.ts';
import type { Manifest } from '../../kube/manifest.ts';
import { MUTATION_POLICY } from '../../manifests/names.ts';
import type { Build } from '../../offline/builds.ts';
import { splitByEnvironment } from '../../offline/environments.ts';
import { fileNameOf } from '../../offline/files.ts';
import { type AppliedFiles, loadAsApplied } from '../../offline/gitops/repository.ts';
import { type InputFinding, isNoObjectCode, placeOf, withPlace } from '../../offline/input.ts';
import type { LoadOptions } from '../../offline/load.ts';
import { type OfflineCluster, offlineCluster } from '../../offline/offline-cluster.ts';
import { isVpa, type SizingOptions } from '../../vpa/vpa.ts';
import type { Note, Source } from '../source.ts';
import { NotSeen } from './not-seen.ts';
import { withSiblingsObjects } from './siblings.ts';
import { Tree } from './tree.ts';
import { BUILT_IN, isOfType, type WantedObject } from './wanted.ts';

export interface FilesRequest extends LoadOptions {
  readonly paths: readonly string[];
  readonly options: SizingOptions;
  /** The namespace for objects that name none. Unless `allNamespaces` is set, only this namespace is shown. */
  readonly namespace?: string;
  readonly allNamespaces?: boolean;
  readonly wanted?: WantedObject;
}

const UPDATER_ASSUMED: Note = {
  code: 'assumed-updater',
  message: "the updater is taken to run with its default flags: a chart's values and remote manifests are not read",
};

/** One source for each top-level kustomization, and one for other files. With `wanted`, only the source that has it. */
export async function openFiles(request: FilesRequest): Promise<Source[]> {
  const { paths, wanted } = request;
  const fileNames = paths.map(fileNameOf).join(', ');
  const { builds, ...rest } = await loadAsApplied(paths, request);
  const findings = builds.flatMap((build) => build.findings);
  // A broken manifest or a Helm chart is reported as a finding, and not as "no Kubernetes object was found".
  const isMereNote = ({ code }: InputFinding): boolean => isNoObjectCode(code) && code !== 'helm-chart';
  if (builds.every(({ objects }) => objects.length === 0) && findings.every(isMereNote)) {
    const skipped = findings.find(({ code }) => code !== 'no-object');
    const example = skipped ? ` (${withPlace(skipped)})` : '';
    throw new FileError(fileNames, `no Kubernetes object was found${example}`);
  }
  const parts = withSiblingsObjects(builds.flatMap(splitByEnvironment));
  const sources = sourcesOf(
    parts.filter((each) => each.objects.length + each.findings.length > 0),
    request,
    rest,
  );
  return wanted ? [withSubject(sources, wanted, fileNames, request.namespace)] : sources;
}

export function sourcesOf(
  builds: readonly Build[],
  { options, namespace, allNamespaces }: Pick<FilesRequest, 'options' | 'namespace' | 'allNamespaces'>,
  { mentionsVpa, unseen }: Omit<AppliedFiles, 'builds'> = { mentionsVpa: false, unseen: [] },
): Source[] {
  const shown = allNamespaces ? undefined : namespace;
  const partOf = (build: Build): OfflineCluster & { build: Build } => {
    const cluster = offlineCluster(build.objects, namespace);
    return { build, ...cluster, findings: [...build.findings, ...cluster.findings] };
  };
  const parts = builds.map(partOf);
  const findings = parts.flatMap((part) => part.findings);
  const notSeen = new NotSeen(unseen, findings, builds);
  const tree = new Tree(builds, findings, notSeen);
  const brief = notSeen.brief(shown);
  // These notes are about the whole repository, so they get a source of their own.
  const notes = notSeen.findings(shown);
  if (notes.length > 0) parts.push(partOf({ objects: [], findings: notes }));
  const updaters = parts.flatMap(({ reader }) =>
    reader.objects.flatMap((each) => (each.kind === 'Deployment' && toUpdater(each)) || []),
  );
  const mayHideUpdater = updaters.length === 0 && notSeen.hasInstallers;
  return parts.map(({ build, reader, assumptions, ...files }): Source => {
    const ofUpdater = mayHideUpdater && reader.objects.some(isVpa) ? [UPDATER_ASSUMED] : [];
    const bound = reader.objects.some(
      ({ kind, metadata }) => kind === 'MutatingAdmissionPolicyBinding' && metadata.name === MUTATION_POLICY,
    );
    return {
      reader,
      origin: 'written',
      options,
      deadline: Number.POSITIVE_INFINITY,
      kustomization: build.kustomization,
      namespace: shown,
      policy: () => (bound ? 'assume synced' : 'off'),
      ignores: () => false,
      notes: (_, owners) => [
        ...owners
          .flatMap((owner) => assumptions.get(owner) ?? [])
          .map((message): Note => ({ code: 'assumed-scale', message })),
        ...ofUpdater,
      ],
      files: {
        ...files,
        mentionsVpa,
        updaters,
        whereabouts: (vpa, target) => tree.whereabouts(build, vpa, target, files.unplaced.has(vpa)),
        vpaElsewhere: (workload) => tree.vpaElsewhere(build, workload),
        notSeen: brief ? { code: 'not-seen', message: brief } : undefined,
      },
    };
  });
}

function withSubject(sources: readonly Source[], wanted: WantedObject, fileNames: string, namespace?: string): Source {
  const isWanted = ({ apiVersion, kind, metadata }: Manifest, type = wanted.type): boolean =>
    metadata.name === wanted.name &&
    isOfType(type, { apiVersion, kind }, [
      `${kind.toLowerCase()}s`,
      BUILT_IN.find((each) => each.kind === kind)?.shortName,
    ]);
  const namesakes = sources.flatMap((source) =>
    source.reader.objects
      .filter((object) => isWanted(object) && (!source.namespace || object.metadata.namespace === source.namespace))
      .map((subject) => ({ ...source, subject, namespace: subject.metadata.namespace })),
  );
  // Prefer an object whose manifest names the namespace to objects that only get it from `-n`.
  const placed = namesakes.filter(({ files, subject }) => namespace && !files?.unplaced.has(subject));
  const found = placed.length > 0 ? placed : namesakes;
  const asked = `${wanted.type}/${wanted.name}`;
  const places = new Set(found.map(({ kustomization }) => kustomization ?? 'files that no kustomization includes'));
  const namespaces = new Set(found.map((each) => each.namespace));
  if (places.size > 1)
    throw new Error(`${asked} is in ${[...places].join(', ')}: pick one with -f${namespaces.size > 1 ? ' or -n' : ''}`);
  if (namespaces.size > 1)
    throw new Error(`${asked} is in the namespaces ${[...namespaces].join(', ')}: pick one with -n`);
  const files = found.map(({ files, subject }) => files?.locations.get(subject)?.file);
  if (found.length > 1) throw new Error(`${asked} is in ${files.join(' and ')}: leave all but one out with --exclude`);
  if (found[0]) return found[0];

  const isAbout = (leftOut: string): boolean => {
    const [kind = '', name = ''] = leftOut.split('/');
    return isWanted({ apiVersion: '', kind, metadata: { name } }, wanted.type.replace(/\..*/, ''));
  };
  const findings = sources.flatMap(({ files }) => files?.findings ?? []);
  const finding = findings.find(({ leftOut }) => leftOut?.some(isAbout));
  if (finding?.location) throw new FileError(placeOf(finding.location), finding.message);
  // A chart or a kustomization may give the wanted object a name that is in no file.
  const unrendered = findings.find(({ code }) => code === 'helm-chart' || code === 'not-built');
  const why = unrendered ? withPlace(unrendered) : sources[0]?.files?.notSeen?.message;
  const hint = why ? ` (${why})` : '';
  throw new Error(`${asked} is not in ${fileNames}${namespace ? `, in namespace ${namespace}` : ''}${hint}`);
}
