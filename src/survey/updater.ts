import type { Component } from '../installation/component.ts';
import type { Updater } from '../installation/updater.ts';
import { parseBoolean } from '../kube/boolean.ts';
import { type Pod, restartsToResize } from '../kube/pod.ts';
import { RESOURCES } from '../kube/resources.ts';
import { parseDuration } from '../kube/time.ts';
import { type UpdaterSettings, USUAL_UPDATER } from '../vpa/upstream/predict-updater.ts';
import type { Source } from './source.ts';

/** Whether a component covers a namespace, by its --vpa-object-namespace and --ignored-vpa-object-namespaces. */
export function serves({ flags }: Component, namespace: string): boolean {
  const ignored = flags.get('ignored-vpa-object-namespaces')?.split(',') ?? [];
  return (flags.get('vpa-object-namespace') || namespace) === namespace && !ignored.includes(namespace);
}

export function updaterFor(namespace: string, { live, files }: Pick<Source, 'live' | 'files'>): Updater | undefined {
  return (live?.upstream ?? files)?.updaters.find((updater) => serves(updater, namespace));
}

/** Updaters were found, and their flags keep all of them out of the namespace. */
export function isUnwatched(namespace: string, source: Pick<Source, 'live' | 'files'>): boolean {
  return !!(source.live?.upstream ?? source.files)?.updaters.length && !updaterFor(namespace, source);
}

export const isTrue = (text = ''): boolean => parseBoolean(text) === true;

/** Whether an updater with these flags stops while the webhook's Lease is not renewed. */
export const readsLease = (flags: Updater['flags']): boolean =>
  isTrue(flags.get('use-admission-controller-status') ?? 'true');

/** An updater's settings, from its flags. If none was read, assumes the defaults and every feature gate needed. */
export function updaterSettingsOf(updater: Updater | undefined): UpdaterSettings {
  if (!updater) return USUAL_UPDATER;
  const { flags } = updater;
  const numberOf = (name: string): number | undefined =>
    /^[\d.]+$/.test(flags.get(name) ?? '') ? Number(flags.get(name)) : undefined;
  const pairs = flags.get('feature-gates')?.split(',');
  const gates = new Map(pairs?.map((gate) => gate.split('=', 2) as [string, string]));
  const hasGate = (name: string): boolean => isTrue(gates.get(name) ?? gates.get('AllAlpha'));
  return {
    minReplicas: numberOf('min-replicas') ?? USUAL_UPDATER.minReplicas,
    tolerance: numberOf('eviction-tolerance') ?? USUAL_UPDATER.tolerance,
    threshold: numberOf('pod-update-threshold') ?? USUAL_UPDATER.threshold,
    oldMs: parseDuration(flags.get('in-recommendation-bounds-eviction-lifetime-threshold')) ?? USUAL_UPDATER.oldMs,
    quickOomMs: parseDuration(flags.get('evict-after-oom-threshold')) ?? USUAL_UPDATER.quickOomMs,
    skipsBudget: isTrue(flags.get('in-place-skip-disruption-budget')),
    endsBoosts: hasGate('CPUStartupBoost'),
    knowsInPlace: hasGate('InPlace'),
  };
}

/** Whether some container has a `resizePolicy` of `RestartContainer`. */
export function mayRestartToResize(pod: Pod): boolean {
  return pod.containers.some((_, index) => RESOURCES.some((resource) => restartsToResize(pod, index, resource)));
}
