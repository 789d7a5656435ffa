import type { V1ValidationRule } from '@kubernetes/client-node';
import type { Operation } from '../kube/json-patch.ts';
import type { Gates } from '../vpa/gates.ts';
import { MAX_QUANTITY_LENGTH } from '../vpa/validation/quantities.ts';
import { celUsesGate } from '../vpa/validation/ratchet.ts';
import { POLICY_RULES, SPEC_RULES } from '../vpa/validation/rules.ts';
import { celAnyPolicy } from '../vpa/validation/spec.ts';
import { type CelRule, celRules, describeRule } from './vpa-cel.ts';

const SPEC = '/spec/versions/0/schema/openAPIV3Schema/properties/spec';
const POLICIES = `${SPEC}/properties/resourcePolicy/properties/containerPolicies`;
const POLICY = `${POLICIES}/items`;
const BOOST_QUANTITY = 'properties/startupBoost/properties/cpu/properties/quantity';

// The API server rejects a CEL rule whose cost it cannot bound, so these fields get a maximum size.
const BOUNDS: readonly (readonly [path: string, value: number])[] = [
  [`${POLICIES}/maxItems`, 256],
  [`${POLICY}/properties/controlledResources/maxItems`, 16],
  ...['minAllowed', 'maxAllowed'].map((bound) => [`${POLICY}/properties/${bound}/maxProperties`, 16] as const),
  ...[
    `${SPEC}/${BOOST_QUANTITY}`,
    `${POLICY}/${BOOST_QUANTITY}`,
    `${POLICY}/properties/minAllowed/additionalProperties`,
    `${POLICY}/properties/maxAllowed/additionalProperties`,
    `${POLICY}/properties/oomBumpUpRatio`,
    `${POLICY}/properties/oomMinBumpUp`,
  ].map((quantity) => [`${quantity}/maxLength`, MAX_QUANTITY_LENGTH] as const),
];

function toRules(rule: CelRule, broken: string): V1ValidationRule[] {
  const report = {
    message: describeRule(rule),
    fieldPath: `.${rule.field.replace(/\[.*/, '')}`,
    reason: rule.kind === 'Required' || rule.kind === 'Forbidden' ? `FieldValue${rule.kind}` : 'FieldValueInvalid',
  };
  if (!rule.gate) return [{ rule: `!(${broken})`, ...report }];
  // One rule for creates and one for updates, because the cost of reading an optional oldSelf cannot be estimated.
  return [
    { rule: `oldSelf.hasValue() || !(${broken})`, optionalOldSelf: true, ...report },
    { rule: `!(${broken}) || ${celUsesGate('oldSelf', rule.gate)}`, ...report },
  ];
}

/** A JSON patch that adds the rules to the installed CRD. Applying it again replaces them. */
export function crdRulesPatch(gates: Gates): Operation[] {
  const policyRules = celRules(POLICY_RULES, gates, 'denials');
  const inPlace = (rule: CelRule): V1ValidationRule[] => toRules(rule, rule.cel('self', undefined));
  // A feature gate's rule needs oldSelf, which CEL does not offer inside a list, so the rule goes on `spec`.
  const aboveTheList = (rule: CelRule): V1ValidationRule[] =>
    toRules(
      { ...rule, field: 'resourcePolicy.containerPolicies', message: `${rule.field} ${rule.message}` },
      celAnyPolicy('self', 'p', rule.cel('p', undefined)),
    );
  const onSpec = [
    ...celRules(SPEC_RULES, gates, 'denials').flatMap(inPlace),
    ...policyRules.filter(({ gate }) => gate).flatMap(aboveTheList),
  ];
  const onPolicy = policyRules.filter(({ gate }) => !gate).flatMap(inPlace);
  return [
    { op: 'test', path: '/spec/versions/0/name', value: 'v1' },
    ...BOUNDS.map(([path, value]): Operation => ({ op: 'add', path, value })),
    { op: 'add', path: `${SPEC}/x-kubernetes-validations`, value: onSpec },
    { op: 'add', path: `${POLICY}/x-kubernetes-validations`, value: onPolicy },
  ];
}
