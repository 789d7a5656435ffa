import { inScope, type NamespaceScope } from '../admission/scope.ts';
import { groupBy } from '../kube/groups.ts';
import { nameOf } from '../kube/owner.ts';
import type { Entry, Inventory, VpaEntry } from './inventory.ts';
import { isUpToDate, madeFor, namesFor } from './vpa.ts';
import { type Defaults, type Wanted, wantedOf } from './wanted.ts';

/** One write of a VPA. `name` is the VPA's name, and its namespace is the workload's. */
export type Change = { readonly name: string; readonly workload: Entry } & (
  | { readonly action: 'create' | 'update'; readonly updateMode: string }
  | { readonly action: 'delete' }
);

export interface Plan {
  readonly changes: readonly Change[];
  /** What was skipped, and why. */
  readonly notes: readonly string[];
}

/**
 * A VPA is changed only if its workload and its Namespace are both listed, so an object that is missing from a list
 * causes no change. The garbage collector deletes the VPA of a deleted workload.
 */
export function planEnrolment(
  { namespaces, workloads, vpas, lenders }: Inventory,
  defaults: Defaults,
  scope: NamespaceScope,
): Plan {
  const open = new Map(
    namespaces
      .filter(({ name, beingDeleted }) => !beingDeleted && inScope(scope, name))
      .map((each) => [each.name, each]),
  );
  const index: Index = {
    ours: groupBy(vpas, (vpa) => keyOf(vpa.namespace, madeFor(vpa))),
    targeted: new Set(vpas.filter((vpa) => !madeFor(vpa)).map(({ namespace, target }) => keyOf(namespace, target))),
    names: new Set(vpas.map(({ namespace, name }) => `${namespace}/${name}`)),
    lenders: new Set(lenders),
  };
  const plans = workloads.flatMap((workload) => {
    const namespace = open.get(workload.namespace);
    if (!namespace || workload.controller || workload.beingDeleted) return [];
    return planFor(workload, wantedOf(workload, namespace, defaults), index);
  });
  return { changes: plans.flatMap(({ changes }) => changes), notes: [...new Set(plans.flatMap(({ notes }) => notes))] };
}

function planFor(workload: Entry, wanted: Wanted, { ours, targeted, names, lenders }: Index): Plan {
  const { notes } = wanted;
  const key = keyOf(workload.namespace, workload);
  const isUnwanted = targeted.has(key) || wanted.isOptedOut;
  const { updateMode } = wanted;
  const own = ours.get(key);
  // Nobody knows what an invalid value was meant to be, so the existing VPA stays as it is.
  if (own && wanted.hasBadValue) return { changes: [], notes };
  // Deleting a VPA loses the recommender's history, so if `auto-vpa` is merely unset, the VPA is set to `Off`.
  if (own) return { changes: changesTo(own, workload, isUnwanted ? undefined : (updateMode ?? 'Off')), notes };
  if (isUnwanted || !updateMode || lenders.has(key)) return { changes: [], notes };

  const name = namesFor(workload).find((each) => !names.has(`${workload.namespace}/${each}`));
  if (name) return { changes: [{ action: 'create', name, workload, updateMode }], notes };
  return { changes: [], notes: [...notes, `${key}: other VPAs have the names ${namesFor(workload).join(' and ')}`] };
}

/** A workload keeps at most one generated VPA. If `updateMode` is undefined, all of them are deleted. */
function changesTo(own: readonly VpaEntry[], workload: Entry, updateMode: string | undefined): Change[] {
  return own.flatMap((vpa, index): Change[] => {
    const { name } = vpa;
    if (!updateMode || index > 0) return [{ action: 'delete', name, workload }];
    return isUpToDate(vpa, workload, updateMode) ? [] : [{ action: 'update', name, workload, updateMode }];
  });
}

const keyOf = (namespace: string, workload: VpaEntry['target']): string =>
  workload ? `${namespace}/${nameOf(workload)}` : '';

interface Index {
  /** The VPAs that we generated, by their workloads. */
  readonly ours: ReadonlyMap<string, readonly VpaEntry[]>;
  /** The workloads that any other VPA targets. */
  readonly targeted: ReadonlySet<string>;
  readonly names: ReadonlySet<string>;
  readonly lenders: ReadonlySet<string>;
}
