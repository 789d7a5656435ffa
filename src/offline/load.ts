import { basename, dirname, join, resolve, sep } from 'node:path';
import { groupBy } from '../kube/groups.ts';
import { type Build, type Builder, buildAll } from './builds.ts';
import { atLine, type Input, type InputFinding, joined, nameAsWritten } from './input.ts';
import { isKustomization } from './kustomizations.ts';
import type { ReadFile } from './read-file.ts';

export interface LoadOptions {
  /** Globs of what to leave out of folders. */
  readonly exclude?: readonly string[];
  readonly onProgress?: (done: number, total: number) => void;
}

/**
 * Reads the objects in files, in folders at any depth, and for `-` on standard input, without Flux's or Argo CD's
 * changes. Returns a build for each top-level kustomization, and one for the files that no kustomization includes.
 */
export async function loadWith(
  builder: Builder,
  paths: readonly string[],
  { onProgress }: LoadOptions,
): Promise<Build[]> {
  const entries = (await Promise.all(paths.map((path) => builder.filesAt(path)))).flat();
  const files: ReadFile[] = [];
  for (const entry of entries) {
    onProgress?.(files.length, entries.length);
    files.push(await builder.read(entry));
  }
  const charts = new Set(
    files.filter(({ path, named }) => !named && basename(path) === 'Chart.yaml').map(({ path }) => dirname(path)),
  );
  const isPlain = (file: ReadFile): boolean => !chartOf(file, charts);
  const kustomizations = files.filter((file) => isKustomization(file.path) && !file.skipped && isPlain(file));
  const { builds, included, findings } = await buildAll(kustomizations, builder, onProgress);

  const folders = new Map(kustomizations.map((file) => [dirname(file.path), file]));
  const rest = files.filter(
    (file) => isPlain(file) && !isKustomization(file.path) && !included.has(resolve(file.path)),
  );
  const isUnlisted = ({ path, named }: ReadFile): boolean => !named && folders.has(dirname(path));
  const unlisted = rest.filter(isUnlisted).flatMap(({ objects }) => objects);
  const loose = rest
    .filter(({ named }) => !named)
    .map((file) => (isUnlisted(file) ? asUnlisted(file, folders.get(dirname(file.path))) : file));
  const named = rest.filter((file) => file.named);
  const asTheyAre = [...loose, { objects: [], findings: [...findings, ...chartFindings(files, charts)] }];
  // If there is only one kustomization, files that were named with -f are taken to be applied with it.
  const [only] = builds;
  return only && builds.length === 1
    ? [
        { ...joined(asTheyAre), unlisted },
        { ...only, ...joined([only, ...named]) },
      ]
    : [{ ...joined([...asTheyAre, ...named]), unlisted }, ...builds];
}

const namesIn = ({ objects, findings }: Input): string[] => [
  ...objects.map(({ object }) => nameAsWritten(object)),
  ...findings.flatMap(({ leftOut = [] }) => leftOut),
];

function asUnlisted(file: ReadFile, kustomization: ReadFile | undefined): Input {
  const message = 'the kustomization beside it does not list it, so it is not applied: list it, or name it with -f';
  const [location, leftOut] = [atLine(file.path, false), namesIn(file)];
  const finding: InputFinding = kustomization?.findings.some(({ unparsed }) => unparsed)
    ? { code: 'not-read', message: 'the kustomization beside it cannot be read', location, leftOut }
    : { code: 'not-in-kustomization', message, location, leftOut };
  return { objects: [], findings: file.mentions && leftOut.length > 0 ? [finding] : [] };
}

/** The files and folders of a chart that Helm reads. Anything else in the chart's folder may be a plain manifest. */
const OF_A_CHART = /^(?:templates|charts|crds|ci|Chart\.yaml|.*values.*)$/;

/** The outermost chart that a file is a part of. */
function chartOf({ path, named }: ReadFile, charts: ReadonlySet<string>): string | undefined {
  if (named || charts.size === 0) return undefined;
  const steps = path.split(sep);
  const folderAt = (depth: number): string => steps.slice(0, depth).join(sep) || '.';
  const depth = steps.findIndex((step, at) => charts.has(folderAt(at)) && OF_A_CHART.test(step));
  return depth < 0 ? undefined : folderAt(depth);
}

function chartFindings(files: readonly ReadFile[], charts: ReadonlySet<string>): InputFinding[] {
  const byChart = groupBy(files, (file) => chartOf(file, charts) ?? '');
  byChart.delete('');
  return [...byChart].map(([chart, own]) => ({
    code: 'helm-chart',
    message: `it is a Helm chart, and is not checked: run \`helm template ${asPathWord(chart)} | vpa-webhook explain -f -\``,
    location: atLine(join(chart, 'Chart.yaml'), false),
    leftOut: own.flatMap(namesIn),
  }));
}

/** Quotes a folder for the shell, with a `./` so that Helm does not take it for a flag or a `repo/chart` name. */
function asPathWord(folder: string): string {
  const path = /^[./]/.test(folder) ? folder : `./${folder}`;
  return /^[\w./-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`;
}
