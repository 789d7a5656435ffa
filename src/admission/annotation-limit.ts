import type { Pod } from '../kube/pod.ts';

const MAX_ANNOTATION_BYTES = 256 * 1024;

/** etcd's default for one request, which EKS keeps. */
const MAX_OBJECT_BYTES = 1536 * 1024;

/** For the rest of the metadata, the status, and the sizes that we add. */
const RESERVE_BYTES = 32 * 1024;

/**
 * Whether the API server would store the pod, now that it has our annotations. etcd gets it as protobuf, which is
 * shorter than the JSON that is measured here, and without its managedFields if they do not fit.
 */
export function annotationsFit({ annotations, labels, rawSpec, maxSpecBytes = Infinity }: Pod): boolean {
  const annotationBytes = bytesOf(annotations);
  if (annotationBytes > MAX_ANNOTATION_BYTES) return false;
  const framingBytes = 8 * (labels.size + (annotations?.size ?? 0));
  const bytesLeft = MAX_OBJECT_BYTES - RESERVE_BYTES - annotationBytes - bytesOf(labels) - framingBytes;
  return maxSpecBytes <= bytesLeft || Buffer.byteLength(JSON.stringify(rawSpec)) <= bytesLeft;
}

function bytesOf(map: ReadonlyMap<string, string> = new Map()): number {
  let bytes = 0;
  for (const [key, value] of map) bytes += key.length + Buffer.byteLength(value);
  return bytes;
}
