import { VPA_API_VERSION, VPA_KIND, VPA_PLURAL } from '../../vpa/vpa.ts';

export const VPAS = { apiVersion: VPA_API_VERSION, kind: VPA_KIND, plural: VPA_PLURAL };
export const LIMIT_RANGES = { apiVersion: 'v1', kind: 'LimitRange', plural: 'limitranges' };
export const QUOTAS = { apiVersion: 'v1', kind: 'ResourceQuota', plural: 'resourcequotas' };
export const HPAS = {
  apiVersion: 'autoscaling/v2',
  kind: 'HorizontalPodAutoscaler',
  plural: 'horizontalpodautoscalers',
};
export const PODS = { apiVersion: 'v1', kind: 'Pod', plural: 'pods' };
export const NAMESPACES = { apiVersion: 'v1', kind: 'Namespace', plural: 'namespaces' };

/** A field selector for the pods that have not succeeded or failed. */
export const UNFINISHED = 'status.phase!=Succeeded,status.phase!=Failed';

/** Selects the VPAs whose target has this name. A CRD that lacks the selectable field answers 400. */
export function ofTarget(name: string): { fieldSelector: string } {
  return { fieldSelector: `spec.targetRef.name=${name}` };
}
