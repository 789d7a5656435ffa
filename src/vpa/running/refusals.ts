import type { Failure } from '../../errors.ts';
import type { RunningPod } from '../../kube/running-pod.ts';
import { awaitsUndo } from '../fallback/bound.ts';
import { NO_VPA_REASONS } from '../match.ts';
import { freezeInForce } from '../policy/freeze.ts';
import { describeOrigin } from '../policy/policy.ts';
import type { PodPolicies } from '../policy/resolve.ts';
import { isOpen, nextOpening } from '../policy/window.ts';
import type { Vpa } from '../vpa.ts';
import { describeChange, describeWait } from './describe.ts';
import { whyProtected } from './never-evict.ts';
import type { PodChange } from './next-size.ts';
import type { ResizeChange } from './resize.ts';
import {
  growsMemoryOfCrashLoop,
  isHealthy,
  restartCanWait,
  SIZE_FAILING,
  shrinksNeedlessly,
  type Wait,
} from './wait.ts';

export type Call = 'eviction' | 'resize';

/** The facts that the rules below read, cheapest first. Each is loaded when a rule first needs it. */
export interface Facts {
  readonly call: Call;
  readonly now: number;
  readonly isInScope: boolean;
  readonly running: RunningPod;
  /** Why no VPA applies to the pod, if none does. */
  readonly noVpa: string | undefined;
  /** A read that failed, even if a cached answer was used in its place. */
  readonly failure: Failure | undefined;
  readonly policies: PodPolicies;
  readonly updateMode: Vpa['mode'];
  /** The whole change. Once the peers are read, a resize may be reduced to a part of it. */
  readonly change: PodChange & Partial<ResizeChange>;
  readonly replacement: { readonly annotationsFit: boolean; readonly isAdmitted: boolean; readonly isUndone: boolean };
  /** What the pod must wait for, if anything: its kubelet, its own state, or its peers. */
  readonly kubeletWait: Wait | undefined;
  readonly ownWait: Wait | undefined;
  readonly peerWait: Wait | undefined;
  /** Why a memory limit may not be lowered. Set only if the resize is not possible with the limit left unchanged. */
  readonly stuckLimit: 'limit-unproven' | 'limit-needs-restart' | undefined;
}

export interface RefusalRule<Needs extends keyof Facts = keyof Facts> {
  /** Appears in the response and the log, and as the metrics' label. */
  readonly code: string;
  readonly calls: readonly Call[];
  readonly needs: readonly Needs[];
  refuses(facts: Pick<Facts, Needs>): boolean;
  sentence(facts: Pick<Facts, Needs>): string;
  /** Only for the log and `explain`. It names other pods, which a caller with the webhook's URL must not learn. */
  detail?(facts: Pick<Facts, Needs>): string | undefined;
  /** What the pod is waiting for, if the refusal may end by itself. */
  wait?(facts: Pick<Facts, Needs>): Wait | undefined;
}

/** Types a rule so that it can read only the facts in its `needs`. */
const row = <Needs extends keyof Facts>(refusal: RefusalRule<Needs>): RefusalRule<Needs> => refusal;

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
  sentence: ({ running, policies, now }: Pick<Facts, 'running' | 'policies' | 'now'>): string =>
    `${whyProtected(running, policies, now)}, under ${describeOrigin(policies.neverEvict.origin)}`,
};

const FROZEN = {
  code: 'frozen',
  sentence: ({ now, policies }: Pick<Facts, 'now' | 'policies'>): string => {
    const { origin } = freezeInForce(policies, now) ?? policies.freeze;
    return `no pod is restarted or shrunk, under ${describeOrigin(origin)}`;
  },
};

type WaitFact = 'kubeletWait' | 'ownWait' | 'peerWait';

const waiting = (fact: WaitFact, code: string, holds: (wait: Wait) => boolean, sentence: string): RefusalRule =>
  row({
    code,
    calls: BOTH,
    needs: [fact],
    refuses: ({ [fact]: wait }) => !!wait && holds(wait),
    sentence: () => sentence,
    detail: ({ [fact]: wait }) => wait && describeWait(wait),
    wait: (facts) => facts[fact],
  });

const waitingFor = (fact: WaitFact, code: Wait['for'], sentence: string): RefusalRule =>
  waiting(fact, code, (wait) => wait.for === code, sentence);

