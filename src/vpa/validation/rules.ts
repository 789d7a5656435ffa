import { RESOURCES, type Resource } from '../../kube/resources.ts';
import { fieldAt } from '../../kube/template.ts';
import type { Gate } from '../gates.ts';
import { UPDATE_MODES } from '../policy/keys.ts';
import {
  atLeast,
  celIsQuantity,
  celQuantity,
  celWith,
  NOT_A_QUANTITY,
  type QuantityPath,
  quantityAt,
  quantityOf,
  wellFormed,
  whole,
} from './quantities.ts';
import {
  celPoliciesOf,
  containerPoliciesOf,
  equals,
  isSet,
  type Policy,
  type Rule,
  type RuleMatch,
  type Spec,
} from './spec.ts';

const PER_VPA_COUNTS = ['memoryAggregationIntervalSeconds', 'memoryAggregationIntervalCount'];
const PER_VPA_FIELDS = ['oomBumpUpRatio', 'oomMinBumpUp', ...PER_VPA_COUNTS];
const BOUNDS = ['minAllowed', 'maxAllowed'] as const;
const CEL_RESOURCES = "['cpu', 'memory']";

const isResource = (name: string): boolean => RESOURCES.some((resource) => resource === name);

const needsGate = (gate: Gate, field: string): Rule<unknown> => ({
  ...isSet(field),
  kind: 'Forbidden',
  gate,
  message: `needs the feature gate ${gate}`,
});

const among = (field: string, choices: readonly unknown[], message: string): Rule<unknown> => ({
  field,
  kind: 'NotSupported',
  message,
  broken: (node) => ![undefined, ...choices].includes(fieldAt(node, field)),
  cel: 'schema',
});

const positive = (field: string): Rule<unknown> => ({
  field,
  kind: 'Invalid',
  message: 'must be at least 1',
  broken: (node) => Number(fieldAt(node, field)) < 1,
  cel: 'schema',
});

const inBounds = (bound: (typeof BOUNDS)[number], resource: Resource): QuantityPath<Policy> => ({
  field: `${bound}[${resource}]`,
  get: (policy) => policy[bound]?.[resource],
  celHas: (self) => `has(${self}.${bound}) && '${resource}' in ${self}.${bound}`,
  celGet: (self) => `${self}.${bound}['${resource}']`,
});

const keysWhere = (map: Policy['minAllowed'], test: (key: string, value: unknown) => boolean): RuleMatch[] =>
  Object.entries(map ?? {}).flatMap(([key, value]) => (value !== undefined && test(key, value) ? [{ key }] : []));

const boostQuantity = quantityAt('startupBoost.cpu.quantity');
const hasQuantityBoost = ({ startupBoost }: Spec | Policy): boolean => startupBoost?.cpu?.type === 'Quantity';

/** The rules for `startupBoost`, both in the spec and in a container policy. */
const BOOST_RULES: readonly Rule<Spec | Policy>[] = [
  needsGate('CPUStartupBoost', 'startupBoost'),
  {
    field: 'startupBoost.cpu.type',
    kind: 'NotSupported',
    message: 'must be Factor or Quantity',
    broken: ({ startupBoost }) => !!startupBoost?.cpu && !['Factor', 'Quantity'].includes(startupBoost.cpu.type ?? ''),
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
    broken: (node) => hasQuantityBoost(node) && boostQuantity.get(node) === undefined,
    cel: 'schema',
  },
  wellFormed(boostQuantity),
  // If the type is not `Quantity`, the CRD's schema refuses any quantity, with a better message.
  whole({ ...boostQuantity, get: (node) => hasQuantityBoost(node) && boostQuantity.get(node) }, 'cpu'),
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
  among('updatePolicy.updateMode', UPDATE_MODES, `must be one of ${UPDATE_MODES.join(', ')}`),
  {
    ...equals('updatePolicy.updateMode', 'InPlace'),
    kind: 'Forbidden',
    gate: 'InPlace',
    message: 'InPlace needs the feature gate InPlace',
  },
  {
    ...equals('updatePolicy.updateMode', 'Auto'),
    kind: 'Warning',
    message: 'Auto is deprecated: use Recreate, Initial or InPlaceOrRecreate',
  },
  { ...positive('updatePolicy.minReplicas'), cel: (self) => `${self}.?updatePolicy.?minReplicas.orValue(1) < 1` },
  needsGate('PerVPAConfig', 'updatePolicy.evictAfterOOMSeconds'),
  positive('updatePolicy.evictAfterOOMSeconds'),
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

/** Finds `controlledResources` other than cpu and memory: those in the stored VPA if `stored`, else the new ones. */
const unknownResources = (stored: boolean): Omit<Rule<Policy>, 'kind' | 'message'> => ({
  field: 'controlledResources[*]',
  broken: ({ controlledResources = [] }, old) =>
    controlledResources.flatMap((name, key) => (!isResource(name) && old.has(name) === stored ? [{ key }] : [])),
  cel: (self, oldPolicies) => {
    const wasStored = oldPolicies ? `${oldPolicies}.exists(o, r in o.?controlledResources.orValue([]))` : 'false';
    return `has(${self}.controlledResources) && ${self}.controlledResources.exists(r, !(r in ${CEL_RESOURCES}) && ${stored ? '' : '!'}${wasStored})`;
  },
});

export const POLICY_RULES: readonly Rule<Policy>[] = [
  { ...equals('containerName', ''), kind: 'Required', message: "is required: a container's name, or * for all" },
  among('mode', ['Auto', 'Off'], 'must be Auto or Off'),
  {
    field: 'controlledValues',
    kind: 'Forbidden',
    message: 'may not be RequestsAndLimits when mode is Off',
    broken: ({ mode, controlledValues }) => mode === 'Off' && controlledValues === 'RequestsAndLimits',
    cel: (self) => `${self}.?mode.orValue('') == 'Off' && ${self}.?controlledValues.orValue('') == 'RequestsAndLimits'`,
  },
  { ...unknownResources(false), kind: 'NotSupported', message: 'must be cpu or memory' },
  {
    ...unknownResources(true),
    kind: 'Warning',
    message: 'is not cpu or memory, and is allowed only because the stored VPA has it',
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
  ...PER_VPA_FIELDS.map((field) => needsGate('PerVPAConfig', field)),
  wellFormed(quantityAt('oomBumpUpRatio')),
  atLeast(quantityAt('oomBumpUpRatio'), 1n),
  wellFormed(quantityAt('oomMinBumpUp')),
  atLeast(quantityAt('oomMinBumpUp'), 0n),
  ...PER_VPA_COUNTS.map(positive),
  ...BOOST_RULES,
];
