import { failedWith, messageOf } from '../errors.ts';
import type { Role } from '../installation/component.ts';
import { isPaused } from '../installation/webhooks.ts';
import { checkComponentPermissions } from './component-permissions.ts';
import { checkPods } from './component-pods.ts';
import { checkCoverage, checkRecommended, checkRunning } from './components.ts';
import { checkCrd, checkCrowding, checkSchema } from './crd.ts';
import type { CheckContext, DoctorFacts } from './facts.ts';
import { checkFallback, checkShrunk } from './failures.ts';
import { checkLeaders, checkRivals } from './leaders.ts';
import { checkLease, checkReview } from './lease.ts';
import { checkMetrics } from './metrics.ts';
import { type CheckOutcome, type Findings, fail, note, skip } from './outcome.ts';
import { checkPermissions } from './permissions.ts';
import { checkAnnotations, checkFreezes } from './policies.ts';
import { checkPreview } from './preview.ts';
import { checkAuthorities, checkReach, isProbedEnforcing } from './reach.ts';
import { type FactsRead, type Progress, readFacts } from './read-facts.ts';
import { checkLoad, checkTrials } from './refusals.ts';
import { checkConfiguration, checkOrder, checkPause, checkUpstream, checkValidation } from './registration.ts';
import { checkSizingTables } from './sizing-tables.ts';
import { checkSkew } from './skew.ts';
import { checkEnrolment, checkVpas } from './vpas.ts';

export interface CheckResult extends CheckOutcome {
  readonly check: string;
}

/** A fact that a check cannot do without, or a state that the installation must be in. */
type Need = keyof DoctorFacts | 'unpaused' | 'enforcing' | 'answer';

interface Check {
  readonly name: string;
  readonly needs: readonly Need[];
  readonly run: (context: CheckContext) => Findings | Promise<Findings>;
}

function row<N extends Need = never>(
  name: string,
  needs: readonly N[],
  run: (context: CheckContext<Extract<N, keyof DoctorFacts>>) => Findings | Promise<Findings>,
): Check {
  return { name, needs, run: run as Check['run'] };
}

// Checks need `unpaused` because a pause stops the probe, and the failures from that would bury the real cause.
const ACTIVE = ['unpaused', 'enforcing'] as const;
const PROBED = ['unpaused', 'webhook', 'probed'] as const;
const SURVEYED = ['workloads', 'survey'] as const;

const rowsOf = (role: Role): Check[] => [
  row(role, ['upstream'], (context) => checkRunning(context, role)),
  row(role, ['upstream'], (context) => checkPods(context, role)),
  row(role, ['upstream'], ({ upstream }) => checkRivals(upstream, role)),
  row(role, ['upstream'], (context) => checkLeaders(context, role)),
  row(role, ['upstream'], (context) => checkComponentPermissions(context, role)),
];

/** The checks, in the order of the output. A check may have several rows. If a row cannot run, the others still do. */
const CHECKS: readonly Check[] = [
  row('crd', [], checkCrd),
  row('crd', [], checkSchema),
  row('metrics', [], checkMetrics),
  ...rowsOf('recommender'),
  row('recommender', ['upstream'], checkRecommended),
  ...rowsOf('updater'),
  row('updater', ['upstream'], checkCoverage),
  row('updater', [...ACTIVE, 'upstream', 'webhook', 'probed'], checkReview),
  row('configuration', ['webhooks'], checkConfiguration),
  row('pause', [], checkPause),
  row('dry-run', PROBED, checkReach),
  row('skew', [...PROBED, 'answer'], checkSkew),
  row('rbac', PROBED, checkPermissions),
  row('lease', ACTIVE, checkLease),
  row('upstream', ['enforcing', 'webhooks'], checkUpstream),
  row('preview', ['unpaused'], checkPreview),
  row('order', ['webhooks', 'webhook'], checkOrder),
  row('ca', PROBED, checkAuthorities),
  row('vpas', ['survey'], checkVpas),
  row('shrunk', SURVEYED, checkShrunk),
  row('fallback', SURVEYED, checkFallback),
  row('trial', [...ACTIVE, ...SURVEYED, 'reviews'], ({ reviews }) => checkTrials(reviews)),
  row('refusals', [...ACTIVE, ...SURVEYED, 'reviews'], ({ reviews, survey }) => checkLoad(reviews.refused, survey)),
  row('policies', SURVEYED, checkAnnotations),
  row('freeze', SURVEYED, checkFreezes),
  row('auto-vpa', [...ACTIVE, ...SURVEYED, ...PROBED, 'answer'], checkEnrolment),
  row('crowding', SURVEYED, checkCrowding),
  row('validation', ['enforcing'], checkValidation),
  row('answers', [], checkSizingTables),
];

/** Why a check with this need is skipped. Throws the error of a fact that could not be read. */
function whySkipped(need: Need, { errors, webhook, probed, workloads }: FactsRead): string | false | undefined {
  const error = need === 'unpaused' || need === 'webhook' ? errors.webhooks : errors[need as keyof DoctorFacts];
  if (error) throw error;
  if (need === 'unpaused') return webhook && isPaused(webhook) && 'the installation is paused';
  if (need === 'enforcing') return !isProbedEnforcing(probed) && 'the installation is not enforcing';
  if (need === 'webhook') return !webhook && 'the webhook is not registered';
  if (need === 'answer') return probed?.result === undefined && 'the webhook did not answer';
  // The check `vpas` gives the cause.
  return need === 'workloads' && !workloads && 'the workloads could not be read';
}

/** These checks fail on a missing permission, where others only note it, because the webhook's state is unknown. */
const ESSENTIAL = ['configuration', 'dry-run', 'lease'];

async function runCheck({ name, needs, run }: Check, context: FactsRead): Promise<Findings> {
  try {
    for (const need of needs) {
      const why = whySkipped(need, context);
      if (why) return [skip(why)];
    }
    return await run(context);
  } catch (error) {
    const message = `could not be checked: ${messageOf(error)}`;
    return failedWith(error, 'forbidden') && !ESSENTIAL.includes(name)
      ? [note(message)]
      : [fail(message, 'fix any failure above, or run doctor with more permissions')];
  }
}

/** Runs every check, and changes nothing. Rejects only if the cluster cannot be reached at all. */
export async function runChecks(given: CheckContext, show: Progress): Promise<CheckResult[]> {
  const timeoutMs = given.deadline - Date.now();
  await given.api.get({ apiVersion: 'v1' }, given.deadline);
  // A large cluster must not use up the time that the checks have for their own reads.
  const context = { ...(await readFacts(given, show)), deadline: Date.now() + timeoutMs };
  const results = await Promise.all(
    CHECKS.map(async (each) =>
      (await runCheck(each, context)).flatMap((outcome) => (outcome ? { check: each.name, ...outcome } : [])),
    ),
  );
  // If several rows of a check give the same message, show it once.
  return [...new Map(results.flat().map((result) => [`${result.check} ${result.message}`, result])).values()];
}
