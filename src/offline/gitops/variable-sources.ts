import { resolve, sep } from 'node:path';
import { groupBy } from '../../kube/groups.ts';
import { isObject } from '../../kube/schema.ts';
import { isCore } from '../../kube/template.ts';
import { type Build, mayShareCluster, mayShareNamespace } from '../builds.ts';
import { type Located, nameAsWritten } from '../input.ts';
import type { Delivery, Variables } from './delivery.ts';

type Holder = Located & Pick<Build, 'cluster'>;

/** The ConfigMaps and Secrets of a repository by `Kind/name`, from which Flux may take variables. */
export type VariableSources = ReadonlyMap<string, readonly Holder[]>;

export function variableSourcesIn(builds: readonly Build[]): VariableSources {
  const holders = builds
    .flatMap(({ objects, unbuilt = [], cluster }) => [...objects, ...unbuilt].map((each) => ({ ...each, cluster })))
    .filter(({ object }) => isCore(object, 'ConfigMap') || isCore(object, 'Secret'));
  return groupBy(holders, ({ object }) => nameAsWritten(object));
}

/** A Flux Kustomization's variables. `substitute` overrides `substituteFrom`, where later entries win. */
export function variablesOf(delivery: Delivery, sources: VariableSources): Variables | undefined {
  const { variablesFrom = [], settings, location } = delivery;
  const found = variablesFrom.map(({ kind, name, namespace }) => {
    const holders = (sources.get(`${kind}/${name}`) ?? []).filter(
      (each) => mayShareCluster(each, settings) && mayShareNamespace(each.object.metadata, { namespace }),
    );
    return agreedOn(nearestTo(location?.file ?? '', holders).map(dataOf));
  });
  return settings.variables && Object.assign({}, ...found, settings.variables);
}

/** The ConfigMaps or Secrets nearest to `file`. Each cluster's folder may have its own of the same name. */
function nearestTo(file: string, holders: readonly Holder[]): Holder[] {
  const steps = resolve(file).split(sep);
  const shared = ({ location }: Holder): number =>
    resolve(location?.file ?? '')
      .split(sep)
      .concat('')
      .findIndex((step, index) => step !== steps[index]);
  const most = Math.max(...holders.map(shared));
  return holders.filter((each) => shared(each) === most);
}

/** A Secret's values are never read, because they could end up in a log. */
function dataOf({ object }: Holder): Variables {
  const entries = [object.data, object.stringData].filter(isObject).flatMap(Object.entries);
  const isReadable = object.kind === 'ConfigMap' && !object.sops;
  return Object.fromEntries(
    entries.map(([key, value]) => [key, isReadable ? String(value).replaceAll('\n', '') : null]),
  );
}

function agreedOn(all: readonly Variables[]): Variables {
  return Object.fromEntries(
    all.flatMap(Object.entries).map(([key, value]) => [key, all.every((each) => each[key] === value) ? value : null]),
  );
}
