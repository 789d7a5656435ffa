import { type Entry, toEntry } from '../../enrol/inventory.ts';
import { namesFor, plainVpa } from '../../enrol/vpa.ts';
import { AUTO_VPA_ANNOTATION, wantedOf } from '../../enrol/wanted.ts';
import { messageOf } from '../../errors.ts';
import type { Manifest } from '../../kube/manifest.ts';
import { builtInOwner, nameOf } from '../../kube/owner.ts';
import { ENROLLED_KINDS } from '../../manifests/rbac.ts';
import { borrowerOf } from '../../survey/lent-template.ts';
import type { Survey } from '../../survey/survey.ts';
import { readWorkloads, type Workload } from '../../survey/workload.ts';
import { controllerRefOf, vpaNamed } from '../../survey/workloads.ts';
import type { PolicyValue } from '../../vpa/policy/keys.ts';

/** A workload that has no VPA, with the one to print for it or the reason why there is none. */
export type Lacking = { readonly workload: Workload; readonly notes?: readonly string[] } & (
  | { readonly vpa: Manifest; readonly why?: undefined }
  | { readonly vpa?: undefined; readonly why: string }
);

/** The VPAs are those that `auto-vpa: updateMode` would create, and one for each custom workload that has a /scale. */
export async function lackingVpas(survey: Survey, updateMode: PolicyValue<'autoVpa'>): Promise<Lacking[]> {
  const lacking = new Map<string, Lacking>();
  for (const workload of await readWorkloads(survey)) {
    // A custom resource may own several workloads, and gets only one VPA.
    const key = `${workload.namespace}/${workload.target ? nameOf(workload.target) : workload.name}`;
    if (workload.vpas.length > 0 || lacking.has(key) || borrowerOf(workload.object, survey.reader)) continue;
    const why = await whyNoVpa(workload, survey);
    lacking.set(key, why ? { workload, why } : await vpaFor(workload, survey, updateMode));
  }
  const placeOf = ({ workload, vpa }: Lacking): string =>
    `${workload.namespace} ${vpa?.metadata.name ?? workload.name}`;
  return [...lacking.values()].sort((a, b) => (placeOf(a) < placeOf(b) ? -1 : 1));
}

async function whyNoVpa(workload: Workload, { reader, deadline }: Survey): Promise<string | undefined> {
  const { namespace, object, target, findings, error } = workload;
  const [meant] = findings;
  if (meant) return `${meant.message}: ${meant.fix}`;
  if (!target) return 'a VPA cannot target a pod';
  const kind = builtInOwner(target);
  const controller = controllerRefOf(object);
  // Flagger's Canary owns the primary Deployment, which has no manifest, but the VPA must still target it.
  if (kind && controller && controller.kind !== 'Canary') return 'a controller owns it';
  if (kind) return ENROLLED_KINDS.some((each) => each === kind) ? undefined : `auto-vpa gives a ${kind.kind} none`;
  if (error) return `it cannot be read: ${messageOf(error)}`;
  const owner = await reader.owner(namespace, target, { deadline, stale: [] }).catch(messageOf);
  return typeof owner !== 'string' && owner.selector ? undefined : 'it has no /scale with a selector';
}

async function vpaFor(workload: Workload, survey: Survey, autoVpa: PolicyValue<'autoVpa'>): Promise<Lacking> {
  const { reader, deadline, options } = survey;
  const { namespace, object, target = { ...object, name: object.metadata.name } } = workload;
  const entry: Entry = { ...toEntry(builtInOwner(target) ?? target, object), name: target.name };
  const written = await reader.namespaceAnnotations(namespace, { deadline, stale: [] });
  // A namespace given with -n is treated as having the `auto-vpa` annotation, so `kube-*` is not skipped.
  const annotations = new Map([...(survey.namespace ? [[AUTO_VPA_ANNOTATION, autoVpa] as const] : []), ...written]);
  const wanted = wantedOf(entry, { kind: 'Namespace', name: namespace, annotations }, { ...options, autoVpa });
  const about = { workload, notes: wanted.notes };
  if (!wanted.updateMode)
    return { ...about, why: wanted.isOptedOut ? 'auto-vpa is none' : 'a namespace named kube-* must be given with -n' };
  const names = namesFor(entry);
  const name = names.find((each) => !vpaNamed(each, namespace, reader));
  return name
    ? { ...about, vpa: plainVpa(name, entry, wanted.updateMode) }
    : { ...about, why: `other VPAs have the names ${names.join(' and ')}` };
}
