import { ClusterError, failedWith } from '../../errors.ts';
import type { Address, ApiReads, Selection, Terms } from '../client/api.ts';
import { fieldOf } from './raw-json.ts';

/**
 * A copy of a collection that is listed once and then follows its changes, so a quiet cluster costs almost nothing.
 * It holds no connection between two calls, so it works in a Lambda process that is frozen in between: the API server
 * replays the changes of at least the last 75 seconds.
 */
export class Mirror<T> {
  readonly #api: ApiReads;
  readonly #address: Address;
  readonly #keep: (json: unknown) => T | undefined;
  readonly #selection: Selection;
  #items = new Map<string, T>();
  /** Set only while the copy is complete. */
  #resourceVersion?: string;
  /** Set while a list is unfinished, so that a list which outlasts one call is finished by the next. */
  #nextPage?: string;
  #lastRead: Promise<unknown> = Promise.resolve();

  /** `keep` trims each object, or returns undefined to leave it out. */
  constructor(api: ApiReads, address: Address, keep: (json: unknown) => T | undefined, selection: Selection = {}) {
    this.#api = api;
    this.#address = address;
    this.#keep = keep;
    this.#selection = selection;
  }

  /** Watches for `seconds`, or lists if there is no version to watch from. Rejects unless the copy is complete. */
  read(terms: Terms, seconds = 1): Promise<T[]> {
    // Two reads at once would apply the same changes out of order.
    const read = this.#lastRead.then(() => this.#catchUp(terms, seconds));
    this.#lastRead = read.catch(() => {});
    return read;
  }

  async #catchUp(terms: Terms, seconds: number): Promise<T[]> {
    if (this.#resourceVersion) await this.#watch(terms, this.#resourceVersion, seconds);
    while (!this.#resourceVersion) await this.#listPage(terms);
    return [...this.#items.values()];
  }

  async #watch(terms: Terms, from: string, seconds: number): Promise<void> {
    const events = await this.#api.watch(this.#address, terms, this.#selection, from, seconds).catch((error) => {
      // The backlog of changes may be too old, too large or too slow to send. It only grows, so list again next time.
      if (failedWith(error, 'refused', 'malformed', 'timeout')) this.#resourceVersion = undefined;
      throw error;
    });
    for (const { type, object } of events) {
      // Stays unset after an ERROR event, such as 410 Gone for changes that have expired, so that a list follows.
      this.#resourceVersion = undefined;
      if (type === 'ERROR') return;
      if (type === 'DELETED') this.#items.delete(keyOf(object));
      else if (type !== 'BOOKMARK') this.#store(object);
      this.#resourceVersion = String(fieldOf(object, 'metadata', 'resourceVersion'));
    }
  }

  async #listPage(terms: Terms): Promise<void> {
    const after = this.#nextPage;
    if (!after) this.#items = new Map();
    const options = { ...this.#selection, maxPages: 1, after };
    const page = await this.#api
      .list(this.#address, terms, (json) => this.#store(json), options)
      .catch((error) => {
        // Any error but a timeout may mean that the `continue` token has expired, so the list starts over.
        if (!failedWith(error, 'timeout')) this.#nextPage = undefined;
        throw error;
      });
    if (!page.resourceVersion) throw new ClusterError('malformed', `a list of ${this.#address.plural} has no version`);
    this.#nextPage = page.next;
    if (page.complete) this.#resourceVersion = page.resourceVersion;
  }

  #store(json: unknown): void {
    const item = this.#keep(json);
    if (item === undefined) this.#items.delete(keyOf(json));
    else this.#items.set(keyOf(json), item);
  }
}

function keyOf(json: unknown): string {
  return `${fieldOf(json, 'metadata', 'namespace')}/${fieldOf(json, 'metadata', 'name')}`;
}
