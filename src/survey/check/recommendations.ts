import * as z from 'zod/mini';
import type { Manifest } from '../../kube/manifest.ts';
import type { Pod } from '../../kube/pod.ts';
import { ifPositive } from '../../kube/quantity.ts';
import { RESOURCES, readable, resourceList } from '../../kube/resources.ts';
import { optional, tryParse } from '../../kube/schema.ts';
import { fieldAt } from '../../kube/template.ts';
import { POLICIES_PATH } from '../../vpa/validation/validate.ts';
import { controls, policyFor, type Vpa } from '../../vpa/vpa.ts';
import type { Fixable } from '../finding.ts';
import { containerNamesOf } from '../workloads.ts';

const RECOMMENDATIONS = 'status.recommendation.containerRecommendations';
const needs = z.array(
  z.object({ containerName: z.string(), target: optional(resourceList), uncappedTarget: optional(resourceList) }),
);

/** Report only a need of at least this percentage of `maxAllowed`. A slightly lower cap is normal use. */
const FAR_ABOVE_PERCENT = 150n;

export const HARM = { cpu: 'starved of CPU', memory: 'OOM-killed or evicted' } as const;

/** A VPA's target for each container, before and after its own minAllowed and maxAllowed. */
export function needsOf(object: Manifest | undefined): z.infer<typeof needs> {
  return tryParse(needs, fieldAt(object, RECOMMENDATIONS)) ?? [];
}

export function capsBelowNeed(object: Manifest, vpa: Vpa, { containers }: Pod): Fixable[] {
  const all = needsOf(object);
  return containers.flatMap(({ name }) => {
    const policy = policyFor(vpa, name);
    const { target, uncappedTarget = target } = all.find(({ containerName }) => containerName === name) ?? {};
    return RESOURCES.flatMap((resource): Fixable[] => {
      const [cap, need] = [ifPositive(policy.maxAllowed?.[resource]), uncappedTarget?.[resource]];
      if (!controls(policy, resource) || !cap || !need || need.nanos * 100n < cap.nanos * FAR_ABOVE_PERCENT) return [];
      const [allowed, needed] = [cap, need].map((each) => readable(each, resource));
      return [
        {
          code: 'capped-below-need',
          field: `${POLICIES_PATH}[${vpa.policies.indexOf(policy)}].maxAllowed`,
          message: `container ${name} needs ${needed} of ${resource} by the recommender's uncapped target, and maxAllowed of VPA ${vpa.name} is ${allowed}, so it may be ${HARM[resource]}`,
          fix: `raise maxAllowed.${resource} towards ${needed}, or make the container need less`,
        },
      ];
    });
  });
}

/** Finds recommendations for containers that no longer exist. If no pod was read, `mayBeInjected` excuses sidecars. */
export function goneContainers(
  vpa: Vpa,
  template: Manifest,
  pods: readonly Manifest[],
  mayBeInjected: (name: string) => boolean,
): Fixable[] {
  const present = new Set([template, ...pods].flatMap(containerNamesOf));
  return vpa.recommendations.flatMap(({ containerName: name }): Fixable[] => {
    if (!name || present.has(name) || policyFor(vpa, name).mode === 'Off') return [];
    if (pods.length === 0 && (mayBeInjected(name) || policyFor(vpa, name).containerName === name)) return [];
    const absence =
      pods.length > 0 ? 'neither the template nor any pod has' : 'the template lacks; unless a webhook injects it';
    return [
      {
        code: 'container-gone',
        field: RECOMMENDATIONS,
        message: `VPA ${vpa.name} has a recommendation for container ${name}, which ${absence}, ${pods.length > 0 ? 'and that' : 'it'} takes a share of the recommender's minimum for the pod`,
        fix: 'it goes when its history expires; to start afresh, delete the VPA and its checkpoints, and create it again',
      },
    ];
  });
}
