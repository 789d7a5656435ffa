import { stringify } from 'yaml';
import { VERSION } from '../../../src/version.ts';
import { dataTemplate, flowSchemaTemplate, GENERATED_NOTICE, policiesTemplate, rbacTemplate } from './templates.ts';
import { valuesSchema } from './values-schema.ts';

/** The chart's generated files, by their paths in infra/helm. */
export function chartFiles(): Record<string, string> {
  const chart = {
    apiVersion: 'v2',
    name: 'vpa-webhook',
    description: "The Vertical Pod Autoscaler's admission webhook, with guards and gentle disruptions",
    type: 'application',
    version: VERSION,
    appVersion: VERSION,
    // From 1.30, ValidatingAdmissionPolicy and match conditions are stable, and a preStop sleep is on by default.
    kubeVersion: '>=1.30.0-0',
  };
  return {
    'Chart.yaml': `# ${GENERATED_NOTICE}\n${stringify(chart, { lineWidth: 0 })}`,
    'values.schema.json': `${JSON.stringify(valuesSchema(), null, 2)}\n`,
    'templates/generated/_data.tpl': dataTemplate(),
    'templates/generated/rbac.yaml': rbacTemplate(),
    'templates/generated/flowschema.yaml': flowSchemaTemplate(),
    'templates/generated/policies.yaml': policiesTemplate(),
  };
}

export function withVersionLabel(dockerfile: string): string {
  return dockerfile.replace(/(?<=org\.opencontainers\.image\.version=")[^"]*/, VERSION);
}
