import type { Manifest } from '../kube/manifest.ts';
import { groupOf } from '../kube/names.ts';
import { isObject } from '../kube/schema.ts';
import { fieldAt, podFromTemplate } from '../kube/template.ts';
import { VPA_KIND } from '../vpa/vpa.ts';
import { hasAny } from './gitops/values.ts';
import { type Located, type Location, nameAsWritten } from './input.ts';
import { typeOf } from './kinds.ts';

/** Stands for a namespace that the files do not name. */
export const ANY_NAMESPACE = '';

/** Something in the files that makes workloads, which the commands cannot see. */
export interface Unseen {
  readonly kind:
    | 'release'
    | 'chart'
    | 'kustomization'
    | 'download'
    | 'source'
    | 'plugin'
    | 'operator'
    | 'custom'
    | 'template'
    | 'object';
  readonly name: string;
  /** The namespaces in which it creates workloads. */
  readonly namespaces: readonly string[];
  readonly location?: Location;
  /** The path of a release's chart, which may be a folder of the repository. */
  readonly chart?: string;
}

/** `Kind/name`, after its namespace if it has one. */
export function qualifiedNameOf(object: Manifest): string {
  return [object.metadata.namespace, nameAsWritten(object)].filter(Boolean).join('/');
}

/** Whether an object is `kubectl get` output, which lists its workloads too. In a kustomization it is only a copy. */
export const isFromCluster = ({ object, location }: Located): boolean => !!object.metadata.uid && !location?.writtenAs;

const RELEASES = ['helm.toolkit.fluxcd.io/HelmRelease', 'helm.fluxcd.io/HelmRelease', 'helm.cattle.io/HelmChart'];
const INSTALLERS = [
  'operators.coreos.com/Subscription',
  'fluxcd.controlplane.io/FluxInstance',
  'fluxcd.controlplane.io/ResourceSet',
];
/** Common custom kinds, as `group/Kind`, that are known to create no pods. Any other custom kind may create some. */
const MAKE_NO_PODS = [
  /^(?!gateway\.networking\.k8s\.io\/Gateway(?:Class)?$).*\.(?:k8s\.io|toolkit\.fluxcd\.io|k8s\.aws|gatekeeper\.sh)\//,
  /^(?:cert-manager\.io|(?:generators\.)?external-secrets\.io|bitnami\.com|secrets\.hashicorp\.com)\//,
  /^(?:traefik\.io|traefik\.containo\.us|(?:networking|security|telemetry)\.istio\.io|cilium\.io)\//,
  /^(?:(?:policies\.)?kyverno\.io|karpenter\.sh|route\.openshift\.io|backstage\.io|keda\.sh(?!\/ScaledJob))\//,
  /^monitoring\.coreos\.com\/(?:\w+Monitor|\w+Config|PrometheusRule|Probe)$/,
  /^argoproj\.io\/(?:Application|ApplicationSet|AppProject|\w*AnalysisTemplate)$/,
  /^metallb\.io\/(?!MetalLB$)/,
  /^kafka\.strimzi\.io\/Kafka(?:Topic|User)$/,
];

const SIGNS_OF_PODS = ['replicas', 'instances', 'requests.cpu', 'requests.memory', 'limits.cpu', 'limits.memory'];

/** Does a part of a custom resource set a number of pods, or their size? */
const describesPods = (part: unknown): boolean =>
  isObject(part) && SIGNS_OF_PODS.some((field) => /^[\d.]/.test(String(fieldAt(part, field))));

/** Whether a value is the manifest of a VPA, LimitRange or ResourceQuota. Kyverno puts it in `data` or `clone`. */
const setsSizes = (part: unknown): boolean =>
  isObject(part) &&
  [VPA_KIND, 'LimitRange', 'ResourceQuota'].includes(String(part.kind)) &&
  'apiVersion' in part &&
  ['metadata', 'data', 'clone'].some((field) => field in part);

/** Reports an object that embeds a VPA, LimitRange or ResourceQuota, as a Kyverno policy or Helm values may. */
export function templatesIn({ object, location }: Located): Unseen[] {
  const holds =
    !isFromCluster({ object, location }) &&
    groupOf(object.apiVersion).includes('.') &&
    hasAny(Object.values(object), setsSizes);
  return holds ? [{ kind: 'template', name: qualifiedNameOf(object), namespaces: [], location }] : [];
}

/** Reports an object from which a controller may create workloads that are in no file. */
export function unseenBehind({ object, location }: Located): Unseen[] {
  const type = typeOf(object);
  const isCustom = groupOf(object.apiVersion).includes('.') && !MAKE_NO_PODS.some((each) => each.test(type));
  if (isFromCluster({ object, location }) || !(isCustom || RELEASES.includes(type))) return [];
  const namespace =
    fieldAt(object, 'spec.targetNamespace') || fieldAt(object, 'spec.namespace') || object.metadata.namespace;
  const namespaces = [typeof namespace === 'string' && !namespace.includes('${') ? namespace : ANY_NAMESPACE];
  const about = { name: qualifiedNameOf(object), namespaces, location };
  if (RELEASES.includes(type))
    return [{ ...about, kind: 'release', chart: String(fieldAt(object, 'spec.chart.spec.chart') ?? '') }];
  const template = podFromTemplate(object);
  // An object with a pod template is a workload that we can see, unless its containers are unnamed, as in Knative.
  if (fieldAt(template, 'spec.containers.0.name') ?? fieldAt(object, 'spec.workloadRef')) return [];
  const makesPods = template || INSTALLERS.includes(type) || hasAny(object.spec, describesPods);
  return [makesPods ? { ...about, kind: 'operator' } : { ...about, kind: 'custom', name: object.kind }];
}
