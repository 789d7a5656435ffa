import { failedWith } from '../errors.ts';
import type { Pod } from '../kube/pod.ts';
import { applySizing } from '../vpa/annotations/annotations.ts';
import type { NamespaceLimits } from '../vpa/fit/constraints.ts';
import type { SizingInputs } from '../vpa/sizing/propose.ts';
import { type Sizing, sizePod } from '../vpa/sizing/size.ts';
import type { SizingOptions } from '../vpa/vpa.ts';
import { annotationsFit } from './annotation-limit.ts';
import { type Governed, whatGoverns } from './governing.ts';
import { type Found, type Skipped, skipPod } from './lookup.ts';
import { cachedLimits, currentLimits, isNearQuota, type Reading, sampledLimits } from './namespace-limits.ts';
import { beforeUpstream, leftUnsized } from './not-enforced.ts';
import type { ClusterReader, ReadContext } from './reader.ts';

export interface Matched extends Pick<Found, 'chain' | 'match' | 'namespaceAnnotations'>, SizingInputs {
  readonly kind: 'matched';
  /** The sizing is applied to the pod only in mode `enforce`. */
  readonly sizing: Sizing;
  /** The pod as it should be stored. */
  readonly sized: Pod;
}

/** What to do with a pod, and why. The patch, the warnings, the log line and `explain` are all views of it. */
export type Decision = Skipped | Matched;

/** Rejects if something that the decision needs cannot be read. */
export async function decide(
  pod: Pod,
  namespace: string,
  reader: ClusterReader,
  options: SizingOptions,
  context: ReadContext,
): Promise<Decision> {
  const reading = { namespace, reader, context };
  const governed = await whatGoverns(pod, reading, options);
  if (governed.kind === 'skipped') return governed;

  const { inputs, sizing } = await sizeToFit(beforeUpstream(pod, governed), governed, reading);
  const { chain, match, namespaceAnnotations, vpa, policies } = governed;
  const sized =
    policies.mode.value === 'enforce' ? applySizing(pod, vpa.name, sizing) : leftUnsized(pod, governed, sizing);
  return annotationsFit(sized)
    ? { kind: 'matched', chain, match, namespaceAnnotations, sizing, sized, ...inputs }
    : skipPod('annotations-full', 'the pod is too large to take the annotations of VPA', { chain, match });
}

interface Sized {
  readonly inputs: SizingInputs;
  readonly sizing: Sizing;
}

/** Sizes the pod from cached reads. If a quota is nearly full, samples the workload's pods, or lists them all. */
async function sizeToFit(pod: Pod, governed: Governed, reading: Reading): Promise<Sized> {
  const { vpa, options, policies, hpas, raises, now } = governed;
  const within = (namespaceLimits: NamespaceLimits): Sized => {
    const inputs = { pod, vpa, options, policies, hpas, raises, now, namespaceLimits };
    return { inputs, sizing: sizePod(inputs) };
  };
  const cached = within(cachedLimits(governed, reading));
  const isSettled =
    policies.mode.value === 'off' ||
    cached.inputs.namespaceLimits.outOfDate ||
    !isNearQuota(governed, cached.inputs, cached.sizing);
  if (isSettled) return cached;

  const sampled = await sampledLimits(governed, pod, reading);
  if (!sampled) return within(await currentLimits(governed, pod, reading));
  const cautious = within(sampled);
  if (!cautious.sizing.repairs.some(({ codes }) => codes.includes('quota'))) return cautious;
  // The size from the sample is safe, so it is used if listing all pods takes over half of the remaining time.
  const context = { ...reading.context, deadline: (Date.now() + reading.context.deadline) / 2 };
  return currentLimits(governed, pod, { ...reading, context }).then(within, (error: unknown) => {
    if (failedWith(error, 'timeout', 'rate-limited')) return cautious;
    throw error;
  });
}
