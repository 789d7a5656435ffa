import type { NamespaceScope } from '../admission/scope.ts';
import { escapeKey } from '../kube/json-patch.ts';
import type { Manifest } from '../kube/manifest.ts';
import { groupOf } from '../kube/names.ts';
import { RESOURCES } from '../kube/resources.ts';
import { RECORD_ANNOTATION } from '../vpa/annotations/record.ts';
import { FREEZE_ANNOTATION, MODE_ANNOTATION } from '../vpa/policy/annotations.ts';
import { ADMISSION_API, MUTATION_POLICY, metadata } from './names.ts';
import { CEL_CONTROLLERS, celMayFixHeap, celRecordStart, celSizeLines } from './pod-cel.ts';
import { TABLE_NAME, TABLES } from './sizing-table.ts';
import { boundPolicy } from './validation-policy.ts';
import { namespaceSelector, ruleFor } from './webhook.ts';

export const MUTATION_VERSIONS = ['v1', 'v1beta1'] as const;
export type MutationVersion = (typeof MUTATION_VERSIONS)[number];

/** A pod with more characters than this in its annotations is left to the webhook, which can count their bytes. */
export const MAX_ANNOTATION_CHARACTERS = 32_768;

const GROUP = groupOf(TABLES.apiVersion);

// The param is a CRD of its own. With a ConfigMap, anyone who may write ConfigMaps could resize or block pods.
function tableDefinition(): Manifest {
  const text = { type: 'string' };
  const list = (items: object): object => ({ type: 'array', items });
  const record = (required: object, optional?: object): object => ({
    type: 'object',
    properties: { ...required, ...optional },
    required: Object.keys(required),
  });
  const answerFields = {
    original: text,
    labels: list(record({ key: text, values: list(text), present: { type: 'boolean' } })),
    // Sizes are named by fields and not by JSON pointers, so that an entry cannot patch any other part of a pod.
    sizes: list(
      record({
        container: { type: 'integer', minimum: 0 },
        side: { ...text, enum: ['requests', 'limits'] },
        resource: { ...text, enum: RESOURCES },
        value: text,
      }),
    ),
    annotations: { type: 'object', additionalProperties: text },
    record: text,
  };
  const answer = record(answerFields, { namespaceFreeze: text });
  const schema = record({
    settings: record(
      { featureGates: text, maxAllowedCpuBoost: text },
      { others: { type: 'object', additionalProperties: text } },
    ),
    // Atomic, or managedFields would repeat every key and double the object's size.
    answers: { type: 'object', additionalProperties: answer, 'x-kubernetes-map-type': 'atomic' },
  });
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: metadata(`${TABLES.plural}.${GROUP}`),
    spec: {
      group: GROUP,
      scope: 'Namespaced',
      names: { kind: TABLES.kind, plural: TABLES.plural },
      versions: [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: schema } }],
    },
  };
}

// src/sync/prepare.ts makes the same tests in TypeScript, for `explain`.
const VARIABLES = {
  owner: `${CEL_CONTROLLERS}[0]`,
  labels: 'object.metadata.?labels.orValue({})',
  annotations: 'object.metadata.?annotations.orValue({})',
  ownKey:
    "string(variables.owner.apiVersion) + '/' + string(variables.owner.kind) + '/' + string(variables.owner.name)",
  suffix: "'-' + string(variables.labels[?'pod-template-hash'].orValue(''))",
  key: [
    "!(variables.ownKey in params.answers) && variables.ownKey.startsWith('apps/v1/ReplicaSet/') && variables.ownKey.endsWith(variables.suffix)",
    "? 'apps/v1/Deployment/' + variables.owner.name.substring(0, size(variables.owner.name) - size(variables.suffix))",
    ': variables.ownKey',
  ].join(' '),
  answer: 'params.answers[variables.key]',
  applies: [
    'variables.key in params.answers',
    `variables.answer.original == ${celSizeLines(';')}`,
    'variables.answer.labels.all(l, l.present == (l.key in variables.labels && (size(l.values) == 0 || variables.labels[l.key] in l.values)))',
    `!('${RECORD_ANNOTATION}' in variables.annotations)`,
    `!('${MODE_ANNOTATION}' in variables.annotations)`,
    `variables.answer.?namespaceFreeze.orValue('') == namespaceObject.metadata.?annotations[?'${FREEZE_ANNOTATION}'].orValue('')`,
    `!${celMayFixHeap()}`,
    `variables.annotations.map(k, size(k) + size(variables.annotations[k])).sum() <= ${MAX_ANNOTATION_CHARACTERS}`,
  ].join(' && '),
};

