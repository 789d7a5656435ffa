import { isLabelKey, isLabelValue } from '../kube/names.ts';
import { nameOf } from '../kube/owner.ts';
import type { Pod } from '../kube/pod.ts';
import { type Revision, revisionKindFor, revisionNameOf } from '../kube/revisions.ts';
import type { RunningPod } from '../kube/running-pod.ts';
import { type Labels, type Requirement, type Selector, selectorOf } from '../kube/selector.ts';
import type { Reading } from './namespace-limits.ts';
import { likelyTargetNameOf, type OwnerChain } from './owners.ts';
import type { RevisionsQuery } from './reader.ts';

/** Only a stored pod has `createdAt`. */
export type NewOrStoredPod = Pod & Pick<RunningPod, 'createdAt'>;

/** A read of a workload's revisions that began before the workload and its policies were known. */
export interface EarlyRevisions {
  readonly query: RevisionsQuery;
  readonly revisions: Promise<readonly Revision[]>;
  readonly stale: Reading['context']['stale'];
}

/** Labels that workloads commonly select by. A label such as `version` would exclude the earlier revisions. */
const SELECTOR_LABELS = ['app', 'k8s-app', 'app.kubernetes.io/name', 'app.kubernetes.io/instance'];

function likelySelector(labels: Labels, workload: string): Selector {
  const keys = [...SELECTOR_LABELS.filter((key) => labels.has(key)), ...labels.keys()];
  const key = keys.find((each) => labels.get(each) === workload) ?? keys.find((each) => !each.endsWith('-hash'));
  return selectorOf(new Map([...labels].filter(([each]) => each === key)));
}

/** Reads a new pod's revisions in the first round trip. `isLikely`: the installation sets a learning period. */
export function readRevisionsEarly(
  pod: NewOrStoredPod,
  reading: Reading,
  isLikely: boolean,
): EarlyRevisions | undefined {
  const { namespace, reader, context } = reading;
  const { controller } = pod;
  if (!controller || pod.createdAt !== undefined || !reader.expectsVpas?.(namespace)) return undefined;
  if (!isLikely && !reader.expectsLearning?.(namespace)) return undefined;
  const [kind, owner] = [revisionKindFor(controller), likelyTargetNameOf(controller)];
  // A CronJob's Jobs cannot be selected by label, which makes that list too costly for a guess.
  if (!kind || !owner || (kind === 'Job' && (!isLikely || owner === controller.name))) return undefined;
  const selector = kind === 'Job' ? [] : likelySelector(pod.labels, owner);
  if (!selector.every(({ key, values: [value = ''] }) => isLabelKey(key) && isLabelValue(value))) return undefined;

  const query = { kind, owner, selector, including: revisionNameOf(pod) };
  const stale: typeof context.stale = [];
  const revisions = read(query, pod, { ...reading, context: { ...context, stale } });
  revisions.catch(() => {});
  return { query, revisions, stale };
}

async function read(
  query: RevisionsQuery,
  pod: NewOrStoredPod,
  { namespace, reader, context }: Reading,
): Promise<readonly Revision[]> {
  const startedAt = Date.now();
  const revisions = await reader.revisions(namespace, query, context);
  // A new pod of a revision that is not the latest may come from a rollback that a cached answer does not show.
  const own = revisions.find(({ name }) => name === query.including)?.number ?? Infinity;
  const mayBeRollback = pod.createdAt === undefined && revisions.some(({ number = 0 }) => number > own);
  return mayBeRollback ? reader.revisions(namespace, query, { ...context, notBefore: startedAt }) : revisions;
}

function covers(guess: RevisionsQuery, { kind, owner, selector }: RevisionsQuery): boolean {
  const isRequired = ({ key, values }: Requirement): boolean =>
    selector.some((each) => each.key === key && each.operator === 'In' && each.values.join() === values.join());
  return guess.kind === kind && guess.owner === owner && guess.selector.every(isRequired);
}

/** The revisions of a pod's workload. Undefined if the workload has no history, like a Job with no CronJob. */
export async function readRevisions(
  pod: NewOrStoredPod,
  { links: [controller, above] }: OwnerChain,
  reading: Reading,
  early?: EarlyRevisions,
): Promise<{ query: RevisionsQuery; revisions: Revision[] } | undefined> {
  const kind = controller && revisionKindFor(controller.ref);
  const workload = controller?.ref.kind === kind ? above : controller;
  if (!kind || !workload) return undefined;
  reading.reader.noteLearning?.(reading.namespace);

  const selector = kind === 'Job' ? [] : (workload.owner.selector ?? []);
  const query = { kind, owner: workload.ref.name, selector, including: revisionNameOf(pod) };
  const guessed = early && covers(early.query, query) ? early : undefined;
  const revisions = await (guessed?.revisions ?? read(query, pod, reading));
  reading.context.stale.push(...(guessed?.stale ?? []));
  return { query, revisions: revisions.filter(({ owner }) => owner && nameOf(owner) === nameOf(workload.ref)) };
}
