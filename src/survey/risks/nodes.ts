import * as z from 'zod/mini';
import type { ObjectReader } from '../../cluster/readers/object-reader.ts';
import type { Pod } from '../../kube/pod.ts';
import { quotaUse } from '../../kube/quota-use.ts';
import { type PerResource, perResource, type ResourceList, resourceList } from '../../kube/resources.ts';
import { optional, stringMap, tryParse } from '../../kube/schema.ts';
import { type Labels, matches, selectorOf } from '../../kube/selector.ts';
import { fieldAt } from '../../kube/template.ts';

const text = optional(z.string());
const taint = z.object({ key: text, value: text, effect: text, operator: text });
type Taint = z.infer<typeof taint>;

const node = z.object({
  metadata: z.object({ name: z.string(), labels: optional(stringMap) }),
  spec: optional(z.object({ taints: optional(z.array(taint)) })),
  status: z.object({ allocatable: resourceList }),
});

export interface Node {
  readonly name: string;
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  readonly allocatable: ResourceList;
}

export function nodesIn(reader: ObjectReader): Node[] {
  const nodes = reader.all('', '', 'Node').flatMap((object) => tryParse(node, object) ?? []);
  return nodes.map(({ metadata, spec, status }) => {
    // Kubernetes' own taints, such as that of a cordon, are temporary, so they are ignored.
    const taints = (spec?.taints ?? []).filter(
      ({ key, effect }) => effect !== 'PreferNoSchedule' && !key?.startsWith('node.kubernetes.io/'),
    );
    return { name: metadata.name, labels: metadata.labels ?? new Map(), taints, allocatable: status.allocatable };
  });
}

const requirement = z
  .object({
    key: z.string(),
    operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist', 'Gt', 'Lt']),
    values: z._default(z.array(z.string()), []),
  })
  .check(z.refine(({ operator, values }) => !/^[GL]t$/.test(operator) || values.every((each) => /^-?\d+$/.test(each))));
const requirements = z._default(z.array(requirement), []);
const terms = z.object({
  nodeSelectorTerms: z.array(z.object({ matchExpressions: requirements, matchFields: requirements })),
});
const placement = z.object({
  nodeSelector: optional(stringMap),
  tolerations: optional(z.array(taint)),
  nodeName: text,
});

/** Tests a node against a required node affinity. An absent or malformed affinity allows every node. */
export function satisfiesTerms(required: unknown): (node: Node) => boolean {
  const anyOf = terms.safeParse(required).data?.nodeSelectorTerms;
  return ({ name, labels }) =>
    anyOf?.some(
      ({ matchExpressions, matchFields }) =>
        matches(matchExpressions, labels) && matches(matchFields, new Map([['metadata.name', name]])),
    ) ?? true;
}

/** The nodes that a pod's nodeName, nodeSelector, required node affinity and tolerations allow. */
export function eligibleNodes(nodes: readonly Node[], { rawSpec }: Pod): readonly Node[] {
  const { nodeSelector, tolerations = [], nodeName } = tryParse(placement, rawSpec) ?? {};
  const selector = selectorOf(nodeSelector);
  const hasAffinity = satisfiesTerms(
    fieldAt(rawSpec, 'affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution'),
  );
  return nodes.filter(
    (node) =>
      (nodeName || node.name) === node.name &&
      matches(selector, node.labels) &&
      hasAffinity(node) &&
      node.taints.every((each) => tolerations.some((toleration) => tolerates(toleration, each))),
  );
}

function tolerates({ key, value = '', effect, operator }: Taint, taint: Taint): boolean {
  const sameValue = operator === 'Exists' || value === (taint.value ?? '');
  return (!key || key === taint.key) && (!effect || effect === taint.effect) && sameValue;
}

/** What the scheduler sets aside for a pod, in billionths: init containers, sidecars and overhead included. */
export function requestsOf(pod: Pod): PerResource<bigint> {
  return perResource((resource) => quotaUse(pod, resource, 'request'));
}
