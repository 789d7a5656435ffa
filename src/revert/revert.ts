import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ApiReads } from '../cluster/client/api.ts';
import { whyWebhookNotReached } from '../cluster/client/statuses.ts';
import type { ClusterWriter } from '../cluster/client/writer.ts';
import { NAMESPACES } from '../cluster/readers/collections.ts';
import { commandFor } from '../doctor/outcome.ts';
import { messageOf } from '../errors.ts';
import { cacheLifetimeOf, sendProbe } from '../installation/probe.ts';
import type { Manifest } from '../kube/manifest.ts';
import { readSettings, type SettingTexts } from '../settings/read.ts';
import { sizingOf } from '../settings/sizing.ts';
import { openWorkloads } from '../survey/open/cluster.ts';
import type { WantedObject } from '../survey/open/wanted.ts';
import type { Workload } from '../survey/workload.ts';
import { MODE_ANNOTATION } from '../vpa/policy/annotations.ts';
import { whyNotToRestart } from './obeys.ts';
import { isTurnedOff, isUnfinished, planRevert, type Reversal } from './plan.ts';
import { type Left, left } from './remedies.ts';
import { isRestored, Restoration, rolloutFailureOf } from './restore.ts';
import { RESTARTED_AT } from './rollout.ts';

export interface RevertRequest {
  readonly api: ApiReads;
  /** Undefined for all namespaces. */
  readonly namespace?: string;
  readonly wanted?: WantedObject;
}

export type RevertStep =
  | { readonly code: 'turned-off' | 'restarted' | 'restored'; readonly workload: Workload }
  | (Left & { readonly workload: Workload })
  | { readonly code: 'waiting' };

export interface RevertOptions {
  readonly writer: ClusterWriter;
  readonly onStep: (step: RevertStep) => void;
  /** How long a rollout may go with no new pod becoming ready. */
  readonly timeoutMs: number;
  /** How long to wait for new pods to be left unsized, after the webhook's cache has expired. */
  readonly obeyMs?: number;
}

const READ_MS = 120_000;
// The mutation policy stops sizing only once its SizingTable is rewritten, which the heartbeat does twice a minute.
const OBEY_MS = 75_000;

async function plan(
  { api, namespace, wanted }: RevertRequest,
  settings: SettingTexts = {},
  skipped?: ReadonlySet<string>,
): Promise<Reversal[]> {
  const options = sizingOf(readSettings('explain', settings));
  const source = await openWorkloads({ api, namespace, deadline: Date.now() + READ_MS }, options);
  return planRevert(source, { wanted, skipped });
}

/** The plan that the user agrees to. Rejects if the namespace or the workload that they named does not exist. */
export async function readPlan(request: RevertRequest): Promise<Reversal[]> {
  const { api, namespace, wanted } = request;
  const [reversals, exists] = await Promise.all([
    plan(request),
    // A team may lack permission to get the Namespace itself.
    !namespace || api.get({ ...NAMESPACES, name: namespace }, Date.now() + READ_MS).catch(() => true),
  ]);
  if (!exists) throw new Error(`there is no namespace ${namespace}`);
  if (wanted && reversals.length === 0)
    throw new Error(`there is no workload ${wanted.type}/${wanted.name} in namespace ${namespace}`);
  return reversals.map((each) => (isUnfinished(each) ? { ...each, remedy: { code: 'restarting' } } : each));
}

export const isRollout = ({ remedy }: Reversal): boolean => remedy.code === 'restart' || remedy.code === 'restarting';

/**
 * Turns sizing off for all the workloads, and then restarts them. One failure does not stop the others. Resolves with
 * the workloads that are not back at their written sizes and ready, each with the reason as its remedy.
 */
