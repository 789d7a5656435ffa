import { divideUp, nanosOf } from '../kube/quantity.ts';
import { quotaUse } from '../kube/quota-use.ts';
import { type PerResource, perResource, type Resource, type Side, UNIT } from '../kube/resources.ts';
import type { Batch } from '../survey/rollout.ts';

export interface Amounts {
  readonly cpuMillicores: number;
  readonly memoryBytes: number;
}

/** The report's columns call these written, running and next. */
export const STAGES = ['written', 'now', 'after'] as const;
export type Stage = (typeof STAGES)[number];
export type PerStage<T> = Readonly<Record<Stage, T>>;

/** The hourly prices of one CPU and of one GiB, in any one currency. */
export interface Prices {
  readonly cpu: number;
  readonly gib: number;
  readonly currency?: string;
}

/** The figures of a set of pods. `written`, `now` and `after` are their requests. */
export interface Counts extends PerStage<Amounts> {
  readonly replicas: number;
  /** The pods that the updater will replace or resize. */
  readonly disturbed: number;
  /** The pods that the updater does not change, although one of their requests is 10% or more off its next size. */
  readonly leftAlone: number;
  /** How long a Job's or a CronJob's pods run, or 0 if that is not known. Absent for pods that always run. */
  readonly hoursAMonth?: number;
  /** The sum of the limits. A container that has no limit adds nothing. */
  readonly limits: PerStage<Amounts>;
  /** How many pods have a container with no limit. */
  readonly unlimitedPods: PerStage<PerResource<number>>;
  /** How much of `after` is there only because of guards. */
  readonly guardsCost: Amounts;
}

/** The monthly figures are there only with prices. */
export interface Totals extends Counts {
  /** `written` minus `now`. */
  readonly saved: Amounts;
  /** `after` minus `now`. */
  readonly change: Amounts;
  readonly currency?: string;
  readonly monthly?: PerStage<number>;
  readonly monthlySaved?: number;
  readonly monthlyChange?: number;
  readonly monthlyGuardsCost?: number;
}

export const HOURS_A_MONTH = 730;

export function perStage<T>(make: (stage: Stage) => T): PerStage<T> {
  return { written: make('written'), now: make('now'), after: make('after') };
}

export function amountsFrom(make: (key: keyof Amounts) => number): Amounts {
  return { cpuMillicores: make('cpuMillicores'), memoryBytes: make('memoryBytes') };
}

export function minus(a: Amounts, b: Amounts): Amounts {
  return amountsFrom((key) => a[key] - b[key]);
}

export function isNothing({ cpuMillicores, memoryBytes }: Amounts): boolean {
  return cpuMillicores === 0 && memoryBytes === 0;
}

/** Sums requests or limits as the scheduler and quotas do, including init containers, sidecars and overhead. */
export function amountsIn(batches: readonly Batch[], side: Side): Amounts {
  const unitsIn = ({ pod, count }: Batch, resource: Resource): bigint =>
    divideUp(quotaUse(pod, resource, side), UNIT[resource]) * BigInt(count);
  const total = (resource: Resource): number =>
    Number(batches.reduce((sum, each) => sum + unitsIn(each, resource), 0n));
  return { cpuMillicores: total('cpu'), memoryBytes: total('memory') };
}

/** The pods in which a container or a native sidecar has no limit, and no pod-level limit stands in for it. */
export function unlimitedIn(batches: readonly Batch[], resource: Resource): number {
  const isUnlimited = ({ pod: { containers, initContainers, podLevel } }: Batch): boolean =>
    !nanosOf(podLevel[resource].limit) &&
    [...containers, ...initContainers.filter(({ sidecar }) => sidecar)].some(
      ({ sizes }) => !nanosOf(sizes[resource].limit),
    );
  return batches.filter(isUnlimited).reduce((sum, { count }) => sum + count, 0);
}

// General-purpose nodes have 4 GiB for each CPU.
const USUAL_WEIGHTS: Prices = { cpu: 4, gib: 1 };

/** CPU and memory as one figure: what they cost for an hour, or with no prices, their size in GiB. */
export function costWeightOf({ cpuMillicores, memoryBytes }: Amounts, { cpu, gib } = USUAL_WEIGHTS): number {
  return (cpuMillicores / 1000) * cpu + (memoryBytes / 2 ** 30) * gib;
}

export function totalOf(parts: readonly Counts[], prices?: Prices): Totals {
  const sum = (pick: (part: Counts) => number): number => parts.reduce((all, part) => all + pick(part), 0);
  const amounts = (pick: (part: Counts) => Amounts): Amounts => amountsFrom((key) => sum((part) => pick(part)[key]));
  const requests = perStage((stage) => amounts((part) => part[stage]));
  const [saved, change] = [minus(requests.written, requests.now), minus(requests.after, requests.now)];
  const guardsCost = amounts((part) => part.guardsCost);
  // Adding 0 turns a negative zero into zero.
  const monthly = (pick: (part: Counts) => Amounts): number =>
    Math.round(sum((part) => costWeightOf(pick(part), prices) * (part.hoursAMonth ?? HOURS_A_MONTH)) * 100) / 100 + 0;
  const replicas = sum((part) => part.replicas);
  const hasNoCost = replicas > 0 && parts.every((part) => part.hoursAMonth === 0 || part.replicas === 0);
  return {
    replicas,
    ...(hasNoCost && { hoursAMonth: 0 }),
    disturbed: sum(({ disturbed }) => disturbed),
    leftAlone: sum(({ leftAlone }) => leftAlone),
    ...requests,
    saved,
    change,
    limits: perStage((stage) => amounts(({ limits }) => limits[stage])),
    unlimitedPods: perStage((stage) => perResource((each) => sum((part) => part.unlimitedPods[stage][each]))),
    guardsCost,
    ...(prices && {
      currency: prices.currency,
      monthly: perStage((stage) => monthly((part) => part[stage])),
      monthlySaved: monthly(({ written, now }) => minus(written, now)),
      monthlyChange: monthly(({ after, now }) => minus(after, now)),
      monthlyGuardsCost: monthly((part) => part.guardsCost),
    }),
  };
}

/** Sorts by absolute change, so that a rise in CPU does not cancel a fall in memory, and then by savings. Stable. */
export function largestChangeFirst<T extends Totals>(rows: readonly T[], prices?: Prices): T[] {
  const over = (row: T, figure: 'change' | 'saved'): number => {
    const absolute = amountsFrom((key) => Math.abs(row[figure][key]));
    return costWeightOf(absolute, prices) * (row.hoursAMonth ?? HOURS_A_MONTH);
  };
  return rows.toSorted((a, b) => over(b, 'change') - over(a, 'change') || over(b, 'saved') - over(a, 'saved'));
}
