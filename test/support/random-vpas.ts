import fc from 'fast-check';

// Mostly valid, so that a VPA tends to break one rule or none, and no rule hides behind another.
const rarely = (arbitrary, oneIn) =>
  fc.oneof({ weight: oneIn - 1, arbitrary: fc.constant(undefined) }, { weight: 1, arbitrary });
const pick = (good, bad) =>
  fc.oneof({ weight: 7, arbitrary: fc.constantFrom(...good) }, { weight: 1, arbitrary: fc.constantFrom(...bad) });
const fields = (shape) => fc.noBias(fc.record(shape, { noNullPrototype: true }));

const digits = fc.tuple(fc.nat(5000), fc.constantFrom('', '.5', '.25', '.001', '.0001', '.000000001', '.999999999'));
const anyQuantity = fc
  .tuple(digits, fc.constantFrom('', 'm', 'u', 'k', 'M', 'G', 'P', 'Ki', 'Mi', 'Gi', 'Ti', 'e3', 'e-3'))
  .map((parts) => parts.flat().join(''));
const ODD = ['1e1.5', '1e999999999', '0.0001', '100m', '1.2Gi', '1000m', '1Pi', '7Ei', '-1', '-0.5', '1n', 0];
const amount = (...good) => fc.oneof({ weight: 4, arbitrary: pick(good, ODD) }, { weight: 1, arbitrary: anyQuantity });

const boost = fc.oneof(
  fc.constant({}),
  fields({ cpu: fields({ type: fc.constant('Factor'), factor: pick([1, 3], [0, -1]) }) }),
  fields({ cpu: fields({ type: fc.constant('Quantity'), quantity: amount('500m', 2) }) }),
);

const policy = fields({
  containerName: pick(['*', 'app', 'proxy'], ['', undefined]),
  mode: rarely(fc.constantFrom('Auto', 'Off'), 3),
  controlledValues: rarely(fc.constantFrom('RequestsAndLimits', 'RequestsOnly'), 3),
  controlledResources: rarely(pick([['cpu'], ['cpu', 'memory'], []], [['memory', 'storage'], ['gpu']]), 2),
  minAllowed: rarely(
    fields({
      cpu: rarely(amount('10m', '0.5'), 2),
      memory: rarely(amount('0.5Gi', '1e6'), 2),
      gpu: rarely(pick([1], [9]), 4),
    }),
    2,
  ),
  maxAllowed: rarely(
    fields({
      cpu: rarely(amount(4, '2500m'), 2),
      memory: rarely(amount('1.5Gi', '16Ti'), 2),
      gpu: rarely(pick([2], ['1e1.5']), 4),
    }),
    2,
  ),
  oomBumpUpRatio: rarely(pick([1, '1.5', '1000m'], ['0.99', '1e1.5']), 10),
  oomMinBumpUp: rarely(pick([0, '100Mi'], ['-1', '-1n', '1e1.5']), 10),
  memoryAggregationIntervalSeconds: rarely(pick([60], [0]), 16),
  memoryAggregationIntervalCount: rarely(pick([8], [0]), 16),
  startupBoost: rarely(boost, 10),
});

export const vpaSpec = fields({
  targetRef: fc.constant({ apiVersion: 'apps/v1', kind: 'Deployment', name: 'app' }),
  updatePolicy: rarely(
    fields({
      updateMode: pick(
        ['Off', 'Initial', 'Recreate', 'InPlaceOrRecreate', 'InPlace', 'Auto'],
        [undefined, 'Sometimes'],
      ),
      minReplicas: rarely(pick([1, 2], [0, -1]), 3),
      evictAfterOOMSeconds: rarely(pick([30], [0]), 8),
    }),
    2,
  ),
  recommenders: rarely(pick([[], [{ name: 'a' }]], [[{ name: 'a' }, { name: 'b' }]]), 3),
  resourcePolicy: fc.option(fields({ containerPolicies: fc.array(policy, { minLength: 1, maxLength: 3 }) }), {
    nil: undefined,
  }),
  startupBoost: rarely(boost, 8),
}).map((spec) => JSON.parse(JSON.stringify(spec)));

export const vpaWith = (spec, namespace = 'default', name = 'app') => ({
  apiVersion: 'autoscaling.k8s.io/v1',
  kind: 'VerticalPodAutoscaler',
  metadata: { name, namespace },
  spec: { targetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'app' }, ...spec },
});

export const withPolicies = (...containerPolicies) => ({ resourcePolicy: { containerPolicies } });
