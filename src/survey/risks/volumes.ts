import type { ObjectReader } from '../../cluster/readers/object-reader.ts';
import { groupBy } from '../../kube/groups.ts';
import type { Manifest } from '../../kube/manifest.ts';
import { fieldAt, isCore, listAt } from '../../kube/template.ts';
import { claimedVolumesIn, claimTemplatesOf } from '../claims.ts';
import { memoize } from '../memoize.ts';
import { isFinished, labelsOf, podsControlledBy, templatePodOf } from '../workloads.ts';
import type { RiskInputs } from './inputs.ts';
import { type Node, satisfiesTerms } from './nodes.ts';

const claimNameOf = (volume: unknown): string => String(fieldAt(volume, 'persistentVolumeClaim.claimName'));

/** Caps the pods that are checked. No real StatefulSet has more replicas, but a manifest may give any number. */
const MAX_ORDINALS = 1000;

/** The PVC names of each of a workload's pods. If all pods share their PVCs, there is only one list. */
function claimsByPod({ namespace, owner, sized, survey: { reader } }: RiskInputs): string[][] {
  const workload = reader.find(namespace, owner.ref);
  if (!workload || !templatePodOf(workload, reader)) {
    // An operator gives each pod claims of its own.
    const pods = podsControlledBy(namespace, sized.controller ?? owner.ref, reader).filter((pod) => !isFinished(pod));
    return [sized.rawSpec, ...pods.map(({ spec }) => spec)].map((spec) => claimedVolumesIn(spec).map(claimNameOf));
  }
  const templates = claimTemplatesOf(workload);
  // A volumeClaimTemplate replaces the pod template's volume of the same name.
  const shared = claimedVolumesIn(sized.rawSpec).filter((volume) => !templates.includes(fieldAt(volume, 'name')));
  const length = templates.length > 0 ? Math.min(Number(fieldAt(workload, 'spec.replicas') ?? 1), MAX_ORDINALS) : 1;
  const start = Number(fieldAt(workload, 'spec.ordinals.start') ?? 0);
  return Array.from({ length }, (_, at) => [
    ...shared.map(claimNameOf),
    ...templates.map((name) => `${name}-${workload.metadata.name}-${start + at}`),
  ]);
}

export function volumesByPod(inputs: RiskInputs): Manifest[][] {
  const { namespace, survey } = inputs;
  return claimsByPod(inputs).map((claims) =>
    claims.flatMap((claim) => volumeOf(namespace, claim, survey.reader) ?? []),
  );
}

/** PersistentVolumes by name and by `namespace/claim`, because either a PV or its PVC may name the other. */
const volumesIn = memoize(({ objects }: ObjectReader) => {
  // A released volume still names its claim, which may have been created again since.
  const volumes = objects.filter(
    (each) => isCore(each, 'PersistentVolume') && fieldAt(each, 'status.phase') !== 'Released',
  );
  const claimOf = ({ spec }: Manifest): string =>
    `${fieldAt(spec, 'claimRef.namespace')}/${fieldAt(spec, 'claimRef.name')}`;
  return new Map(volumes.flatMap((volume) => [volume.metadata.name, claimOf(volume)].map((key) => [key, volume])));
});

const classOf = (object: Manifest | undefined): string => String(fieldAt(object, 'spec.storageClassName') ?? '');

/** The unclaimed PersistentVolumes, by StorageClass. Classes with dynamic provisioning are left out. */
const freeVolumesIn = memoize(({ objects }: ObjectReader) => {
  const taken = new Set(objects.map((each) => fieldAt(each, 'spec.volumeName')));
  const dynamic = objects
    .filter((each) => each.kind === 'StorageClass' && fieldAt(each, 'provisioner') !== 'kubernetes.io/no-provisioner')
    .map(({ metadata }) => metadata.name);
  const isFree = (each: Manifest): boolean =>
    isCore(each, 'PersistentVolume') && !fieldAt(each, 'spec.claimRef') && !taken.has(each.metadata.name);
  return groupBy(objects.filter(isFree), (volume) => !dynamic.includes(classOf(volume)) && classOf(volume));
});

/** The volume that a claim is bound to, or else the only one that it can bind to. */
function volumeOf(namespace: string, name: string, reader: ObjectReader): Manifest | undefined {
  const claim = reader.find(namespace, { apiVersion: 'v1', kind: 'PersistentVolumeClaim', name });
  const named = fieldAt(claim, 'spec.volumeName');
  const bound = volumesIn(reader).get(String(named || `${namespace}/${name}`));
  if (bound || named || !classOf(claim)) return bound;
  const [only, another] = freeVolumesIn(reader).get(classOf(claim)) ?? [];
  return another ? undefined : only;
}

const TOPOLOGY = /^(topology|failure-domain\.beta)\.kubernetes\.io\/(zone|region)$/;

/** The nodes that a volume's node affinity allows, or an older volume's zone labels. `__` separates several zones. */
export function nodesThatReach(volume: Manifest, nodes: readonly Node[]): Node[] {
  const zones = [...labelsOf(volume)].filter(([key]) => TOPOLOGY.test(key));
  const inZone = ({ labels }: Node): boolean =>
    zones.every(([key, allowed]) => {
      const zone = labels.get(key) ?? labels.get(key.replace('failure-domain.beta', 'topology'));
      return !zone || String(allowed).split('__').includes(zone);
    });
  return nodes.filter(satisfiesTerms(fieldAt(volume, 'spec.nodeAffinity.required'))).filter(inZone);
}

/** Whether the volume is on a node's local disk, so that its pod can run only on that node. */
export function isLocal(volume: Manifest): boolean {
  const term = fieldAt(volume, 'spec.nodeAffinity.required.nodeSelectorTerms.0');
  return [...listAt(term, 'matchExpressions'), ...listAt(term, 'matchFields')].some((requirement) =>
    /(host|node|metadata\.)name$|\/node$/i.test(String(fieldAt(requirement, 'key'))),
  );
}
