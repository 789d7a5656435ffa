import { ApiReads } from '../cluster/client/api.ts';
import type { Connection } from '../cluster/client/connection.ts';
import { ClusterWriter } from '../cluster/client/writer.ts';
import { once } from '../once.ts';
import type { Log } from '../telemetry/log.ts';
import { errorFields } from '../telemetry/stack.ts';
import type { Registration } from './registration.ts';
import { repeat } from './repeat.ts';

// The first pass waits for the API server to notice the registration, because it probes before it writes.
const FIRST_WAIT_MS = 2000;
const INTERVAL_MS = 30_000;
const PASS_MS = 25_000;

/** Writes the VPAs of `auto-vpa` until `signal` aborts, independently of the Lease and of admission's rate limit. */
export function keepVpas(
  connection: Connection,
  registration: Registration,
  log: Log,
  signal: AbortSignal,
): Promise<void> {
  const { flags, namespaces: scope, leaseNamespace } = registration;
  const writer = new ClusterWriter(connection, PASS_MS);
  // Loaded late, so that the first pod does not wait for it.
  const load = once(async () => {
    const [{ enrol }, { followInventory }] = await Promise.all([
      import('../enrol/enrol.ts'),
      import('../enrol/inventory.ts'),
    ]);
    return { enrol, readInventory: followInventory(new ApiReads(connection)) };
  });
  const waits = [FIRST_WAIT_MS];
  const pass = async (): Promise<void> => {
    const { enrol, readInventory } = await load();
    const access = { readInventory, writer, signal, deadline: Date.now() + PASS_MS };
    const enrolled = await enrol(access, flags, { scope, leaseNamespace });
    if (!enrolled) return;
    const { created, updated, deleted, notes } = enrolled;
    if (notes.length + created + updated + deleted === 0) return;
    log(notes.length > 0 ? 'warn' : 'info', 'kept the VPAs of auto-vpa', { enrolled });
  };
  const logFailure = (error: unknown): void => {
    if (!signal.aborted) log('error', 'the VPAs of auto-vpa were not kept', errorFields(error));
  };
  return repeat(
    () => waits.shift() ?? INTERVAL_MS,
    signal,
    () => pass().catch(logFailure),
  );
}
