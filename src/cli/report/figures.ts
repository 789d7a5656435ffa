import { WHOLE } from '../../kube/quantity.ts';
import { RESOURCES, type Resource } from '../../kube/resources.ts';
import {
  type Amounts,
  costWeightOf,
  HOURS_A_MONTH,
  isNothing,
  minus,
  type Prices,
  STAGES,
  type Totals,
} from '../../report/amounts.ts';
import type { WorkloadReport } from '../../report/row.ts';
import { amountText } from '../../survey/sizes.ts';

export const STAGE_NAMES = { written: 'Written', now: 'Running', after: 'Next' } as const;

const decimal = (most: number, least = 0): Intl.NumberFormat =>
  new Intl.NumberFormat('en', { maximumFractionDigits: most, minimumFractionDigits: least, signDisplay: 'negative' });
const [WHOLES, TENTHS, HUNDREDTHS, CENTS] = [decimal(0), decimal(1), decimal(2), decimal(2, 2)];
const GIB = 2 ** 30;

/** `450m`, `1.65`, `1,204` */
export function cpu({ cpuMillicores: millicores }: Amounts): string {
  const size = Math.abs(millicores);
  if (size < 1000) return millicores === 0 ? '0' : `${millicores}m`;
  return (size < 100_000 ? HUNDREDTHS : WHOLES).format(millicores / 1000);
}

/** `1762Mi`, `12.4Gi`, `1,204Gi` */
export function memory({ memoryBytes: bytes }: Amounts): string {
  const size = Math.abs(bytes);
  if (size >= 9.7 * GIB) return `${(size < 100 * GIB ? TENTHS : WHOLES).format(bytes / GIB)}Gi`;
  return (bytes < 0 ? '-' : '') + amountText(BigInt(size) * WHOLE, 'memory');
}

/** `-21.47`, `-$21.47`, `-21.47 EUR` */
export function money(amount: number, currency = ''): string {
  const figure = (Math.abs(amount) < 100 ? CENTS : WHOLES).format(amount);
  return /\p{Sc}$/u.test(currency) ? figure.replace(/^-?/, (sign) => sign + currency) : `${figure} ${currency}`.trim();
}

/** `1 pod`, `1,204 pods` */
export function counted(count: number, noun: string): string {
  return `${WHOLES.format(count)} ${noun}${count === 1 ? '' : 's'}`;
}

export function gainOf({ now, after }: Totals): Amounts {
  return minus(now, after);
}

/** The saving so far and the gain to come: as money a month, or with no prices, as a share of the written requests. */
export function savingsOf(
  totals: Totals & Partial<WorkloadReport>,
  isGainKnown = true,
): [saved: string, toGain: string] {
  const { written, saved, change, monthlySaved, monthlyChange, reason } = totals;
  const share = (part: Amounts): string =>
    costWeightOf(written) > 0 ? `${WHOLES.format((100 * costWeightOf(part)) / costWeightOf(written))}%` : '-';
  const figure = (amounts: Amounts, monthly?: number): string =>
    monthly === undefined ? share(amounts) : priceOf(amounts, monthly, totals);
  const isUnknown = !isGainKnown || (reason === 'no-recommendation' && isNothing(change));
  return [figure(saved, monthlySaved), isUnknown ? 'unknown' : figure(gainOf(totals), monthlyChange && -monthlyChange)];
}

/** A Job of unknown duration counts as zero in sums, but is not free, so its price is shown as unknown. */
function priceOf(amounts: Amounts, monthly: number, { hoursAMonth, currency }: Totals): string {
  return hoursAMonth === 0 && !isNothing(amounts) ? 'unknown' : money(monthly, currency);
}

/** The cells for the written, running and next sizes: CPU first, then memory. */
export function sizesOf(stages: Totals['limits']): string[] {
  return [cpu, memory].flatMap((format) => STAGES.map((stage) => format(stages[stage])));
}

/** The cells for the written, running and next limits. A `+`, as in `2+`, means that some container has no limit. */
export function limitsOf({ limits, unlimitedPods }: Totals, resources: readonly Resource[] = RESOURCES): string[] {
  return resources.flatMap((resource) =>
    STAGES.map((stage) => {
      const limit = { cpu, memory }[resource](limits[stage]);
      return limit === '0' ? 'none' : `${limit}${unlimitedPods[stage][resource] > 0 ? '+' : ''}`;
    }),
  );
}

/** Each row has a name and the written, running and next sizes. Requests and cost also have the saving and gain. */
export function totalsTable(total: Totals, isGainKnown: boolean): string[][] {
  const { monthly, saved } = total;
  const requests = [...STAGES.map((stage) => total[stage]), saved, gainOf(total)];
  const savings = [
    ['CPU requests', ...requests.map(cpu)],
    ['Memory requests', ...requests.map(memory)],
    ...(monthly
      ? [['Cost a month', ...STAGES.map((stage) => priceOf(total[stage], monthly[stage], total)), ...savingsOf(total)]]
      : []),
  ];
  return [
    ...savings.map((row) => (isGainKnown ? row : row.with(-1, 'unknown'))),
    ['CPU limits', ...limitsOf(total, ['cpu'])],
    ['Memory limits', ...limitsOf(total, ['memory'])],
  ];
}

/** Rows that would not change come last. Ties go to the row that has saved more, and then to the larger row. */
export function largestGainFirst<T extends Totals>(rows: readonly T[], prices: Prices | undefined): T[] {
  const gain = (row: T): number =>
    (row.monthlyChange === undefined
      ? costWeightOf(gainOf(row)) * (row.hoursAMonth ?? HOURS_A_MONTH)
      : -row.monthlyChange) ||
    Math.sign(costWeightOf(gainOf(row), prices)) * Number.MIN_VALUE ||
    -Number.MAX_VALUE;
  return rows.toSorted(
    (a, b) =>
      gain(b) - gain(a) || costWeightOf(minus(b.saved, a.saved), prices) || costWeightOf(minus(b.now, a.now), prices),
  );
}
