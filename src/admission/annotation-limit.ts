import type { Pod } from '../kube/pod.ts';

const MAX_ANNOTATION_BYTES = 256 * 1024;

/** etcd's default limit on the size of a request, which EKS does not change. */
const MAX_OBJECT_BYTES = 1536 * 1024;

/** Bytes reserved for the rest of the metadata, the status, and the sizes that we add. */
const RESERVE_BYTES = 32 * 1024;

/**
 * Whether the pod is small enough to store with our annotations. This measures JSON, which is an overestimate: etcd
 * gets protobuf, and the API server drops `managedFields` if they do not fit.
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
