import { dateSpans } from './freeze.ts';
import type { Holder } from './policy.ts';
import { bounds, podTotals } from './syntax/amounts.ts';
import { LIMIT_SYNTAX, limitRule } from './syntax/limit-rule.ts';
import { duration, durationOrOff, listOfChoices, oneOf, percentage, type Syntax } from './syntax/syntax.ts';
import { spans } from './window.ts';

export interface PolicyKey {
  readonly syntax: Syntax;
  /** The value that applies if no annotation or setting gives the key. */
  readonly default?: string;
  /** The default under `guards: standard`. */
  readonly standard?: string;
  /** The objects that may have the key as an annotation. The installation can set every key. */
  readonly holders: readonly Holder[];
  /** `KEY.NAME` sets the key for the container `NAME` alone. */
  readonly perContainer?: boolean;
  readonly help: string;
  /** Only the webhook, not the mutation policy, sizes a workload once this key is `set`, or has changed a size. */
  readonly webhookOnly?: { readonly when: 'set' | 'applied'; readonly why: string };
}

const ANYWHERE = ['vpa', 'workload', 'namespace'] as const;
const LIMIT = { default: 'proportional', standard: 'keep-gap', holders: ANYWHERE, perContainer: true } as const;
const REQUEST = { holders: ANYWHERE, perContainer: true } as const;
const BOUNDS_HELP = 'min=B, max=B or both, where B is a quantity or a percentage of the original';

export const UPDATE_MODES = ['Off', 'Initial', 'Recreate', 'InPlaceOrRecreate', 'InPlace', 'Auto'] as const;

/**
 * Every policy key, by its name as a setting. The annotations, flags, environment variables, CDK props, Terraform
 * variables and reference docs are all derived from this table.
 */
export const POLICY_KEYS = {
  guards: {
    syntax: oneOf('none', 'standard'),
    default: 'none',
    holders: ANYWHERE,
    help: 'standard never lowers a limit, waits a day before shrinking, defers to HPAs, and respects do-not-disrupt',
  },
  mode: {
    syntax: oneOf('enforce', 'preview', 'off'),
    default: 'enforce',
    holders: ['pod', ...ANYWHERE],
    help: 'enforce sizes pods, preview only reports the sizes, and off does neither',
    webhookOnly: { when: 'set', why: 'its mode is not enforce' },
  },
  cpuLimit: { ...LIMIT, syntax: limitRule('cpu'), help: `how a CPU limit follows its request: ${LIMIT_SYNTAX}` },
  memoryLimit: {
    ...LIMIT,
    syntax: limitRule('memory'),
    help: `how a memory limit follows its request: ${LIMIT_SYNTAX}`,
  },
  cpuRequest: { ...REQUEST, syntax: bounds('cpu'), help: `bounds for a CPU request: ${BOUNDS_HELP}` },
  memoryRequest: { ...REQUEST, syntax: bounds('memory'), help: `bounds for a memory request: ${BOUNDS_HELP}` },
  learningPeriod: {
    syntax: duration,
    default: '0',
    standard: '24h',
    holders: ANYWHERE,
    help: "how long no request is lowered after a VPA's first recommendation or a raise in the template, such as 7d",
    webhookOnly: { when: 'applied', why: 'its learning period will end with no change in the cluster' },
  },
  heap: {
    syntax: oneOf('protect', 'ignore'),
    default: 'protect',
    holders: ANYWHERE,
    help: 'protect keeps the memory limit of a container with a fixed heap, such as -Xmx1g',
  },
  hpa: {
    syntax: oneOf('hold', 'ignore'),
    default: 'ignore',
    standard: 'hold',
    holders: ANYWHERE,
    help: "hold leaves a resource unchanged if an HPA scales the workload on that resource's utilization",
  },
  podMax: {
    syntax: podTotals,
    holders: ANYWHERE,
    help: "the most that a pod's total requests may grow to, so that it fits a node: cpu=Q, memory=Q or both",
    webhookOnly: { when: 'set', why: 'pod-max counts overhead and sidecars, which its template does not show' },
  },
  quotaShare: {
    syntax: percentage,
    default: '100',
    holders: ANYWHERE,
    help: 'the percentage of a ResourceQuota that growth may fill',
  },
  provingPeriod: {
    syntax: durationOrOff,
    default: '2m',
    holders: ANYWHERE,
    help: 'how long one pod must be ready at a new size before the others get it, or off for no trial',
  },
  neverEvict: {
    syntax: listOfChoices('jobs', 'marked'),
    default: 'jobs',
    standard: 'jobs,marked',
    holders: ANYWHERE,
    help: 'the pods that the updater may not evict or restart: none, all, or a list of jobs and marked',
  },
  window: {
    syntax: spans,
    default: 'always',
    holders: ANYWHERE,
    help: 'when the updater may evict or restart pods: always, or spans such as Mon-Fri 22:00-06:00 Europe/Berlin',
  },
  freeze: {
    syntax: dateSpans,
    default: 'off',
    holders: ANYWHERE,
    help: 'when no pod is shrunk or restarted: off, always, or days such as 2027-11-24/2027-11-30 Europe/Berlin',
  },
  fallback: {
    syntax: oneOf('auto', 'off'),
    default: 'auto',
    holders: ANYWHERE,
    help: 'auto keeps pods from a size at which one has failed, and replaces those that failed',
  },
  autoVpa: {
    syntax: oneOf('none', ...UPDATE_MODES),
    default: 'none',
    holders: ['workload', 'namespace'],
    help: 'give each workload a VPA with this update mode; it needs manage-vpas',
  },
} as const satisfies Record<string, PolicyKey>;

export type PolicyName = keyof typeof POLICY_KEYS;
export type PolicyValue<Name extends PolicyName> = ReturnType<(typeof POLICY_KEYS)[Name]['syntax']['read']>;

/** The policy values from one level, such as a VPA, a Namespace or the installation. */
export type Policies = { readonly [Name in PolicyName]?: PolicyValue<Name> };

export const LIMIT_KEY = { cpu: 'cpuLimit', memory: 'memoryLimit' } as const;
export const REQUEST_KEY = { cpu: 'cpuRequest', memory: 'memoryRequest' } as const;

export const POLICY_NAMES = Object.keys(POLICY_KEYS) as PolicyName[];

/** The key as it is in an annotation, without the prefix: `cpu-limit`. */
export function policyKeyOf(name: PolicyName): string {
  return name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
}

export const NAMES_BY_KEY: ReadonlyMap<string, PolicyName> = new Map(
  POLICY_NAMES.map((name) => [policyKeyOf(name), name]),
);
