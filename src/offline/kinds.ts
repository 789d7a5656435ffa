import { distance } from 'fastest-levenshtein';
import type { Manifest } from '../kube/manifest.ts';
import { groupOf } from '../kube/names.ts';
import { BUILT_IN_OWNERS } from '../kube/owner.ts';
import { VPA_API_VERSION, VPA_GROUP, VPA_KIND } from '../vpa/vpa.ts';
import type { InputFinding } from './input.ts';

const VPA = { apiVersion: VPA_API_VERSION, kind: VPA_KIND };

/** The kinds that decide a pod's size, and the one version at which each is served. */
const KINDS = [
  VPA,
  ...BUILT_IN_OWNERS,
  ...['Pod', 'LimitRange', 'ResourceQuota'].map((kind) => ({ apiVersion: 'v1', kind })),
];

export function affectsSizes({ apiVersion, kind }: Manifest): boolean {
  return KINDS.some((each) => each.kind === kind && groupOf(each.apiVersion) === groupOf(apiVersion));
}

const KINDS_TO_DETECT = [...KINDS.map(({ kind }) => kind), 'Rollout', 'HelmRelease', 'HelmChart'];
const SIGNS = new RegExp(`kind["']?[ \\t]*[:=][ \\t]*["']?(?:${KINDS_TO_DETECT.join('|')})\\b`, 'i');

/** Whether text that is not parsed may hold a workload, a VPA, or another object that affects pod sizes. */
export function mayHoldWorkload(text: string): boolean {
  return SIGNS.test(text) || /\b(?:containers|targetRef)["']?:/.test(text);
}

export function mayHoldVpa(text: string): boolean {
  // A CRD names the kind too.
  return /kind["']?:[ \t]*["']?VerticalPodAutoscaler\b/.test(text) && !text.includes('CustomResourceDefinition');
}

export const FLUX_KUSTOMIZATION = 'kustomize.toolkit.fluxcd.io/Kustomization';

/** `group/Kind` */
export function typeOf({ apiVersion, kind }: Pick<Manifest, 'apiVersion' | 'kind'>): string {
  return `${groupOf(apiVersion)}/${kind}`;
}

export const isHpa = (object: Manifest): boolean => typeOf(object) === 'autoscaling/HorizontalPodAutoscaler';

/** The other kinds that the commands read. An API version without a number stands for any version of its group. */
const OTHER_KINDS = Object.entries({
  v1: 'Namespace ConfigMap Secret Node PersistentVolume PersistentVolumeClaim',
  'autoscaling/v2': 'HorizontalPodAutoscaler',
  'autoscaling/v1': 'HorizontalPodAutoscaler',
  'policy/v1': 'PodDisruptionBudget',
  'node.k8s.io/v1': 'RuntimeClass',
  'scheduling.k8s.io/v1': 'PriorityClass',
  'storage.k8s.io/v1': 'StorageClass',
  'apiextensions.k8s.io/v1': 'CustomResourceDefinition',
  'keda.sh/': 'ScaledObject',
  'flagger.app/': 'Canary',
  'argoproj.io/': 'Rollout Application ApplicationSet',
  'kustomize.toolkit.fluxcd.io/': 'Kustomization',
  'helm.toolkit.fluxcd.io/': 'HelmRelease',
}).flatMap(([apiVersion, kinds]) => kinds.split(' ').map((kind) => ({ apiVersion, kind })));

const READ_KINDS = [...KINDS, ...OTHER_KINDS];

const OWN_KIND = new RegExp(`^kind:[ \\t]*["']?(?:${OTHER_KINDS.map(({ kind }) => kind).join('|')})\\b`, 'im');

/** For text that is not parsed: may it hold any object that the commands read? */
export const mayBeRead = (text: string): boolean => mayHoldWorkload(text) || OWN_KIND.test(text);

/** Finds a misspelt kind or an unserved apiVersion, in an object that is plainly meant to be of a kind that we read. */
export function typeFinding({ apiVersion, kind }: Pick<Manifest, 'apiVersion' | 'kind'>): InputFinding | undefined {
  const group = groupOf(apiVersion).toLowerCase();
  // A CRD's group has a dot, and may have a Job or a StatefulSet of its own.
  const isRelated = (known: (typeof READ_KINDS)[number]): boolean =>
    groupOf(known.apiVersion) === group ||
    (!group.includes('.') && !known.apiVersion.endsWith('/')) ||
    (known === VPA && kind === VPA_KIND) ||
    (group === VPA_GROUP && KINDS.includes(known));
  // Allow no typo in a short kind, which is two letters away from other real kinds, as Node is from Role.
  const isMeant = (known: string): boolean =>
    distance(known.toLowerCase(), kind.normalize('NFKC').toLowerCase()) <= (known.length > 6 ? 2 : 0);
  const candidates = READ_KINDS.filter((known) => isRelated(known) && isMeant(known.kind));
  const [meant] = candidates;
  if (!meant) return undefined;
  if (meant.kind !== kind)
    return {
      code: 'unknown-kind',
      field: 'kind',
      message: `there is no kind ${kind}: write ${meant.kind}`,
      kind: meant.kind,
    };
  const servedAt = (known: typeof meant): string =>
    known.apiVersion.replace(/\/$/, `/${apiVersion.split('/').at(-1)?.toLowerCase()}`);
  if (candidates.some((known) => servedAt(known) === apiVersion)) return undefined;
  const message = `${kind} is not served at ${apiVersion}: write ${servedAt(meant)}`;
  return { code: 'unserved-version', field: 'apiVersion', message };
}
