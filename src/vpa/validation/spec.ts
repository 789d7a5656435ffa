import * as z from 'zod/mini';
import { listOf, mapOf, optional } from '../../kube/schema.ts';
import type { Gate } from '../gates.ts';

// A mutating webhook runs before the CRD's schema, so these are only the types. The rules judge the values.
const YAML_BOOLEAN = 'must be a string: in YAML, put "Off" in quotes';
const text = optional(z.string({ error: ({ input }) => (input === false ? YAML_BOOLEAN : 'must be a string') }));
const integer = optional(z.number().check(z.refine(Number.isInteger, 'must be an integer')));
const quantity = z.union([z.string(), z.number()], 'must be a quantity');
const bounds = optional(mapOf(optional(quantity), 32));
const startupBoost = optional(
  z.object({ cpu: optional(z.object({ type: text, factor: integer, quantity: optional(quantity) })) }),
);

const policy = z.object({
  containerName: text,
  mode: text,
  controlledValues: text,
  controlledResources: optional(listOf(z.string(), 32)),
  minAllowed: bounds,
  maxAllowed: bounds,
  oomBumpUpRatio: optional(quantity),
  oomMinBumpUp: optional(quantity),
  memoryAggregationIntervalSeconds: integer,
  memoryAggregationIntervalCount: integer,
  startupBoost,
});

const spec = z.object({
  targetRef: optional(z.object({})),
  updatePolicy: optional(z.object({ updateMode: text, minReplicas: integer, evictAfterOOMSeconds: integer })),
  recommenders: optional(z.array(z.unknown())),
  resourcePolicy: optional(z.object({ containerPolicies: optional(listOf(policy)) })),
  startupBoost,
});

export const submittedVpa = z.object({ spec: optional(spec) });

/** A VPA's spec as it was submitted. */
export type Spec = z.infer<typeof spec>;
export type Policy = z.infer<typeof policy>;
export type RawQuantity = z.infer<typeof quantity>;

export function containerPoliciesOf(vpaSpec: Spec | undefined): readonly Policy[] {
  return vpaSpec?.resourcePolicy?.containerPolicies ?? [];
}

/** The same in CEL, for the spec that the expression `self` gives. */
export function celPoliciesOf(self: string): string {
  return `${self}.?resourcePolicy.?containerPolicies.orValue([])`;
}

/** Whether any policy, named `variable`, passes `test`. By plain paths, which keep a CRD's cost estimate in bounds. */
export function celAnyPolicy(self: string, variable: string, test: string): string {
  const policies = `${self}.resourcePolicy.containerPolicies`;
  return `has(${self}.resourcePolicy) && has(${policies}) && ${policies}.exists(${variable}, ${test})`;
}

/** One rule in both of its forms, so that neither can change alone. `Node` is a spec or a container policy. */
export interface Rule<Node> {
  /** Below the node. `[*]` stands for an index or a key, which a finding supplies. */
  readonly field: string;
  readonly message: string;
  /** The `reason` of a Status cause, or `Warning`. */
  readonly kind: 'Required' | 'Invalid' | 'NotSupported' | 'Forbidden' | 'TooMany' | 'Warning';
  /** The rule is lifted while this gate is on, and for a VPA that already uses the gate's fields. */
  readonly gate?: Gate;
  /** True, or one finding for each place, if the node breaks the rule. It is told what the stored VPA controls. */
  readonly broken: (node: Node, storedResources: ReadonlySet<string>) => boolean | readonly RuleMatch[];
  /**
   * The same test in CEL. `self` gives the node, and `oldPolicies` the stored object's container policies, where
   * CEL can see them. `schema` marks a rule that the CRD's own schema enforces before any CEL runs.
   */
  readonly cel: 'schema' | ((self: string, oldPolicies: string | undefined) => string);
}

export interface RuleMatch {
  readonly key?: string | number;
  readonly hint?: string;
}
