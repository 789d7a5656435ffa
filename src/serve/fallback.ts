import { ApiReads } from '../cluster/client/api.ts';
import type { Connection } from '../cluster/client/connection.ts';
import { ClusterWriter } from '../cluster/client/writer.ts';
import { once } from '../once.ts';
import { sizingOf } from '../settings/sizing.ts';
import type { Log } from '../telemetry/log.ts';
import type { FallbackObserver } from '../telemetry/observer.ts';
import { errorFields } from '../telemetry/stack.ts';
import type { Registration } from './registration.ts';
import { repeat } from './repeat.ts';

// The first pass waits for the API server to notice the registration, because it probes before it writes.
const FIRST_WAIT_MS = 2000;
const AFTER_ERROR_MS = 10_000;
const PASS_MS = 60_000;

/** The length of each watch, and so the longest delay before a failing pod is noticed. */
const WATCH_SECONDS = 3;

/** Runs the fallback until `signal` aborts, independently of the Lease and of admission's rate limit. */
export function undoFailedSizes(
  connection: Connection,
  { flags, namespaces: scope, leaseNamespace }: Registration,
  log: Log,
  observer: FallbackObserver,
  signal: AbortSignal,
): Promise<void> {
  const access = { api: new ApiReads(connection), writer: new ClusterWriter(connection) };
  // Loaded late, so that the first pod does not wait for it.
  const load = once(async () => {
    const { Fallback } = await import('../fallback/fallback.ts');
    return new Fallback({ ...access, sizing: sizingOf(flags), scope, leaseNamespace, log, observer });
  });
  let waitMs = FIRST_WAIT_MS;
  const pass = async (): Promise<void> => {
    try {
      await (await load()).pass({ deadline: Date.now() + PASS_MS, signal }, WATCH_SECONDS);
      // A pass already waits in its watch. This delay only prevents a busy loop if every watch is closed at once.
      waitMs = 100;
    } catch (error) {
      if (signal.aborted) return;
      log('error', 'could not look for sizes that have failed', errorFields(error));
      observer.acted('failed');
      waitMs = AFTER_ERROR_MS;
    }
  };
  return repeat(() => waitMs, signal, pass);
}
