import { type Governed, whatGoverns } from '../admission/governing.ts';
import type { Reading } from '../admission/namespace-limits.ts';
import { type OwnerChain, targetOf, walkOwners } from '../admission/owners.ts';
import { ClusterError } from '../errors.ts';
import { nameOf, type OwnerRef } from '../kube/owner.ts';
import type { RunningPod } from '../kube/running-pod.ts';
import type { SizeBound } from '../vpa/fallback/bound.ts';
import { parseBounds } from '../vpa/fallback/bounds-record.ts';
import { findFailures, type SizedPod, type WorkloadFailures } from '../vpa/fallback/failures.ts';
import { dueSymptomsOf, symptomPeriodMs } from '../vpa/fallback/symptoms.ts';
import { asCreatedNow } from '../vpa/running/originals.ts';
import type { SizingOptions } from '../vpa/vpa.ts';
import type { Suspect } from './suspects.ts';

export interface GovernedPod extends SizedPod {
  readonly governed: Governed;
}

/** A workload with all of its pods, their failures, and the bounds on its VPA. */
export interface Examined extends WorkloadFailures {
  readonly namespace: string;
  readonly workload: OwnerRef;
  readonly vpa: string;
  /** The pods whose policies have `mode: enforce` and `fallback: auto`. */
  readonly pods: readonly GovernedPod[];
  readonly recorded: readonly SizeBound[];
}

export interface Examination {
  /** The workload's `symptomPeriodMs`. */
  readonly periodMs: number;
  /** Absent if the fallback is off for the workload, or if its pods are merely still starting. */
  readonly examined?: Examined;
}

/** Reads a suspect's workload. Rejects if any read fails, even if a cached answer could be used in its place. */
export async function examine(suspect: Suspect, reading: Reading, options: SizingOptions): Promise<Examination> {
  const examination = await read(suspect, reading, { ...options, matchesOffVpas: true });
  const [failure] = reading.context.stale;
  if (failure) throw new ClusterError(failure.reason, failure.message);
  return examination;
}

async function read(suspect: Suspect, reading: Reading, options: SizingOptions): Promise<Examination> {
  const { namespace, reader, context } = reading;
  const { troubled, vpa: labelled } = suspect;
  // A rollout makes many pods that are not ready yet, and those alone do not justify listing the workload's pods.
  const [sample] = await governedAmong(troubled, reading, options, 1);
  if (sample) {
    const { policies, now } = sample.governed;
    const periodMs = symptomPeriodMs(policies);
    const hasSymptom = troubled.some((pod) => dueSymptomsOf(pod, periodMs, now).length > 0);
    if (!hasSymptom && policies.bounds.length === 0) return { periodMs };
  }
  const name = sample?.governed.vpa.name ?? labelled?.name;
  if (!name) return { periodMs: 0 };

  const chain = sample?.governed.chain ?? (await walkOwners(reader, namespace, suspect.ref, context));
  // A CronJob's template may have no labels. Its Job always has a selector.
  const selector = [targetOf(chain), chain.links[0]].map((link) => link?.owner.selector).find((each) => each?.length);
  const live = selector ? await reader.pods(namespace, selector, context) : [];
  const all = [...(live === 'unknown' ? [] : live), ...troubled.filter(({ isFinished }) => isFinished)];
  const pods = (await governedAmong(all, reading, options)).filter(({ governed }) => governed.vpa.name === name);
  const { governed } = pods[0] ?? sample ?? {};
  const periodMs = governed ? symptomPeriodMs(governed.policies) : 0;
  const examined = {
    ...findFailures(pods, periodMs, Date.now()),
    namespace,
    workload: (governed && workloadOf(governed.chain, pods[0]?.running)) ?? suspect.ref,
    vpa: name,
    pods,
    recorded: governed?.policies.bounds ?? parseBounds(labelled?.record).bounds,
  };
  return { periodMs, examined };
}

async function governedAmong(
  pods: readonly RunningPod[],
  reading: Reading,
  options: SizingOptions,
  atMost = pods.length,
): Promise<GovernedPod[]> {
  const found: GovernedPod[] = [];
  // Sequential, so that the reads for every pod after the first come from the cache.
  for (const running of pods) {
    if (found.length === atMost) break;
    const governed = await whatGoverns(running, reading, options);
    if (governed.kind === 'skipped') continue;
    if (governed.policies.mode.value !== 'enforce' || governed.policies.fallback.value !== 'auto') continue;
    const written = asCreatedNow(running, governed.limitRanges, governed.chain.links[0]?.owner.template);
    found.push({ running, governed, written });
  }
  return found;
}

/** The VPA's target, with its UID if that is known: `kubectl describe` finds Events by UID. */
function workloadOf({ links }: OwnerChain, pod: RunningPod | undefined): OwnerRef | undefined {
  const target = links.at(-1)?.ref;
  const named = links.at(-2)?.owner.controller ?? pod?.controller;
  return named && target && nameOf(named) === nameOf(target) ? named : target;
}
