import { rolloutsOf, type TemplateChange } from '../kube/revisions.ts';
import type { Selector } from '../kube/selector.ts';
import { type HeldRaise, heldRaises, type Raise, raisesBetween, raisesOnPod } from '../vpa/policy/raises.ts';
import type { Found } from './lookup.ts';
import type { Reading } from './namespace-limits.ts';
import type { RevisionsQuery } from './reader.ts';
import { type EarlyRevisions, type NewOrStoredPod, readRevisions } from './revisions.ts';

interface Learning {
  readonly periodMs: number;
  readonly now: number;
  readonly early?: EarlyRevisions;
}

/**
 * The requests raised up to the pod's own revision, whose learning period has not ended. Webhook processes share no
 * memory and may not write, so each derives the raises from the workload's revision history. Rejects if a read fails.
 */
export async function raisesFor(
  pod: NewOrStoredPod,
  { chain, limitRanges }: Found,
  reading: Reading,
  { periodMs, now, early }: Learning,
): Promise<HeldRaise[]> {
  // A raise predates every pod that has it, so a pod older than the learning period has no raise still in force.
  if ((pod.createdAt ?? now) + periodMs <= now) return [];
  const history = await readRevisions(pod, chain, reading, early);
  if (!history) return [];

  const rollouts = rolloutsOf(history.revisions);
  const own = rollouts.findLastIndex(({ revision }) => revision.name === history.query.including);
  const known = rollouts.map(({ revision: { template }, at }) => ({ template, at }));
  // `sync` and `explain` size a workload's template, for which the controller may not have created a revision yet.
  const { template = new Map() } = chain.links[0]?.owner ?? {};
  const raises = raisesBetween(own < 0 ? [...known, { template, at: now }] : known.slice(0, own + 1), limitRanges);

  const [oldest] = rollouts;
  const isPruned = oldest && oldest.at + periodMs > now && (oldest.revision.firstNumber ?? rollouts.length) > 1;
  const carried = isPruned ? await raisesOnPods(pod, peersIn(history.query, rollouts), reading, now) : [];
  return heldRaises([...raises, ...carried], periodMs, now);
}

/** Selects the workload's earlier pods. For a CronJob, those are the pods of its last two Jobs. */
function peersIn({ kind, selector, including }: RevisionsQuery, rollouts: readonly TemplateChange[]): Selector {
  const names = rollouts.map(({ revision }) => revision.name).filter((name) => name !== including);
  return kind === 'Job' ? [{ key: 'batch.kubernetes.io/job-name', operator: 'In', values: names.slice(-2) }] : selector;
}

async function raisesOnPods(
  pod: NewOrStoredPod,
  peers: Selector,
  { namespace, reader, context }: Reading,
  now: number,
): Promise<Raise[]> {
  // A new pod records the raises, and later pods copy them from it, so they must not come from the cache.
  const isStored = pod.createdAt !== undefined;
  const ofPeers = await reader.podAnnotations(
    namespace,
    peers,
    isStored ? context : { ...context, notBefore: Date.now() },
  );
  return [...ofPeers, isStored ? pod.annotations : undefined].flatMap((annotations) => raisesOnPod(annotations, now));
}
