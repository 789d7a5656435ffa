const MAX_BODY_BYTES = 5 * 1024 * 1024;

/** Far above any real AdmissionReview, which has two objects of up to 3 MiB, at up to six bytes per character. */
const MAX_SKIPPED_BYTES = 256 * 1024 * 1024;

const HEAD_BYTES = 1024;

// The start of an AdmissionReview from the API server: `kind` and `apiVersion`, then `request` with `uid` first.
const REVIEW_HEAD = /^\{(?:"(?:kind|apiVersion)":"[\w./]+",){2}"request":\{"uid":"([\w-]{1,256})"/;

/** The facts taken from the first bytes of an AdmissionReview that is too large to parse. */
export interface Oversized {
  readonly uid: string;
  readonly createsPod: boolean;
  readonly resizesPod: boolean;
  readonly namespace?: string;
}

/** The body's text. Above the size limit: `Oversized` for an AdmissionReview, and undefined for anything else. */
export async function readBody(request: Request): Promise<string | Oversized | undefined> {
  // Creating a stream is slow, so a body with a Content-Length within the limit is read in one call.
  const declared = Number(request.headers.get('content-length') ?? Number.NaN);
  if (declared <= MAX_BODY_BYTES) return request.text();
  if (declared > MAX_SKIPPED_BYTES) return undefined;

  const chunks: Uint8Array[] = [];
  let bytes = 0;
  let oversized: Oversized | undefined;
  // A large review is read to its end, or the API server would fail to send it and never see the answer.
  for await (const chunk of request.body?.values({ preventCancel: true }) ?? []) {
    bytes += chunk.length;
    if (bytes > MAX_SKIPPED_BYTES) return undefined;
    if (oversized) continue;
    chunks.push(chunk);
    if (bytes <= MAX_BODY_BYTES) continue;
    oversized = recognize(Buffer.concat(chunks.splice(0), HEAD_BYTES).toString());
    if (!oversized) return undefined;
  }
  return oversized ?? Buffer.concat(chunks).toString();
}

function recognize(head: string): Oversized | undefined {
  const uid = REVIEW_HEAD.exec(head)?.[1];
  if (uid === undefined) return undefined;
  return {
    uid,
    createsPod: head.includes('"resource":"pods"') && !head.includes('"subResource"'),
    resizesPod: head.includes('"subResource":"resize"'),
    namespace: /"namespace":"([a-z0-9-]+)"/.exec(head)?.[1],
  };
}
