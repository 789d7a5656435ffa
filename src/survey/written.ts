import type { Manifest } from '../kube/manifest.ts';
import { type Pod, parsePod } from '../kube/pod.ts';
import { formatAsWritten } from '../kube/quantity.ts';
import { RESOURCES, type Side, type Sizes, sameSizes } from '../kube/resources.ts';
import { REVISION_KINDS, revisionNameOf } from '../kube/revisions.ts';
import type { RunningPod } from '../kube/running-pod.ts';
import { fieldAt, isCore, podFromTemplate } from '../kube/template.ts';
import { isOurAnnotation } from '../vpa/annotations/annotations.ts';
import { recordOf } from '../vpa/annotations/record.ts';
import { asCreatedNow, mayHaveBeenSized, RESIZED_IN_PLACE } from '../vpa/running/originals.ts';
import { mayBeInjected } from './check/containers.ts';
import { asReceived } from './predict.ts';
import { containerSizes } from './sizes.ts';
import type { Source } from './source.ts';
import {
  CONTAINER_LISTS,
  containerNamesOf,
  containersOf,
  namespaceOf,
  runningPodOf,
  templatePodOf,
} from './workloads.ts';

/** A stored pod, together with the pod as it would be if no VPA had changed it. */
export interface LivePod {
  readonly json: Manifest;
  readonly running: RunningPod;
  readonly written: Pod;
  /** A VPA's webhook or the updater gave it a size other than the written one. Other webhooks' changes do not count. */
  readonly isChanged: boolean;
}

/** Throws if the pod is malformed. */
export function toLivePod(json: Manifest, source: Source): LivePod {
  const running = runningPodOf(json);
  const isTouched = mayHaveBeenSized(running);
  const originals = recordOf(running)?.originals;
  const needsTemplate = isTouched && running.containers.some(({ name }) => !originals?.has(name));
  const template = needsTemplate ? ownTemplateOf(running, source) : undefined;
  const written = asCreatedNow(running, [], template && sizesIn(template, source));
  const differs = ({ sizes }: Pod['containers'][number], index: number): boolean =>
    [running.containers[index]?.sizes, running.inEffect[index]].some((each) => each && !sameSizes(each, sizes));
  return { json, running, written, isChanged: isTouched && written.containers.some(differs) };
}

/** The template of the pod's own controller, which for a ReplicaSet is the revision that the pod was made from. */
function ownTemplateOf({ controller, namespace }: RunningPod, { reader }: Source): Manifest | undefined {
  const owner = controller && reader.find(namespace, controller);
  return owner && templatePodOf(owner, reader);
}

function sizesIn(template: Manifest, source: Source): Map<string, Sizes> {
  return new Map(parsePod(asReceived(template, source)).containers.map(({ name, sizes }) => [name, sizes]));
}

/**
 * The next pod of a workload, as our webhook would be sent it. `newest` supplies the containers that other webhooks
 * inject, and the whole pod for a custom resource that has no template.
 */
export function nextPodOf(workload: Manifest, newest: LivePod | undefined, source: Source): Manifest | undefined {
  if (isCore(workload, 'Pod')) return workload;
  const template = templatePodOf(workload, source.reader);
  if (!newest) return template;
  if (!template) return withWrittenSizes(newest);
  const declared = containerNamesOf(template);
  if (containerNamesOf(newest.json).every((name) => declared.includes(name))) return template;
  return withContainersOf(withWrittenSizes(newest), template, madeFrom(newest, workload, source));
}

/** The template that a pod was made from. A StatefulSet or DaemonSet keeps its earlier ones in ControllerRevisions. */
function madeFrom({ json, running }: LivePod, workload: Manifest, source: Source): Manifest | undefined {
  const name = revisionNameOf(running) ?? '';
  const revision = source.reader.find(running.namespace, { ...REVISION_KINDS.ControllerRevision, name });
  if (revision) return podFromTemplate({ ...revision, spec: fieldAt(revision, 'data.spec') });
  if (!isOfOldRevision(running, workload)) return ownTemplateOf(running, source);
  // The old template was not read, so it is taken to have each container that shows no sign of being injected.
  const isWritten = (container: unknown): boolean =>
    !mayBeInjected(String(fieldAt(container, 'name')), running, namespaceOf(workload, source.reader));
  const lists = CONTAINER_LISTS.map((list) => [list, containersOf(json, list).filter(isWritten)]);
  return { ...json, spec: Object.fromEntries(lists) };
}

function isOfOldRevision({ labels }: RunningPod, { metadata, status }: Manifest): boolean {
  const [own, current] = labels.has('pod-template-generation')
    ? [labels.get('pod-template-generation'), metadata.annotations?.['deprecated.daemonset.template.generation']]
    : [labels.get('controller-revision-hash'), fieldAt(status, 'updateRevision')];
  return !!own && !!current && own !== current;
}

/** `template` with the containers that were injected into `pod`, which was made from `own`. */
export function withContainersOf(pod: Manifest | undefined, template: Manifest, own = template): Manifest {
  // A pod that lacks a container of its template is from an older revision, so its extras may not be injected.
  if (!pod || without(containersOf(own, 'containers'), containersOf(pod, 'containers')).length > 0) return template;
  const [containers, initContainers] = CONTAINER_LISTS.map((list) => {
    const [declared, all] = [containersOf(template, list), containersOf(pod, list)];
    const injected = without(all, [...declared, ...containersOf(own, list)]);
    // The order counts: an init container runs beside the native sidecars that come before it.
    const first = injected.filter((each, index) => each === all[index]);
    return injected.length > 0 && { [list]: [...first, ...declared, ...injected.slice(first.length)] };
  });
  return { ...template, spec: { ...(template.spec as object), ...containers, ...initContainers } };
}

function without(containers: readonly unknown[], others: readonly unknown[]): unknown[] {
  const names = new Set(others.map((each) => fieldAt(each, 'name')));
  return containers.filter((each) => !names.has(fieldAt(each, 'name')));
}

/** The pod as its controller would create it again. */
function withWrittenSizes({ json, written }: LivePod): Manifest {
  const { name, namespace, labels, annotations = {}, ownerReferences } = Object(json.metadata);
  const own = Object.entries(annotations).filter(([key]) => !isOurAnnotation(key) && key !== RESIZED_IN_PLACE);
  const { nodeName: _, ...spec } = Object(json.spec);
  const containers = containersOf(json, 'containers').map((each) => asWritten(each, written));
  const metadata = { name, namespace, labels, annotations: Object.fromEntries(own), ownerReferences };
  return { apiVersion: 'v1', kind: 'Pod', metadata, spec: { ...spec, containers } } as Manifest;
}

function asWritten(container: unknown, written: Pod): unknown {
  const sizes = containerSizes(written, String(fieldAt(container, 'name')));
  if (!sizes) return container;
  const amounts = (side: Side): object => {
    const { cpu: _, memory: __, ...others } = Object(fieldAt(container, `resources.${side}s`));
    const stated = RESOURCES.flatMap((each) => (sizes[each][side] ? [[each, formatAsWritten(sizes[each][side])]] : []));
    return { ...others, ...Object.fromEntries(stated) };
  };
  return { ...(container as object), resources: { requests: amounts('request'), limits: amounts('limit') } };
}
