import * as z from 'zod/mini';
import { isLabelKey, isLabelValue } from './names.ts';
import { optional, stringMap } from './schema.ts';

export type Labels = ReadonlyMap<string, string>;

export interface Requirement {
  readonly key: string;
  readonly operator: 'In' | 'NotIn' | 'Exists' | 'DoesNotExist' | 'Gt' | 'Lt';
  readonly values: readonly string[];
}

/** Every requirement must hold, so an empty selector matches everything. */
export type Selector = readonly Requirement[];

export const setOperator = z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']);

/** A `LabelSelector` object. */
export const labelSelector: z.ZodMiniType<Selector> = z.pipe(
  z.object({
    matchLabels: optional(stringMap),
    matchExpressions: optional(
      z.array(z.object({ key: z.string(), operator: setOperator, values: optional(z.array(z.string())) })),
    ),
  }),
  z.transform(({ matchLabels, matchExpressions = [] }) => [
    ...selectorOf(matchLabels),
    ...matchExpressions.map(({ key, operator, values = [] }) => ({ key, operator, values })),
  ]),
);

export function selectorOf(labels: Labels | undefined): Selector {
  return [...(labels ?? [])].map(([key, value]) => ({ key, operator: 'In', values: [value] }));
}

const INTEGER = /^[+-]?\d{1,18}$/;

/** For each operator, whether a label's value matches, given that the label is present. */
const TESTS: Record<Requirement['operator'], (label: string, values: readonly string[]) => boolean> = {
  In: (label, values) => values.includes(label),
  NotIn: (label, values) => !values.includes(label),
  Exists: () => true,
  DoesNotExist: () => false,
  Gt: (label, values) => INTEGER.test(label) && values.every((bound) => BigInt(label) > BigInt(bound)),
  Lt: (label, values) => INTEGER.test(label) && values.every((bound) => BigInt(label) < BigInt(bound)),
};

export function matches(selector: Selector, labels: Labels): boolean {
  return selector.every(({ key, operator, values }) => {
    const label = labels.get(key);
    return label === undefined ? operator === 'NotIn' || operator === 'DoesNotExist' : TESTS[operator](label, values);
  });
}

const MAX_LENGTH = 4096;
const OPERATORS: Readonly<Record<string, Requirement['operator']>> = {
  '=': 'In',
  '==': 'In',
  '!=': 'NotIn',
  '>': 'Gt',
  '<': 'Lt',
  in: 'In',
  notin: 'NotIn',
};

/** Reads the text form, such as `app in (a, b),tier!=db,!canary`. Undefined if the text is not a selector. */
export function parseSelector(text: string): Selector | undefined {
  if (text.length > MAX_LENGTH) return undefined;
  if (text.trim() === '') return [];
  const requirements = text.split(/,(?![^()]*\))/).map((part) => parseRequirement(part.trim()));
  return requirements.every(isWellFormed) ? requirements : undefined;
}

function parseRequirement(text: string): Requirement {
  if (text.startsWith('!')) return { key: text.slice(1).trim(), operator: 'DoesNotExist', values: [] };
  const [, key, symbol, list] =
    /^([^\s=!<>]+)\s+(in|notin)\s*\(([^()]*)\)$/.exec(text) ?? /^([^\s=!<>]+)\s*(==?|!=|<|>)(.*)$/.exec(text) ?? [];
  const operator = OPERATORS[symbol ?? ''];
  if (key === undefined || operator === undefined) return { key: text, operator: 'Exists', values: [] };
  return { key, operator, values: (list ?? '').split(',').map((value) => value.trim()) };
}

function isWellFormed(requirement: Requirement): boolean {
  if (!isLabelKey(requirement.key) || !requirement.values.every(isLabelValue)) return false;
  const numeric = requirement.operator === 'Gt' || requirement.operator === 'Lt';
  return !numeric || requirement.values.every((value) => INTEGER.test(value));
}

export function formatSelector(selector: Selector): string {
  return selector.map(formatRequirement).join(',');
}

function formatRequirement({ key, operator, values }: Requirement): string {
  if (operator === 'Exists') return key;
  if (operator === 'DoesNotExist') return `!${key}`;
  const symbol = Object.keys(OPERATORS).find((each) => OPERATORS[each] === operator);
  return values.length === 1 ? `${key}${symbol}${values[0]}` : `${key} ${operator.toLowerCase()} (${values.join()})`;
}
