import { describeFault } from '../admission/reasons.ts';
import { nameOf } from '../kube/owner.ts';
import { POLICY_PREFIX } from '../vpa/policy/annotations.ts';
import { type PolicyName, type PolicyValue, policyKeyOf } from '../vpa/policy/keys.ts';
import { resolvePolicies } from '../vpa/policy/resolve.ts';
import type { Entry } from './inventory.ts';

/** The installation's settings that affect enrolment. */
export interface Defaults {
  readonly autoVpa?: PolicyValue<'autoVpa'>;
  readonly lockedPolicies?: readonly PolicyName[];
}

export interface Wanted {
  /** Undefined if the workload should have no generated VPA. */
  readonly updateMode?: string;
  /** `auto-vpa` is explicitly `none`. If the annotation is merely absent, a GitOps tool may have stripped it. */
  readonly isOptedOut: boolean;
  /** An invalid value was ignored, so the mode may not be the one that was meant. */
  readonly hasBadValue: boolean;
  readonly notes: readonly string[];
}

export const AUTO_VPA_ANNOTATION = POLICY_PREFIX + policyKeyOf('autoVpa');

/** What `auto-vpa` says for a workload. */
export function wantedOf(
  workload: Entry,
  namespace: Pick<Entry, 'kind' | 'name' | 'annotations'>,
  { autoVpa, lockedPolicies }: Defaults,
): Wanted {
  const {
    autoVpa: { value, origin },
    faults,
  } = resolvePolicies({
    workload: workload.annotations,
    namespace: namespace.annotations,
    // Workloads in `kube-*` namespaces get a VPA only through an annotation, not from the installation's default.
    installation: namespace.name.startsWith('kube-') ? {} : { autoVpa },
    locked: lockedPolicies,
  });
  const met = faults.filter(
    ({ annotation, holder }) =>
      annotation === AUTO_VPA_ANNOTATION && (holder === 'workload' || origin.level !== 'workload'),
  );
  const placeOf = (holder: string): string =>
    holder === 'workload' ? `${namespace.name}/${nameOf(workload)}` : nameOf(namespace);
  return {
    updateMode: value === 'none' ? undefined : value,
    isOptedOut: value === 'none' && origin.level !== 'default',
    hasBadValue: met.some(({ code }) => code === 'bad-value'),
    notes: met.map((fault) => `${placeOf(fault.holder)}: ${describeFault(fault)}`),
  };
}
