import type { ApiReads } from '../../cluster/client/api.ts';
import { PODS, UNFINISHED } from '../../cluster/readers/collections.ts';
import { listSlim } from '../../cluster/readers/snapshot.ts';
import { LEASE_SECONDS, readLease } from '../../installation/lease.ts';
import { whyNoMetrics } from '../../installation/metrics-api.ts';
import type { Updater, Upstream } from '../../installation/updater.ts';
import type { Manifest } from '../../kube/manifest.ts';
import { parsePod } from '../../kube/pod.ts';
import { type PerResource, perResource } from '../../kube/resources.ts';
import { fieldAt } from '../../kube/template.ts';
import { parseDuration } from '../../kube/time.ts';
import { requestsOf } from '../risks/nodes.ts';
import type { Live } from '../source.ts';
import { readsLease } from '../updater.ts';

/** Turns a failed read into a note. `loss` says what the output lacks as a result. */
export type OrNote = <T>(loss: string, read: Promise<T>) => Promise<T | undefined>;

/** The state of upstream's updater and recommender, as far as the user's permissions show it. */
export async function readUpstream(
  api: ApiReads,
  found: Promise<Upstream>,
  deadline: number,
  orNote: OrNote,
): Promise<Live> {
  const [upstream, metrics] = await Promise.all([
    orNote('the updater and the recommender are taken to run, with their default flags', found),
    orNote('the metrics API is not checked', whyNoMetrics(api, deadline)),
  ]);
  const updaters = upstream?.updaters ?? [];
  const halts = await Promise.all(
    updaters.map((each) => orNote("the updater's Lease is taken to be fresh", isHalted(api, each, deadline))),
  );
  return { upstream, halted: new Set(updaters.filter((_, index) => halts[index])), whyNoMetrics: metrics };
}

async function isHalted(api: ApiReads, { flags, lease, leaseIsGuessed }: Updater, deadline: number): Promise<boolean> {
  if (leaseIsGuessed || !readsLease(flags)) return false;
  const timeoutMs = parseDuration(flags.get('admission-controller-status-lease-timeout')) ?? LEASE_SECONDS * 1000;
  const stored = await readLease(api, lease, deadline);
  return !stored || stored.ageMs >= timeoutMs;
}

/** Sums the requests of all pods on each node, without keeping the pods in memory. */
export async function requestedOfNodes(api: ApiReads, deadline: number): Promise<Live['requested']> {
  const totals = new Map<string, PerResource<bigint>>();
  const add = (pod: Manifest): undefined => {
    const [node, requests] = [String(fieldAt(pod, 'spec.nodeName')), requestsOf(parsePod(pod))];
    totals.set(
      node,
      perResource((each) => (totals.get(node)?.[each] ?? 0n) + requests[each]),
    );
  };
  await listSlim(api, PODS, undefined, deadline, add, UNFINISHED);
  return totals;
}
