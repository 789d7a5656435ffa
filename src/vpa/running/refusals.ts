import type { Failure } from '../../errors.ts';
import { builtInOwner } from '../../kube/owner.ts';
import type { RunningPod } from '../../kube/running-pod.ts';
import { sizeLine } from '../annotations/record.ts';
import { NO_VPA_REASONS } from '../match.ts';
import { describeOrigin } from '../policy/policy.ts';
import type { PodPolicies } from '../policy/resolve.ts';
import { isOpen, nextOpening } from '../policy/window.ts';
import type { Change } from './change.ts';
import type { ResizeChange } from './resize.ts';
import { SIZE_FAILING, type Wait } from './wait.ts';
import { asInEffect, memoryGrowsAfterOom } from './worthwhile.ts';

export type Call = 'eviction' | 'resize';

/** All that a reason to refuse can rest on, from the cheapest to the dearest. Each is loaded when a row first needs it. */
export interface Facts {
  readonly call: Call;
  readonly now: number;
  readonly isInScope: boolean;
  readonly running: RunningPod;
  /** Why no VPA applies to the pod, if none does. */
  readonly noVpa: string | undefined;
  /** A read that failed, even if an old answer stood in for it. */
  readonly failure: Failure | undefined;
  readonly policies: PodPolicies;
  readonly change: Change & Partial<ResizeChange>;
  readonly replacement: { readonly hasRoom: boolean; readonly isAdmitted: boolean; readonly isUndone: boolean };
  /** Absent where no trial holds the pod back. */
  readonly wait: Wait | undefined;
}

export interface Refusal<Needs extends keyof Facts = keyof Facts> {
  /** In the answer and the log, and the metrics' label. */
  readonly code: string;
  readonly calls: readonly Call[];
  readonly needs: readonly Needs[];
  refuses(facts: Pick<Facts, Needs>): boolean;
  sentence(facts: Pick<Facts, Needs>): string;
  /** For the log and `explain`. It names other pods, which whoever has the webhook's URL has no right to know. */
  detail?(facts: Pick<Facts, Needs>): string | undefined;
}

/** Lets each row see only the facts that it lists. */
const row = <Needs extends keyof Facts>(refusal: Refusal<Needs>): Refusal<Needs> => refusal;

const EVICTION = ['eviction'] as const;
const BOTH = ['eviction', 'resize'] as const;
const NOT_SIZED = 'its replacement would not be sized';

export const NAMESPACE_IGNORED = row({
  code: 'namespace-ignored',
  calls: EVICTION,
  needs: ['isInScope'],
  refuses: ({ isInScope }) => !isInScope,
  sentence: () => 'no pod in this namespace is sized',
});

export const CLUSTER_UNREADABLE = row({
  code: 'cluster-unreadable',
  calls: BOTH,
  needs: ['call', 'failure'],
  refuses: ({ failure }) => failure !== undefined,
  sentence: ({ call, failure }) =>
    `${call === 'eviction' ? 'its replacement would go unsized' : 'a policy may forbid it'}: ${failure?.message}`,
});

const NEVER_EVICT = {
  code: 'never-evict',
  sentence: ({ running, policies }: Pick<Facts, 'running' | 'policies'>): string =>
    `${whySpared(running, policies)}, under ${describeOrigin(policies.neverEvict.origin)}`,
};

