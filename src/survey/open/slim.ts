import { hash } from 'node:crypto';
import type { Manifest } from '../../kube/manifest.ts';
import { isObject } from '../../kube/schema.ts';
import { fieldAt, templatePathOf } from '../../kube/template.ts';
import { RECORD_ANNOTATION } from '../../vpa/annotations/record.ts';
import { claimedVolumesIn } from '../claims.ts';
import { CONTAINER_LISTS } from '../workloads.ts';

/** kubectl keeps a second copy of the whole object here, which nothing reads. */
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/**
 * Makes a function that changes a newly listed workload or pod in place, so that it takes less memory. A Deployment,
 * its ReplicaSets and their pods repeat one environment, the same probes and so on, and afterwards share one copy.
 */
export function sharingParts(): (object: Manifest) => Manifest {
  const known = new Map<string, unknown>();
  const shareFields = (holder: unknown): void => {
    for (const [field, value] of isObject(holder) ? Object.entries(holder) : []) {
      if (typeof value !== 'object' || CONTAINER_LISTS.some((list) => list === field)) continue;
      const key = hash('sha1', JSON.stringify(value), 'base64');
      if (known.has(key)) Object.assign(Object(holder), { [field]: known.get(key) });
      else known.set(key, value);
    }
  };
  return (object) => {
    if (object.kind !== 'Pod') Reflect.deleteProperty(object.metadata.annotations ?? {}, LAST_APPLIED);
    const spec = fieldAt(object, [...templatePathOf(object), 'spec'].join('.'));
    for (const holder of [spec, ...CONTAINER_LISTS.flatMap((list) => fieldAt(spec, list))]) shareFields(holder);
    return object;
  };
}

/** Keeps only `allocatable` of a Node's status, which also lists every image on the node. */
export function slimNode({ status, ...node }: Manifest): Manifest {
  return { ...node, status: { allocatable: fieldAt(status, 'allocatable') } };
}

/** Keeps a Failed pod that we sized, as its size may be the cause, and a terminating pod, which delays its peers. */
export function slimPod(pod: Manifest): Manifest | undefined {
  const { volumes: _, ...spec } = isObject(pod.spec) ? pod.spec : {};
  const volumes = claimedVolumesIn(pod.spec);
  const { phase, reason, startTime, observedGeneration, conditions, containerStatuses } = isObject(pod.status)
    ? pod.status
    : {};
  if (phase === 'Succeeded' || (phase === 'Failed' && !pod.metadata.annotations?.[RECORD_ANNOTATION])) return undefined;
  const statuses = (Array.isArray(containerStatuses) ? containerStatuses : []).filter(isObject);
  const slim = statuses.map(({ name, ready, restartCount, state, lastState, resources }) => ({
    name,
    ready,
    restartCount,
    state,
    lastState,
    resources,
  }));
  return {
    ...pod,
    spec: volumes.length > 0 ? { volumes, ...spec } : spec,
    status: { phase, reason, startTime, observedGeneration, conditions, containerStatuses: slim },
  };
}
