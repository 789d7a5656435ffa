import * as z from 'zod/mini';
import type { Pod } from '../../kube/pod.ts';
import { listOf, readJson, tryParse } from '../../kube/schema.ts';
import { PREVIEW_ANNOTATION } from '../policy/annotations.ts';
import { withAnnotation } from './annotations.ts';

const preview = z.object({
  /** A line for each container, as in the record. */
  sizes: listOf(z.string()),
  /** The `reason` that the log line would have had. */
  reason: z.string(),
  /** A line for each policy and each repair that made the sizes differ from upstream's. */
  departures: listOf(z.string()),
});

/** What mode `enforce` would have done to a pod. Pods in users' clusters store this, so fields may only be added. */
export type Preview = z.infer<typeof preview>;

export function withPreview(pod: Pod, content: Preview): Pod {
  return withAnnotation(pod, PREVIEW_ANNOTATION, JSON.stringify(content));
}

export function previewOf({ annotations }: Pod): Preview | undefined {
  return tryParse(preview, readJson(annotations?.get(PREVIEW_ANNOTATION)));
}
