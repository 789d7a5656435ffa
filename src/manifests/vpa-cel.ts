import type { Gates } from '../vpa/gates.ts';
import type { Rule } from '../vpa/validation/spec.ts';

/** A rule that the CRD's own schema leaves to CEL. */
export type CelRule = Pick<Rule<never>, 'field' | 'message' | 'kind' | 'gate'> & {
  readonly cel: Exclude<Rule<never>['cel'], 'schema'>;
};

export function celRules(rules: readonly Rule<never>[], gates: Gates, kind: 'denials' | 'warnings'): CelRule[] {
  return rules.flatMap(({ cel, ...rule }) => {
    const wanted = (rule.kind === 'Warning') === (kind === 'warnings') && !(rule.gate && gates.has(rule.gate));
    return wanted && cel !== 'schema' ? [{ ...rule, cel }] : [];
  });
}

/** A rule's message. The field's `[*]` is dropped, because CEL does not fill in the index. */
export function describeRule({ field, message }: CelRule): string {
  return `${field.replace('[*]', '')}: ${field.includes('[*]') ? 'each ' : ''}${message}`;
}