function patchExpression(): string {
  const add = (path: string, value: string): string => `JSONPatch{op: 'add', path: ${path}, value: ${value}}`;
  const sizes = 'variables.answer.sizes';
  const map = "'/spec/containers/' + string(s.container) + '/resources/' + string(s.side)";
  const amount = `${map} + '/' + string(s.resource)`;
  const record = `${celRecordStart('variables.owner')} + string(variables.answer.record)`;
  const parts = [
    // A limit is set only where one exists already, so only the `requests` map may have to be created.
    `${sizes}.filter(s, s.side == 'requests' && !has(object.spec.containers[s.container].resources.requests)).map(s, ${add(map, '{}')})`,
    `${sizes}.map(s, s.value == '' ? JSONPatch{op: 'remove', path: ${amount}} : ${add(amount, 'string(s.value)')})`,
    `(size(variables.annotations) == 0 ? [${add("'/metadata/annotations'", '{}')}] : [])`,
    `variables.answer.annotations.filter(k, k.startsWith('vpa')).map(k, ${add("'/metadata/annotations/' + jsonpatch.escapeKey(k)", 'string(variables.answer.annotations[k])')})`,
    `(variables.answer.record == '' ? [] : [${add(`'/metadata/annotations/${escapeKey(RECORD_ANNOTATION)}'`, record)}])`,
  ];
  return `variables.applies ? ${parts.join(' + ')} : []`;
}

/** The param CRD, the policy and its binding. */
export function mutationPolicy(version: MutationVersion, namespaces: NamespaceScope): Manifest[] {
  const apiVersion = `${ADMISSION_API}/${version}`;
  const policy = {
    failurePolicy: 'Ignore',
    reinvocationPolicy: 'Never',
    paramKind: { apiVersion: TABLES.apiVersion, kind: TABLES.kind },
    matchConstraints: { resourceRules: [ruleFor(['CREATE'], 'pods')] },
    matchConditions: [{ name: 'pod-has-a-controller', expression: `size(${CEL_CONTROLLERS}) > 0` }],
    variables: Object.entries(VARIABLES).map(([name, expression]) => ({ name, expression })),
    mutations: [{ patchType: 'JSONPatch', jsonPatch: { expression: patchExpression() } }],
  };
  const binding = {
    policyName: MUTATION_POLICY,
    // With no namespace in paramRef, the API server looks for the SizingTable in the pod's namespace.
    paramRef: { name: TABLE_NAME, parameterNotFoundAction: 'Allow' },
    matchResources: { namespaceSelector: namespaceSelector(namespaces) },
  };
  return [
    tableDefinition(),
    { apiVersion, kind: 'MutatingAdmissionPolicy', metadata: metadata(MUTATION_POLICY), spec: policy },
    { apiVersion, kind: 'MutatingAdmissionPolicyBinding', metadata: metadata(MUTATION_POLICY), spec: binding },
  ];
}

/** Writing a SizingTable needs cluster-wide permission, as `sync` has. A namespace's wildcard Role is not enough. */
export function tableGuard(): Manifest[] {
  const spec = {
    failurePolicy: 'Fail',
    matchConstraints: { resourceRules: [ruleFor(['CREATE', 'UPDATE'], TABLES.plural, GROUP, '*')] },
    validations: [
      {
        expression: `authorizer.group('${GROUP}').resource('${TABLES.plural}').check('update').allowed()`,
        message: `only \`vpa-webhook sync\` may write a ${TABLES.kind}`,
        reason: 'Forbidden',
      },
    ],
  };
  return boundPolicy('vpa-webhook-tables', spec, 'Deny');
}
