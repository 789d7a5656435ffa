import { existsSync, realpathSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { FileError } from '../../errors.ts';
import { addTo, groupsOf } from '../../kube/groups.ts';
import { nameOf } from '../../kube/owner.ts';
import { mayShareCluster } from '../../offline/builds.ts';
import { filesAt, isWithin } from '../../offline/files.ts';
import { loadAsApplied } from '../../offline/gitops/repository.ts';
import { type InputFinding, type Located, nameAsWritten } from '../../offline/input.ts';
import type { LoadOptions } from '../../offline/load.ts';
import { hasPlaceholder } from '../../offline/templates.ts';
import { oncePerKey } from '../../once.ts';
import { toAutoscaler } from '../autoscalers.ts';
import type { Autoscaler } from '../suggestion.ts';
import { checkoutOf, mentionsGitOps, overlaysByFile } from './checkout.ts';
import { type Unit, unitsOfBuild } from './unit.ts';

/** An object as the repository has it. For an overlay's object, `location` is usually in a base. */
export interface Placed extends Located {
  readonly unit: Unit;
  /** The namespace that the object is applied to. Absent if the files do not say. */
  readonly namespace?: string;
}

export type PlacedAutoscaler = Placed & Autoscaler;

/** The manifests under one folder. */
export class Repository {
  readonly folder: string;
  readonly findings: readonly InputFinding[];
  /** Objects by their `Kind/name`, and autoscalers by their target's. */
  readonly #objects = new Map<string, Placed[]>();
  readonly #autoscalers = new Map<string, PlacedAutoscaler[]>();
  readonly #realPaths = new Map<string, string>();
  /** The overlays and the units that use each file, by the file's real path. */
  readonly #overlays: ReadonlyMap<string, readonly string[]>;
  readonly #units = new Map<string, Unit[]>();

  private constructor(folder: string, findings: InputFinding[], overlays: ReadonlyMap<string, string[]>) {
    this.folder = folder;
    this.findings = findings;
    this.#overlays = overlays;
  }

  static async open(folder: string, options: LoadOptions): Promise<Repository> {
    const stats = await stat(folder).catch((cause) => Promise.reject(new FileError(folder, cause)));
    if (!stats.isDirectory()) throw new FileError(folder, '--write needs a folder');
    const checkout = checkoutOf(folder) ?? folder;
    const entries = await filesAt(checkout, []);
    const chosen = new Set((await filesAt(folder, options.exclude ?? [])).map(({ path }) => resolve(path)));
    const isAppliedFromOutside = await mentionsGitOps(entries.filter(({ path }) => !chosen.has(resolve(path))));
    const [root, exclude] = isAppliedFromOutside ? [checkout, []] : [folder, options.exclude];
    const { builds } = await loadAsApplied([root], { ...options, exclude });

    const findings = builds.flatMap((each) => each.findings);
    const repository = new Repository(folder, findings, await overlaysByFile(entries));
    for (const unit of builds.flatMap(unitsOfBuild)) repository.#register(unit, chosen);
    return repository;
  }

  /** Records the unit as a user of its files. Its objects are indexed only if it has a file in `chosen`. */
  #register(unit: Unit, chosen: ReadonlySet<string>): void {
    for (const file of unit.files) addTo(this.#units, this.#realPathOf(file), unit);
    const [own] = unit.files;
    // A kustomization that is outside the folder, or that Flux generates, may still include manifests inside it.
    const files = isWithin(own, [this.folder]) && existsSync(own) ? [own] : unit.files;
    if (files.some((file) => chosen.has(file))) for (const each of unit.objects) this.#add(each, unit);
  }

  #add({ object, location }: Located, unit: Unit): void {
    const isUnknown = hasPlaceholder([object.metadata.namespace, unit.delivery?.settings.namespace]);
    const placed = { object, location, unit, namespace: isUnknown ? undefined : object.metadata.namespace };
    addTo(this.#objects, nameAsWritten(object), placed);
    const autoscaler = toAutoscaler(object);
    if (autoscaler) addTo(this.#autoscalers, nameOf(autoscaler.hpa.target), { ...placed, ...autoscaler });
  }

  #realPathOf(file: string): string {
    return oncePerKey(this.#realPaths, file, () => (existsSync(file) ? realpathSync.native(file) : resolve(file)));
  }

  /** The objects of this name that are applied to the namespace, or if there are none, those of unknown namespace. */
  find(namespace: string, name: string): Placed[] {
    const all = this.#objects.get(name) ?? [];
    const known = all.filter((each) => each.namespace === namespace);
    const found = known.length > 0 ? known : all.filter((each) => !each.namespace);
    // A folder that several clusters apply counts once. `whyReadOnly` keeps it from being edited.
    return groupsOf(found, (each) => (each.unit.delivery ? each.unit.name : each)).flatMap((group) =>
      group.filter(({ unit }) => unit === group[0].unit),
    );
  }

  /** A target's autoscalers that are applied with `beside`. Of several with one name, the nearest file's is used. */
  autoscalersOf(namespace: string, target: string, beside: Unit): PlacedAutoscaler[] {
    const distanceOf = ({ unit, namespace: own }: Placed): number => {
      const isPlain = !unit.top && !beside.top;
      if ((own && own !== namespace) || !mayShareCluster(unit, beside)) return Number.POSITIVE_INFINITY;
      if (unit === beside) return 0;
      if (isPlain && dirname(unit.name) === dirname(beside.name)) return 1;
      return own ? 2 : isPlain ? 3 : Number.POSITIVE_INFINITY;
    };
    const all = (this.#autoscalers.get(target) ?? []).filter((each) => Number.isFinite(distanceOf(each)));
    return all.filter((each) => !all.some((other) => other.name === each.name && distanceOf(other) < distanceOf(each)));
  }

  /** Why a file must not be edited for this unit. Undefined if it may be. */
  whyReadOnly(file: string, unit: Unit): string | undefined {
    const real = this.#realPathOf(resolve(file));
    const overlays = this.#overlays.get(real) ?? [];
    if (overlays.length > 1) return `${overlays.find((each) => resolve(each) !== resolve(unit.name))} uses too`;
    // An unapplied parent kustomization is no user of this unit's files: loading has dropped those objects from it.
    const isUser = ({ delivery, objects }: Unit): boolean =>
      !!delivery || objects.some(({ location }) => location && unit.files.includes(resolve(location.file)));
    const other = this.#units.get(real)?.find((each) => each !== unit && (!unit.delivery || isUser(each)));
    if (other?.delivery && unit.delivery) return `both ${describeDelivery(other)} and ${describeDelivery(unit)} apply`;
    if (other) return `${other.name} uses too`;
    return isWithin(real, [this.#realPathOf(this.folder)]) ? undefined : `is outside ${this.folder}`;
  }
}

function describeDelivery({ delivery, cluster }: Unit): string {
  return [delivery?.name, cluster].filter(Boolean).join(' of ');
}
