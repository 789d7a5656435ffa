import type { Reading } from '../admission/namespace-limits.ts';
import { MINUTE_MS } from '../kube/time.ts';
import type { PreparedSizing } from '../manifests/sizing-table.ts';
import type { ContainerFailure } from '../vpa/fallback/failures.ts';
import { evictableAt } from '../vpa/fallback/repair.ts';
import type { Actions } from './actions.ts';
import type { Examined } from './examine.ts';
import { type Notice, podLeft, sizeFailed, sizeNotTheCause } from './notices.ts';
import { isRecordCurrent } from './record.ts';
import { type PodRepair, planRepairs } from './repairs.ts';
import { isTableBehind } from './tables.ts';

/** A pass visits each workload that is due. This is the state that those visits share. */
export interface Pass {
  readonly actions: Actions;
  /**
   * Probes the webhook, and rejects if it does not answer, as during a pause. Call this before any write. `settleMs` is
   * the time that every webhook process needs to read a new bound.
   */
  readonly confirmWebhook: () => Promise<{ settleMs: number }>;
  /** Called after a record has changed, so that the mutation policy's tables are written again. */
  readonly recorded: () => void;
  readonly tableEntryOf: (examined: Examined) => Promise<PreparedSizing | undefined>;
  readonly isOver: () => boolean;
}

/** What a visit left undone. */
export interface Leftover {
  /** The time at which a briefly delayed repair can go ahead. */
  readonly dueAt?: number;
  /** A repair is blocked by a PodDisruptionBudget or by a stale SizingTable, which may last a long time. */
  readonly wasRefused?: boolean;
}

// A process may stop between writing a bound and its Event, so each visit sends the Event until the bound is this old.
const NEW_BOUND_MS = 10 * MINUTE_MS;

/**
 * Takes the next step for a workload: records bounds for new failures, or else repairs the pods that violate a bound.
 * Each step depends only on the cluster's state, so any process can take the next one.
 */
export async function visit(
  examined: Examined,
  hasStrayLabel: boolean,
  reading: Reading,
  pass: Pass,
): Promise<Leftover> {
  const { actions, confirmWebhook } = pass;
  if (hasStrayLabel || !isRecordCurrent(examined)) {
    const { settleMs } = await confirmWebhook();
    for (const bound of await actions.record(examined)) await actions.tell(sizeFailed(bound, examined), examined);
    pass.recorded();
    return examined.pods.length > 0 && !hasStrayLabel ? { dueAt: Date.now() + settleMs } : {};
  }

  const repairs = await planRepairs(examined, reading);
  const unsent = noticesOf(examined, repairs).filter((notice) => actions.isUnsent(notice, examined));
  const todo = repairs.filter((repair) => repair.action !== 'leave');
  if (unsent.length + todo.length === 0 || reading.context.stale.length > 0) return {};
  const { settleMs } = await confirmWebhook();
  for (const notice of unsent) await actions.tell(notice, examined);
  return carryOut(todo, examined, settleMs, reading, pass);
}

async function carryOut(
  todo: readonly Exclude<PodRepair, { action: 'leave' }>[],
  examined: Examined,
  settleMs: number,
  reading: Reading,
  pass: Pass,
): Promise<Leftover> {
  const { actions } = pass;
  const evictions = todo.filter((repair) => repair.action === 'evict');
  const entry = evictions.length > 0 ? await pass.tableEntryOf(examined) : undefined;
  const isBehind = evictions.some((eviction) => isTableBehind(entry, eviction));
  let [dueAt, wasRefused] = [Number.POSITIVE_INFINITY, isBehind];
  for (const repair of todo.filter(({ action }) => !isBehind || action === 'resize')) {
    const isEviction = repair.action === 'evict';
    const allowedAt = Math.max(actions.allowedAt(repair.action), isEviction ? evictableAt(repair.breach, settleMs) : 0);
    if (pass.isOver() || Date.now() < allowedAt) dueAt = Math.min(dueAt, allowedAt);
    else if (isEviction && !(await isStillDown(repair, reading))) dueAt = Date.now();
    else if (!(await actions.repair(repair, examined))) wasRefused = true;
  }
  return { dueAt: Number.isFinite(dueAt) ? dueAt : undefined, wasRefused };
}

/** A pod that was only starting may have become ready since it was listed, and a ready pod is never evicted. */
async function isStillDown({ breach }: PodRepair, { namespace, reader, context }: Reading): Promise<boolean> {
  const pod = await reader.pod(namespace, breach.pod.name, { ...context, notBefore: Date.now() });
  return pod !== 'missing' && !pod.isReady;
}

function noticesOf(examined: Examined, repairs: readonly PodRepair[]): Notice[] {
  const { recorded, failures } = examined;
  const hasRepair = new Set(repairs.map(({ breach }) => breach.pod));
  const sizeIsCause = new Set(failures.flatMap(({ pod, bounds }) => (bounds.length > 0 ? [pod] : [])));
  // A container that is not ready at its manifest's size may just be slow to start, which no VPA has caused.
  const mayBeStarting = ({ container, symptom, isAtWrittenSize }: ContainerFailure): boolean =>
    symptom === 'not-ready' && isAtWrittenSize && !recorded.some((each) => each.container === container);
  const unexplained = failures
    .filter((failure) => !mayBeStarting(failure))
    .filter(({ pod }) => !pod.isReady && !sizeIsCause.has(pod) && !hasRepair.has(pod));
  return [
    ...recorded.filter(({ since }) => Date.now() - since < NEW_BOUND_MS).map((bound) => sizeFailed(bound, examined)),
    ...repairs.flatMap((repair) => (repair.action === 'leave' ? podLeft(repair.breach, repair.why) : [])),
    ...unexplained.map(sizeNotTheCause),
  ];
}
