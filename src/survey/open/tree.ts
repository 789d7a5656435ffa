import { addTo, groupBy } from '../../kube/groups.ts';
import type { Manifest } from '../../kube/manifest.ts';
import { nameOf, type OwnerRef } from '../../kube/owner.ts';
import { type Build, mayShareNamespace } from '../../offline/builds.ts';
import { type InputFinding, type Located, nameAsWritten } from '../../offline/input.ts';
import { toCandidate } from '../../vpa/match.ts';
import { isVpa } from '../../vpa/vpa.ts';
import type { Maker, NotSeen } from './not-seen.ts';
import { type Held, heldBy, isWorkload, Siblings } from './siblings.ts';

export interface Whereabouts {
  /** Says where the target is, if it may be applied with the VPA but the two could not be checked together. */
  readonly unchecked?: string;
  /** A file that has the target, and is not applied where the VPA is. */
  readonly unapplied?: string;
  readonly maker?: Maker;
  /** The workloads of sibling kustomizations that are in the VPA's namespace, or have its target's kind and name. */
  readonly nearby?: (isSimilar: (name: string) => boolean) => Manifest[];
}

/** Looks in the rest of a repository for a VPA or a target that one build lacks. */
export class Tree {
  /** These three maps are keyed by `Kind/name`. For `#vpas`, that is the name of the VPA's target. */
  readonly #holders: ReadonlyMap<string, Held[]>;
  readonly #vpas = new Map<string, Held[]>();
  readonly #leftOut = new Map<string, InputFinding[]>();
  /** By namespace. */
  readonly #workloads: ReadonlyMap<string | undefined, Held[]>;
  readonly #notSeen: NotSeen;
  readonly #siblings: Siblings;

  constructor(builds: readonly Build[], findings: readonly InputFinding[], notSeen: NotSeen) {
    this.#notSeen = notSeen;
    this.#siblings = new Siblings(builds);
    const all = heldBy(builds);
    this.#holders = groupBy(all, ({ object }) => nameAsWritten(object));
    this.#workloads = groupBy(
      all.filter(({ object }) => isWorkload(object)),
      ({ object }) => object.metadata.namespace,
    );
    for (const build of builds) {
      for (const each of [...build.objects, ...(build.unbuilt ?? [])]) {
        const target = isVpa(each.object) && toCandidate(each.object)?.target;
        if (target) addTo(this.#vpas, nameOf(target), { ...each, build });
      }
    }
    for (const finding of findings) for (const name of finding.leftOut ?? []) addTo(this.#leftOut, name, finding);
  }

  /** `isUnplaced` if the VPA's manifest names no namespace. */
  whereabouts(own: Build, vpa: Manifest, target: OwnerRef, isUnplaced: boolean): Whereabouts {
    const namesakes = this.#holders.get(nameAsWritten(vpa)) ?? [];
    const written = namesakes.find(({ build }) => build === own)?.object ?? vpa;
    const holders = (this.#holders.get(nameOf(target)) ?? []).filter(({ object }) =>
      mayShareNamespace(object.metadata, written.metadata),
    );
    // An overlay that has this VPA too is another environment, and not another part of this one.
    const sibling = holders.find(
      (held) => this.#siblings.are(held.build, own) && !namesakes.some(({ build }) => build === held.build),
    )?.build;
    if (sibling?.kustomization)
      return { unchecked: `is not built with it, although ${sibling.kustomization} builds one of that name` };
    if (sibling) return { unchecked: 'is in a file that is not applied with it' };

    const leftOut = this.#leftOut.get(nameOf(target)) ?? [];
    if (leftOut.some(({ code }) => code !== 'not-in-kustomization')) return { unchecked: 'was left out' };
    const maker = this.#notSeen.mayMake(vpa.metadata.namespace ?? '', isUnplaced, own);
    const nearby: Whereabouts['nearby'] = (isSimilar) =>
      [...(this.#workloads.get(vpa.metadata.namespace) ?? []), ...(this.#holders.get(nameOf(target)) ?? [])]
        .filter(({ object, build }) => isSimilar(String(object.metadata.name)) && this.#siblings.are(build, own))
        .map(({ object }) => object);
    return { unapplied: [...leftOut, ...holders][0]?.location?.file, maker, nearby };
  }

  /** A VPA that may be meant for a workload of `own`, and is in another part of the repository or could not be read. */
  vpaElsewhere(own: Build, workload: Manifest): Located | undefined {
    const name = nameAsWritten(workload);
    const strays = this.#vpas.get(name);
    if (!strays) return undefined;
    const holders = this.#holders.get(name) ?? [];
    const written = holders.find(({ build, object }) => build === own && object.spec === workload.spec)?.object;
    const isAtHome = (vpa: Held): boolean =>
      vpa.build.unbuilt?.length
        ? vpa.build.unbuilt.some(({ object }) => nameAsWritten(object) === name)
        : holders.some(
            (held) => held.build === vpa.build && mayShareNamespace(held.object.metadata, vpa.object.metadata),
          );
    const isUnread = ({ object }: Held): boolean => this.#leftOut.has(nameAsWritten(object));
    return strays.find(
      (vpa) =>
        mayShareNamespace(vpa.object.metadata, (written ?? workload).metadata) &&
        (vpa.build === own ? isUnread(vpa) : this.#siblings.are(vpa.build, own) && !isAtHome(vpa)),
    );
  }
}
