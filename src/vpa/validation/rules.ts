import { RESOURCES, type Resource } from '../../kube/resources.ts';
import type { Gate } from '../gates.ts';
import {
  atLeast,
  celIsQuantity,
  celQuantity,
  celWith,
  NOT_A_QUANTITY,
  type QuantityPath,
  quantityOf,
  wellFormed,
  whole,
} from './quantities.ts';
import {
  celPoliciesOf,
  containerPoliciesOf,
  type Policy,
  type RawQuantity,
  type Rule,
  type RuleMatch,
  type Spec,
} from './spec.ts';

const MODES = ['Off', 'Initial', 'Recreate', 'InPlaceOrRecreate', 'InPlace', 'Auto'];
const PER_VPA_FIELDS = [
  'oomBumpUpRatio',
  'oomMinBumpUp',
  'memoryAggregationIntervalSeconds',
  'memoryAggregationIntervalCount',
] as const;
const BOUNDS = ['minAllowed', 'maxAllowed'] as const;
const CEL_RESOURCES = "['cpu', 'memory']";

const isResource = (name: string): boolean => RESOURCES.some((resource) => resource === name);
const outside = (allowed: readonly string[], value: string | undefined): boolean =>
  value !== undefined && !allowed.includes(value);
const needs = (gate: Gate): Pick<Rule<unknown>, 'kind' | 'gate' | 'message'> => ({
  kind: 'Forbidden',
  gate,
  message: `needs the feature gate ${gate}`,
});

const inPolicy = (field: 'oomBumpUpRatio' | 'oomMinBumpUp'): QuantityPath<Policy> => ({
  field,
  get: (policy) => policy[field],
  celHas: (self) => `has(${self}.${field})`,
  celGet: (self) => `${self}.${field}`,
});

const inBounds = (bound: (typeof BOUNDS)[number], resource: Resource): QuantityPath<Policy> => ({
  field: `${bound}[${resource}]`,
  get: (policy) => policy[bound]?.[resource],
  celHas: (self) => `has(${self}.${bound}) && '${resource}' in ${self}.${bound}`,
  celGet: (self) => `${self}.${bound}['${resource}']`,
});

const keysWhere = (map: Policy['minAllowed'], test: (key: string, value: RawQuantity) => boolean): RuleMatch[] =>
  Object.entries(map ?? {}).flatMap(([key, value]) => (value !== undefined && test(key, value) ? [{ key }] : []));

const boostQuantity: QuantityPath<Spec | Policy> = {
  field: 'startupBoost.cpu.quantity',
  get: ({ startupBoost }) => startupBoost?.cpu?.quantity,
  celHas: (self) => `${self}.?startupBoost.?cpu.?quantity.hasValue()`,
  celGet: (self) => `${self}.startupBoost.cpu.quantity`,
};

/** For the `startupBoost` of a spec and of a container policy alike. */
const BOOST_RULES: readonly Rule<Spec | Policy>[] = [
  {
    field: 'startupBoost',
    ...needs('CPUStartupBoost'),
    broken: ({ startupBoost }) => startupBoost !== undefined,
    cel: (self) => `has(${self}.startupBoost)`,
  },
  {
    field: 'startupBoost.cpu.type',
    kind: 'NotSupported',
    message: 'must be Factor or Quantity',
    broken: ({ startupBoost }) => !!startupBoost?.cpu && outside(['Factor', 'Quantity'], startupBoost.cpu.type ?? ''),
    cel: 'schema',
  },
  {
    field: 'startupBoost.cpu.factor',
    kind: 'Invalid',
    message: 'must be at least 1 when the type is Factor',
    broken: ({ startupBoost }) => startupBoost?.cpu?.type === 'Factor' && (startupBoost.cpu.factor ?? 0) < 1,
    cel: (self) =>
      `${self}.?startupBoost.?cpu.?type.orValue('') == 'Factor' && ${self}.startupBoost.cpu.?factor.orValue(0) < 1`,
  },
  {
    field: 'startupBoost.cpu.quantity',
    kind: 'Required',
    message: 'is required when the type is Quantity',
    broken: ({ startupBoost }) => startupBoost?.cpu?.type === 'Quantity' && startupBoost.cpu.quantity === undefined,
    cel: 'schema',
  },
  wellFormed(boostQuantity),
  // Under another type the schema refuses a quantity outright, and says so better.
  whole(
    {
      ...boostQuantity,
      get: (node) => (node.startupBoost?.cpu?.type === 'Quantity' ? boostQuantity.get(node) : undefined),
    },
    'cpu',
  ),
];

