import { type Violation, validateVpa } from '../vpa/validation/validate.ts';
import { isEnforcing, type SizingOptions, VPA_GROUP, VPA_KIND } from '../vpa/vpa.ts';
import type { AdmissionRequest } from './review.ts';
import type { Verdict } from './verdict.ts';

const DEFAULT_UPDATE_POLICY = { op: 'add', path: '/spec/updatePolicy', value: { updateMode: 'Recreate' } } as const;

// Keeps the response for a VPA with very many violations within Lambda's response size limit.
const MAX_LISTED = 500;

function describeViolation({ field, message }: Violation): string {
  return `${field}: ${message}`;
}

/** Validates a VPA and gives it the default update mode. It reads nothing from the cluster. */
export function admitVpa({ name: vpa = '', object, oldObject }: AdmissionRequest, options: SizingOptions): Verdict {
  const validation = validateVpa(object, oldObject, options.gates, options.lockedPolicies);
  const warnings = validation.warnings.slice(0, MAX_LISTED).map(describeViolation);
  const denials = validation.denials.slice(0, MAX_LISTED);
  if (!isEnforcing(options)) {
    const wouldDeny = denials.map((denial) => `would be denied: ${describeViolation(denial)}`);
    return {
      subject: 'VPA',
      outcome: 'allowed',
      reason: denials.length > 0 ? 'invalid' : 'valid',
      vpa,
      warnings: [...wouldDeny, ...warnings],
    };
  }
  if (denials.length === 0) {
    const patch = validation.hasUpdatePolicy ? [] : [DEFAULT_UPDATE_POLICY];
    return { subject: 'VPA', outcome: 'allowed', reason: 'valid', vpa, patch, warnings };
  }

  const message = denials.map(describeViolation).join('; ');
  const causes = denials.map(({ field, kind, message }) => ({ reason: `FieldValue${kind}`, field, message }));
  const denial = {
    status: 'Failure',
    code: 422,
    reason: 'Invalid',
    message: `${VPA_KIND}.${VPA_GROUP} "${vpa}" is invalid: ${message}`,
    details: { group: VPA_GROUP, kind: VPA_KIND, name: vpa, causes },
  };
  return { subject: 'VPA', outcome: 'denied', reason: 'invalid', message, vpa, denial, warnings };
}
