import type { Gate } from '../gates.ts';
import { POLICY_RULES, SPEC_RULES } from './rules.ts';
import { celAnyPolicy, containerPoliciesOf, type Rule, type Spec } from './spec.ts';

// A stored VPA that uses a gate's fields keeps that gate, so that turning it off does not freeze the VPA.
// Using a field is breaking the rule that guards it, except that the spec's own boost counts only if it has cpu.

const specRules = (gate: Gate): Rule<Spec>[] =>
  gate === 'CPUStartupBoost'
    ? SPEC_RULES.filter((rule) => rule.gate === gate).map((rule) => ({
        ...rule,
        broken: ({ startupBoost }) => startupBoost?.cpu !== undefined,
        cel: (self) => `${self}.?startupBoost.?cpu.hasValue()`,
      }))
    : SPEC_RULES.filter((rule) => rule.gate === gate);

export function usesGate(spec: Spec, gate: Gate): boolean {
  return (
    specRules(gate).some((rule) => rule.broken(spec, new Set())) ||
    POLICY_RULES.some(
      (rule) => rule.gate === gate && containerPoliciesOf(spec).some((policy) => rule.broken(policy, new Set())),
    )
  );
}

export function celUsesGate(self: string, gate: Gate): string {
  const tests = (rules: readonly Pick<Rule<never>, 'gate' | 'cel'>[], node: string): string[] =>
    rules.flatMap(({ gate: own, cel }) => (own === gate && cel !== 'schema' ? [cel(node, undefined)] : []));
  const inPolicy = tests(POLICY_RULES, 'o').join(' || ');
  const all = [...tests(specRules(gate), self), ...(inPolicy ? [celAnyPolicy(self, 'o', inPolicy)] : [])];
  return `(${all.join(' || ')})`;
}
