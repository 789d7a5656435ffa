import type { V1Validation } from '@kubernetes/client-node';
import type { Manifest } from '../kube/manifest.ts';
import type { Gates } from '../vpa/gates.ts';
import { celUsesGate } from '../vpa/validation/ratchet.ts';
import { POLICY_RULES, SPEC_RULES } from '../vpa/validation/rules.ts';
import { celAnyPolicy, celPoliciesOf } from '../vpa/validation/spec.ts';
import { POLICIES_PATH } from '../vpa/validation/validate.ts';
import { VPA_GROUP, VPA_PLURAL } from '../vpa/vpa.ts';
import { ADMISSION_API, metadata, VALIDATION_POLICY, WARNING_POLICY } from './names.ts';
import { type CelRule, celRules, describeRule } from './vpa-cel.ts';
import { ruleFor } from './webhook.ts';

const STORED_POLICIES = `(oldObject == null ? [] : ${celPoliciesOf('oldObject.spec')})`;

/** The CEL for a rule. A feature gate's rule also passes for a VPA whose stored spec already uses the feature. */
function holds({ gate }: CelRule, broken: string): string {
  return gate ? `!(${broken}) || (oldObject != null && ${celUsesGate('oldObject.spec', gate)})` : `!(${broken})`;
}

// The policy uses no `variables`, because the API server does not type-check through them.
function validations(gates: Gates, kind: 'denials' | 'warnings'): V1Validation[] {
  const policies = celPoliciesOf('object.spec');
  return [
    ...celRules(SPEC_RULES, gates, kind).map((rule) => ({
      expression: holds(rule, rule.cel('object.spec', STORED_POLICIES)),
      message: `spec.${describeRule(rule)}`,
      reason: 'Invalid',
    })),
    ...celRules(POLICY_RULES, gates, kind).map((rule) => {
      const broken = rule.cel('p', STORED_POLICIES);
      const index = `string(${policies}.map(p, bool(${broken})).indexOf(true))`;
      return {
        expression: holds(rule, celAnyPolicy('object.spec', 'p', broken)),
        messageExpression: `'${POLICIES_PATH}[' + ${index} + ${JSON.stringify(`].${describeRule(rule)}`)}`,
        reason: 'Invalid',
      };
    }),
  ];
}

export function boundPolicy(name: string, spec: object, action: 'Deny' | 'Warn'): Manifest[] {
  const common = { apiVersion: `${ADMISSION_API}/v1`, kind: 'ValidatingAdmissionPolicy', metadata: metadata(name) };
  const binding = { policyName: name, validationActions: [action] };
  return [
    { ...common, spec },
    { ...common, kind: `${common.kind}Binding`, spec: binding },
  ];
}

/** One policy that denies and one that warns, with their bindings. */
export function validationPolicies(gates: Gates): Manifest[] {
  const specOf = (kind: 'denials' | 'warnings'): object => ({
    failurePolicy: kind === 'denials' ? 'Fail' : 'Ignore',
    matchConstraints: { resourceRules: [ruleFor(['CREATE', 'UPDATE'], VPA_PLURAL, VPA_GROUP)] },
    // Without this, a VPA that is older than a rule could not even have its labels or finalizers edited.
    matchConditions: [{ name: 'spec-is-new', expression: 'oldObject == null || object.spec != oldObject.spec' }],
    validations: validations(gates, kind),
  });
  return [
    ...boundPolicy(VALIDATION_POLICY, specOf('denials'), 'Deny'),
    ...boundPolicy(WARNING_POLICY, specOf('warnings'), 'Warn'),
  ];
}
