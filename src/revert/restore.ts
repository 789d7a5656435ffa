import { setTimeout as sleep } from 'node:timers/promises';
import { commandFor } from '../doctor/outcome.ts';
import { messageOf } from '../errors.ts';
import { groupsOf } from '../kube/groups.ts';
import { formatDuration } from '../kube/time.ts';
import type { Workload } from '../survey/workload.ts';
import { failingFirst, type Reversal } from './plan.ts';
import { type Left, left, rolloutCommand } from './remedies.ts';
import { changedPods, isCrashing, isRolledOut, isServing, isStopping, restartedPods } from './rollout.ts';

export interface RestoreOptions {
  /** Reads a namespace again, and plans it from its current state. */
  readonly plan: (namespace: string, skipped: ReadonlySet<string>) => Promise<readonly Reversal[]>;
  /** Resolves with why it did not restart the workload, if it did not. */
  readonly restart: (workload: Workload) => Promise<Left | undefined>;
  readonly onEnd: (workload: Workload, problem: Left | undefined) => void;
  /** How long a rollout may go with no new pod becoming ready. */
  readonly timeoutMs: number;
}

interface Rollout {
  readonly namespace: string;
  readonly mostReady: number;
  readonly progressedAt: number;
}

const AT_ONCE = 3;
/** An application may crash once or twice as it starts, and then run. */
const CRASH_GRACE_MS = 45_000;
const POLL_MS = 1000;
/** How long to keep trying when no rollout can start: a quota's status lags its pods, and a read may fail once. */
const SETTLE_MS = 10_000;

/** Restarts workloads a few at a time, failing ones first, and follows each rollout to its end. */
export class Restoration {
  readonly #options: RestoreOptions;
  /** The latest plan of each namespace, with only the chosen workloads. */
  readonly #plans: Map<string, readonly Reversal[]>;
  readonly #chosen: ReadonlySet<string>;
  readonly #rolling = new Map<string, Rollout>();
  readonly #ended = new Set<string>();
  /** The namespaces that were read since the last wait or restart. */
  readonly #current = new Set<string>();
  readonly #unreadable = new Map<string, unknown>();
  readonly problems = new Map<string, Left>();
  #unfinished = 0;

