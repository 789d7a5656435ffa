import { resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod/mini';
import { addTo, groupBy, groupsOf } from '../../kube/groups.ts';
import type { Manifest } from '../../kube/manifest.ts';
import { builtInOwner, nameOf, type OwnerRef } from '../../kube/owner.ts';
import { tryParse } from '../../kube/schema.ts';
import { fieldAt, podFromTemplate } from '../../kube/template.ts';
import { type Build, mayShareCluster } from '../../offline/builds.ts';
import { withPrimaries } from '../../offline/flagger.ts';
import { mapStrings } from '../../offline/gitops/values.ts';
import { type InputFinding, type Located, nameAsWritten, placeOf } from '../../offline/input.ts';
import { typeOf } from '../../offline/kinds.ts';
import { toCandidate } from '../../vpa/match.ts';
import { policyAnnotationsOf } from '../../vpa/policy/annotations.ts';
import { isVpa } from '../../vpa/vpa.ts';
import { hasClaims } from '../claims.ts';

// A repository spreads one cluster over many kustomizations: a workload's VPA, Namespace and LimitRange may each be in
// another. Two overlays of one base are different environments, however, and share no objects.

export type Held = Located & { readonly build: Build };

/** `namespace/Kind/name` */
const keyOf = (object: Manifest): string => `${object.metadata.namespace}/${nameAsWritten(object)}`;

export const isWorkload = (object: Manifest): boolean => !!(builtInOwner(object) ?? podFromTemplate(object));

/** Tells which builds may be parts of one cluster. */
export class Siblings {
  /** The keys of each build's workloads and VPAs. */
  readonly #keys: ReadonlyMap<Build, ReadonlySet<string>>;

  constructor(builds: readonly Build[]) {
    const keysIn = ({ objects }: Build): string[] =>
      objects.flatMap(({ object }) =>
        object.metadata.namespace && (isWorkload(object) || isVpa(object)) ? keyOf(object) : [],
      );
    this.#keys = new Map(builds.map((build) => [build, new Set(keysIn(build))]));
  }

  /** Whether two builds may be in one cluster. No cluster runs two builds that have the same workload or VPA. */
  are(a: Build, b: Build): boolean {
    const [few, many] = [a, b].map((each) => this.#keys.get(each) ?? new Set<string>()).sort((x, y) => x.size - y.size);
    return a !== b && mayShareCluster(a, b) && !areOverlays(a, b) && ![...(few ?? [])].some((key) => many?.has(key));
  }
}

/** Whether two kustomizations are in sibling folders and share a base, as `overlays/dev` and `overlays/prod` do. */
function areOverlays({ top: a }: Build, { top: b }: Build): boolean {
  if (!a || !b || a.file === b.file || resolve(a.file, '../..') !== resolve(b.file, '../..')) return false;
  return [...a.bases].some((base) => b.bases.has(base));
}

/** Adds to each build what its workloads need from its siblings. VPAs, Rollouts and Canaries move to their targets. */
export function withSiblingsObjects(written: readonly Build[]): Build[] {
  // A VPA may target a Rollout that has moved, or the copy of a workload that a Canary makes.
  const withOwners = movedToTargets(written, templateSourcesIn(written)).map((build) => ({
    ...build,
    objects: withPrimaries(build.objects),
  }));
  const builds = movedToTargets(withOwners, (object) => (isVpa(object) ? toCandidate(object)?.target : undefined));
  if (builds.filter(({ objects }) => objects.length > 0).length < 2) return builds;
  const siblings = new Siblings(withOwners);
  const offers = groupBy(heldBy(withOwners), ({ object }) => needMetBy(object));

  return withOwners.map((build, index) => {
    const own = builds[index]?.objects ?? [];
    const offered = [...new Set(own.flatMap(({ object }) => needsOf(object)))].flatMap(
      (need) => offers.get(need) ?? [],
    );
    const choices = groupsOf(offered, ({ object }) => (isClusterWide(object) ? nameAsWritten(object) : keyOf(object)))
      .filter((versions) => !versions.some((each) => each.build === build))
      .map((versions) => versions.filter((each) => siblings.are(build, each.build)));
    return {
      ...build,
      objects: [...choices.flatMap((versions) => (agree(versions) ? versions.slice(0, 1) : [])), ...own],
      findings: [...build.findings, ...choices.filter((versions) => !agree(versions)).flatMap(conflictIn)],
    };
  });
}

export const heldBy = (builds: readonly Build[]): Held[] =>
  builds.flatMap((build) => build.objects.map((each) => ({ ...each, build })));

type Target = Pick<OwnerRef, 'kind' | 'name'>;
const target = z.object({ kind: z.string(), name: z.string() });

/** Finds the workload whose template an Argo Rollout or Flagger Canary runs. A Canary's autoscaler gets the same. */
function templateSourcesIn(builds: readonly Build[]): (object: Manifest) => Target | undefined {
  const refAt = ({ spec }: Manifest, field: string): Target | undefined =>
    fieldAt(spec, field) ? tryParse(target, fieldAt(spec, field)) : undefined;
  const ofCanaries = new Map<string, Target | undefined>();
  for (const { object } of builds.flatMap(({ objects }) => objects)) {
    if (typeOf(object) !== 'flagger.app/Canary') continue;
    const [workload, autoscaler] = [refAt(object, 'targetRef'), refAt(object, 'autoscalerRef')];
    ofCanaries.set(keyOf(object), workload);
    if (autoscaler) ofCanaries.set(`${object.metadata.namespace}/${nameOf(autoscaler)}`, workload);
  }
  return (object) => refAt(object, 'workloadRef') ?? ofCanaries.get(keyOf(object));
}

/** Moves each object to the sibling builds that have its target, unless it is ambiguous which belongs to which. */
function movedToTargets(builds: readonly Build[], targetOf: (object: Manifest) => Target | undefined): Build[] {
  const [all, siblings] = [heldBy(builds), new Siblings(builds)];
  const byTarget = groupBy(all, ({ object }) => {
    const ref = targetOf(object);
    return ref && `${object.metadata.namespace}/${nameOf(ref)}`;
  });
  const targets = all.filter(({ object }) => object.metadata.namespace && byTarget.has(keyOf(object)));
  const [arrived, departed] = [new Map<Build, Held[]>(), new Set<Manifest>()];
  for (const holders of groupsOf(targets, ({ object }) => keyOf(object))) {
    const aimed = byTarget.get(keyOf(holders[0].object)) ?? [];
    const homes = new Set(holders.map(({ build }) => build));
    for (const home of homes) {
      for (const versions of movingTo(home, homes, aimed, siblings)) {
        addTo(arrived, home, versions[0]);
        for (const { object } of versions) departed.add(object);
      }
    }
  }
  return builds.map((build) => ({
    ...build,
    objects: [...build.objects.filter(({ object }) => !departed.has(object)), ...(arrived.get(build) ?? [])],
  }));
}

/** Picks the objects of `aimed` that move to `home`, grouped by name. Each build in `homes` has their target. */
function movingTo(
  home: Build,
  homes: ReadonlySet<Build>,
  aimed: readonly Held[],
  siblings: Siblings,
): [Held, ...Held[]][] {
  const strays = aimed.filter(({ build }) => !homes.has(build) && siblings.are(home, build));
  const choices = groupsOf(strays, ({ object }) => object.metadata.name);
  if (choices.length === 0) return [];
  const hasRival = [...homes].some((other) => other !== home && mayShareCluster(home, other));
  const isOpen = hasRival && (choices.length > 1 || aimed.some(({ build }) => build === home));
  return isOpen ? [] : choices.filter(agree);
}

const FOR_ALL_PODS = ['/Node', 'node.k8s.io/RuntimeClass', 'scheduling.k8s.io/PriorityClass'];
const FOR_CLAIMS = ['/PersistentVolume', 'storage.k8s.io/StorageClass'];
const FOR_A_NAMESPACE = ['/LimitRange', '/ResourceQuota'];
const CRD = 'apiextensions.k8s.io/CustomResourceDefinition';

const isClusterWide = (object: Manifest): boolean =>
  [...FOR_ALL_PODS, ...FOR_CLAIMS, CRD, '/Namespace'].includes(typeOf(object));

/** The key under which the workloads of other builds find an object. `needsOf` gives the keys that they look up. */
function needMetBy(object: Manifest): string | undefined {
  const { name, namespace } = object.metadata;
  const type = typeOf(object);
  if (FOR_ALL_PODS.includes(type)) return 'cluster';
  if (FOR_CLAIMS.includes(type)) return `claims ${fieldAt(object, 'spec.claimRef.namespace') ?? ''}`;
  if (type === CRD) return `kind ${fieldAt(object, 'spec.names.kind')}`;
  if (type === '/Namespace') return `namespace ${name}`;
  if (!namespace) return undefined;
  if (type === 'policy/PodDisruptionBudget') {
    // A namespace may have hundreds of budgets, so a workload gets only those that may select its pods.
    const [label] = Object.entries(fieldAt(object, 'spec.selector.matchLabels') ?? {});
    return label ? `label ${namespace}/${label}` : `namespace ${namespace}`;
  }
  if (FOR_A_NAMESPACE.includes(type)) return `namespace ${namespace}`;
  if (type === '/ConfigMap' || type === '/PersistentVolumeClaim') return `name ${namespace}/${name}`;
  const scaled = fieldAt(object, 'spec.scaleTargetRef.name');
  return scaled ? `autoscaler ${namespace}/${scaled}` : undefined;
}

function needsOf(object: Manifest): string[] {
  if (isVpa(object)) return [`kind ${toCandidate(object)?.target.kind}`];
  if (!isWorkload(object) && !fieldAt(object.spec, 'workloadRef')) return [];
  const { name, namespace } = object.metadata;
  const needs = ['cluster', `kind ${object.kind}`, `namespace ${namespace}`, `autoscaler ${namespace}/${name}`];
  if (hasClaims(object)) needs.push('claims ', `claims ${namespace}`);
  const labels = Object.entries(fieldAt(podFromTemplate(object), 'metadata.labels') ?? {});
  needs.push(...labels.map((label) => `label ${namespace}/${label}`));
  mapStrings(object.spec, (text, path) => /name$/i.test(path.at(-1) ?? '') && needs.push(`name ${namespace}/${text}`));
  return needs;
}

/** Whether all copies of an object are equal. Tools add metadata, so of that only policy annotations are compared. */
function agree(versions: readonly Held[]): boolean {
  if (versions.length < 2) return true;
  const [first, ...others] = versions.map(({ object }) => {
    const { metadata: _, ...content } = object;
    return [typeOf(object) === '/Namespace' || content, policyAnnotationsOf(object)];
  });
  return others.every((each) => isDeepStrictEqual(each, first));
}

function conflictIn(versions: readonly Held[]): InputFinding[] {
  const [{ object, location }] = versions as readonly [Held];
  if (typeOf(object) === '/ConfigMap') return [];
  const places = new Set(versions.map((each) => each.build.kustomization ?? (each.location && placeOf(each.location))));
  const message = `${nameAsWritten(object)} differs between ${[...places].join(' and ')}, so the workloads of other kustomizations are checked without it: give -f the folders of one cluster`;
  return [{ code: 'assumed', message, location }];
}
