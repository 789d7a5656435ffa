import { walkOwners } from '../../admission/owners.ts';
import { MalformedError, messageOf } from '../../errors.ts';
import type { Manifest } from '../../kube/manifest.ts';
import { BUILT_IN_OWNERS, builtInOwner, nameOf, type Owner, type OwnerRef } from '../../kube/owner.ts';
import { parsePod } from '../../kube/pod.ts';
import { inNamespace } from '../../offline/input.ts';
import { type Candidate, matchVpa, toCandidate, type VpaIndex } from '../../vpa/match.ts';
import { isVpa, type Vpa } from '../../vpa/vpa.ts';
import type { Fixable } from '../finding.ts';
import { lentTemplate } from '../lent-template.ts';
import type { Source } from '../source.ts';
import { livePodsOf, namespaceOf, templatePodOf } from '../workloads.ts';
import { withContainersOf } from '../written.ts';
import { mayBeInjected, policiesForNoContainer } from './containers.ts';
import { NearMatches } from './near-match.ts';
import { hiddenPolicies, rulesWithoutEffect } from './policies.ts';
import { capsBelowNeed, goneContainers } from './recommendations.ts';
import { recommenderStopped, whyNoRecommendation } from './recommender.ts';
import { Selectors } from './selectors.ts';
import { lostTarget, unusableTarget } from './target.ts';

/** A finding whose `object` is a VPA. */
export type VpaFinding = Fixable & { readonly object: Manifest };

type Input = Pick<Source, 'reader' | 'origin' | 'deadline' | 'files' | 'live'>;

interface Context extends Input {
  readonly nearMatches: NearMatches;
  readonly selectors: Selectors;
}

/** The findings about every VPA. If checking a VPA throws, that is a finding, and the rest are still checked. */
export async function diagnoseAll(source: Input): Promise<VpaFinding[]> {
  const { reader, files } = source;
  const context = {
    ...source,
    nearMatches: new NearMatches(reader, files?.locations),
    selectors: new Selectors(reader, files),
  };
  const all: VpaFinding[] = [];
  for (const object of reader.objects.filter(isVpa)) {
    const candidate = toCandidate(object);
    if (!candidate) continue;
    const findings = await diagnose(object, candidate, context).catch((error: unknown): Fixable[] => [
      {
        code: 'target-unreadable',
        message: `${targets(candidate)}, which cannot be read (${messageOf(error)})`,
        fix: "correct that object; a /scale answers 500 if the field at its CRD's specReplicasPath is not set",
      },
    ]);
    for (const finding of findings) all.push({ field: 'spec.targetRef', ...finding, object });
  }
  return [...all, ...(await vpasElsewhere(source))];
}

/** Finds VPAs that are in another kustomization than their target, so that we do not advise a second VPA. */
async function vpasElsewhere({ reader, files }: Input): Promise<VpaFinding[]> {
  const found: VpaFinding[] = [];
  for (const workload of files ? reader.objects : []) {
    const { namespace = '', name } = workload.metadata;
    const meant = { namespace, kind: workload.kind, name };
    if ((await reader.vpas(namespace)).has(nameOf(meant))) continue;
    const { object: vpa, location } = files?.vpaElsewhere(workload) ?? {};
    if (!vpa) continue;
    found.push({
      code: 'vpa-elsewhere',
      message: `VPA ${vpa.metadata.name}${location ? ` in ${location.file}` : ''} targets ${nameOf(meant)}, but is not built with it, or cannot be read`,
      fix: 'to check the two together, pipe both to -f -',
      object: inNamespace(vpa, namespace),
      location,
      meant,
    });
  }
  return found;
}

const targets = ({ name, target }: Candidate): string => `VPA ${name} targets ${nameOf(target)}`;

