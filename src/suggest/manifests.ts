import { groupsOf } from '../kube/groups.ts';
import type { Manifest } from '../kube/manifest.ts';
import { builtInOwner } from '../kube/owner.ts';
import { type Pod, parsePod } from '../kube/pod.ts';
import { formatQuantity } from '../kube/quantity.ts';
import { SIDES, sameAmount } from '../kube/resources.ts';
import { fieldAt, podFromTemplate, templatePathOf } from '../kube/template.ts';
import { targetEdits } from './autoscalers.ts';
import { applyEdit, type FieldEdit, withEdits } from './field-edit.ts';
import type { SuggestedChange, Suggestion } from './suggestion.ts';

/** The pod template as it is written, with no defaults. Throws if it is malformed. */
export function templateOf(workload: Manifest): Pod {
  return parsePod(podFromTemplate(workload));
}

const containersPathOf = (workload: Manifest): string[] => [...templatePathOf(workload), 'spec', 'containers'];

/** The edits that make a workload's manifest give its pods these sizes. */
export function sizeEdits(
  workload: Manifest,
  changes: readonly SuggestedChange[],
  template = templateOf(workload),
): FieldEdit[] {
  return template.containers.flatMap(({ name, sizes }, index) =>
    SIDES.flatMap((side): FieldEdit[] => {
      const path = [...containersPathOf(workload), index, 'resources', `${side}s`];
      const edits = changes
        .filter(({ container, resource, from, to }) => {
          const stated = sizes[resource][side];
          // A limit from a LimitRange default can stay unwritten. An unwritten request would default to the limit.
          const staysDefault = side === 'limit' && !stated && sameAmount(from.limit, to.limit);
          return container === name && !sameAmount(stated, to[side]) && !staysDefault;
        })
        .map(({ resource, to }) => ({ path: [...path, resource], value: to[side] && formatQuantity(to[side]) }));
      const isEmptied = edits.length === Object.keys(fieldAt(workload, path.join('.')) ?? {}).length;
      return edits.length > 0 && isEmptied && edits.every(({ value }) => !value) ? [{ path, value: undefined }] : edits;
    }),
  );
}

/** A patch for the workload, and one for each of its autoscalers. Kustomize and `kubectl patch` both take them. */
export function patchesOf({ workload: { object }, sizes, targets }: Suggestion): Manifest[] {
  const autoscalers = groupsOf(targets, ({ autoscaler }) => autoscaler).map((changes) => {
    const edited = withEdits(changes[0].autoscaler.object, changes.flatMap(targetEdits));
    const path = ['spec', fieldAt(edited, 'spec.triggers') ? 'triggers' : 'metrics'];
    return patchOf(edited, path, Object(fieldAt(edited, path.join('.'))));
  });
  return [
    patchOf(object, containersPathOf(object), patchedContainers(object, sizeEdits(object, sizes))),
    ...autoscalers,
  ];
}

/** A patch merges containers by name only for built-in kinds. For a custom kind it must hold the whole list. */
function patchedContainers(workload: Manifest, edits: readonly FieldEdit[]): object[] {
  const path = containersPathOf(workload);
  if (!builtInOwner(workload)) return Object(fieldAt(withEdits(workload, edits), path.join('.')));
  const containers = templateOf(workload).containers.map(({ name }) => ({ name }));
  for (const edit of edits) applyEdit(containers, { path: edit.path.slice(path.length), value: edit.value ?? null });
  return containers.filter((each) => 'resources' in each);
}

function patchOf(
  { apiVersion, kind, metadata: { name, namespace } }: Manifest,
  path: string[],
  value: object[],
): Manifest {
  const patch = { apiVersion, kind, metadata: { name, namespace } };
  applyEdit(patch, { path, value });
  return patch;
}
