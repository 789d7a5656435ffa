import type { Manifest } from '../../kube/manifest.ts';
import type { Pod } from '../../kube/pod.ts';
import { RESOURCES, type Resource, readable } from '../../kube/resources.ts';
import { POLICY_PREFIX } from '../../vpa/policy/annotations.ts';
import { POLICIES_PATH } from '../../vpa/validation/validate.ts';
import { type ContainerPolicy, controls, keepsLimits, policyFor, type Vpa } from '../../vpa/vpa.ts';
import type { Fixable } from '../finding.ts';

/** Finds settings of the `*` policy that a container loses by having its own policy. The two are never merged. */
export function hiddenPolicies(vpa: Vpa, { containers }: Pod): Fixable[] {
  const star = vpa.policies.findLast(({ containerName }) => containerName === '*');
  return containers.flatMap(({ name }): Fixable[] => {
    const own = policyFor(vpa, name);
    // A `*` that is Off is the usual way to size only the containers that are named.
    const lost = star && own !== star && star.mode !== 'Off' && own.mode !== 'Off' ? lostFrom(star, own) : [];
    if (lost.length === 0) return [];
    const message = `container ${name} has a policy of its own in VPA ${vpa.name}, which replaces the "*" policy whole, so it lacks ${lost.join(' and ')}`;
    const field = `${POLICIES_PATH}[${vpa.policies.indexOf(own)}]`;
    return [{ code: 'policy-hidden', field, message, fix: `repeat in the policy of ${name} what is meant for it too` }];
  });
}

function lostFrom(star: ContainerPolicy, own: ContainerPolicy): string[] {
  const bounds = (['minAllowed', 'maxAllowed'] as const).flatMap((bound) =>
    RESOURCES.flatMap((resource) => {
      const amount = controls(own, resource) && !own[bound]?.[resource] && star[bound]?.[resource];
      return amount ? `${bound}.${resource}: ${readable(amount, resource)}` : [];
    }),
  );
  const narrows = !own.controlledResources && RESOURCES.some((resource) => !controls(star, resource));
  return [
    ...bounds,
    ...(keepsLimits(star) && !own.controlledValues ? ['controlledValues: RequestsOnly'] : []),
    ...(narrows ? [`controlledResources: [${star.controlledResources?.join(', ')}]`] : []),
    ...(star.startupBoost?.cpu && !own.startupBoost ? ['its startupBoost'] : []),
  ];
}

const OF_A_RESOURCE = /^(cpu|memory)-(limit|request)(?:\.(.+))?$/;

/** The limit and request annotations, on a VPA or its workload, that the VPA's container policies make useless. */
export function rulesWithoutEffect(vpa: Vpa, workload: Manifest, { containers }: Pod): Fixable[] {
  const holders = [
    { annotations: [...vpa.annotations], isVpa: true },
    { annotations: Object.entries(workload.metadata.annotations ?? {}), isVpa: false },
  ];
  return holders.flatMap(({ annotations, isVpa }) =>
    annotations.flatMap(([key, text]): Fixable[] => {
      const [, resource, side, only] =
        (key.startsWith(POLICY_PREFIX) && OF_A_RESOURCE.exec(key.slice(POLICY_PREFIX.length))) || [];
      const policies = containers
        .filter(({ name }) => resource && name === (only ?? name))
        .map(({ name }) => policyFor(vpa, name));
      const obstacles = policies.map((policy) => obstacleIn(policy, resource as Resource, side === 'limit'));
      const [obstacle] = obstacles;
      if (!obstacle || obstacles.includes(undefined)) return [];
      const message = `${key}: ${text} on ${isVpa ? '' : 'the target of '}VPA ${vpa.name} does nothing, because ${obstacle.why}`;
      const field = isVpa ? `metadata.annotations[${key}]` : POLICIES_PATH;
      return [{ code: 'policy-without-effect', field, message, fix: `${obstacle.fix}, or remove the annotation` }];
    }),
  );
}

function obstacleIn(
  policy: ContainerPolicy,
  resource: Resource,
  isOfLimit: boolean,
): { why: string; fix: string } | undefined {
  if (policy.mode === 'Off') return { why: "the container's policy has mode Off", fix: 'set that mode to Auto' };
  if (!controls(policy, resource))
    return { why: `${resource} is not in controlledResources`, fix: `add ${resource} there` };
  return isOfLimit && keepsLimits(policy)
    ? { why: 'controlledValues is RequestsOnly, under which no limit changes', fix: 'set it to RequestsAndLimits' }
    : undefined;
}
