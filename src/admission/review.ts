import * as z from 'zod/mini';
import type { Operation } from '../kube/json-patch.ts';
import { optional, parse } from '../kube/schema.ts';

const request = z.object({
  uid: z.string().check(z.minLength(1), z.maxLength(256)),
  resource: z.object({ group: optional(z.string()), resource: z.string() }),
  subResource: optional(z.string()),
  operation: z.string(),
  namespace: optional(z.string()),
  name: optional(z.string()),
  userInfo: optional(z.object({ username: optional(z.string()) })),
  dryRun: optional(z.boolean()),
  object: z.optional(z.unknown()),
  oldObject: z.optional(z.unknown()),
});

const review = z.object({ apiVersion: z.literal('admission.k8s.io/v1'), kind: z.literal('AdmissionReview'), request });

export interface AdmissionRequest extends z.infer<typeof request> {
  /** An upper bound on the size of the whole AdmissionReview. */
  maxBytes?: number;
}

/** Throws a SyntaxError if the body is not JSON. */
export function parseReview(body: string): AdmissionRequest {
  const { request } = parse(review, JSON.parse(body), 'the body is not an admission.k8s.io/v1 AdmissionReview');
  // In JSON, no character takes more than six bytes.
  return Object.assign(request, { maxBytes: 6 * body.length });
}

/** The response to the API server. The request is allowed unless there is a `denial`. */
export interface ReviewResponse {
  readonly patch?: readonly Operation[];
  readonly warnings?: readonly string[];
  /** A Kubernetes `Status`. */
  readonly denial?: object;
}

const MAX_WARNING_LENGTH = 1024;

export function toReview(uid: string, { patch = [], warnings = [], denial }: ReviewResponse): object {
  const patched = patch.length > 0;
  const response = {
    uid,
    allowed: !denial,
    status: denial,
    patchType: patched ? 'JSONPatch' : undefined,
    patch: patched ? Buffer.from(JSON.stringify(patch)).toString('base64') : undefined,
    warnings: warnings.length > 0 ? warnings.map(toHeaderText) : undefined,
  };
  return { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', response };
}

// A warning travels in an HTTP header, and the API server drops one that has a control character.
function toHeaderText(warning: string): string {
  return `vpa-webhook: ${warning}`.slice(0, MAX_WARNING_LENGTH).replace(/\p{Cc}+/gu, ' ');
}