/** Why the updater may not evict or resize a pod. The first that holds is the answer. The end of a boost meets none. */
export const REFUSALS: readonly Refusal[] = [
  NAMESPACE_IGNORED,
  ...NO_VPA_REASONS.map((code) =>
    // The reason's own message may quote the pod's labels, and whoever has the URL may ask.
    row({ code, calls: EVICTION, needs: ['noVpa'], refuses: ({ noVpa }) => noVpa === code, sentence: () => NOT_SIZED }),
  ),
  CLUSTER_UNREADABLE,
  ...(['off', 'preview'] as const).map((mode) =>
    row({
      code: `mode-${mode}`,
      calls: BOTH,
      needs: ['call', 'policies'],
      refuses: ({ policies }) => policies.mode.value === mode,
      sentence: ({ call, policies }) =>
        `${call === 'eviction' ? NOT_SIZED : 'it is not sized'}, under ${describeOrigin(policies.mode.origin)}`,
    }),
  ),
  row({
    ...NEVER_EVICT,
    calls: EVICTION,
    needs: ['running', 'policies'],
    refuses: ({ running, policies }) => whySpared(running, policies) !== undefined,
  }),
  row({
    code: 'annotations-full',
    calls: EVICTION,
    needs: ['replacement'],
    refuses: ({ replacement }) => !replacement.hasRoom,
    sentence: () => NOT_SIZED,
  }),
  row({
    code: 'needs-eviction',
    calls: ['resize'],
    needs: ['change'],
    refuses: ({ change }) => !!change.needsEviction,
    sentence: () =>
      'only a new pod can have its next size: a resize cannot change its QoS class or its pod-level resources',
  }),
  row({
    code: 'not-worthwhile',
    calls: BOTH,
    needs: ['call', 'change'],
    refuses: ({ change }) => !change.worth,
    sentence: (facts) =>
      describeChange(facts, 'which is too near its own size, or is not a move that the updater would make'),
  }),
  row({
    code: 'replacement-refused',
    calls: EVICTION,
    needs: ['call', 'change', 'replacement'],
    refuses: ({ replacement }) => !replacement.isAdmitted,
    sentence: (facts) => describeChange(facts, 'and a LimitRange or a ResourceQuota would refuse it'),
  }),
  row({
    code: 'sizes-undone',
    calls: EVICTION,
    needs: ['call', 'change', 'replacement'],
    refuses: ({ replacement }) => replacement.isUndone,
    sentence: (facts) => describeChange(facts, 'and a later webhook would change that again, as it did for this pod'),
  }),
  row({
    ...NEVER_EVICT,
    calls: ['resize'],
    needs: ['running', 'policies', 'change'],
    refuses: ({ running, policies, change }) => change.restarts && whySpared(running, policies) !== undefined,
  }),
  row({
    code: 'outside-window',
    calls: BOTH,
    needs: ['now', 'running', 'policies', 'change'],
    refuses: ({ now, running, policies: { window }, change }) => {
      const isUrgent = !running.isReady || memoryGrowsAfterOom(asInEffect(running), change.to);
      return window.value !== 'always' && change.restarts && !isUrgent && !isOpen(window.value, now);
    },
    sentence: ({ now, policies: { window } }) => {
      const when = window.value === 'always' ? 'now' : `on ${nextOpening(window.value, now)}`;
      return `it may next be restarted ${when}, under ${describeOrigin(window.origin)}`;
    },
  }),
  row({
    code: SIZE_FAILING,
    calls: BOTH,
    needs: ['wait'],
    refuses: ({ wait }) => !!wait?.isStuck,
    sentence: () => 'its workload is stuck on a size that does not work, so its ready pods keep theirs',
    detail: describeWait,
  }),
  row({
    code: 'size-on-trial',
    calls: BOTH,
    needs: ['wait', 'policies'],
    refuses: ({ wait }) => wait !== undefined,
    sentence: ({ policies }) =>
      `one pod must first stay ready at the new size, under ${describeOrigin(policies.provingPeriod.origin)}`,
    detail: describeWait,
  }),
];

const MARKS = { 'karpenter.sh/do-not-disrupt': 'true', 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false' };

function whySpared(
  { controller, annotations }: RunningPod,
  { neverEvict: { value } }: PodPolicies,
): string | undefined {
  if (value === 'all') return 'no pod may be restarted';
  const isOfJob = controller && builtInOwner(controller)?.kind === 'Job';
  if (isOfJob && value.includes('jobs')) return "a Job's pod would lose its work";
  const mark = Object.entries(MARKS).find(([key, text]) => annotations?.get(key) === text);
  return mark && value.includes('marked') ? `it is marked ${mark.join('=')}` : undefined;
}

const MAX_NAMED_CONTAINERS = 8;

function describeSizes({ containers }: Change['to']): string {
  return containers
    .slice(0, MAX_NAMED_CONTAINERS)
    .map(({ name, sizes }) => sizeLine(name, sizes))
    .join(', ');
}

function describeChange({ call, change }: Pick<Facts, 'call' | 'change'>, objection: string): string {
  const who = call === 'eviction' ? 'its replacement' : 'it';
  return [`${who} would get ${describeSizes(change.to)}, ${objection}`, ...change.departures].join('; ');
}

function describeWait({ wait }: Pick<Facts, 'wait'>): string {
  if (!wait?.peer) return 'the workload is short of a pod';
  const { peer, isStuck } = wait;
  const trouble = peer.isCrashing ? `is ${peer.oomKills.size > 0 ? 'OOM-killed' : 'crashing'}` : 'is not ready';
  if (wait.for === 'peer-stopping') return `pod ${peer.name} is being deleted`;
  if (wait.for !== 'peer-proving') return `pod ${peer.name} ${trouble} at ${describeSizes(peer)}`;
  return `pod ${peer.name} ${isStuck ? 'has not been given by its node' : 'is trying'} ${describeSizes(peer)}`;
}