async function diagnose(object: Manifest, candidate: Candidate, context: Context): Promise<Fixable[]> {
  const { reader, deadline, nearMatches, files } = context;
  const { namespace = '' } = object.metadata;
  const { target } = candidate;
  const usual = BUILT_IN_OWNERS.find(({ kind }) => kind === target.kind)?.apiVersion;
  const ref = { ...target, apiVersion: target.apiVersion || usual || 'v1' };
  const chain = await walkOwners(reader, namespace, ref, { deadline, stale: [] });
  const [link] = chain.links;
  const ofTarget = link
    ? (unusableTarget(ref, chain, namespace) ?? (await lentTemplate(reader.find(namespace, ref), reader)))
    : lostTarget(object, ref, chain, nearMatches, files);
  const rivals = rivalry(candidate, ref, await reader.vpas(namespace));
  if (ofTarget) {
    // Two VPAs with the same target conflict even if the target is not in the files.
    const mayExist = ofTarget.code === 'target-not-rendered' || ofTarget.code === 'target-left-out';
    return [{ ...ofTarget, message: `${targets(candidate)}, ${ofTarget.message}` }, ...(mayExist ? rivals : [])];
  }

  const vpa = candidate.read();
  if (vpa instanceof MalformedError)
    return [{ code: 'unreadable', field: 'spec', message: vpa.message, fix: 'correct that field' }];
  const workload = reader.find(namespace, ref);
  return [
    ...oldVersion(candidate, ref),
    ...rivals,
    ...(workload ? againstWorkload(object, vpa, workload, link?.owner, context) : []),
    ...recommendation(object, vpa, context),
  ];
}

function againstWorkload(
  object: Manifest,
  vpa: Vpa,
  workload: Manifest,
  owner: Owner | undefined,
  context: Context,
): Fixable[] {
  const { reader, selectors } = context;
  const pods = livePodsOf(workload, reader);
  const template = templatePodOf(workload, reader);
  if (!template) return [];
  const pod = parsePod(withContainersOf(pods[0], template));
  const namespace = namespaceOf(workload, reader);
  // A Job or a custom owner in a file gets its selector only once it is applied.
  const selector = owner?.selector?.length || workload.kind === 'CronJob' ? owner?.selector : undefined;
  return [
    ...policiesForNoContainer(vpa, pod, namespace),
    ...hiddenPolicies(vpa, pod),
    ...rulesWithoutEffect(vpa, workload, pod),
    ...capsBelowNeed(object, vpa, pod),
    ...goneContainers(vpa, template, pods, (name) => mayBeInjected(name, pod, namespace)),
    ...(selector ? selectors.overlaps(vpa.name, workload, selector) : []),
  ];
}

function oldVersion(candidate: Candidate, ref: OwnerRef): Fixable[] {
  const served = builtInOwner(ref)?.apiVersion;
  if (!served || served === ref.apiVersion) return [];
  const message = `${targets(candidate)} with apiVersion ${ref.apiVersion}, which is not served`;
  const fix = `set its targetRef.apiVersion to ${served}`;
  return [{ code: 'target-old-version', field: 'spec.targetRef.apiVersion', message, fix }];
}

/** Reports a VPA that loses to another VPA of its target. VPAs in mode Off with no startup boost do not compete. */
function rivalry(candidate: Candidate, ref: OwnerRef, vpas: VpaIndex): Fixable[] {
  const { ignored } = matchVpa(vpas, ref);
  const loss = ignored.find(({ name }) => name === candidate.name);
  if (loss?.reason !== 'outranked') return [];
  const message = `${targets(candidate)}, but so does VPA ${loss.by}, and only that one applies`;
  return [
    {
      code: 'two-vpas',
      message,
      fix: 'merge the two into one VPA, or set the updateMode of one to "Off" and give it no startup boost',
    },
  ];
}

function recommendation(object: Manifest, { name, recommendations }: Vpa, context: Context): Fixable[] {
  const has = recommendations.length > 0;
  const cause = has ? recommenderStopped(object, context.live) : whyNoRecommendation(object, context);
  // A workload that is scaled to zero, or runs now and then, rightly keeps its last recommendation.
  if (!cause || (has && cause.code === 'no-pods-matched')) return [];
  const state = `VPA ${name} ${has ? 'gets no new recommendation' : 'has no recommendation'}`;
  return [{ ...cause, field: 'status', message: [state, cause.message].filter(Boolean).join(': ') }];
}
