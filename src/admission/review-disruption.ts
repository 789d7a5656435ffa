import { nameOf } from '../kube/owner.ts';
import type { Pod } from '../kube/pod.ts';
import { hasBoostedContainer } from '../vpa/annotations/annotations.ts';
import { symptomPeriodMs } from '../vpa/fallback/symptoms.ts';
import { type Call, type Facts, NAMESPACE_IGNORED, REFUSALS, type RefusalRule } from '../vpa/running/refusals.ts';
import { OVERDUE_PERIODS } from '../vpa/running/wait.ts';
import type { Sizing } from '../vpa/sizing/size.ts';
import type { SizingOptions } from '../vpa/vpa.ts';
import { callOf, type Disruption, type DisruptionFacts, type FactLoaders, factsOf } from './disruption-facts.ts';
import { type Governed, whatGoverns } from './governing.ts';
import type { Reading } from './namespace-limits.ts';
import { podPatch } from './pod-patch.ts';
import { describeKeptLimits } from './reasons.ts';
import { podsOf } from './size-running.ts';
import { denialOf, sizeChangesBetween, type Verdict } from './verdict.ts';

/** Refuses with 429, as a PodDisruptionBudget does, so the updater goes on to other pods and retries next minute. */
export function refusedBy<Needs extends keyof Facts>(
  call: Call,
  refusal: RefusalRule<Needs>,
  facts: Pick<Facts, Needs>,
): Verdict {
  const [reason, sentence, detail] = [refusal.code, refusal.sentence(facts), refusal.detail?.(facts)];
  const denial = denialOf(call, reason, sentence);
  return { subject: call, outcome: 'denied', reason, message: detail ? `${sentence}: ${detail}` : sentence, denial };
}

/** In a namespace that is not sized, an eviction is pointless and a resize is left as it is. */
export function outOfScope(call: Call): Verdict {
  return call === 'eviction'
    ? refusedBy(call, NAMESPACE_IGNORED, { isInScope: false })
    : { subject: call, outcome: 'skipped', reason: NAMESPACE_IGNORED.code };
}

/** Tries the refusals in order, and loads only the facts that each needs. */
async function firstRefusal(
  call: Call,
  loaders: Partial<FactLoaders>,
): Promise<{ verdict?: Verdict; facts: Partial<Facts>; waitingSince?: number }> {
  const facts: Partial<Facts> = {};
  for (const refusal of REFUSALS.filter(({ calls }) => calls.includes(call))) {
    for (const name of refusal.needs) if (!(name in facts)) Object.assign(facts, { [name]: await loaders[name]?.() });
    const known = facts as Facts;
    if (refusal.refuses(known))
      return { verdict: refusedBy(call, refusal, known), facts, waitingSince: refusal.wait?.(known)?.since };
  }
  return { facts };
}

/**
 * Decides whether the updater may evict or resize a pod. `explain` and `doctor` use this too. Without `freshSince`, the
 * decision may use cached reads. Rejects if a read fails.
 */
export async function reviewDisruption(
  disruption: Disruption,
  reading: Reading,
  options: SizingOptions,
  freshSince?: number,
): Promise<Verdict> {
  const { running, asked } = disruption;
  const call = callOf(disruption);
  const governed = await whatGoverns(running, reading, options);
  const [failure] = reading.context.stale;
  if (governed.kind === 'skipped') {
    const loaders = { call: () => call, isInScope: () => true, noVpa: () => governed.reason, failure: () => failure };
    const { verdict } = asked && !failure ? {} : await firstRefusal(call, loaders);
    return { ...(verdict ?? { subject: call, outcome: 'skipped', reason: governed.reason }), failure };
  }

  const target = governed.chain.links.at(-1)?.ref;
  const about = { workload: target && nameOf(target), vpa: governed.vpa.name, failure };
  const loaders = factsOf(disruption, governed, reading, freshSince);
  const { verdict, facts, waitingSince } =
    asked && hasBoostedContainer(running, governed.vpa) ? {} : await firstRefusal(call, loaders);
  if (!verdict) return { ...(await allowance(disruption, loaders)), ...about, failure: reading.context.stale[0] };
  if (!asked && !failure) await readAhead(governed, reading);
  const sizes = facts?.change && sizeChangesBetween(running, facts.change.to);
  return { ...verdict, ...about, sizes, overdueMs: overdueMsOf(waitingSince, governed) };
}

function overdueMsOf(since: number | undefined, { now, policies }: Governed): number | undefined {
  const waitedMs = now - (since ?? now);
  return waitedMs >= OVERDUE_PERIODS * symptomPeriodMs(policies) ? waitedMs : undefined;
}

async function allowance(disruption: Disruption, facts: DisruptionFacts): Promise<Verdict> {
  const { running, asked } = disruption;
  const { change } = await facts.plan();
  const allowed = {
    subject: callOf(disruption),
    outcome: 'allowed',
    sizes: sizeChangesBetween(running, change.to),
  } as const;
  if (!asked) return { ...allowed, reason: change.worth ?? '' };
  return { ...allowed, ...rewriting(asked, change, (await facts.sized()).next.sizing) };
}

/** The range of replicas for which one list is cheaper than a read of each pod. */
const WORTH_A_LIST = { min: 3, max: 500 };

/** An Eviction has only the pod's name, and a workload's evictions come together, so one list saves many gets. */
async function readAhead(governed: Governed, reading: Reading): Promise<void> {
  const { wanted = 0 } = governed.chain.links[0]?.owner.replicas ?? {};
  if (wanted >= WORTH_A_LIST.min && wanted <= WORTH_A_LIST.max) await podsOf(governed, reading).catch(() => {});
}

const NEXT_SIZE = 'so the pod gets its next size';
const REWRITES = {
  'would-not-fit': `the updater's numbers would not fit, ${NEXT_SIZE}`,
  'policy-applies': `a policy applies, ${NEXT_SIZE}`,
  'limit-was-repaired': `the running limit does not have the original's ratio, ${NEXT_SIZE}`,
  'pod-limit-range': `a Pod LimitRange applies, ${NEXT_SIZE}`,
  'boost-would-stay': `the updater's numbers would leave the CPU boosted, ${NEXT_SIZE}`,
  'not-enforced': 'the mode is not enforce, so the boost ends at the size that the pod was written with',
  'pod-not-ready': 'a pod that is not ready is never shrunk, so it only grows',
  'limit-unproven': 'no pod has yet started with the lower memory limit, so the limit stays',
  'limit-needs-restart': 'Kubernetes 1.33 lowers or adds a memory limit only with a restart, so the limit stays',
  'boost-ends-alone': 'the rest of the next size is not proven, so only the boosted CPU changes',
} as const;

function rewriting(
  asked: Pod,
  { to, reason = 'acceptable', departures }: Facts['change'],
  sizing: Sizing,
): Pick<Verdict, 'reason'> & Partial<Verdict> {
  const patch = podPatch(asked, { ...asked, containers: to.containers });
  if (reason === 'acceptable' || patch.length === 0) return { reason: 'acceptable' };
  const kept = reason === 'not-enforced' ? [] : describeKeptLimits(sizing);
  const message = [REWRITES[reason], ...departures, ...kept].join('; ');
  return { outcome: 'repaired', reason, message, patch, warnings: [message] };
}