export const SPEC_RULES: readonly Rule<Spec>[] = [
  {
    field: 'targetRef',
    kind: 'Required',
    message: 'is required',
    broken: ({ targetRef }) => !targetRef,
    cel: 'schema',
  },
  {
    field: 'updatePolicy.updateMode',
    kind: 'Required',
    message: 'is required in an updatePolicy',
    broken: ({ updatePolicy }) => !!updatePolicy && updatePolicy.updateMode === undefined,
    cel: (self) => `has(${self}.updatePolicy) && !has(${self}.updatePolicy.updateMode)`,
  },
  {
    field: 'updatePolicy.updateMode',
    kind: 'NotSupported',
    message: `must be one of ${MODES.join(', ')}`,
    broken: ({ updatePolicy }) => outside(MODES, updatePolicy?.updateMode),
    cel: 'schema',
  },
  {
    field: 'updatePolicy.updateMode',
    ...needs('InPlace'),
    message: 'InPlace needs the feature gate InPlace',
    broken: ({ updatePolicy }) => updatePolicy?.updateMode === 'InPlace',
    cel: (self) => `${self}.?updatePolicy.?updateMode.orValue('') == 'InPlace'`,
  },
  {
    field: 'updatePolicy.updateMode',
    kind: 'Warning',
    message: 'Auto is deprecated: use Recreate, Initial or InPlaceOrRecreate',
    broken: ({ updatePolicy }) => updatePolicy?.updateMode === 'Auto',
    cel: (self) => `${self}.?updatePolicy.?updateMode.orValue('') == 'Auto'`,
  },
  {
    field: 'updatePolicy.minReplicas',
    kind: 'Invalid',
    message: 'must be at least 1',
    broken: ({ updatePolicy }) => (updatePolicy?.minReplicas ?? 1) < 1,
    cel: (self) => `${self}.?updatePolicy.?minReplicas.orValue(1) < 1`,
  },
  {
    field: 'updatePolicy.evictAfterOOMSeconds',
    ...needs('PerVPAConfig'),
    broken: ({ updatePolicy }) => updatePolicy?.evictAfterOOMSeconds !== undefined,
    cel: (self) => `${self}.?updatePolicy.?evictAfterOOMSeconds.hasValue()`,
  },
  {
    field: 'updatePolicy.evictAfterOOMSeconds',
    kind: 'Invalid',
    message: 'must be at least 1',
    broken: ({ updatePolicy }) => (updatePolicy?.evictAfterOOMSeconds ?? 1) < 1,
    cel: 'schema',
  },
  {
    field: 'recommenders',
    kind: 'TooMany',
    message: 'may name one recommender at most',
    broken: ({ recommenders = [] }) => recommenders.length > 1,
    cel: (self) => `has(${self}.recommenders) && size(${self}.recommenders) > 1`,
  },
  {
    field: 'resourcePolicy.containerPolicies',
    kind: 'Warning',
    message: 'has two policies for one container, and only one applies: the first for a name, the last for *',
    broken: (spec) =>
      new Set(containerPoliciesOf(spec).map(({ containerName }) => containerName)).size <
      containerPoliciesOf(spec).length,
    cel: (self) =>
      `[${celPoliciesOf(self)}.map(p, p.?containerName.orValue(''))].exists(names, names.exists(n, names.indexOf(n) != names.lastIndexOf(n)))`,
  },
  ...BOOST_RULES,
];

const unknownResources = (policy: Policy, old: ReadonlySet<string>, stored: boolean): RuleMatch[] =>
  (policy.controlledResources ?? []).flatMap((name, key) =>
    !isResource(name) && old.has(name) === stored ? [{ key }] : [],
  );

const celUnknownResources = (self: string, oldPolicies: string | undefined, stored: boolean): string => {
  const wasStored = oldPolicies ? `${oldPolicies}.exists(o, r in o.?controlledResources.orValue([]))` : 'false';
  return `has(${self}.controlledResources) && ${self}.controlledResources.exists(r, !(r in ${CEL_RESOURCES}) && ${stored ? '' : '!'}${wasStored})`;
};

