import { addTo } from './groups.ts';
import { type Labels, matches, type Selector } from './selector.ts';

/** Finds the items that match a label selector in one `place`, such as a namespace, without a full scan. */
export class LabelIndex<Item> {
  /** Each item is stored under `place`, and under `place key=value` for each of its labels. */
  readonly #entries = new Map<string, { readonly item: Item; readonly labels: Labels }[]>();

  add(place: string, labels: Labels, item: Item): void {
    for (const key of [place, ...[...labels].map(([name, value]) => `${place} ${name}=${value}`)])
      addTo(this.#entries, key, { item, labels });
  }

  *matching(place: string, selector: Selector): Generator<Item> {
    const [fewest = this.#entries.get(place) ?? []] = selector
      .filter(({ operator, values }) => operator === 'In' && values.length === 1)
      .map(({ key, values }) => this.#entries.get(`${place} ${key}=${values[0]}`) ?? [])
      .sort((a, b) => a.length - b.length);
    for (const { item, labels } of fewest) if (matches(selector, labels)) yield item;
  }
}
