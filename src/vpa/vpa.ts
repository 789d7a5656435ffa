import * as z from 'zod/mini';
import { MalformedError } from '../errors.ts';
import { nanosOf, type Quantity } from '../kube/quantity.ts';
import { type Resource, type ResourceList, resourceList } from '../kube/resources.ts';
import { amount, lenient, optional, parse, time } from '../kube/schema.ts';
import type { Labels } from '../kube/selector.ts';
import type { Gates } from './gates.ts';
import { policyAnnotationsOf } from './policy/annotations.ts';
import type { Policies, PolicyName } from './policy/keys.ts';
import type { UpdaterIdentity } from './running/updater-user.ts';

export const VPA_API_VERSION = 'autoscaling.k8s.io/v1';
export const VPA_KIND = 'VerticalPodAutoscaler';
export const VPA_GROUP = 'autoscaling.k8s.io';
export const VPA_PLURAL = 'verticalpodautoscalers';

/** The updater evicts only while this Lease is fresh. */
export const LEASE_NAME = 'vpa-admission-controller';

export interface SizingOptions extends UpdaterIdentity {
  readonly gates: Gates;
  readonly maxCpuBoost?: Quantity;
  /** The installation's policy settings. */
  readonly policies?: Policies;
  readonly lockedPolicies?: readonly PolicyName[];
  /** Also match a VPA in update mode `Off`. It leaves new pods unchanged, but may have sized the running ones. */
  readonly matchesOffVpas?: boolean;
}

/** False for an installation in mode `preview` or `off`, which changes and refuses nothing. */
export function isEnforcing({ policies }: SizingOptions): boolean {
  return (policies?.mode ?? 'enforce') === 'enforce';
}

const startupBoost = optional(
  z.object({
    cpu: optional(
      z.object({
        type: optional(z.string()),
        factor: optional(z.int()),
        quantity: optional(amount),
        durationSeconds: optional(z.number()),
      }),
    ),
  }),
);

const containerPolicy = z.object({
  containerName: optional(z.string()),
  mode: optional(z.string()),
  minAllowed: optional(resourceList),
  maxAllowed: optional(resourceList),
  controlledResources: optional(z.array(z.string())),
  controlledValues: optional(z.string()),
  startupBoost,
});

const isNotNegative = ({ cpu, memory }: ResourceList): boolean => nanosOf(cpu) >= 0n && nanosOf(memory) >= 0n;
const amounts = optional(resourceList.check(z.refine(isNotNegative, 'a negative amount')));
const recommendation = z.object({
  containerName: optional(z.string()),
  target: amounts,
  lowerBound: amounts,
  upperBound: amounts,
});

const evictionRequirement = z.object({
  resources: optional(z.array(z.string())),
  changeRequirement: optional(z.string()),
});
const condition = z.object({ type: optional(z.string()), status: optional(z.string()), lastTransitionTime: time });

const vpa = z.object({
  metadata: optional(z.object({ creationTimestamp: lenient(time) })),
  spec: z.object({
    updatePolicy: optional(
      z.object({
        updateMode: optional(z.string()),
        minReplicas: optional(z.number()),
        evictionRequirements: optional(z.array(evictionRequirement)),
      }),
    ),
    resourcePolicy: optional(z.object({ containerPolicies: optional(z.array(containerPolicy)) })),
    startupBoost,
  }),
  status: optional(
    z.object({
      conditions: lenient(z.array(condition)),
      recommendation: optional(z.object({ containerRecommendations: optional(z.array(recommendation)) })),
    }),
  ),
});

export type StartupBoost = NonNullable<z.infer<typeof startupBoost>>;
export type ContainerPolicy = z.infer<typeof containerPolicy>;
export type EvictionRequirement = z.infer<typeof evictionRequirement>;
export type Recommendation = z.infer<typeof recommendation>;

/** The fields of a VerticalPodAutoscaler that sizing reads. */
export interface Vpa {
  readonly name: string;
  readonly mode: string;
  readonly minReplicas?: number;
  readonly evictionRequirements: readonly EvictionRequirement[];
  /** The later of the VPA's creation and the time when `RecommendationProvided` last became true. */
  readonly learningSince?: number;
  /** Only the `vpa-webhook.io/` annotations, which hold policies. */
  readonly annotations: Labels;
  readonly policies: readonly ContainerPolicy[];
  readonly startupBoost?: StartupBoost;
  readonly recommendations: readonly Recommendation[];
}

/** Returns an error instead of throwing it, so that one malformed VPA does not block the others in its namespace. */
export function parseVpa(name: string, json: unknown): Vpa | MalformedError {
  try {
    const { metadata, spec, status } = parse(vpa, json, `VPA ${name}`);
    const provided = status?.conditions?.find(
      (each) => each.type === 'RecommendationProvided' && each.status === 'True',
    );
    const times = [metadata?.creationTimestamp, provided?.lastTransitionTime].filter((each) => each !== undefined);
    return {
      name,
      annotations: policyAnnotationsOf(json),
      mode: spec.updatePolicy?.updateMode ?? 'Recreate',
      minReplicas: spec.updatePolicy?.minReplicas,
      evictionRequirements: spec.updatePolicy?.evictionRequirements ?? [],
      learningSince: times.length > 0 ? Math.max(...times) : undefined,
      policies: spec.resourcePolicy?.containerPolicies ?? [],
      startupBoost: spec.startupBoost,
      recommendations: status?.recommendation?.containerRecommendations ?? [],
    };
  } catch (error) {
    if (error instanceof MalformedError) return error;
    throw error;
  }
}

/** The first policy with the container's name, else the last for `*`. The two are never merged. */
export function policyFor({ policies }: Vpa, container: string): ContainerPolicy {
  return (
    policies.find(({ containerName }) => containerName === container) ??
    policies.findLast(({ containerName }) => containerName === '*') ??
    {}
  );
}

export function hasBoost({ startupBoost, policies }: Vpa): boolean {
  return startupBoost !== undefined || policies.some((policy) => policy.startupBoost);
}

export function recommendationFor({ recommendations }: Vpa, container: string): Recommendation | undefined {
  return recommendations.find(({ containerName }) => containerName === container);
}

export function controls(policy: ContainerPolicy, resource: Resource): boolean {
  return policy.mode !== 'Off' && (policy.controlledResources?.includes(resource) ?? true);
}

export function keepsLimits(policy: ContainerPolicy): boolean {
  return policy.controlledValues === 'RequestsOnly';
}

export function isVpa({ apiVersion, kind }: { readonly apiVersion: string; readonly kind: string }): boolean {
  return kind === VPA_KIND && apiVersion.startsWith(`${VPA_GROUP}/`);
}