export const POLICY_RULES: readonly Rule<Policy>[] = [
  {
    field: 'containerName',
    kind: 'Required',
    message: "is required: a container's name, or * for all",
    broken: ({ containerName }) => !containerName,
    cel: (self) => `${self}.?containerName.orValue('') == ''`,
  },
  {
    field: 'mode',
    kind: 'NotSupported',
    message: 'must be Auto or Off',
    broken: ({ mode }) => outside(['Auto', 'Off'], mode),
    cel: 'schema',
  },
  {
    field: 'controlledValues',
    kind: 'Forbidden',
    message: 'may not be RequestsAndLimits when mode is Off',
    broken: ({ mode, controlledValues }) => mode === 'Off' && controlledValues === 'RequestsAndLimits',
    cel: (self) => `${self}.?mode.orValue('') == 'Off' && ${self}.?controlledValues.orValue('') == 'RequestsAndLimits'`,
  },
  {
    field: 'controlledResources[*]',
    kind: 'NotSupported',
    message: 'must be cpu or memory',
    broken: (policy, old) => unknownResources(policy, old, false),
    cel: (self, oldPolicies) => celUnknownResources(self, oldPolicies, false),
  },
  {
    field: 'controlledResources[*]',
    kind: 'Warning',
    message: 'is not cpu or memory, and is allowed only because the stored VPA has it',
    broken: (policy, old) => unknownResources(policy, old, true),
    cel: (self, oldPolicies) => celUnknownResources(self, oldPolicies, true),
  },
  ...BOUNDS.flatMap((bound): Rule<Policy>[] => [
    {
      field: `${bound}[*]`,
      ...NOT_A_QUANTITY,
      broken: (policy) => keysWhere(policy[bound], (_, value) => !quantityOf(value)),
      cel: (self) => `has(${self}.${bound}) && ${self}.${bound}.exists(r, !(${celIsQuantity(`${self}.${bound}[r]`)}))`,
    },
    ...RESOURCES.map((resource) => whole(inBounds(bound, resource), resource)),
  ]),
  {
    field: 'maxAllowed[*]',
    kind: 'Invalid',
    message: 'must not be below minAllowed',
    broken: ({ minAllowed, maxAllowed }) =>
      keysWhere(maxAllowed, (key, value) => {
        const [min, max] = [quantityOf(minAllowed?.[key]), quantityOf(value)];
        return !!min && !!max && max.nanos < min.nanos;
      }),
    cel: (self) => {
      const [min, max] = [`${self}.minAllowed[r]`, `${self}.maxAllowed[r]`];
      const below = `${celIsQuantity(min)} && ${celIsQuantity(max)} && ${celQuantity(max)}.isLessThan(${celQuantity(min)})`;
      return `has(${self}.minAllowed) && has(${self}.maxAllowed) && ${self}.maxAllowed.exists(r, r in ${self}.minAllowed && ${below})`;
    },
  },
  ...RESOURCES.map((resource): Rule<Policy> => {
    const place = inBounds('maxAllowed', resource);
    return {
      field: place.field,
      kind: 'Warning',
      message: 'is zero, which means no maximum',
      broken: (policy) => quantityOf(place.get(policy))?.nanos === 0n,
      cel: (self) => celWith(place, self, (value) => `${celQuantity(value)}.compareTo(quantity('0')) == 0`),
    };
  }),
  ...PER_VPA_FIELDS.map(
    (field): Rule<Policy> => ({
      field,
      ...needs('PerVPAConfig'),
      broken: (policy) => policy[field] !== undefined,
      cel: (self) => `has(${self}.${field})`,
    }),
  ),
  wellFormed(inPolicy('oomBumpUpRatio')),
  atLeast(inPolicy('oomBumpUpRatio'), 1n),
  wellFormed(inPolicy('oomMinBumpUp')),
  atLeast(inPolicy('oomMinBumpUp'), 0n),
  ...(['memoryAggregationIntervalSeconds', 'memoryAggregationIntervalCount'] as const).map(
    (field): Rule<Policy> => ({
      field,
      kind: 'Invalid',
      message: 'must be at least 1',
      broken: (policy) => (policy[field] ?? 1) < 1,
      cel: 'schema',
    }),
  ),
  ...BOOST_RULES,
];
