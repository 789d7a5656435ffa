import type { Decision, Matched } from '../admission/decide.ts';
import { sizeMapEdits } from '../admission/pod-patch.ts';
import { mayFixHeap } from '../kube/heap.ts';
import { builtInOwner, type OwnerRef } from '../kube/owner.ts';
import { type Pod, rawContainer } from '../kube/pod.ts';
import { nanosOf } from '../kube/quantity.ts';
import { isZero, RESOURCES, type Resource, SIDES } from '../kube/resources.ts';
import { MAX_ANNOTATION_CHARACTERS } from '../manifests/mutation-policy.ts';
import type { PreparedSizing, PreparedSizings } from '../manifests/sizing-table.ts';
import { applySizing } from '../vpa/annotations/annotations.ts';
import { RECORD_ANNOTATION, sizeLines } from '../vpa/annotations/record.ts';
import { FREEZE_ANNOTATION, MODE_ANNOTATION } from '../vpa/policy/annotations.ts';
import { currentOrNextFreeze } from '../vpa/policy/freeze.ts';
import { POLICY_KEYS, POLICY_NAMES, type PolicyKey, policyKeyOf } from '../vpa/policy/keys.ts';
import { keysInForce } from '../vpa/policy/resolve.ts';
import { appliedPolicies } from '../vpa/sizing/size.ts';

export function tableKeyOf({ apiVersion, kind, name }: OwnerRef): string {
  return `${apiVersion}/${kind}/${name}`;
}

/** False for a CronJob, whose pods name only their Job, and for a custom kind, which may create pods in any way. */
export function isNamedByItsPods(ref: OwnerRef): boolean {
  return builtInOwner(ref) !== undefined && ref.kind !== 'CronJob';
}

/** Why the mutation policy must leave a decision to the webhook. Undefined if the policy can apply it. */
export function whyWithheld(decision: Decision): string | undefined {
  if (decision.kind === 'skipped') return 'no VPA applies';
  const { namespaceLimits, chain, sizing, sized } = decision;
  const byKey = whyKeysNeedWebhook(decision);
  if (byKey) return byKey;
  if (isNearFreeze(decision)) return 'a freeze is in force or less than a week ahead, and CEL has no clock';
  if (decision.raises.length > 0)
    return 'a request was raised, and its learning period will end with no change in the cluster';
  if (mayFixAHeap(sized)) return 'it may fix its heap, which its sizes do not show';
  if (!chain.links.every(({ ref }) => isNamedByItsPods(ref)))
    return 'its target cannot be told from the name of its owner';
  if (namespaceLimits.quotas.length > 0) return 'the namespace has a ResourceQuota, whose use changes with every pod';
  // The API server does not reinvoke a webhook that it skipped, so a sidecar that is injected later could break the max.
  if (namespaceLimits.limitRanges.some(({ type }) => type === 'Pod'))
    return 'the namespace has a LimitRange on whole pods';
  if (
    sizing.containers.some((each) =>
      RESOURCES.some((resource) => each[resource].result.limit && !each[resource].original.limit),
    )
  )
    return 'a limit rule gives it a limit that it did not have';
  const grows = (resource: Resource): boolean =>
    sizing.containers.some(
      ({ [resource]: { original, result } }) => nanosOf(result.request) > nanosOf(original.request),
    );
  if (RESOURCES.some((each) => !isZero(sized.podLevel[each]) && grows(each)))
    return 'it would use more of its pod-level resources';
  return undefined;
}

function whyKeysNeedWebhook({ policies, sizing }: Matched): string | undefined {
  const inForce = keysInForce(policies).map(([, origin]) => origin);
  const origins = { set: inForce, applied: appliedPolicies(sizing) };
  return POLICY_NAMES.flatMap((name) => {
    const { webhookOnly }: PolicyKey = POLICY_KEYS[name];
    return webhookOnly && origins[webhookOnly.when].some(({ key }) => key === policyKeyOf(name))
      ? [webhookOnly.why]
      : [];
  })[0];
}

/** An entry stays in force while sync is down, so it is withdrawn long before a freeze begins. */
const FREEZE_NOTICE_MS = 7 * 86_400_000;

function isNearFreeze({ policies, now }: Matched): boolean {
  return (currentOrNextFreeze(policies, now)?.from ?? Infinity) < now + FREEZE_NOTICE_MS;
}

function mayFixAHeap(pod: Pod): boolean {
  return pod.containers.some((_, index) => mayFixHeap(rawContainer(pod, index)));
}

/** Turns the decision on a pod template into an entry of the SizingTable. */
export function prepareSizing(pod: Pod, { chain, vpa, sizing, namespaceAnnotations }: Matched): PreparedSizing {
  const namespaceFreeze = namespaceAnnotations.get(FREEZE_ANNOTATION);
  const sized = applySizing({ ...pod, annotations: undefined, controller: undefined }, vpa.name, sizing);
  const { [RECORD_ANNOTATION]: record = '', ...annotations } = Object.fromEntries(sized.annotations ?? []);
  return {
    original: sizeLines(pod).join(';'),
    labels: (chain.links.at(-1)?.owner.selector ?? []).map(({ key, operator, values }) => ({
      key,
      values,
      present: operator === 'In' || operator === 'Exists',
    })),
    sizes: pod.containers.flatMap((before, container) =>
      SIDES.flatMap((side) =>
        sizeMapEdits(before, sized.containers[container] ?? before, side).map(([resource, value = '']) => ({
          container,
          side: `${side}s`,
          resource,
          value,
        })),
      ),
    ),
    annotations,
    record: record.slice('{"owner":"'.length),
    ...(namespaceFreeze && { namespaceFreeze }),
  };
}

/** The entry that the mutation policy would apply to a pod. It mirrors the CEL in src/manifests/mutation-policy.ts. */
export function preparedSizingFor(answers: PreparedSizings, pod: Pod): PreparedSizing | undefined {
  const { controller, labels, annotations = new Map<string, string>() } = pod;
  if (!controller || annotations.has(RECORD_ANNOTATION) || annotations.has(MODE_ANNOTATION)) return undefined;
  if ([...annotations].flat().join('').length > MAX_ANNOTATION_CHARACTERS || mayFixAHeap(pod)) return undefined;

  const suffix = `-${labels.get('pod-template-hash') ?? ''}`;
  const ofDeployment = controller.kind === 'ReplicaSet' && controller.name.endsWith(suffix);
  const deployment = { ...controller, kind: 'Deployment', name: controller.name.slice(0, -suffix.length) };
  const answer = answers[tableKeyOf(controller)] ?? (ofDeployment ? answers[tableKeyOf(deployment)] : undefined);
  const labelled = answer?.labels.every(({ key, values, present }) => {
    const value = labels.get(key);
    return present === (value !== undefined && (values.length === 0 || values.includes(value)));
  });
  return labelled && answer?.original === sizeLines(pod).join(';') ? answer : undefined;
}
