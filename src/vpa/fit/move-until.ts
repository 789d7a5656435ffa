import { divideUp, sumBy } from '../../kube/quantity.ts';

/**
 * Moves the values in `from` towards `to` by the smallest total that makes `holds` true, or all the way if none does.
 * Each value moves in proportion to its distance from `to`, and stops on a multiple of `unit` or at its value in `to`.
 */
export function moveUntil(
  from: readonly bigint[],
  to: readonly bigint[],
  unit: bigint,
  holds: (values: readonly bigint[]) => boolean,
): readonly bigint[] {
  const paths = from.map((start, index) => pathBetween(start, to[index] ?? start, unit));
  const lengths = paths.map(({ length }) => length);
  const after = (steps: bigint): bigint[] => {
    const shares = apportion(steps, lengths);
    return paths.map(({ at }, index) => at(shares[index] ?? 0n));
  };

  let low = 0n;
  let high = sumBy(paths, ({ length }) => length);
  while (low < high) {
    const middle = (low + high) / 2n;
    if (holds(after(middle))) high = middle;
    else low = middle + 1n;
  }
  return after(low);
}

interface Path {
  readonly length: bigint;
  readonly at: (step: bigint) => bigint;
}

function pathBetween(start: bigint, end: bigint, unit: bigint): Path {
  if (start === end) return { length: 0n, at: () => start };
  const rising = end > start;
  const origin = rising ? start / unit : divideUp(start, unit);
  const length = rising ? divideUp(end, unit) - origin : origin - end / unit;
  const at = (step: bigint): bigint => {
    if (step === 0n) return start;
    return step === length ? end : (rising ? origin + step : origin - step) * unit;
  };
  return { length, at };
}

/** Splits `amount` by weight into whole shares that add up exactly, none above its weight. */
function apportion(amount: bigint, weights: readonly bigint[]): bigint[] {
  let amountLeft = amount;
  let weightLeft = sumBy(weights, (weight) => weight);
  return weights.map((weight) => {
    const share = weight === 0n ? 0n : (amountLeft * weight) / weightLeft;
    amountLeft -= share;
    weightLeft -= weight;
    return share;
  });
}
