import { dirname } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { MalformedError } from '../../errors.ts';
import type { ResourceMetric } from '../../kube/hpa.ts';
import type { Manifest } from '../../kube/manifest.ts';
import { nameOf } from '../../kube/owner.ts';
import type { Pod } from '../../kube/pod.ts';
import { formatAsWritten } from '../../kube/quantity.ts';
import { RESOURCES, SIDES, type Sizes, sameAmount } from '../../kube/resources.ts';
import { isNoObjectCode, nameAsWritten, placeOf } from '../../offline/input.ts';
import { affectedMetrics, generatorOf, targetEdits, whyNotConvertible } from '../autoscalers.ts';
import type { FieldEdit } from '../field-edit.ts';
import { sizeEdits, templateOf } from '../manifests.ts';
import type { Suggestion } from '../suggestion.ts';
import type { Placed, PlacedAutoscaler, Repository } from './repository.ts';

/** Why a suggestion is printed and not written. */
export class NotWritten extends Error {
  override readonly name = 'NotWritten';
}

/** An object of the repository, and the edits to make to it. */
export interface ObjectEdits extends Placed {
  readonly edits: readonly FieldEdit[];
}

const NOT_APPLIED = 'run it again once the cluster and the files agree';

const whereIs = ({ unit, location }: Placed): string => (unit.top || !location ? unit.name : placeOf(location));

/**
 * The edits for a workload and its autoscalers. Throws NotWritten unless the repository has all of them, and they match
 * the cluster. `namespaces` are those that have a workload of this name.
 */
export function editsFor(
  suggestion: Suggestion,
  repository: Repository,
  namespaces: readonly string[] = [],
): ObjectEdits[] {
  const { workload, sizes, targets } = suggestion;
  const { namespace, name, object, target } = workload;
  const placed = theOnly(repository.find(namespace, name), object, repository);
  const rival =
    !placed.namespace && namespaces.find((each) => each !== namespace && repository.find(each, name).includes(placed));
  if (rival)
    throw new NotWritten(`${whereIs(placed)} names no namespace, and ${rival} has a ${name} too: choose one with -n`);
  const written = readTemplate(placed);
  checkSizes(written, whereIs(placed), suggestion);

  const autoscalers = target ? repository.autoscalersOf(namespace, nameOf(target), placed.unit) : [];
  for (const { autoscaler } of targets) {
    const named = autoscalers.filter((each) => each.name === autoscaler.name);
    theOnly(named, autoscaler.object, repository);
  }
  return [
    { ...placed, edits: sizeEdits(placed.object, sizes, written) },
    ...autoscalers.map((each) => ({ ...each, edits: autoscalerEdits(each, suggestion) })),
  ];
}

function theOnly(found: readonly Placed[], stored: Manifest, repository: Repository): Placed {
  const [only, another] = found;
  if (!only) throw new NotWritten(whyMissing(stored, repository));
  if (!another) return only;
  const places = [only, another].map(whereIs).join(', ') + (found.length > 2 ? ` and ${found.length - 2} more` : '');
  throw new NotWritten(
    `${nameAsWritten(stored)} is in ${places}: give --write the folder that this cluster runs, or --exclude the others`,
  );
}

function whyMissing(stored: Manifest, { folder, findings }: Repository): string {
  const name = nameAsWritten(stored);
  const { labels, annotations } = stored.metadata;
  const unread = findings.find(({ code, leftOut }) => code !== 'helm-chart' && leftOut?.includes(name));
  if (unread?.location) return `${name} is in ${placeOf(unread.location)}, but ${unread.message}`;

  const release = annotations?.['meta.helm.sh/release-name'];
  const charts = findings.flatMap(({ code, location }) =>
    code === 'helm-chart' && location ? dirname(location.file) : [],
  );
  const values = 'which of its values set this cannot be told, so change them by hand';
  if (release || labels?.['app.kubernetes.io/managed-by'] === 'Helm')
    return `${name} comes from ${release ? `the Helm release ${release}` : 'a Helm chart'}: ${values}`;
  const generator = generatorOf(stored);
  if (generator) return `${name} is generated from ${generator}: change that by hand`;
  const fault = findings.find(({ code }) => !isNoObjectCode(code));
  const hints = [
    ...(charts.length > 0 ? [`If a Helm chart such as ${charts[0]} makes it, ${values}`] : []),
    ...(fault?.location ? [`It may be in ${placeOf(fault.location)}: ${fault.message}`] : []),
  ];
  return [`no manifest in ${folder} has ${name}`, ...hints].join('. ');
}

/** Throws if a file's size is neither the cluster's nor the suggested one: that is a newer change, and must stay. */
function checkSizes(written: Pod, place: string, { workload: { object, name }, sizes }: Suggestion): void {
  const sizesIn = (pod: Pod): Map<string, Sizes> =>
    new Map([...pod.containers, ...pod.initContainers].map((each) => [each.name, each.sizes]));
  const [inFile, inCluster] = [sizesIn(written), sizesIn(templateOf(object))];
  if (!isDeepStrictEqual(new Set(inFile.keys()), new Set(inCluster.keys())))
    throw new NotWritten(`${place} gives ${name} other containers than the cluster does: ${NOT_APPLIED}`);

  for (const [container, own] of inFile) {
    for (const [resource, side] of RESOURCES.flatMap((each) => SIDES.map((which) => [each, which] as const))) {
      const [amount, stored] = [own[resource][side], inCluster.get(container)?.[resource][side]];
      const change = sizes.find((each) => each.container === container && each.resource === resource);
      if (sameAmount(amount, stored) || (change && sameAmount(amount, change.to[side]))) continue;
      const [ofFile, ofCluster] = [amount, stored].map((each) => (each ? formatAsWritten(each) : 'none'));
      throw new NotWritten(
        `the ${resource} ${side} of container ${container} is ${ofFile} in ${place}, and ${ofCluster} in the cluster: ${NOT_APPLIED}`,
      );
    }
  }
}

function readTemplate(placed: Placed): Pod {
  try {
    return templateOf(placed.object);
  } catch (error) {
    if (!(error instanceof MalformedError)) throw error;
    throw new NotWritten(`its pod template in ${whereIs(placed)} is incomplete or has placeholders (${error.message})`);
  }
}

/** Matches metrics by content: the file may differ from the cluster in apiVersion or order, or be edited already. */
function autoscalerEdits(autoscaler: PlacedAutoscaler, { workload, sizes, targets }: Suggestion): FieldEdit[] {
  const own = targets.filter((each) => each.autoscaler.name === autoscaler.name);
  const isLike = (a: ResourceMetric, b: ResourceMetric): boolean =>
    a.resource === b.resource && a.container === b.container;
  const differs = (): NotWritten =>
    new NotWritten(
      `${autoscaler.name} in ${whereIs(autoscaler)} has other targets than in the cluster: ${NOT_APPLIED}`,
    );
  if (!own.every(({ metric }) => autoscaler.hpa.resourceMetrics.some((each) => isLike(each, metric)))) throw differs();
  return affectedMetrics(autoscaler, sizes).flatMap((metric) => {
    const change = own.find((each) => isLike(each.metric, metric) && each.metric.percent === metric.percent);
    if (!change) throw differs();
    const obstacle = workload.written && whyNotConvertible(autoscaler, metric, workload.written);
    if (obstacle) throw new NotWritten(`in ${whereIs(autoscaler)}, ${obstacle}`);
    return targetEdits({ ...change, autoscaler, metric });
  });
}
