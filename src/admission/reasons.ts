import { RESOURCES } from '../kube/resources.ts';
import type { PolicyFault } from '../vpa/policy/annotations.ts';
import { describeOrigin, LEVELS } from '../vpa/policy/policy.ts';
import { appliedPolicies, isResized, type Sizing } from '../vpa/sizing/size.ts';

// A sizing's reasons, as the code for the log and as English for warnings.

export function reasonOf(sizing: Sizing): string {
  if (sizing.repairs.length > 0) return 'repaired';
  if (isResized(sizing)) return sizing.containers.some(({ boosted }) => boosted) ? 'boosted' : 'recommended';
  const exemptions = sizing.containers.flatMap(({ cpu, memory }) => [cpu.exemption, memory.exemption]);
  if (appliedPolicies(sizing).length > 0) return 'guarded';
  if (exemptions.includes(undefined)) return 'already-sized';
  return exemptions.includes('no-recommendation') ? 'no-recommendation' : 'not-controlled';
}

/** Warns of each `remove` rule that could not apply. There is no warning for a Guaranteed pod, as that is intended. */
export function describeKeptLimits({ containers }: Sizing): string[] {
  return containers.flatMap((container) =>
    RESOURCES.flatMap((resource) => {
      const { policy, setAside, result } = container[resource];
      return policy && setAside === 'limit-needed' && result.limit
        ? [
            `container ${container.name} keeps a ${resource} limit despite ${describeOrigin(policy)}: a LimitRange or a ResourceQuota needs one, or this is a resize, so it acts as proportional`,
          ]
        : [];
    }),
  );
}

export function describeFault({ holder, annotation, message }: PolicyFault): string {
  return `ignored ${annotation} on ${LEVELS[holder]}: ${message}`;
}
