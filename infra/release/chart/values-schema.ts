import { settingsSchema } from './settings.ts';

const text = { type: 'string' };
const flag = { type: 'boolean' };
const anything = { type: 'object' };
const texts = { type: 'object', additionalProperties: text };
const listOf = (items: object): object => ({ type: 'array', items });
const integer = (minimum: number, maximum?: number): object => ({ type: 'integer', minimum, maximum });
const only = (properties: object): object => ({ type: 'object', additionalProperties: false, properties });

// The process does not run as root, so it cannot bind ports below 1024.
const ports = only({ webhook: integer(1024, 65535), metrics: integer(1024, 65535) });

/** The JSON Schema of the chart's values. It makes Helm reject a misspelt key. */
export function valuesSchema(): object {
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    ...only({
      // Helm passes these two values to a subchart.
      global: anything,
      enabled: flag,
      image: only({
        repository: text,
        tag: { type: ['string', 'integer'] },
        digest: { ...text, pattern: '^(sha256:[0-9a-f]{64})?$' },
        pullPolicy: { enum: ['Always', 'IfNotPresent', 'Never'] },
      }),
      imagePullSecrets: listOf(only({ name: text })),
      settings: settingsSchema(),
      extraArgs: listOf(text),
      extraEnv: listOf(anything),
      certificate: only({
        validityDays: integer(1, 36_500),
        renewAfterDays: integer(0),
        certManager: only({ enabled: flag, issuerRef: only({ name: text, kind: text, group: text }) }),
      }),
      hostNetwork: flag,
      ports,
      hostPorts: ports,
      service: only({ port: integer(1, 65535), annotations: texts }),
      replicaCount: integer(0),
      podDisruptionBudget: only({ enabled: flag, maxUnavailable: { type: ['integer', 'string'], pattern: '^\\d+%$' } }),
      resources: anything,
      serviceMonitor: only({ enabled: flag, interval: text, labels: texts }),
      prometheusRule: only({ enabled: flag, labels: texts }),
      nameOverride: text,
      fullnameOverride: text,
      commonLabels: texts,
      podLabels: texts,
      podAnnotations: texts,
      serviceAccount: only({ create: flag, name: text, annotations: texts }),
      priorityClassName: text,
      nodeSelector: texts,
      tolerations: listOf(anything),
      affinity: anything,
      topologySpreadConstraints: listOf(anything),
      podSecurityContext: anything,
      securityContext: anything,
    }),
  };
}
