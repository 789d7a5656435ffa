import * as z from 'zod/mini';
import { groupBy } from '../kube/groups.ts';
import type { Manifest } from '../kube/manifest.ts';
import { nameOf } from '../kube/owner.ts';
import { optional, tryParse } from '../kube/schema.ts';
import { refTo } from '../kube/template.ts';
import { type Located, nameAsWritten } from './input.ts';
import { typeOf } from './kinds.ts';
import { isFromCluster } from './unseen.ts';

const ref = z.object({ kind: z.string(), name: z.string() });
const canarySchema = z.object({
  metadata: z.object({ name: z.string() }),
  spec: z.object({ targetRef: ref, autoscalerRef: optional(ref) }),
});
const labels = z.record(z.string(), z.string());
const workloadSpec = z.looseObject({
  selector: z.object({ matchLabels: labels }),
  template: z.looseObject({ metadata: z.looseObject({ labels }) }),
});
const autoscalerSpec = z.looseObject({ scaleTargetRef: z.looseObject({ name: z.string() }) });

/** The default of Flagger's `-selector-labels`. */
const SELECTOR_LABELS = ['app', 'name', 'app.kubernetes.io/name'];

const primary = (name: string): string => `${name}-primary`;

/** Flagger runs a copy, `NAME-primary`, of a Canary's target and of its autoscaler, and scales the target to zero. */
export function withPrimaries(all: readonly Located[]): Located[] {
  const results = new Map<Manifest, Manifest[]>();
  const keyOf = (namespace: string | undefined, name: string): string => `${namespace}/${name}`;
  const byName = groupBy(all, ({ object }) => keyOf(object.metadata.namespace, nameAsWritten(object)));
  for (const { object: canary, location } of all) {
    const parsed =
      typeOf(canary) === 'flagger.app/Canary' &&
      !isFromCluster({ object: canary, location }) &&
      tryParse(canarySchema, canary);
    if (!parsed) continue;
    const find = (wanted: z.infer<typeof ref>): Manifest | undefined =>
      byName.get(keyOf(canary.metadata.namespace, nameOf(wanted)))?.[0].object;
    const { targetRef, autoscalerRef } = parsed.spec;
    const [target, autoscaler] = [find(targetRef), autoscalerRef && find(autoscalerRef)];
    const spec = primarySpecOf(target);
    if (!target || !spec || find({ ...targetRef, name: primary(targetRef.name) })) continue;
    results.set(target, [scaledToZero(target), copyOf(target, spec, canary)]);
    const scaling = tryParse(autoscalerSpec, autoscaler?.spec);
    if (!autoscaler || !scaling) continue;
    const scaleTargetRef = { ...scaling.scaleTargetRef, name: primary(targetRef.name) };
    results.set(autoscaler, [autoscaler, copyOf(autoscaler, { ...scaling, scaleTargetRef }, canary)]);
  }
  return all.flatMap((each) => results.get(each.object)?.map((object) => ({ ...each, object })) ?? each);
}

function primarySpecOf(target: Manifest | undefined): object | undefined {
  const spec = tryParse(workloadSpec, target?.spec);
  const label = SELECTOR_LABELS.find((key) => spec?.selector.matchLabels[key]);
  if (!spec || !label) return undefined;
  const matchLabels = { [label]: `${spec.selector.matchLabels[label]}-primary` };
  const metadata = { ...spec.template.metadata, labels: { ...spec.template.metadata.labels, ...matchLabels } };
  return { ...spec, selector: { matchLabels }, template: { ...spec.template, metadata } };
}

function copyOf(object: Manifest, spec: object, canary: Manifest): Manifest {
  const ownerReferences = [{ ...refTo(canary), controller: true }];
  const metadata = { ...object.metadata, name: primary(object.metadata.name), ownerReferences };
  return { ...object, metadata, spec };
}

/** Flagger stops a DaemonSet with a node selector that matches no node, so its status is set to zero pods here. */
function scaledToZero(target: Manifest): Manifest {
  return target.kind === 'DaemonSet'
    ? { ...target, status: { desiredNumberScheduled: 0 } }
    : { ...target, spec: { ...(target.spec as object), replicas: 0 } };
}