/** Why the updater may not evict or resize a pod. The first match wins. No rule applies to the end of a boost. */
export const REFUSALS: readonly RefusalRule[] = [
  NAMESPACE_IGNORED,
  ...NO_VPA_REASONS.map((code) =>
    // The sentence is fixed: the detailed message may quote the pod's labels, and anyone with the URL can call.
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
    needs: ['now', 'running', 'policies'],
    refuses: ({ now, running, policies }) => whyProtected(running, policies, now) !== undefined,
  }),
  row({
    ...FROZEN,
    calls: EVICTION,
    needs: ['now', 'running', 'policies'],
    // A shortcut for the next `frozen` rule: a healthy pod can be refused without working out its next size.
    refuses: ({ now, running, policies }) => !!freezeInForce(policies, now) && isHealthy(running, now),
  }),
  waitingFor('kubeletWait', 'resize-unanswered', 'its kubelet has not finished the last resize'),
  row({
    code: 'annotations-full',
    calls: EVICTION,
    needs: ['replacement'],
    refuses: ({ replacement }) => !replacement.annotationsFit,
    sentence: () => NOT_SIZED,
  }),
  row({
    ...FROZEN,
    calls: BOTH,
    needs: ['call', 'now', 'running', 'policies', 'change'],
    refuses: (facts) =>
      !!freezeInForce(facts.policies, facts.now) &&
      (restartCanWait(facts) || shrinksNeedlessly(facts, facts.call === 'eviction')),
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
  waitingFor('ownWait', 'memory-in-use', 'its kubelet says that it uses more memory than its next limit'),
  row({
    code: 'resize-being-undone',
    calls: EVICTION,
    needs: ['now', 'running', 'policies'],
    refuses: ({ now, running, policies }) => awaitsUndo(running, policies.bounds, now),
    sentence: () => 'the fallback is about to take back the resize that its kubelet refused',
  }),
  waitingFor('ownWait', 'pod-not-ready', 'a pod that is not ready is never shrunk'),
  row({
    code: 'needs-eviction',
    calls: ['resize'],
    needs: ['now', 'running', 'updateMode', 'change'],
    refuses: (facts) => facts.updateMode === 'InPlaceOrRecreate' && growsMemoryOfCrashLoop(facts),
    sentence: () => 'more memory does not reach a container that is crash-looping, so it needs a new pod',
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
    needs: ['now', 'running', 'policies', 'change'],
    refuses: ({ now, running, policies, change }) =>
      change.restarts && whyProtected(running, policies, now) !== undefined,
  }),
  row({
    code: 'outside-window',
    calls: BOTH,
    needs: ['now', 'running', 'policies', 'change'],
    refuses: ({ policies: { window }, ...facts }) =>
      window.value !== 'always' && restartCanWait(facts) && !isOpen(window.value, facts.now),
    sentence: ({ now, policies: { window } }) => {
      const when = window.value === 'always' ? 'now' : `on ${nextOpening(window.value, now)}`;
      return `it may next be restarted ${when}, under ${describeOrigin(window.origin)}`;
    },
  }),
  waiting(
    'peerWait',
    SIZE_FAILING,
    (wait) => wait.for === 'peer-failing',
    'its workload is stuck on a size at which a pod is down, so its ready pods keep theirs',
  ),
  row({
    code: 'size-on-trial',
    calls: BOTH,
    needs: ['peerWait', 'policies'],
    refuses: ({ peerWait }) => peerWait !== undefined,
    sentence: ({ policies }) =>
      `other pods must first stay ready at the new size, under ${describeOrigin(policies.provingPeriod.origin)}`,
    detail: ({ peerWait }) => peerWait && describeWait(peerWait),
    wait: ({ peerWait }) => peerWait,
  }),
  row({
    code: 'needs-eviction',
    calls: ['resize'],
    needs: ['stuckLimit'],
    refuses: ({ stuckLimit }) => stuckLimit !== undefined,
    sentence: ({ stuckLimit }) =>
      stuckLimit === 'limit-unproven'
        ? 'a new pod must first start with the lower memory limit, and this one cannot shrink without it'
        : 'Kubernetes 1.33 lowers or adds a memory limit only with a restart',
  }),
];
