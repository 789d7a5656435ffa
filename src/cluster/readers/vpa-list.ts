import type { VpasRead } from '../../admission/reader.ts';
import { indexVpas, toCandidate } from '../../vpa/match.ts';
import { groupByField } from './raw-json.ts';

/** VPAs as they were read. Only those that a pod asks for are ever checked and parsed. */
export class VpaList {
  readonly #byTargetName: ReadonlyMap<string, readonly unknown[]>;
  readonly #parsed = new Map<string | undefined, VpasRead>();

  constructor(vpas: readonly unknown[]) {
    this.#byTargetName = groupByField(vpas, 'spec', 'targetRef', 'name');
  }

  get isEmpty(): boolean {
    return this.#byTargetName.size === 0;
  }

  targets(name: string): boolean {
    return this.#byTargetName.has(name);
  }

  /** The VPAs whose target has this name, or all VPAs if no name is given. */
  index(targetName?: string): VpasRead {
    const known = this.#parsed.get(targetName);
    if (known) return known;
    const vpas =
      targetName === undefined ? [...this.#byTargetName.values()].flat() : (this.#byTargetName.get(targetName) ?? []);
    const index = Object.assign(indexVpas(vpas.flatMap((vpa) => toCandidate(vpa) ?? [])), { onlyFor: targetName });
    if (vpas.length > 0) this.#parsed.set(targetName, index);
    return index;
  }
}
