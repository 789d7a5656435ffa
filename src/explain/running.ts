import type { Manifest } from '../kube/manifest.ts';
import type { Pod } from '../kube/pod.ts';
import { runsWith } from '../kube/resize-status.ts';
import { type PerResource, perResource, type Sizes, sameSizes } from '../kube/resources.ts';
import type { RunningPod } from '../kube/running-pod.ts';
import { type Prediction, predict } from '../survey/predict.ts';
import { QuotaSimulation } from '../survey/quota-simulation.ts';
import { containerSizes, type ReadableSize, readableSize } from '../survey/sizes.ts';
import type { Source } from '../survey/source.ts';
import type { Workload } from '../survey/workload.ts';
import { isFinished, runningPodOf } from '../survey/workloads.ts';
import { RECORD_ANNOTATION, type Recorded, recordOf } from '../vpa/annotations/record.ts';
import { wasResized } from '../vpa/running/originals.ts';
import { type ContainerExplanation, explainContainers } from './steps.ts';

const STATES = {
  sized: 'it was sized when it was created',
  'sized-by-upstream': "it was sized by upstream's webhook when it was created",
  'resized-in-place': 'it has been resized in place since it was created',
  overwritten: 'it does not run with the size that the webhook gave it: something changed that afterwards',
  'left-as-it-was': 'the webhook saw it, and changed nothing',
  'never-sized': 'it has never been sized: it predates its VPA, or the webhook did not see it',
  'no-vpa': 'it has never been sized',
} as const;

type RunningState = keyof typeof STATES;

interface Comparison {
  /** The size in the pod template. Absent if there is no template, or it lacks this container. */
  readonly template?: ReadableSize;
  /** The size that is in effect on the node. */
  readonly running: ReadableSize;
  /** The size in the pod's spec, while a resize is pending. */
  readonly pending?: ReadableSize;
  readonly newPod: ReadableSize;
}

/** The size that a stored pod runs with, and how it got that. */
export interface Running {
  /** Whether a VPA webhook, ours or upstream's, set the size that the pod runs with. */
  readonly sized: boolean;
  readonly state: RunningState;
  readonly message: string;
  readonly containers: readonly ({ readonly name: string } & PerResource<Comparison>)[];
  /** The sizing steps for the pod's replacement, starting from the owner's current template. */
  readonly newPod: readonly ContainerExplanation[];
}

/** `again` is the prediction for this same pod if it were created again. `next` is that for its replacement. */
export async function explainRunning(
  json: Manifest,
  again: Prediction,
  workload: Workload,
  source: Source,
): Promise<{ running: Running; next: Prediction }> {
  const pod = runningPodOf(json);
  const template = workload.object === json ? undefined : workload.template;
  // Release the pod's own quota usage, because its replacement can use that.
  const simulation = new QuotaSimulation(source.reader);
  await simulation.charge(again.namespace, pod, isFinished(json) ? 0 : -1);
  const fromTemplate = template && (await predict(template, source, simulation));
  const next = fromTemplate ?? again;

  const containers = pod.containers.map(({ name, sizes }, index) => {
    const written =
      fromTemplate && !workload.injected.includes(name) ? containerSizes(fromTemplate.pod, name) : undefined;
    const inEffect = pod.inEffect[index] ?? sizes;
    const coming = admitted(next, name) ?? admitted(again, name) ?? sizes;
    return {
      name,
      ...perResource((each) => ({
        template: written && readableSize(written[each], each),
        running: readableSize(inEffect[each], each),
        pending: runsWith({ ...inEffect, [each]: sizes[each] }, inEffect) ? undefined : readableSize(sizes[each], each),
        newPod: readableSize(coming[each], each),
      })),
    };
  });
  const state = stateOf(pod, fromTemplate?.pod, !!again.matched);
  const sized = state === 'sized' || state === 'sized-by-upstream';
  const newPod = explainContainers(next.matched);
  return { running: { sized, state, message: STATES[state], containers, newPod }, next };
}

const admitted = ({ matched, pod }: Prediction, name: string): Sizes | undefined =>
  containerSizes(matched?.sized ?? pod, name);

function stateByRecord({ containers }: Pod, { results, originals }: Recorded): RunningState {
  const changed = containers.flatMap(({ name, sizes }) => {
    const result = results.get(name);
    return result && !sameSizes(result, originals.get(name) ?? result) ? [{ sizes, result }] : [];
  });
  if (changed.length === 0) return 'left-as-it-was';
  return changed.every(({ sizes, result }) => sameSizes(sizes, result)) ? 'sized' : 'overwritten';
}

/** Annotations can be copied into a template, so they count only if the pod's sizes differ from the template's too. */
function stateOf(pod: RunningPod, template: Pod | undefined, hasVpa: boolean): RunningState {
  const { annotations = new Map<string, string>() } = pod;
  if (wasResized(pod)) return 'resized-in-place';
  const record = recordOf(pod);
  if (record) return stateByRecord(pod, record);

  const isOwn = (key: string): boolean =>
    annotations.has(key) && template?.annotations?.get(key) !== annotations.get(key);
  const claimsChange = isOwn('vpaUpdates') && / (request|limit)/.test(annotations.get('vpaUpdates') ?? '');
  const differs = pod.containers.some(({ name, sizes }) => !sameSizes(sizes, containerSizes(template, name) ?? sizes));
  if (claimsChange && !annotations.has(RECORD_ANNOTATION) && (!template || differs)) return 'sized-by-upstream';
  if (isOwn('vpaObservedContainers')) return 'left-as-it-was';
  return hasVpa ? 'never-sized' : 'no-vpa';
}
