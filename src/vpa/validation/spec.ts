import * as z from 'zod/mini';
import { listOf, mapOf, optional } from '../../kube/schema.ts';
import { fieldAt } from '../../kube/template.ts';
import type { Gate } from '../gates.ts';

// A mutating webhook runs before the CRD's schema, so this checks only the types. The rules check the values.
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

export function containerPoliciesOf(vpaSpec: Spec | undefined): readonly Policy[] {
  return vpaSpec?.resourcePolicy?.containerPolicies ?? [];
}

/** `containerPoliciesOf` in CEL. `self` is an expression for the spec. */
export function celPoliciesOf(self: string): string {
  return `${self}.?resourcePolicy.?containerPolicies.orValue([])`;
}

/** CEL for whether any policy, named `variable`, passes `test`. Optional paths would exceed a CRD's cost estimate. */
export function celAnyPolicy(self: string, variable: string, test: string): string {
  const policies = `${self}.resourcePolicy.containerPolicies`;
  return `has(${self}.resourcePolicy) && has(${policies}) && ${policies}.exists(${variable}, ${test})`;
}

/** One validation rule, in TypeScript and in CEL side by side. `Node` is a spec or a container policy. */
export interface Rule<Node> {
  /** The path below the node. `[*]` stands for an index or a key, which each `RuleMatch` supplies. */
  readonly field: string;
  readonly message: string;
  /** The `reason` of a Status cause, or `Warning`. */
  readonly kind: 'Required' | 'Invalid' | 'NotSupported' | 'Forbidden' | 'TooMany' | 'Warning';
  /** The rule is skipped while this feature gate is on, or if the stored VPA already uses the gate's fields. */
  readonly gate?: Gate;
  /** True, or a match for each bad item, if the rule is broken. `storedResources`: the old `controlledResources`. */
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

type FieldTest = Pick<Rule<unknown>, 'field' | 'broken'> & { readonly cel: (self: string) => string };

/** CEL for a field that may be absent at any depth: `self.?updatePolicy.?updateMode`. */
const celOptional = (self: string, field: string): string => [self, ...field.split('.')].join('.?');

export const isSet = (field: string): FieldTest => ({
  field,
  broken: (node) => fieldAt(node, field) !== undefined,
  cel: (self) => (field.includes('.') ? `${celOptional(self, field)}.hasValue()` : `has(${self}.${field})`),
});

export const equals = (field: string, value: string): FieldTest => ({
  field,
  broken: (node) => (fieldAt(node, field) ?? '') === value,
  cel: (self) => `${celOptional(self, field)}.orValue('') == '${value}'`,
});
