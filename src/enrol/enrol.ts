import { Readable } from 'node:stream';
import type { NamespaceScope } from '../admission/scope.ts';
import type { ClusterWriter } from '../cluster/client/writer.ts';
import { VPAS } from '../cluster/readers/collections.ts';
import { messageOf } from '../errors.ts';
import { edit } from '../installation/edit.ts';
import type { Access } from '../installation/pause.ts';
import { probe } from '../installation/probe.ts';
import type { Manifest } from '../kube/manifest.ts';
import { type InventoryReader, toVpaEntry } from './inventory.ts';
import { type Change, planEnrolment } from './plan.ts';
import { asOurs, madeFor, plainVpa } from './vpa.ts';
import type { Defaults } from './wanted.ts';

export interface EnrolSettings extends Defaults {
  readonly manageVpas: boolean;
  readonly mode?: string;
}

export interface Place {
  readonly scope: NamespaceScope;
  /** The namespace of the dry-run Lease that probes the webhook. */
  readonly leaseNamespace: string;
}

export interface EnrolReport {
  created: number;
  updated: number;
  deleted: number;
  failed: number;
  /** The number of changes that were not made before the deadline. The next pass makes them. */
  left: number;
  notes: string[];
}

const COUNTS = { create: 'created', update: 'updated', delete: 'deleted' } as const;

// Every write of a VPA calls the webhook, which must keep capacity for new pods.
const AT_ONCE = { concurrency: 4 };
const BETWEEN_PROBES = 100;
const MAX_NOTES = 20;

/**
 * Creates, updates and deletes generated VPAs until the deadline. Undefined if the installation does not manage VPAs.
 * Rejects if a list or the probe fails, as during a pause. Concurrent passes are safe: they choose the same VPA names.
 */
export async function enrol(
  { readInventory, writer, deadline, signal }: Omit<Access, 'api'> & { readonly readInventory: InventoryReader },
  settings: EnrolSettings,
  { scope, leaseNamespace }: Place,
): Promise<EnrolReport | undefined> {
  if (!settings.manageVpas || (settings.mode ?? 'enforce') !== 'enforce') return undefined;
  const { changes, notes } = planEnrolment(await readInventory({ deadline, signal }), settings, scope);
  const report = { created: 0, updated: 0, deleted: 0, failed: 0, left: changes.length };
  const failures: string[] = [];

  const isOver = (): boolean => Date.now() > deadline || !!signal?.aborted;
  const make = async (change: Change): Promise<void> => {
    if (isOver()) return;
    report.left--;
    try {
      if (await write(writer, change)) report[COUNTS[change.action]]++;
    } catch (error) {
      report.failed++;
      failures.push(messageOf(error));
    }
  };
  const queue = shuffled(changes);
  while (queue.length > 0 && !isOver()) {
    // The probe fails during a pause, which ends the pass.
    await probe(writer, leaseNamespace);
    await Readable.from(queue.splice(0, BETWEEN_PROBES)).forEach(make, AT_ONCE);
  }
  return { ...report, notes: [...failures, ...notes].slice(0, MAX_NOTES) };
}

/** Returns whether a write was made. The VPA is read again, as a user may have taken it over since the list. */
async function write(writer: ClusterWriter, change: Change): Promise<boolean> {
  const { name, workload } = change;
  if (change.action === 'create')
    return !!(await writer.create(asOurs(plainVpa(name, workload, change.updateMode), workload, change.updateMode)));

  const ref = { apiVersion: VPAS.apiVersion, kind: VPAS.kind, metadata: { name, namespace: workload.namespace } };
  const isOurs = (stored: Manifest | undefined): boolean => !!stored && !!madeFor(toVpaEntry(stored));
  if (change.action !== 'delete')
    return isOurs(
      await edit(writer, ref, (stored) => (isOurs(stored) ? asOurs(stored, workload, change.updateMode) : undefined)),
    );
  if (!isOurs(await writer.get(ref))) return false;
  await writer.delete(ref);
  return true;
}

/** Shuffling keeps writes that always fail from using up every pass, and spreads the work over two replicas. */
function shuffled<T>(items: readonly T[]): T[] {
  return items
    .map((item) => ({ item, place: Math.random() }))
    .sort((a, b) => a.place - b.place)
    .map(({ item }) => item);
}
