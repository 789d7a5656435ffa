import type { Context } from 'hono';
import { Hono } from 'hono/tiny';
import { type AdmissionRequest, parseReview, toReview } from '../admission/review.ts';
import { type Admit, failClosed, type Verdict } from '../admission/verdict.ts';
import { MalformedError, messageOf } from '../errors.ts';
import type { Observer, Refusal } from '../telemetry/observer.ts';
import { type Oversized, readBody } from './body.ts';
import { isAccepted } from './token.ts';

export interface AppOptions {
  readonly admit: Admit;
  /** The SHA-256 digests of the tokens accepted as the URL's path. If absent, the webhook is served at `/`. */
  readonly digests?: readonly Buffer[];
  readonly observer: Observer;
  /** When the platform received the request, if earlier than the app did. A cold start counts towards the timeout. */
  readonly receivedAt?: (context: Context) => number | undefined;
}

const TOO_LARGE: Refusal = { status: 413, reason: 'too-large', message: 'the body is larger than 5 MiB' };
const NOT_JSON: Refusal = { status: 415, reason: 'content-type', message: 'the content type must be application/json' };
const NOT_FOUND: Refusal = { status: 404, reason: 'unknown-path', message: 'not found' };

/** The webhook, for any platform that can run a fetch handler. */
export function createApp({ admit, digests, observer, receivedAt }: AppOptions): Hono {
  const refuse = (c: Context, refusal: Refusal): Response => {
    observer.refused(refusal);
    return c.json({ reason: refusal.reason, message: refusal.message }, refusal.status);
  };

  // The checks are not middleware, because Hono has a faster path for a route with one handler.
  const review = async (c: Context): Promise<Response> => {
    const token = c.req.path.slice(1);
    if (digests ? !isAccepted(token, digests) : token !== '') return refuse(c, NOT_FOUND);
    if (!/^application\/json\s*(;|$)/i.test(c.req.header('content-type') ?? '')) return refuse(c, NOT_JSON);

    const started = performance.now();
    const deadline = deadlineOf(c.req.query('timeout'), receivedAt?.(c));
    const body = await readBody(c.req.raw).then((each) => each ?? TOO_LARGE, unreadable);
    const received = typeof body === 'string' ? toRequest(body) : body;
    if ('status' in received) return refuse(c, received);
    const read = performance.now();
    const [request, verdict] =
      'resource' in received ? [received, await admit(received, deadline)] : answerOversized(received);
    const decided = performance.now();
    const response = c.json(toReview(request.uid, verdict));
    observer.admitted(request, verdict, { started, read, decided, answered: performance.now() });
    return response;
  };

  return new Hono()
    .post('*', review)
    .notFound((c) => refuse(c, NOT_FOUND))
    .onError((error, c) => {
      observer.crashed(error);
      return c.json({ reason: 'internal', message: 'a fault in the webhook: its log has the stack' }, 500);
    });
}

/** Admits an object that is too large to parse, even under `failurePolicy: Fail`. A resize is refused instead. */
function answerOversized({ uid, createsPod, resizesPod, namespace }: Oversized): [AdmissionRequest, Verdict] {
  const { reason, message } = TOO_LARGE;
  const request = { uid, namespace, resource: { resource: '' }, operation: '' };
  if (resizesPod) return [request, failClosed('resize', new MalformedError(message))];
  return [
    request,
    {
      subject: createsPod ? 'Pod' : 'unknown',
      outcome: 'failed',
      reason,
      failure: { reason: 'malformed', message },
      warnings: [`admitted unchanged (${reason}): ${message}`],
    },
  ];
}

/** The client disconnected, or sent an incomplete body. */
function unreadable(error: unknown): Refusal {
  return { status: 400, reason: 'unreadable', message: messageOf(error) };
}

function toRequest(body: string): AdmissionRequest | Refusal {
  try {
    return parseReview(body);
  } catch (error) {
    if (!(error instanceof SyntaxError || error instanceof MalformedError)) throw error;
    // The parser's own message would quote the body.
    const message = error instanceof SyntaxError ? 'the body is not JSON' : error.message;
    return { status: 400, reason: 'not-a-review', message };
  }
}

const DEFAULT_TIMEOUT_MS = 10_000;
/** The shortest and the longest timeout that a webhook can have. */
const MIN_TIMEOUT_MS = 1000;
const MAX_TIMEOUT_MS = 30_000;

/** The deadline for reads, so that the response beats the API server's `?timeout=5s`, a value that is rounded up. */
function deadlineOf(timeout: string | undefined, receivedAt: number | undefined): number {
  const [, count, unit] = /^(\d+(?:\.\d+)?)(ms|s)$/.exec(timeout ?? '') ?? [];
  const timeoutMs = count ? Number(count) * (unit === 's' ? 1000 : 1) : DEFAULT_TIMEOUT_MS;
  const budget = Math.min(Math.max(timeoutMs, MIN_TIMEOUT_MS), MAX_TIMEOUT_MS) * 0.8 - 100;
  const now = Date.now();
  // The platform's clock may differ from ours, so the time already spent is capped at half of the budget.
  const spent = Math.min(Math.max(0, now - (receivedAt ?? now)), budget / 2);
  return now + budget - spent;
}
