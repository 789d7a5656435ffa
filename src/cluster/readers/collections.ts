import { VPA_API_VERSION, VPA_PLURAL } from '../../vpa/vpa.ts';

export const VPAS = { apiVersion: VPA_API_VERSION, plural: VPA_PLURAL };
export const LIMIT_RANGES = { apiVersion: 'v1', plural: 'limitranges' };
export const QUOTAS = { apiVersion: 'v1', plural: 'resourcequotas' };
export const PODS = { apiVersion: 'v1', plural: 'pods' };

/** Selects the pods that are running, or are yet to. */
export const UNFINISHED = 'status.phase!=Succeeded,status.phase!=Failed';

/** Selects the VPAs whose target has this name. A CRD that lacks the selectable field answers 400. */
export function ofTarget(name: string): { fieldSelector: string } {
  return { fieldSelector: `spec.targetRef.name=${name}` };
}