export async function revert(
  request: RevertRequest,
  agreed: readonly Reversal[],
  { writer, onStep, timeoutMs, obeyMs = OBEY_MS }: RevertOptions,
): Promise<Reversal[]> {
  const problems = await turnOff(writer, agreed, onStep);
  const going = new Map(agreed.filter(({ key }) => !problems.has(key)).map((each) => [each.key, each]));
  const [first] = going.values();
  if (!first) return withProblems(agreed, problems);
  onStep({ code: 'waiting' });
  const probed = await sendProbe(writer, first.workload.namespace).catch(() => undefined);
  const settings = probed?.settings;
  // Any of the webhook's processes may still have the VPA cached, and a dry run shows only one of them.
  await sleep(cacheLifetimeOf(probed));

  // Pods may have been sized while we waited for the user's answer, or while the webhook caught up.
  const current = (await plan(request, settings, new Set(problems.keys()))).filter(({ key }) => going.has(key));
  const chosen = current.filter(
    (each) => isRollout(each) || (each.remedy.code === 'none' && isRollout(going.get(each.key) ?? each)),
  );
  const obeyedBy = Date.now() + obeyMs;
  const restoration = new Restoration(chosen, {
    timeoutMs,
    plan: (namespace, ended) => plan({ ...request, namespace }, settings, new Set([...ended, ...problems.keys()])),
    restart: async (workload) => {
      try {
        const problem = await whyNotToRestart(writer, workload, obeyedBy);
        if (problem) return problem;
        const template = { metadata: { annotations: { [RESTARTED_AT]: new Date().toISOString() } } };
        await writer.merge({ ...withOnly(workload.object), spec: { template } });
        onStep({ code: 'restarted', workload });
        return undefined;
      } catch (error) {
        return failed('it was not restarted', error, workload);
      }
    },
    onEnd: (workload, problem) => onStep({ ...(problem ?? { code: 'restored' }), workload }),
  });
  await restoration.run();

  // A rollout that was slow may have ended since, and a new pod that was ready may have begun to crash.
  const restarted = new Set(chosen.map(({ key }) => key));
  const final = chosen.length > 0 ? await plan(request, settings).catch(() => undefined) : undefined;
  for (const { key, remedy } of current) if (remedy.code === 'left') problems.set(key, remedy);
  for (const [key, problem] of restoration.problems) problems.set(key, problem);
  for (const { key, workload } of final?.filter(({ key }) => restarted.has(key)) ?? []) {
    const failure = rolloutFailureOf(workload);
    if (failure) problems.set(key, failure);
    else if (isRestored(workload)) problems.delete(key);
  }
  return withProblems(agreed, problems);
}

async function turnOff(
  writer: ClusterWriter,
  reversals: readonly Reversal[],
  onStep: RevertOptions['onStep'],
): Promise<Map<string, Left>> {
  const problems = new Map<string, Left>();
  const turnOneOff = async ({ key, workload }: Reversal): Promise<void> => {
    // Every VPA that targets the workload, because otherwise the next oldest would apply.
    const on = workload.vpas.filter((vpa) => !isTurnedOff(vpa));
    try {
      for (const vpa of on) await writer.merge(withOnly(vpa, { [MODE_ANNOTATION]: 'off' }));
      if (on.length > 0) onStep({ code: 'turned-off', workload });
    } catch (error) {
      problems.set(key, failed('its VPA was not turned off', error, workload));
    }
  };
  await Readable.from(reversals).forEach(turnOneOff, { concurrency: 8 });
  return problems;
}

function withProblems(reversals: readonly Reversal[], problems: ReadonlyMap<string, Left>): Reversal[] {
  return reversals.flatMap((each) => {
    const remedy = problems.get(each.key);
    return remedy ? { ...each, remedy } : [];
  });
}

/** A merge patch that sets these annotations, and nothing else. */
function withOnly({ apiVersion, kind, metadata }: Manifest, annotations?: Record<string, string>): Manifest {
  return { apiVersion, kind, metadata: { name: metadata.name, namespace: metadata.namespace, annotations } };
}

function failed(what: string, error: unknown, workload: Workload): Left {
  const unreached = whyWebhookNotReached(error);
  const cause =
    unreached === undefined
      ? messageOf(error)
      : `a webhook that is down refuses the write (${unreached}). If it is ours, run \`vpa-webhook pause\`, and then this again`;
  return left(`${what}: ${cause}`, commandFor('revert', workload));
}
