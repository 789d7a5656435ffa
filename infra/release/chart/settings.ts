import { settingsOf } from '../../../src/settings/read.ts';
import { RELATIONS } from '../../../src/settings/relations.ts';
import { SERVE_SETTINGS } from '../../../src/settings/serve-settings.ts';
import { defaultText, flagOf, type PropSchema, type Setting } from '../../../src/settings/setting.ts';

/** The flags of `serve` alone that a chart user may set. The chart decides how `serve` listens and is registered. */
const USER_SERVE_FLAGS = ['minTlsVersion', 'tlsCiphers', 'statusLeaseUpdateInterval', 'v'];

/** The mutation policy needs a heartbeat or `sync` to write its SizingTables, and the chart runs neither. */
const NOT_OFFERED = ['mutationPolicy'];

/** The settings for which `serve` uses the flag names of upstream's admission controller. */
const SERVE_NAMES: Readonly<Record<string, keyof typeof SERVE_SETTINGS>> = {
  updaterNamespace: 'statusLeaseNamespace',
  namespaces: 'vpaObjectNamespace',
  ignoredNamespaces: 'ignoredVpaObjectNamespaces',
};

const KNOWN = settingsOf('serve', 'manifests').filter(
  ([name]) => !(name in SERVE_SETTINGS) || USER_SERVE_FLAGS.includes(name),
);

/** The keys of the chart's `settings`. */
export const CHART_SETTINGS = KNOWN.filter(([name]) => !NOT_OFFERED.includes(name));

/** What the templates must know of each setting. */
export function settingTable(): object {
  return Object.fromEntries(
    KNOWN.map(([name, setting]) => [
      name,
      {
        flag: flagIn(name, setting),
        default: defaultText(setting) || undefined,
        unit: setting.type.schema.type === 'integer' ? setting.type.toText(1).slice(1) || undefined : undefined,
        offAsWritten: offAsWritten(setting),
        excludes: RELATIONS.find((each) => each.setting === name && each.kind === 'excludes')?.other,
      },
    ]),
  );
}

export function settingsSchema(): object {
  const properties = CHART_SETTINGS.map(([name, setting]) => [
    name,
    { description: setting.help, ...widenForYaml(setting.type.schema, offAsWritten(setting) !== undefined) },
  ]);
  return { type: 'object', additionalProperties: false, properties: Object.fromEntries(properties) };
}

function flagIn(name: string, setting: Setting): string | undefined {
  const other = SERVE_NAMES[name];
  if (other) return flagOf(other, SERVE_SETTINGS[other]);
  return setting.usedBy.includes('serve') ? flagOf(name, setting) : undefined;
}

/** The value that a bare `off` means, if the setting has one. */
function offAsWritten({ type: { schema } }: Setting): string | undefined {
  const isNamedIn = (pattern = ''): boolean => /\boff\b/.test(pattern);
  return (
    schema.enum?.find((choice) => choice.toLowerCase() === 'off') ?? (isNamedIn(schema.pattern) ? 'off' : undefined)
  );
}

/** Widens a string's schema, because YAML and `--set` parse `0` or `200` as a number, and `off` as false. */
function widenForYaml(schema: PropSchema, takesOff: boolean): object {
  if (schema.type !== 'string') return schema;
  if (schema.enum) return { enum: takesOff ? [...schema.enum, false] : schema.enum };
  const text = { ...schema, type: ['string', 'number'] };
  return takesOff ? { anyOf: [text, { const: false }] } : text;
}