  /** `chosen` are the workloads that are to be restarted, or are restarting. */
  constructor(chosen: readonly Reversal[], options: RestoreOptions) {
    this.#options = options;
    this.#chosen = new Set(chosen.map(({ key }) => key));
    this.#plans = new Map(
      groupsOf(chosen, ({ workload }) => workload.namespace).map((plan) => [plan[0].workload.namespace, plan]),
    );
  }

  async run(): Promise<void> {
    for (let busyAt = Date.now(); ; ) {
      const readMs = await this.#readAgain();
      if (this.#rolling.size > 0) busyAt = Date.now();
      for (const [key, rollout] of this.#rolling) this.#follow(key, rollout);
      while (this.#rolling.size < AT_ONCE && (await this.#startNext()));
      if (this.#rolling.size === 0 && (this.#waiting().length === 0 || Date.now() - busyAt > SETTLE_MS)) break;
      // A large namespace is read less often, to spare the API server.
      await sleep(Math.max(POLL_MS, 3 * readMs));
    }
    for (const reversal of this.#waiting()) this.#end(reversal, this.#whyLeft(reversal));
  }

  /** Reads the namespaces that have a rollout, or that are stuck. Resolves with how long that took. */
  async #readAgain(): Promise<number> {
    const began = Date.now();
    const isStuck = this.#rolling.size === 0 && this.#current.size > 0;
    const followed = isStuck ? this.#waiting().map(({ workload }) => workload) : [...this.#rolling.values()];
    this.#current.clear();
    for (const { namespace } of followed) await this.#read(namespace);
    return Date.now() - began;
  }

  async #read(namespace: string): Promise<void> {
    if (this.#current.has(namespace)) return;
    this.#current.add(namespace);
    try {
      const plan = await this.#options.plan(namespace, this.#ended);
      this.#plans.set(
        namespace,
        plan.filter(({ key }) => this.#chosen.has(key)),
      );
      this.#unreadable.delete(namespace);
    } catch (error) {
      this.#unreadable.set(namespace, error);
    }
  }

  #waiting(plan: readonly Reversal[] = [...this.#plans.values()].flat()): Reversal[] {
    return plan.filter(({ key }) => !this.#rolling.has(key) && !this.#ended.has(key));
  }

  /** Takes one step toward starting the next rollout. False if no rollout can start now. */
  async #startNext(): Promise<boolean> {
    const [next] = [...this.#plans]
      .filter(([namespace]) => !this.#unreadable.has(namespace))
      .flatMap(([, plan]) => nextOf(this.#waiting(plan)) ?? [])
      .sort(failingFirst);
    if (!next) return false;
    const { key, workload, remedy, isFailing } = next;
    const { namespace } = workload;
    if (!this.#current.has(namespace)) {
      await this.#read(namespace);
      return true;
    }
    if (remedy.code === 'restart') {
      // Spare healthy workloads once several rollouts have stalled: the cause may be shared, such as a registry outage.
      const problem =
        !isFailing && this.#unfinished >= AT_ONCE
          ? left(`it is healthy, and ${this.#unfinished} other rollouts did not finish`, commandFor('revert', workload))
          : await this.#options.restart(workload);
      if (problem) {
        this.#end(next, problem);
        return true;
      }
      this.#current.delete(namespace);
      await this.#read(namespace);
    }
    this.#rolling.set(key, { namespace, mostReady: 0, progressedAt: Date.now() });
    return true;
  }

  #follow(key: string, rollout: Rollout): void {
    const reversal = this.#plans.get(rollout.namespace)?.find((each) => each.key === key);
    if (!reversal) {
      // The workload has been deleted.
      this.#rolling.delete(key);
      return;
    }
    const { workload } = reversal;
    const ready = restartedPods(workload).filter(isServing).length;
    const hasProgressed = ready > rollout.mostReady;
    if (hasProgressed) this.#rolling.set(key, { ...rollout, mostReady: ready, progressedAt: Date.now() });
    const { timeoutMs } = this.#options;
    const stalledMs = hasProgressed ? 0 : Date.now() - rollout.progressedAt;
    const isLate = stalledMs > timeoutMs;
    if (this.#unreadable.has(rollout.namespace)) {
      if (isLate) this.#end(reversal, this.#whyLeft(reversal));
      return;
    }
    if (isRestored(workload) && (isLate || !workload.pods.some(isStopping))) {
      this.#end(reversal, undefined);
      return;
    }
    const stalled = `its rollout made no progress for ${formatDuration(timeoutMs)}, with ${ready} of ${workload.replicas.wanted} new pods ready`;
    const failure = isLate || stalledMs > CRASH_GRACE_MS ? rolloutFailureOf(workload) : undefined;
    const problem = failure ?? (isLate ? left(stalled, rolloutCommand('status', workload)) : undefined);
    if (!problem) return;
    this.#unfinished++;
    this.#end(reversal, problem);
  }

  #end({ key, workload }: Reversal, problem: Left | undefined): void {
    this.#rolling.delete(key);
    this.#ended.add(key);
    if (problem) this.problems.set(key, problem);
    this.#options.onEnd(workload, problem);
  }

  #whyLeft({ workload, remedy }: Reversal): Left {
    const error = this.#unreadable.get(workload.namespace);
    if (error) return left(`its namespace could not be read: ${messageOf(error)}`, commandFor('revert', workload));
    if (remedy.code === 'left') return remedy;
    return left('a rollout that has not finished may need the quota that is left', commandFor('revert', workload));
  }
}

/** A namespace's restarts keep their planned order, or one could use the quota that was counted for another. */
function nextOf(waiting: readonly Reversal[]): Reversal | undefined {
  const underWay = waiting.find(({ remedy }) => remedy.code === 'restarting' || remedy.code === 'none');
  const first = waiting.find(({ remedy }) => remedy.code === 'restart');
  if (!first || first.waitsForQuota) return underWay;
  return underWay && !first.isFailing ? underWay : first;
}

export function isRestored(workload: Workload): boolean {
  return changedPods(workload).length === 0 && isRolledOut(workload) && !rolloutFailureOf(workload);
}

/** Why a rollout is failing: a new pod was sized again, or crashes. */
export function rolloutFailureOf(workload: Workload): Left | undefined {
  const pods = restartedPods(workload);
  const [sized, crashing] = [pods.find(({ isChanged }) => isChanged), pods.find(isCrashing)];
  if (sized)
    return left(
      `its new pod ${sized.running.name} was sized again, as when a GitOps tool undoes the annotation`,
      commandFor('explain', workload),
    );
  const name = crashing?.running.name;
  return (
    crashing &&
    left(
      `its new pod ${name} crashes at its written size`,
      `kubectl logs -n ${workload.namespace} ${name} --all-containers --previous`,
    )
  );
}
