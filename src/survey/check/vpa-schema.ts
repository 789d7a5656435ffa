import { closest, distance } from 'fastest-levenshtein';
import * as z from 'zod/mini';
import { toDotPath } from 'zod/v4/core';
import { isDnsLabel, isDnsSubdomain, isLabelKey, isLabelValue } from '../../kube/names.ts';
import { optional } from '../../kube/schema.ts';
import type { Finding } from '../finding.ts';

// What the API server demands of a VPA by its CRD. The webhook's own rules, in src/vpa/validation, come on top.

const KNOWN_FIELDS = new Set<string>();

function fields<Shape extends z.core.$ZodLooseShape>(shape: Shape): z.ZodMiniObject<Shape, z.core.$strict> {
  for (const name of Object.keys(shape)) KNOWN_FIELDS.add(name);
  return z.strictObject(shape, { error: ({ input }) => (input == null ? 'is required' : 'must be a mapping') });
}

const requiredText = z.string({ error: ({ input }) => (input == null ? 'is required' : 'must be a string') });
const text = optional(requiredText);
const anything = z.optional(z.unknown());
const list = <T>(item: z.ZodMiniType<T>): z.ZodMiniType<T[]> =>
  z.array(item, { error: ({ input }) => (input == null ? 'is required' : 'must be a list') });
const choice = (...values: string[]): z.ZodMiniType<string> => z.enum(values, `must be ${values.join(' or ')}`);
const integer = optional(z.custom<number>(Number.isInteger, 'must be an integer'));
const quantity = optional(
  z.custom(
    (value) => typeof value === 'string' || Number.isInteger(value),
    'must be an integer or a string: put a fraction in quotes, or write 0.5 as 500m',
  ),
);
const amounts = optional(z.record(z.string(), quantity, 'must be a mapping'));

const boost = fields({ type: choice('Factor', 'Quantity'), factor: integer, quantity, durationSeconds: integer }).check(
  z.refine(({ type, factor }) => type === 'Factor' || factor === undefined, {
    path: ['factor'],
    error: 'is allowed only when the type is Factor',
  }),
  z.refine((cpu) => cpu.type === 'Quantity' || cpu.quantity === undefined, {
    path: ['quantity'],
    error: 'is allowed only when the type is Quantity',
  }),
);
const startupBoost = optional(fields({ cpu: optional(boost) }));

const containerPolicy = fields({
  containerName: text,
  mode: text,
  controlledValues: optional(choice('RequestsAndLimits', 'RequestsOnly')),
  controlledResources: optional(list(requiredText)),
  minAllowed: amounts,
  maxAllowed: amounts,
  oomBumpUpRatio: quantity,
  oomMinBumpUp: quantity,
  memoryAggregationIntervalSeconds: integer,
  memoryAggregationIntervalCount: integer,
  startupBoost,
});

const evictionRequirement = fields({
  changeRequirement: choice('TargetHigherThanRequests', 'TargetLowerThanRequests'),
  resources: list(requiredText),
});

const spec = fields({
  targetRef: fields({ apiVersion: text, kind: requiredText, name: requiredText }),
  recommenders: optional(list(fields({ name: requiredText }))),
  updatePolicy: optional(
    fields({
      updateMode: text,
      minReplicas: integer,
      evictAfterOOMSeconds: integer,
      evictionRequirements: optional(list(evictionRequirement)),
    }),
  ),
  resourcePolicy: optional(fields({ containerPolicies: optional(list(containerPolicy)) })),
  startupBoost,
});

const unchecked = (names: string): Record<string, typeof anything> =>
  Object.fromEntries(names.split(' ').map((name) => [name, anything]));

const status = fields({
  observedGeneration: anything,
  conditions: optional(list(fields(unchecked('type status reason message lastTransitionTime observedGeneration')))),
  recommendation: optional(
    fields({
      containerRecommendations: optional(
        list(fields(unchecked('containerName target lowerBound upperBound uncappedTarget'))),
      ),
    }),
  ),
});

const textThat = (test: (text: string) => boolean, message: string): z.ZodMiniType<string> =>
  z.string('must be a string: put it in quotes').check(z.refine(test, message));
const keyed = (isKey: (key: string) => boolean, value: z.ZodMiniType<string>): z.ZodMiniType =>
  z.record(z.string().check(z.refine(isKey)), optional(value), {
    error: ({ code }) => (code === 'invalid_key' ? 'is not a valid key' : 'must be a mapping'),
  });

const metadata = fields({
  ...unchecked('generateName selfLink uid resourceVersion generation creationTimestamp deletionTimestamp'),
  ...unchecked('deletionGracePeriodSeconds ownerReferences finalizers managedFields'),
  name: textThat(
    isDnsSubdomain,
    "must be of small letters, digits, '-' and '.', and begin and end with neither of the last two",
  ),
  namespace: optional(textThat(isDnsLabel, "must be of at most 63 small letters, digits and '-'")),
  labels: optional(keyed(isLabelKey, textThat(isLabelValue, 'is not a valid label value'))),
  annotations: optional(keyed((key) => isLabelKey(key.toLowerCase()), z.string('must be a string: put it in quotes'))),
});

const vpa = fields({ apiVersion: anything, kind: anything, metadata, spec, status: optional(status) });

/** Why `kubectl apply` would refuse a VPA. The API server drops `status`, so only its field names are checked. */
export function schemaFindings(json: unknown): Finding[] {
  return (vpa.safeParse(json).error?.issues ?? []).flatMap((issue): Finding[] => {
    if (issue.code === 'unrecognized_keys')
      return issue.keys.map((key) => ({
        code: 'unknown-field',
        field: toDotPath([...issue.path, key]),
        message: unknown(key),
      }));
    return issue.path[0] === 'status'
      ? []
      : [{ code: 'outside-schema', field: toDotPath(issue.path), message: issue.message }];
  });
}

function unknown(key: string): string {
  if (KNOWN_FIELDS.has(key)) return 'is not a field at this level: check its indentation';
  const meant = closest(key, [...KNOWN_FIELDS]);
  return `is not a field of a VPA${distance(key, meant) <= 3 ? `: it may mean ${meant}` : ''}`;
}
