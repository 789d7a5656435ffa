import { type Governed, whatGoverns } from '../admission/governing.ts';
import { targetOf, walkOwners } from '../admission/owners.ts';
import { toFailure } from '../errors.ts';
import type { Hpa } from '../kube/hpa.ts';
import type { Manifest } from '../kube/manifest.ts';
import { nameOf, type OwnerRef } from '../kube/owner.ts';
import { type Pod, parsePod } from '../kube/pod.ts';
import { isCore, refTo } from '../kube/template.ts';
import type { Location } from '../offline/input.ts';
import { appliesTo, type SizeBound } from '../vpa/fallback/bound.ts';
import type { PodPolicies } from '../vpa/policy/resolve.ts';
import type { Vpa } from '../vpa/vpa.ts';
import type { VpaFinding } from './check/diagnose.ts';
import { type FailedContainer, type Failing, failingOf, failuresOf } from './failing.ts';
import { asReceived } from './predict.ts';
import { countReplicas, type Replicas } from './replicas.ts';
import type { Survey } from './survey.ts';
import {
  containerNamesOf,
  controllerRefOf,
  isFinished,
  isStoredPod,
  keyOf,
  storedPodsOf,
  templatePodOf,
  vpaNamed,
  workloadsOf,
} from './workloads.ts';
import { type LivePod, nextPodOf, toLivePod } from './written.ts';

/** All that is known of one workload of a cluster or a repository. Every command's output is a view of these. */
export interface Workload {
  readonly namespace: string;
  /** `Kind/name` */
  readonly name: string;
  /** For a custom resource whose kind was not listed, this holds only its type and name. */
  readonly object: Manifest;
  /** The workload's file and lines, if it came from a file. */
  readonly location?: Location;
  /** What a VPA must target: the workload itself, or a scalable custom resource that owns it. Absent for a bare pod. */
  readonly target?: OwnerRef;
  /** Every VPA that targets it, oldest first, in any update mode. */
  readonly vpas: readonly Manifest[];
  /** The VPA that applies to its new pods, and their policies. Absent if there is none, or its updateMode is Off. */
  readonly vpa?: Vpa;
  readonly policies?: PodPolicies;
  readonly hpas: readonly Hpa[];
  /** The next pod as the webhook would receive it, with injected containers. `predict` gives that pod's size. */
  readonly template?: Manifest;
  /** The names of the injected containers in `template`, which were copied from a live pod. */
  readonly injected: readonly string[];
  /** `template` parsed, with LimitRange defaults and before any VPA sizes it. */
  readonly written?: Pod;
  readonly replicas: Replicas;
  /** The pods, newest first, each with its current and written size. Includes failed and terminating pods. */
  readonly pods: readonly LivePod[];
  /** Each container that fails, whatever the cause. One that has a `cut` fails because of its size. */
  readonly failures: readonly FailedContainer[];
  /** A summary of the failures that the size causes. */
  readonly failing?: Failing;
  /** The bounds that the fallback has recorded on its VPA, and that its next pod obeys. */
  readonly bounds: readonly SizeBound[];
  /** The findings about the workload's VPAs, and about VPAs that were probably meant for it. */
  readonly findings: readonly VpaFinding[];
  /** Why reading the workload failed, such as a malformed template. The fields above may then be incomplete. */
  readonly error?: unknown;
}

/** The workloads of the survey's namespace, sorted. An unreadable workload has `error` set, and stops no other. */
export async function readWorkloads(survey: Survey, now = Date.now()): Promise<Workload[]> {
  const workloads: Workload[] = [];
  for (const object of workloadsOf(survey.reader, survey.namespace))
    workloads.push(await readWorkload(object, survey, now));
  return workloads;
}

export async function readWorkload(object: Manifest, survey: Survey, now = Date.now()): Promise<Workload> {
  const { reader, options, deadline } = survey;
  const { namespace = '' } = object.metadata;
  const context = { deadline, stale: [], now };
  const workload: { -readonly [Field in keyof Workload]: Workload[Field] } = {
    namespace,
    name: nameOf(refTo(object)),
    object,
    location: survey.files?.locations.get(object),
    vpas: [],
    hpas: [],
    injected: [],
    replicas: { wanted: 0, current: 0, isGuess: false },
    pods: [],
    failures: [],
    bounds: [],
    findings: [],
  };
  try {
    const owner = isCore(object, 'Pod') ? controllerRefOf(object) : refTo(object);
    const chain = owner && (await walkOwners(reader, namespace, owner, context).catch(ignoreFailedRead));
    Object.assign(workload, owner && (await vpasAndHpasOf((chain && targetOf(chain)?.ref) ?? owner, object, survey)));
    workload.pods = storedPodsOf(object, reader).map((json) => toLivePod(json, survey));
    workload.failures = failuresOf(workload.pods, now);
    workload.failing = failingOf(workload.failures);
    const live = workload.pods.filter(({ json }) => !isFinished(json));
    workload.template = nextPodOf(object, live[0], survey);
    if (!workload.template) return workload;
    workload.written = parsePod(asReceived(workload.template, survey));
    const declared = containerNamesOf(templatePodOf(object, reader) ?? object);
    workload.injected = containerNamesOf(workload.template).filter((name) => !declared.includes(name));
    const reading = { namespace, reader, context };
    const governed = await whatGoverns(workload.written, reading, options).catch(ignoreFailedRead);
    if (governed?.kind === 'found') Object.assign(workload, governedBy(governed, workload.written));
    workload.replicas = await countReplicas(object, workload.written, live.length, survey);
    return workload;
  } catch (error) {
    if (toFailure(error).reason === 'internal') throw error;
    return { ...workload, error };
  }
}

/** If `subject` is a stored pod, keeps only that pod and its failures. Otherwise returns the whole workload. */
export function narrowedTo(subject: Manifest, workload: Workload): Workload {
  if (!isStoredPod(subject)) return workload;
  const pods = workload.pods.filter(({ json }) => json === subject);
  return { ...workload, pods, failures: workload.failures.filter(({ pod }) => pod.name === subject.metadata.name) };
}

/** Ignores a failed API read. If the webhook needs the same read, `predict` reports the failure. */
function ignoreFailedRead(error: unknown): undefined {
  if (toFailure(error).reason === 'internal') throw error;
}

function governedBy({ vpa, policies, now }: Governed, written: Pod): Pick<Workload, 'vpa' | 'policies' | 'bounds'> {
  const bounds = policies.bounds.filter((bound) =>
    written.containers.some(({ name, sizes }) => appliesTo(bound, name, sizes, now)),
  );
  return { vpa, policies, bounds };
}

async function vpasAndHpasOf(
  target: OwnerRef,
  object: Manifest,
  { reader, findingsAbout, hpasOf }: Survey,
): Promise<Pick<Workload, 'target' | 'vpas' | 'hpas' | 'findings'>> {
  const { namespace = '' } = object.metadata;
  const candidates = (await reader.vpas(namespace)).get(nameOf(target)) ?? [];
  const vpas = candidates.flatMap(({ name }) => vpaNamed(name, namespace, reader) ?? []);
  const findings = [target, ...vpas.map(refTo)].flatMap((ref) => findingsAbout.get(keyOf(namespace, ref)) ?? []);
  return { target, vpas, hpas: hpasOf(object, target), findings: [...new Set(findings)] };
}
