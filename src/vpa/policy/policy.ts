import type { Quantity } from '../../kube/quantity.ts';

/** An object whose annotations can hold policies. */
export type Holder = 'pod' | 'vpa' | 'workload' | 'namespace';

/** Where a policy is set. `container`: a per-container key on the VPA. `fallback`: a bound from a failed size. */
export type PolicyLevel = Holder | 'container' | 'fallback' | 'installation' | 'default';

/** Where a policy was set, and to what. */
export interface PolicyOrigin {
  readonly level: PolicyLevel;
  readonly key: string;
  readonly text: string;
  /** The container that the key was set for, if it was set for one. */
  readonly container?: string;
  /** The value comes from this preset of `guards`. `level` is then where `guards` was set. */
  readonly preset?: 'standard';
  /** For a temporary policy, such as a bound or a freeze: until when it holds, and why. */
  readonly reason?: string;
}

/** A policy's value, and where it was set. */
export interface SetPolicy<Value> {
  readonly value: Value;
  readonly origin: PolicyOrigin;
}

/** A floor or a cap, and the policy behind it. No `amount` means that the request or limit must not be added. */
export interface PolicyAmount {
  readonly amount: Quantity | undefined;
  readonly origin: PolicyOrigin;
}

export const LEVELS: Readonly<Record<PolicyLevel, string>> = {
  pod: 'the pod',
  container: 'the VPA',
  vpa: 'the VPA',
  fallback: 'the fallback',
  workload: 'the workload',
  namespace: 'the Namespace',
  installation: 'the installation',
  default: 'default',
};

/** `cpu-limit: max=2 (set by the Namespace)` */
export function describeOrigin({ key, text, level, container, preset, reason }: PolicyOrigin): string {
  const through = preset ? `guards: ${preset}, ` : '';
  const rest = `${container ? ', for this container' : ''}${reason ? ` ${reason}` : ''}`;
  return `${key}: ${text} (${through}set by ${LEVELS[level]}${rest})`;
}
