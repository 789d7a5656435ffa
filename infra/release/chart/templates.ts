import type { V1MutatingWebhook, V1Validation } from '@kubernetes/client-node';
import { stringify } from 'yaml';
import type { Manifest } from '../../../src/kube/manifest.ts';
import { installationManifests } from '../../../src/manifests/installation.ts';
import { NAMESPACE_CONDITION, SETTINGS_ANNOTATION } from '../../../src/manifests/names.ts';
import { readSettings, type SettingTexts } from '../../../src/settings/read.ts';
import { GATES } from '../../../src/vpa/gates.ts';
import { indent } from '../hcl.ts';
import { settingTable } from './settings.ts';

export const GENERATED_NOTICE = 'Made from src/settings and src/manifests by `npm run generate`.';

/** A valid namespace name that stands for the updater's namespace, until a Helm template action replaces it. */
const HOME = 'updater-namespace';

/** The settings that add objects. With `on`, `manifests` prints the most objects, and `off` may remove some. */
const SWITCHES = {
  mode: { on: 'enforce', off: 'off' },
  validationPolicy: { on: 'true', off: 'false' },
  flowSchema: { on: 'true', off: 'false' },
  fallback: { on: 'auto', off: 'off' },
  manageVpas: { on: 'true', off: 'false' },
};

function manifestsWith(texts: SettingTexts = {}): Manifest[] {
  const on = Object.fromEntries(Object.entries(SWITCHES).map(([name, { on }]) => [name, on]));
  return installationManifests(readSettings('manifests', { ...on, updaterNamespace: HOME, ...texts }), {}, 'v1');
}

// Helm reads YAML 1.1.
const toYaml = (value: unknown): string =>
  stringify(value, { version: '1.1', aliasDuplicateObjects: false, lineWidth: 0, singleQuote: true });

function find(objects: readonly Manifest[], { kind, metadata }: Manifest): Manifest | undefined {
  return objects.find((each) => each.kind === kind && each.metadata.name === metadata.name);
}

/** A template of the objects whose kind matches, each in an `if` on the settings that make `manifests` print it. */
function templateOf(kinds: RegExp, render: (object: Manifest) => string): string {
  const documents = manifestsWith()
    .filter(({ kind }) => kinds.test(kind))
    .map((object) => {
      const tests = Object.entries(SWITCHES)
        .filter(([name, { off }]) => !find(manifestsWith({ [name]: off }), object))
        .map(([name, { on }]) => `(eq $settings.${name} "${on}")`);
      const document = `---\n${render(object)}`;
      return tests.length > 0 ? `{{- if and ${tests.join(' ')} }}\n${document}{{- end }}\n` : document;
    });
  const head = `{{- /* ${GENERATED_NOTICE} */}}\n{{- $settings := include "vpa-webhook.settings" . | fromJson }}\n`;
  return head + documents.join('');
}

function headOf({ apiVersion, kind, metadata }: Manifest, name = metadata.name): string {
  const namespace = metadata.namespace ? '  namespace: {{ quote $settings.updaterNamespace }}\n' : '';
  const labels = '  labels:\n    {{- include "vpa-webhook.labels" . | nindent 4 }}\n';
  return `${toYaml({ apiVersion, kind })}metadata:\n  name: ${name}\n${namespace}${labels}`;
}

const ACCOUNT = {
  name: '{{ include "vpa-webhook.serviceAccountName" . }}',
  namespace: '{{ .Release.Namespace }}',
};

/** RBAC objects are named after the Helm release, so that they do not collide with a stack's or `manifests`'. */
const releaseNameOf = (name: string): string => name.replace('vpa-webhook:', '{{ include "vpa-webhook.fullname" . }}-');

export function rbacTemplate(): string {
  return templateOf(/Role/, (object) => {
    const name = releaseNameOf(object.metadata.name);
    const body = object.rules
      ? { rules: object.rules }
      : { roleRef: { ...(object.roleRef as object), name }, subjects: [{ kind: 'ServiceAccount', ...ACCOUNT }] };
    return headOf(object, `'${name}'`) + toYaml(body);
  });
}

export function flowSchemaTemplate(): string {
  return templateOf(/^FlowSchema$/, (object) => {
    const spec = object.spec as { rules: object[] };
    const subjects = [{ kind: 'ServiceAccount', serviceAccount: ACCOUNT }];
    return headOf(object) + toYaml({ spec: { ...spec, rules: spec.rules.map((rule) => ({ ...rule, subjects })) } });
  });
}

const specOf = (policy?: Manifest): { validations?: V1Validation[] } => policy?.spec ?? {};

/** A rule that forbids a gated feature is left out while that feature gate is on. */
export function policiesTemplate(): string {
  return templateOf(/^ValidatingAdmissionPolicy/, (object) => {
    const { validations, ...spec } = specOf(object);
    const rules = validations?.map((rule) => {
      const gate = GATES.find((each) => {
        const left = specOf(find(manifestsWith({ featureGates: `${each}=true` }), object)).validations;
        return !left?.some(({ expression }) => expression === rule.expression);
      });
      const item = indent(indent(toYaml([rule])));
      const isOn = `include "vpa-webhook.gateIsOn" (list "${gate}" $settings.featureGates)`;
      return gate ? `    {{- if not (${isOn}) }}\n${item}    {{- end }}\n` : item;
    });
    return headOf(object) + toYaml({ spec }) + (rules ? `  validations:\n${rules.join('')}` : '');
  });
}

/** The data from which the hand-written templates make the arguments and the webhook configuration. */
export function dataTemplate(): string {
  const webhooksOf = (texts?: SettingTexts): V1MutatingWebhook[] =>
    manifestsWith(texts).at(-1)?.webhooks as V1MutatingWebhook[];
  const [sizer, updater] = webhooksOf();
  const conditions = webhooksOf({ ignoredNamespaces: HOME })[0]?.matchConditions;
  const namespaceCondition = conditions?.find(({ name }) => name === NAMESPACE_CONDITION);
  const { [SETTINGS_ANNOTATION]: shared = '{}', ...annotations } = manifestsWith().at(-1)?.metadata.annotations ?? {};
  const sharedNames = Object.keys(JSON.parse(shared)).map((name) => `"${name}"`);
  const configuration =
    toYaml({ sizer, updater, namespaceCondition, annotations }).replaceAll(HOME, '{{ .updaterNamespace }}') +
    `  ${SETTINGS_ANNOTATION}: {{ pick . ${sharedNames.join(' ')} | toJson | toJson }}\n`;
  const define = (name: string, body: string): string => `{{- define "vpa-webhook.${name}" -}}\n${body}{{- end }}\n`;
  return [
    `{{- /* ${GENERATED_NOTICE} */}}\n`,
    define('settingTable', toYaml(settingTable())),
    define('configuration', configuration),
  ].join('\n');
}
