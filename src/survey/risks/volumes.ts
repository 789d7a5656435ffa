import * as z from 'zod/mini';
import type { ObjectReader } from '../../cluster/readers/object-reader.ts';
import type { Manifest } from '../../kube/manifest.ts';
import { fieldAt, isCore } from '../../kube/template.ts';
import { memoize } from '../memoize.ts';
import { labelsOf } from '../workloads.ts';
import { type Node, satisfiesTerms } from './nodes.ts';

const namesAt = (list: unknown, path: string): string[] =>
  [list].flat().flatMap((each) => z.string().safeParse(fieldAt(each, path)).data ?? []);

/** The claims that a pod's spec mounts. */
export const claimsIn = (spec: unknown): string[] =>
  namesAt(fieldAt(spec, 'volumes'), 'persistentVolumeClaim.claimName');

/** A StatefulSet's controller adds these to each pod, with the workload's name and the pod's ordinal after them. */
export const claimTemplatesOf = (workload: unknown): string[] =>
  namesAt(fieldAt(workload, 'spec.volumeClaimTemplates'), 'metadata.name');

/** No real StatefulSet has more, and a manifest may say anything. */
const MAX_ORDINALS = 1000;

/** The bound volumes of each of a workload's pods. One list stands for all if the pods share their claims. */
export function volumesByPod(
  namespace: string,
  spec: unknown,
  workload: Manifest | undefined,
  reader: ObjectReader,
): Manifest[][] {
  const templates = claimTemplatesOf(workload);
  const shared = claimsIn(spec);
  const length = templates.length > 0 ? Math.min(Number(fieldAt(workload, 'spec.replicas') ?? 1), MAX_ORDINALS) : 1;
  const start = Number(fieldAt(workload, 'spec.ordinals.start') ?? 0);
  return Array.from({ length }, (_, at) =>
    [...shared, ...templates.map((name) => `${name}-${workload?.metadata.name}-${start + at}`)].flatMap(
      (claim) => volumeOf(namespace, claim, reader) ?? [],
    ),
  );
}

/** Either side of a binding may name the other, so each volume is indexed by its name and by `namespace/claim`. */
const volumesIn = memoize(({ objects }: ObjectReader) => {
  // A released volume still names its claim, which may have been created again since.
  const volumes = objects.filter(
    (each) => isCore(each, 'PersistentVolume') && fieldAt(each, 'status.phase') !== 'Released',
  );
  const claimOf = ({ spec }: Manifest): string =>
    `${fieldAt(spec, 'claimRef.namespace')}/${fieldAt(spec, 'claimRef.name')}`;
  return new Map(volumes.flatMap((volume) => [volume.metadata.name, claimOf(volume)].map((key) => [key, volume])));
});

function volumeOf(namespace: string, claim: string, reader: ObjectReader): Manifest | undefined {
  const stated = reader.find(namespace, { apiVersion: 'v1', kind: 'PersistentVolumeClaim', name: claim });
  return volumesIn(reader).get(String(fieldAt(stated, 'spec.volumeName') || `${namespace}/${claim}`));
}

const TOPOLOGY = ['zone', 'region'].flatMap((level) => [
  `topology.kubernetes.io/${level}`,
  `failure-domain.beta.kubernetes.io/${level}`,
]);

/** By its node affinity, and by the zone labels that older volumes have instead. `__` separates several zones. */
export function nodesThatReach(volume: Manifest, nodes: readonly Node[]): Node[] {
  const zones = [...labelsOf(volume)].filter(([key]) => TOPOLOGY.includes(key));
  const selector = zones.map(([key, value]) => ({ key, values: String(value).split('__') }));
  const inZone = ({ labels }: Node): boolean =>
    selector.every(({ key, values }) => !labels.has(key) || values.includes(labels.get(key) ?? ''));
  return nodes.filter(satisfiesTerms(fieldAt(volume, 'spec.nodeAffinity.required'))).filter(inZone);
}
