import type { Context } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { Hono } from 'hono/tiny';
import type { Admit } from '../admission/admit.ts';
import { messageOf } from '../admission/failure.ts';
import { type AdmissionRequest, parseReview, toReview } from '../admission/review.ts';
import type { Observer, Refusal } from '../telemetry/observer.ts';
import { parseWithoutManagedFields } from './managed-fields.ts';
import { isAccepted } from './token.ts';

export interface AppOptions {
  readonly admit: Admit;
  /** The digests of the tokens that may be the path. Without them, reviews are taken at `/`. */
  readonly digests?: readonly Buffer[];
  readonly observer: Observer;
  /** When the platform received the request, if that was before the app did: a cold start uses up time too. */
  readonly receivedAt?: (context: Context) => number | undefined;
  /** Makes the answer, for a platform that does not want a Response. */
  readonly respond?: (status: number, json: string) => Response;
}

export const JSON_HEADERS = { 'content-type': 'application/json' };

const toResponse = (status: number, json: string): Response => new Response(json, { status, headers: JSON_HEADERS });

const MAX_BODY_BYTES = 5 * 1024 * 1024;
const TOO_LARGE: Refusal = { status: 413, reason: 'too-large', message: 'the body is larger than 5 MiB' };
const NOT_JSON: Refusal = { status: 415, reason: 'content-type', message: 'the content type must be application/json' };
const NOT_FOUND: Refusal = { status: 404, reason: 'unknown-path', message: 'not found' };

/** The webhook, for any platform that can run a fetch handler. */
export function createApp({ admit, digests, observer, receivedAt, respond = toResponse }: AppOptions): Hono {
  const refuse = (refusal: Refusal): Response => {
    observer.refused(refusal);
    return respond(refusal.status, JSON.stringify({ reason: refusal.reason, message: refusal.message }));
  };
  const limitStream = bodyLimit({ maxSize: MAX_BODY_BYTES, onError: () => refuse(TOO_LARGE) });

  const review = async (c: Context): Promise<Response> => {
    const started = performance.now();
    const deadline = deadlineOf(c.req.query('timeout'), receivedAt?.(c));
    let request: AdmissionRequest;
    try {
      request = parseReview(parseWithoutManagedFields(await c.req.raw.text()));
    } catch (error) {
      // The parser's own message would quote the body.
      const message = error instanceof SyntaxError ? 'the body is not JSON' : messageOf(error);
      return refuse({ status: 400, reason: 'not-a-review', message });
    }
    const read = performance.now();
    const verdict = await admit(request, deadline);
    const decided = performance.now();
    const response = respond(200, JSON.stringify(toReview(request.uid, verdict)));
    observer.admitted(request, verdict, { started, read, decided, answered: performance.now() });
    return response;
  };

  return new Hono()
    .post('*', async (c) => {
      const token = c.req.path.slice(1);
      if (digests ? !isAccepted(token, digests) : token !== '') return refuse(NOT_FOUND);
      if (!/^application\/json\s*(;|$)/i.test(c.req.header('content-type') ?? '')) return refuse(NOT_JSON);

      // Hono's limit reads the body as a stream, which is slow. A declared length needs none of that.
      const length = c.req.header('content-length');
      if (length !== undefined) return Number(length) > MAX_BODY_BYTES ? refuse(TOO_LARGE) : review(c);
      let response: Response | undefined;
      const refused = await limitStream(c, async () => {
        response = await review(c);
      });
      return response ?? refused ?? refuse(TOO_LARGE);
    })
    .notFound(() => refuse(NOT_FOUND))
    .onError((error) => refuse({ status: 400, reason: 'unreadable', message: error.message }));
}

const DEFAULT_TIMEOUT_MS = 10_000;
const MAX_READING_MS = 10_000;

/** When reads must end for the answer to arrive within the API server's `?timeout=5s`, which it has rounded up. */
function deadlineOf(timeout: string | undefined, receivedAt: number | undefined): number {
  const [, count, unit] = /^(\d+(?:\.\d+)?)(ms|s)$/.exec(timeout ?? '') ?? [];
  const timeoutMs = count ? Number(count) * (unit === 's' ? 1000 : 1) : DEFAULT_TIMEOUT_MS;
  const budget = Math.min(timeoutMs * 0.8 - 100, MAX_READING_MS);
  const now = Date.now();
  // Another machine's clock is believed only so far.
  const spent = Math.min(Math.max(0, now - (receivedAt ?? now)), budget / 2);
  return now + budget - spent;
}
