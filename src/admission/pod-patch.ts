import { type Edits, editMap, type Operation } from '../kube/json-patch.ts';
import type { Container, Pod } from '../kube/pod.ts';
import { formatAsWritten } from '../kube/quantity.ts';
import { RESOURCES, SIDES, type Side, sameAmount } from '../kube/resources.ts';

/** The patch that gives `received` the container sizes and annotations of `wanted`. */
export function podPatch(received: Pod, wanted: Pod): Operation[] {
  const patch: Operation[] = [];
  received.containers.forEach((container, index) => {
    const path = `/spec/containers/${index}/resources`;
    const after = wanted.containers[index] ?? container;
    const start = patch.length;
    for (const side of SIDES)
      patch.push(...editMap(`${path}/${side}s`, container.has[side], sizeMapEdits(container, after, side)));
    if (patch.length > start && !container.has.resources) patch.splice(start, 0, { op: 'add', path, value: {} });
  });
  for (const resource of RESOURCES) {
    // The API server defaulted this pod-level request from our earlier patch, and will default it again.
    const defaulted = received.podLevel[resource].request && !wanted.podLevel[resource].request;
    if (defaulted) patch.push({ op: 'remove', path: `/spec/resources/requests/${resource}` });
  }
  patch.push(...editMap('/metadata/annotations', !!received.annotations, annotationEdits(received, wanted)));
  return patch;
}

export function sizeMapEdits(before: Container, after: Container, side: Side): Edits {
  return RESOURCES.filter((resource) => !sameAmount(before.sizes[resource][side], after.sizes[resource][side])).map(
    (resource) => {
      const amount = after.sizes[resource][side];
      return [resource, amount && formatAsWritten(amount)];
    },
  );
}

function annotationEdits({ annotations: before }: Pod, { annotations: after }: Pod): Edits {
  const edits: [string, string | undefined][] = [];
  for (const [key, value] of after ?? []) if (before?.get(key) !== value) edits.push([key, value]);
  for (const key of before?.keys() ?? []) if (!after?.has(key)) edits.push([key, undefined]);
  return edits;
}
