import { LRUCache } from 'lru-cache';
import { applyPatch, type Operation } from 'rfc6902';
import { admitPod, type PodVerdict } from '../admission/admit-pod.ts';
import type { Matched } from '../admission/decide.ts';
import { type OwnerChain, walkOwners } from '../admission/owners.ts';
import { withDefaults, withLateDefaults, withRuntimeClass } from '../kube/defaults.ts';
import type { Manifest } from '../kube/manifest.ts';
import { type Pod, parsePod } from '../kube/pod.ts';
import { fieldAt } from '../kube/template.ts';
import { oncePerKey } from '../once.ts';
import { MODE_ANNOTATION } from '../vpa/policy/annotations.ts';
import { withResults } from '../vpa/sizing/size.ts';
import { memoize } from './memoize.ts';
import type { Source } from './source.ts';

/** What would happen to a pod if it were created now. */
export interface Prediction {
  readonly namespace: string;
  /** The pod as the webhook would receive it. */
  readonly pod: Pod;
  readonly verdict: PodVerdict;
  readonly chain: OwnerChain;
  /** The pod's VPA, policies and sizing steps. Absent if no VPA applies. */
  readonly matched?: Matched;
  /** The pod at its next size, in mode `preview` too. Absent if no VPA applies, and in mode `off`. */
  readonly sized?: Pod;
}

// A workload's template is needed several times in a row: for its written size, and for each replica under a quota.
const lastReceived = memoize((_: Source) => new LRUCache<Manifest, Manifest>({ max: 4 }));

/** The pod after the admission plugins that run before webhooks. Cached, so do not mutate it. Throws if malformed. */
export function asReceived(written: Manifest, source: Source): Manifest {
  return oncePerKey<Manifest, Manifest>(lastReceived(source), written, () => afterPlugins(written, source));
}

function afterPlugins(written: Manifest, source: Source): Manifest {
  const { reader, origin, minor } = source;
  const { managedFields: _, ...metadata }: Manifest['metadata'] & { managedFields?: unknown } = written.metadata;
  const name = String(fieldAt(written, 'spec.runtimeClassName') ?? '');
  const runtimeClass = reader.find('', { apiVersion: 'node.k8s.io/v1', kind: 'RuntimeClass', name });
  const pod = withoutIgnoredMode({ ...written, metadata }, source);
  const limitRanges = reader.all(metadata.namespace ?? '', '', 'LimitRange');
  return withDefaults(runtimeClass ? withRuntimeClass(pod, runtimeClass) : pod, limitRanges, origin, minor);
}

export function withoutIgnoredMode(pod: Manifest, { ignoresPodMode }: Source): Manifest {
  const { [MODE_ANNOTATION]: mode, ...annotations } = pod.metadata.annotations ?? {};
  return mode && ignoresPodMode ? { ...pod, metadata: { ...pod.metadata, annotations } } : pod;
}

/** Runs the webhook's own decision. Pass `reader` to decide against a simulated state of the cluster. */
export async function predict(written: Manifest, source: Source, reader = source.reader): Promise<Prediction> {
  const { options, deadline } = source;
  const { namespace = '' } = written.metadata;
  const received = asReceived(written, source);
  const verdict = await admitPod(received, namespace, reader, options, deadline);
  const pod = verdict.received ?? parsePod(received);
  const { decision } = verdict;
  const matched = decision?.kind === 'matched' ? decision : undefined;
  const sized = matched && matched.policies.mode.value !== 'off' ? withResults(pod, matched.sizing) : undefined;

  // The webhook reads no owner in a namespace that has no VPA, so a failure to read one changes nothing.
  const walk = decision && !decision.chain && pod.controller;
  const walked = walk && (await walkOwners(reader, namespace, walk, { deadline, stale: [] }).catch(() => undefined));
  return { namespace, pod, verdict, matched, sized, chain: decision?.chain ?? (walked || { links: [] }) };
}

/** The pod that `written` would be stored as, with the webhook's patch applied. */
export function asStoredPod(written: Manifest, { verdict }: Prediction, source: Source): Manifest {
  // Copy first, because listed objects share equal subobjects and `applyPatch` mutates its argument.
  const pod: Manifest = JSON.parse(JSON.stringify(asReceived(written, source)));
  applyPatch(pod, (verdict.patch ?? []) as Operation[]);
  return withLateDefaults(pod, source.minor);
}
