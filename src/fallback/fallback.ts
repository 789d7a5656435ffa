import { Readable } from 'node:stream';
import type { NamespaceScope } from '../admission/scope.ts';
import type { ApiReads, Terms } from '../cluster/client/api.ts';
import type { ClusterWriter } from '../cluster/client/writer.ts';
import { LiveReader } from '../cluster/readers/live-reader.ts';
import { cacheLifetimeOf, probe } from '../installation/probe.ts';
import { nameOf } from '../kube/owner.ts';
import type { Log } from '../telemetry/log.ts';
import type { FallbackObserver } from '../telemetry/observer.ts';
import type { SizingOptions } from '../vpa/vpa.ts';
import { Actions } from './actions.ts';
import { examine } from './examine.ts';
import { Schedule } from './schedule.ts';
import { type Suspect, Suspects } from './suspects.ts';
import { tableEntryOf } from './tables.ts';
import { type Leftover, type Pass, visit } from './visit.ts';

export interface FallbackOptions {
  readonly api: ApiReads;
  readonly writer: ClusterWriter;
  readonly sizing: SizingOptions;
  readonly scope: NamespaceScope;
  /** The namespace of the dry-run Lease that probes the webhook. */
  readonly leaseNamespace: string;
  readonly log: Log;
  readonly observer: FallbackObserver;
  /** Rewrites the mutation policy's SizingTables. Absent if there is no mutation policy. */
  readonly syncTables?: () => Promise<unknown>;
}

// Extra wait before an eviction: a bound's timestamp is rounded down to the second, and writing it takes time.
const SETTLE_MARGIN_MS = 2000;
const AT_ONCE = { concurrency: 4 };

/**
 * Finds pods that fail at a size that we gave them, records a bound on their VPA, and repairs them. State kept between
 * passes only saves reads: every decision follows from the pods and the VPA's recorded bounds.
 */
export class Fallback {
  readonly #options: FallbackOptions;
  readonly #reader: LiveReader;
  readonly #suspects: Suspects;
  readonly #actions: Actions;
  readonly #schedule = new Schedule();
  /** Workloads with repairs pending. They are remembered because their failing pods may be deleted in the meantime. */
  readonly #unfinished = new Map<string, { suspect: Suspect; dueAt: number }>();
  /** The workload of each suspect whose size was failing at its last visit. */
  readonly #failing = new Map<string, { namespace: string; workload: string }>();

  constructor(options: FallbackOptions) {
    const { api, writer, scope, log, observer } = options;
    this.#options = options;
    this.#reader = new LiveReader(api);
    this.#suspects = new Suspects(api, scope);
    this.#actions = new Actions(writer, log, observer.acted);
  }

  /** The earliest time at which unfinished work can go on. Infinity if there is none. */
  get nextDueAt(): number {
    return [...this.#unfinished.values()].reduce((first, { dueAt }) => Math.min(first, dueAt), Infinity);
  }

  /**
   * Watches for at most `seconds`, and then visits the workloads that need it. No visit starts after the deadline.
   * Rejects if the pods cannot be read, or if there is something to write and the webhook does not answer.
   */
  async pass(terms: Terms, seconds: number): Promise<void> {
    const untilDue = Math.ceil((this.nextDueAt - Date.now()) / 1000);
    const suspects = await this.#suspects.read(terms, Math.max(1, Math.min(seconds, untilDue)));
    const now = Date.now();
    const current = new Map(suspects.map((suspect) => [suspect.key, suspect]));
    for (const key of this.#failing.keys()) if (!current.has(key)) this.#failing.delete(key);
    const resumed = [...this.#unfinished.values()].filter(({ dueAt }) => dueAt <= now);
    const due = new Set([
      ...resumed.map(({ suspect }) => current.get(suspect.key) ?? suspect),
      ...suspects.filter((suspect) => this.#schedule.isDue(suspect, now)),
    ]);

    const { api, writer, leaseNamespace, syncTables, observer } = this.#options;
    let confirmed: Promise<{ settleMs: number }> | undefined;
    let hasRecorded = false;
    const pass: Pass = {
      actions: this.#actions,
      confirmWebhook: () =>
        (confirmed ??= probe(writer, leaseNamespace).then((probed) => ({
          settleMs: Math.ceil(cacheLifetimeOf(probed) / 1000) * 1000 + SETTLE_MARGIN_MS,
        }))),
      recorded: () => {
        hasRecorded = true;
      },
      tableEntryOf: (examined) => tableEntryOf(api, examined, terms.deadline),
      isOver: () => Date.now() > terms.deadline || !!terms.signal?.aborted,
    };
    const visits = new Map<string, Promise<Leftover>>();
    await Readable.from(due).forEach(async (suspect: Suspect) => {
      if (pass.isOver()) return;
      await this.#visit(suspect, terms, pass, visits, now).catch(async (error: unknown) => {
        this.#schedule.failed(suspect, now);
        const isProbeError = await confirmed?.then(() => false).catch((cause: unknown) => cause === error);
        const about = { namespace: suspect.namespace, workload: suspect.ref };
        if (!isProbeError) this.#actions.failed('could not check a workload for a failed size', about, error);
      });
    }, AT_ONCE);
    for (const { namespace, workload } of this.#failing.values()) observer.isFailing(namespace, workload);
    await confirmed;
    if (hasRecorded) await syncTables?.();
  }

  async #visit(
    suspect: Suspect,
    { deadline }: Terms,
    pass: Pass,
    visits: Map<string, Promise<Leftover>>,
    now: number,
  ): Promise<void> {
    const { key, namespace, vpa } = suspect;
    this.#unfinished.delete(key);
    const reading = { namespace, reader: this.#reader, context: { deadline, notBefore: now, stale: [] } };
    const { periodMs, examined } = await examine(suspect, reading, this.#options.sizing);
    const isFailing = examined?.failures.some(({ bounds }) => bounds.length > 0);
    if (examined && isFailing && !vpa) this.#failing.set(key, { namespace, workload: nameOf(examined.workload) });
    else this.#failing.delete(key);
    if (!examined) return this.#schedule.visited(suspect, periodMs, now);

    // Each of a workload's revisions, and its VPA, can be a suspect. The first suspect's visit handles all live pods. A
    // later suspect gets its own visit only if it is a Job, whose failed pods the first visit may not see.
    const workload = `${namespace}/${examined.vpa}`;
    const later: Leftover = suspect.ref.kind === 'Job' ? { dueAt: now } : {};
    const first = visits.get(workload);
    const own = first ?? visit(examined, !!vpa && !vpa.record, reading, pass);
    visits.set(workload, own);
    const { dueAt, wasRefused } = { ...(await own), ...(first && later) };
    if (dueAt !== undefined) this.#unfinished.set(key, { suspect, dueAt });
    this.#schedule.visited(suspect, periodMs, now, wasRefused);
  }
}
