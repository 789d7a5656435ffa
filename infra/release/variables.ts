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

const MADE = '# Made from src/settings by `npm run generate`.';

// It takes a look inside the cluster, and Terraform has no way in.
const NOT_OFFERED = ['findUpdater'];

/** The settings that are variables. */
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
    // A null then means the default.
    nullable: required || fallback !== null ? 'false' : undefined,
  });
  return block(`variable "${terraformNameOf(name)}"`, fields, ...validationsOf(name, setting));
}

export function variablesFile(): string {
  const own = OWN_VARIABLES.map(([name, description, type, fallback]) =>
    block(`variable "${name}"`, attributes({ description: literal(description), type, default: fallback })),
  );
  return `${[MADE, ...OFFERED.map(variable), ...own].join('\n\n')}\n`;
}

/** A setting in the syntax of a flag or an environment variable, and empty if it is not set. */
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

/** What each part of the product is told, and the names that the module shares with the functions' code. */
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
  return `${MADE}\n\n${locals}\n`;
}
