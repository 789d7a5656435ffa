import { REGIONS_WITHOUT_FUNCTION_URLS } from '../../src/deploy/regions.ts';
import { ADMISSION_GROUP, HEARTBEAT_GROUP } from '../../src/manifests/names.ts';
import { settingsOf } from '../../src/settings/read.ts';
import {
  type Consumer,
  defaultProp,
  flagOf,
  type PropSchema,
  type Setting,
  terraformNameOf,
  variableOf,
} from '../../src/settings/setting.ts';
import { METRIC_DIMENSION, METRIC_NAMESPACE, METRICS } from '../../src/telemetry/metric-names.ts';
import { attributes, block, interpolation, literal } from './hcl.ts';
import { validationsOf } from './validations.ts';

const GENERATED_NOTICE = '# Made from src/settings by `npm run generate`.';

// `findUpdater` reads from the Kubernetes API, to which the Terraform module has no access.
const NOT_OFFERED = ['findUpdater'];

/** The settings that the Terraform module offers as variables, the required ones first. */
export const OFFERED = settingsOf('stack', 'app')
  .filter(([name]) => !NOT_OFFERED.includes(name))
  .toSorted(([, a], [, b]) => Number(b.required ?? false) - Number(a.required ?? false));

/** The variables that only Terraform has. */
const OWN_VARIABLES: readonly [name: string, description: string, type: string, fallback: string][] = [
  ['region', "The cluster's Region, if it is not the provider's.", 'string', 'null'],
  ['permissions_boundary', 'The ARN of the policy that is the permissions boundary of every role.', 'string', 'null'],
  ['tags', 'Tags for every resource that takes them.', 'map(string)', '{}'],
];

function typeOf({ type, items }: PropSchema): string {
  if (items) return `list(${typeOf(items)})`;
  return { boolean: 'bool', integer: 'number' }[type as string] ?? type;
}

function variable([name, setting]: [string, Setting]): string {
  const { help, type, required } = setting;
  const fallback = defaultProp(setting) ?? (type.schema.items ? [] : null);
  const fields = attributes({
    description: literal(`${help.replace(/^[a-z]/, (first) => first.toUpperCase())}.`),
    type: typeOf(type.schema),
    default: required ? undefined : literal(fallback),
    // With `nullable = false`, Terraform replaces a null with the default.
    nullable: required || fallback !== null ? 'false' : undefined,
  });
  return block(`variable "${terraformNameOf(name)}"`, fields, ...validationsOf(name, setting));
}

export function variablesFile(): string {
  const own = OWN_VARIABLES.map(([name, description, type, fallback]) =>
    block(`variable "${name}"`, attributes({ description: literal(description), type, default: fallback })),
  );
  return `${[GENERATED_NOTICE, ...OFFERED.map(variable), ...own].join('\n\n')}\n`;
}

/** An HCL expression that formats a setting for a flag or an environment variable. It gives "" if unset. */
function textOf(name: string, setting: Setting): string {
  const value = `var.${terraformNameOf(name)}`;
  if (setting.type.schema.items) return `join(",", ${value})`;
  const template = setting.type.toText(interpolation(value));
  const text = template === interpolation(value) ? `tostring(${value})` : `"${template}"`;
  return setting.required || setting.default !== undefined ? text : `${value} == null ? "" : ${text}`;
}

type Entry = (name: string, setting: Setting) => [key: string, expression: string];

function mapFor(consumer: Consumer, entry: Entry): string {
  const offered = OFFERED.filter(([, { usedBy }]) => usedBy.includes(consumer));
  return attributes(Object.fromEntries(offered.map(([name, setting]) => entry(name, setting))));
}

/** settings.tf: the settings of each function, and the names that the module shares with the functions' code. */
export function settingsFile(): string {
  const environment: Entry = (name, setting) => [variableOf(name, setting), textOf(name, setting)];
  const property: Entry = (name) => [name, `var.${terraformNameOf(name)}`];
  const flag: Entry = (name, setting) => [literal(flagOf(name, setting)), textOf(name, setting)];
  const literals = (values: object): string =>
    attributes(Object.fromEntries(Object.entries(values).map(([key, value]) => [key, literal(value)])));
  const locals = block(
    'locals',
    block(
      'function_settings =',
      block('admission =', mapFor('admission', environment)),
      block('heartbeat =', mapFor('heartbeat', environment)),
    ),
    block('installation =', mapFor('installer', property)),
    block('manifests_flags =', mapFor('manifests', flag)),
    block('kubernetes_groups =', literals({ admission: [ADMISSION_GROUP], heartbeat: [HEARTBEAT_GROUP] })),
    literals({ metric_namespace: METRIC_NAMESPACE, metric_dimension: METRIC_DIMENSION }),
    block('metrics =', literals(METRICS)),
    literals({ regions_without_function_urls: REGIONS_WITHOUT_FUNCTION_URLS }),
  );
  return `${GENERATED_NOTICE}\n\n${locals}\n`;
}
