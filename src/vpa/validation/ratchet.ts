import type { Gate } from '../gates.ts';
import { POLICY_RULES, SPEC_RULES } from './rules.ts';
import { celAnyPolicy, containerPoliciesOf, isSet, type Policy, type Rule, type Spec } from './spec.ts';

// If a stored VPA uses a gated field, the feature gate counts as on for it, so that disabling the gate does not block
// updates. A VPA uses a gated field if it breaks the gate's rule, but `spec.startupBoost` counts only if it has `cpu`.

const specTests = (gate: Gate): readonly Pick<Rule<Spec>, 'broken' | 'cel'>[] =>
  gate === 'CPUStartupBoost' ? [isSet('startupBoost.cpu')] : SPEC_RULES.filter((rule) => rule.gate === gate);
const policyTests = (gate: Gate): Rule<Policy>[] => POLICY_RULES.filter((rule) => rule.gate === gate);

export function usesGate(spec: Spec, gate: Gate): boolean {
  return (
    specTests(gate).some(({ broken }) => broken(spec, new Set())) ||
    policyTests(gate).some(({ broken }) => containerPoliciesOf(spec).some((policy) => broken(policy, new Set())))
  );
}

export function celUsesGate(self: string, gate: Gate): string {
  const tests = (rules: readonly Pick<Rule<never>, 'cel'>[], node: string): string[] =>
    rules.flatMap(({ cel }) => (cel === 'schema' ? [] : [cel(node, undefined)]));
  const inPolicy = tests(policyTests(gate), 'o').join(' || ');
  const all = [...tests(specTests(gate), self), ...(inPolicy ? [celAnyPolicy(self, 'o', inPolicy)] : [])];
  return `(${all.join(' || ')})`;
}
