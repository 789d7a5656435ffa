/** An object whose annotations can hold policies. */
export type Holder = 'pod' | 'vpa' | 'workload' | 'namespace';

/** `container` is the VPA's key for one container, and `fallback` is a bound that a failure left on the VPA. */
export type PolicyLevel = Holder | 'container' | 'fallback' | 'installation' | 'default';

/** Where a policy was set, and to what. */
export interface PolicyOrigin {
  readonly level: PolicyLevel;
  readonly key: string;
  readonly text: string;
  /** It was set for one container. */
  readonly container?: string;
  /** It comes with this value of `guards`, and `level` is where that was set. */
  readonly preset?: 'standard';
  /** Until when it holds and why, where no person set it. */
  readonly reason?: string;
}

export interface SetPolicy<Value> {
  readonly value: Value;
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
