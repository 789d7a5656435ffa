import { type LimitRangeItem, mergeRanges } from '../../kube/limit-range.ts';
import { type Pod, withSizes } from '../../kube/pod.ts';
import { ifPositive, nanosOf, sumBy } from '../../kube/quantity.ts';
import { perResource, RESOURCES } from '../../kube/resources.ts';
import { asReported, type RunningPod } from '../../kube/running-pod.ts';
import { MINUTE_MS } from '../../kube/time.ts';
import { hasBoostedContainer, isObserved, sizesBeforeBoost } from '../annotations/annotations.ts';
import { keepsLimits, policyFor, type Vpa } from '../vpa.ts';
import { scaledLimit } from './proportion.ts';
import { cappedFor, meetsRequirements, OLD_POD_MS, requestsOutsideBounds } from './updater-view.ts';

// Only `explain` uses this. The webhook does not predict the updater: it reviews what the updater asks for.

/** The updater's flags and feature gates. */
export interface UpdaterSettings {
  readonly minReplicas: number;
  /** The share of a workload's pods that may be down at once. */
  readonly tolerance: number;
  /** How far an old pod's requests must be from the target, as a fraction, for the updater to update the pod. */
  readonly threshold: number;
  readonly oldMs: number;
  readonly quickOomMs: number;
  readonly skipsBudget: boolean;
  readonly endsBoosts: boolean;
  readonly knowsInPlace: boolean;
}

export const USUAL_UPDATER: UpdaterSettings = {
  minReplicas: 2,
  tolerance: 0.5,
  threshold: 0.1,
  oldMs: OLD_POD_MS,
  quickOomMs: 10 * MINUTE_MS,
  skipsBudget: false,
  endsBoosts: true,
  knowsInPlace: true,
};

/** What the updater sees of one pod. */
export interface UpdaterInputs {
  readonly running: RunningPod;
  readonly vpa: Vpa;
  readonly limitRanges: readonly LimitRangeItem[];
  readonly settings: UpdaterSettings;
  readonly now: number;
  readonly isPending: boolean;
  /** Some container has a `resizePolicy` of `RestartContainer`. */
  readonly mayRestart: boolean;
  /** A resize that the kubelet has not finished, and whether the updater has stopped waiting for it. */
  readonly resize?: 'under-way' | 'failed';
  /** The replica counts of the pod's controller. Absent if they are not known. */
  readonly replicas?: { readonly wanted: number; readonly live: number; readonly running: number };
}

export interface UpdaterPrediction {
  readonly action: 'evict' | 'resize' | 'none';
  readonly reason: (typeof TRIGGERS | typeof RESTRAINTS)[number][0] | 'resize-failed' | 'young-and-off-target';
  /** The call that the updater sends when it acts. `asked` has the sizes of a resize. */
  readonly call: 'eviction' | 'resize';
  readonly asked: Pod;
  /** The updater asks to evict the pod if the resize is refused. */
  readonly fallsBack: boolean;
}

interface Facts extends UpdaterInputs {
  readonly boosted: boolean;
  readonly inPlace: boolean;
  readonly observed: readonly boolean[];
  /** `inEffect` has the sizes that the kubelet reports, and `asked` the sizes that the updater would ask for. */
  readonly inEffect: Pod;
  readonly asked: Pod;
  readonly distance: number;
}

type Test = (facts: Facts) => boolean;

const isOutsideBounds: Test = ({ inEffect, vpa, limitRanges, observed }) =>
  RESOURCES.some((resource) =>
    requestsOutsideBounds(inEffect, vpa, limitRanges, resource).some((outside, index) => outside && observed[index]),
  );
const hadQuickOom: Test = ({ running, settings, observed }) =>
  running.health.some(({ oomKill }, index) => observed[index] && oomKill && oomKill.lastedMs < settings.quickOomMs);

/** Whether the updater wants to change the pod. The first matching row decides. */
const TRIGGERS = [
  ['not-scheduled', false, ({ running }) => !running.isScheduled],
  ['boost-ends', true, ({ boosted }) => boosted],
  ['update-mode', false, ({ vpa }) => vpa.mode === 'Off' || vpa.mode === 'Initial'],
  ['gate-off', false, ({ vpa, settings }) => vpa.mode === 'InPlace' && !settings.knowsInPlace],
  ['not-observed', false, ({ observed }) => !observed.includes(true)],
  ['no-recommendation', false, ({ vpa }) => vpa.recommendations.length === 0],
  ['outside-bounds', true, isOutsideBounds],
  ['quick-oom', true, (facts) => facts.distance > 0 && hadQuickOom(facts)],
  ['near-target', false, ({ distance, settings }) => distance < settings.threshold],
  ['old-and-off-target', true, ({ running, now, settings }) => now - (running.startedAt ?? now) >= settings.oldMs],
] as const satisfies readonly (readonly [reason: string, acts: boolean, holds: Test])[];

