import { groupsOf } from '../../kube/groups.ts';
import { check, tryParse } from '../../kube/schema.ts';
import { GATES, type Gates } from '../gates.ts';
import { policyAnnotationsOf, readPolicies } from '../policy/annotations.ts';
import type { PolicyName } from '../policy/keys.ts';
import { usesGate } from './ratchet.ts';
import { POLICY_RULES, SPEC_RULES } from './rules.ts';
import { containerPoliciesOf, type Rule, submittedVpa } from './spec.ts';

export const POLICIES_PATH = 'spec.resourcePolicy.containerPolicies';

export interface Violation {
  readonly field: string;
  readonly kind: Rule<unknown>['kind'];
  readonly message: string;
}

export interface Validation {
  readonly denials: readonly Violation[];
  readonly warnings: readonly Violation[];
  readonly hasUpdatePolicy: boolean;
}

/** Validates a VPA that is being created, or one that is replacing `stored`. */
export function validateVpa(
  vpa: unknown,
  stored: unknown,
  gates: Gates,
  locked: readonly PolicyName[] = [],
): Validation {
  const parsed = check(submittedVpa, vpa);
  if ('faults' in parsed) {
    const denials = parsed.faults.map((fault): Violation => ({ ...fault, kind: 'Invalid' }));
    return { denials, warnings: [], hasUpdatePolicy: true };
  }
  const spec = parsed.value.spec ?? {};
  const old = tryParse(submittedVpa, stored)?.spec;
  const open = new Set(GATES.filter((gate) => gates.has(gate) || (old && usesGate(old, gate))));
  const controlled = new Set(containerPoliciesOf(old).flatMap((policy) => policy.controlledResources ?? []));

  const violations = [
    ...ofAnnotations(vpa, stored, locked),
    ...apply(SPEC_RULES, spec, 'spec', controlled, open),
    ...containerPoliciesOf(spec).flatMap((policy, index) =>
      apply(POLICY_RULES, policy, `${POLICIES_PATH}[${index}]`, controlled, open),
    ),
  ];
  return {
    denials: oneForEachField(violations.filter(({ kind }) => kind !== 'Warning')),
    warnings: violations.filter(({ kind }) => kind === 'Warning'),
    hasUpdatePolicy: spec.updatePolicy !== undefined,
  };
}

/** A bad annotation that the stored VPA already has only warns, so that it does not block updates. */
function ofAnnotations(vpa: unknown, stored: unknown, locked: readonly PolicyName[]): Violation[] {
  const [now, before] = [policyAnnotationsOf(vpa), policyAnnotationsOf(stored)];
  return readPolicies(now, 'vpa', locked).faults.map(({ code, annotation, message }) => ({
    field: `metadata.annotations[${annotation}]`,
    kind: code === 'bad-value' && now.get(annotation) !== before.get(annotation) ? 'Invalid' : 'Warning',
    message,
  }));
}

function oneForEachField(violations: readonly Violation[]): Violation[] {
  const groups = groupsOf(violations, ({ field }) => field);
  return groups.map((group) => ({ ...group[0], message: group.map(({ message }) => message).join(', and ') }));
}

function apply<Node>(
  rules: readonly Rule<Node>[],
  node: Node,
  path: string,
  controlled: ReadonlySet<string>,
  open: Gates,
): Violation[] {
  // If a field's gate is off, report only that. A gate's rule comes before the field's other rules.
  const closed: string[] = [];
  return rules.flatMap(({ field, kind, message, gate, broken }) => {
    if ((gate && open.has(gate)) || closed.some((prefix) => field.startsWith(prefix))) return [];
    const result = broken(node, controlled);
    if (result === false) return [];
    if (gate) closed.push(field);
    return (result === true ? [{}] : result).map(({ key, hint }) => ({
      field: `${path}.${field.replace('*', () => String(key))}`,
      kind,
      message: hint ? `${message}: ${hint}` : message,
    }));
  });
}