const skipsBudget: Test = ({ inPlace, settings, mayRestart, resize }) =>
  inPlace && settings.skipsBudget && !mayRestart && !resize;
const hasTooFew: Test = ({ replicas, vpa, settings }) =>
  !!replicas && replicas.live < (vpa.minReplicas ?? settings.minReplicas);

/** Why the updater holds back a change that it wants. None of these applies to the end of a boost. */
const RESTRAINTS = [
  ['too-few-replicas', (facts) => hasTooFew(facts) && !(facts.inPlace && facts.settings.skipsBudget && !facts.resize)],
  ['eviction-requirements', ({ inEffect, asked, vpa }) => !meetsRequirements(inEffect, asked, vpa)],
  ['pod-pending', ({ inPlace, isPending }) => inPlace && isPending],
  ['resize-under-way', ({ resize }) => resize === 'under-way'],
  ['resize-infeasible', ({ resize, vpa }) => resize === 'failed' && vpa.mode === 'InPlace'],
  ['too-many-down', (facts) => !facts.isPending && !skipsBudget(facts) && !mayDisturb(facts)],
] as const satisfies readonly (readonly [reason: string, holds: Test])[];

/** What upstream's updater will do with a pod. */
export function predictUpdater(inputs: UpdaterInputs): UpdaterPrediction {
  const { running, vpa, limitRanges, settings, resize } = inputs;
  const asked = askedFor(running, vpa, limitRanges);
  const boosted = settings.endsBoosts && hasBoostedContainer(running, vpa);
  const observed = running.containers.map(({ name }) => isObserved(running, name));
  const inEffect = asReported(running);
  const inPlace = vpa.mode.startsWith('InPlace');
  const distance = distanceBetween(inEffect, asked, observed);
  const facts = { ...inputs, boosted, inPlace, observed, inEffect, asked, distance };

  const orEvicts = vpa.mode === 'InPlaceOrRecreate' && !boosted;
  const givesUp = orEvicts && resize === 'failed';
  const call = boosted || (inPlace && !givesUp) ? 'resize' : 'eviction';
  const about = { call, asked, fallsBack: orEvicts && !hasTooFew(facts) && mayDisturb(facts) } as const;
  const [trigger, acts] = TRIGGERS.find(([, , holds]) => holds(facts)) ?? (['young-and-off-target', false] as const);
  const [restraint] = (acts && !boosted && RESTRAINTS.find(([, holds]) => holds(facts))) || [];
  if (!acts || restraint) return { ...about, action: 'none', reason: restraint ?? trigger };
  return { ...about, action: call === 'resize' ? call : 'evict', reason: givesUp ? 'resize-failed' : trigger };
}

/** The eviction tolerance caps how many pods may be down, but one may always be disrupted if all are running. */
function mayDisturb({ replicas, settings }: UpdaterInputs): boolean {
  if (!replicas) return true;
  const tolerated = Math.trunc(replicas.wanted * settings.tolerance);
  return replicas.running > replicas.wanted - tolerated || (tolerated === 0 && replicas.running === replicas.wanted);
}

/** Upstream's requests, with limits at the running ratio. With no recommendation, a boost ends at the originals. */
function askedFor(running: Pod, vpa: Vpa, limitRanges: readonly LimitRangeItem[]): Pod {
  const targets = perResource((resource) =>
    vpa.mode === 'Off' ? [] : cappedFor(running, vpa, limitRanges, resource, 'target'),
  );
  return withSizes(running, ({ name, sizes }, index) => {
    if (RESOURCES.every((resource) => !targets[resource][index])) return sizesBeforeBoost(running, name);
    return perResource((resource) => {
      const request = ifPositive(targets[resource][index]) ?? sizes[resource].request;
      const defaultLimit = mergeRanges(limitRanges, 'Container', resource).default;
      const scaled = keepsLimits(policyFor(vpa, name))
        ? undefined
        : scaledLimit(resource, sizes[resource], request, defaultLimit);
      return { request, limit: scaled ?? sizes[resource].limit };
    });
  });
}

/** How far the observed containers' requests are from their targets, as a share, summed over both resources. */
function distanceBetween(running: Pod, asked: Pod, observed: readonly boolean[]): number {
  return RESOURCES.reduce((sum, resource) => {
    const total = ({ containers }: Pod): number =>
      Number(sumBy(containers, ({ sizes }, index) => (observed[index] ? nanosOf(sizes[resource].request) : 0n)));
    return sum + Math.abs(total(running) - total(asked)) / Math.max(total(running), 1);
  }, 0);
}
