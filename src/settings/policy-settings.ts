import { NAMES_BY_KEY, POLICY_KEYS, type PolicyKey, type PolicyName, type PolicyValue } from '../vpa/policy/keys.ts';
import { oneOf, type Syntax } from '../vpa/policy/syntax/syntax.ts';
import type { Setting, SettingType } from './setting.ts';
import { integer, list, text } from './types.ts';

/** The consumers that decide a pod's size. */
export const DECIDERS = ['serve', 'sync', 'explain', 'admission', 'heartbeat', 'stack'] as const;
/** The consumers that make the objects to install in the cluster. */
export const INSTALLERS = ['manifests', 'installer', 'stack'] as const;

/** An enum or a number keeps its type as a prop. Any other value is a string. */
type PropOf<Value> = [Value] extends [string | number] ? Value : string;

type PolicySetting<Name extends PolicyName> = Pick<Setting, 'help' | 'group'> & {
  readonly type: SettingType<PolicyValue<Name>, PropOf<PolicyValue<Name>>>;
  readonly usedBy: typeof DECIDERS;
};

function typeOf(syntax: Syntax): SettingType {
  const { read, placeholder, schema } = syntax;
  if ('pattern' in schema) return text(placeholder, read, schema.pattern);
  const toProp = (given: string): string | number => read(given) as string | number;
  if ('choices' in schema)
    return { ...text(placeholder, read), schema: { type: 'string', enum: schema.choices }, toProp };
  return { ...integer(schema.minimum, schema.maximum), placeholder, read, toProp };
}

/** These settings have no default, because a setting's value would override the preset that `guards` names. */
const FROM_KEYS = Object.fromEntries(
  Object.entries<PolicyKey>(POLICY_KEYS).map(([name, { syntax, help }]) => [
    name,
    { type: typeOf(syntax), help, usedBy: DECIDERS, group: 'Policies' },
  ]),
) as { readonly [Name in PolicyName]: PolicySetting<Name> };

const key = oneOf(...NAMES_BY_KEY.keys());
const policyName: SettingType<PolicyName, string> = {
  ...text('key', (given) => NAMES_BY_KEY.get(key.read(given)) as PolicyName),
  schema: { type: 'string', enum: [...NAMES_BY_KEY.keys()] },
};

/** Some permissions and objects are installed only under certain values of these keys. */
const SHAPES_INSTALLATION = { needsPlainValue: true, usedBy: [...DECIDERS, ...INSTALLERS] } as const;

/** The cluster-wide setting for each policy key. */
export const POLICY_SETTINGS = {
  ...FROM_KEYS,
  // The variable is not `MODE`, which other tools set.
  mode: { ...FROM_KEYS.mode, ...SHAPES_INSTALLATION, default: POLICY_KEYS.mode.default, variable: 'WEBHOOK_MODE' },
  fallback: { ...FROM_KEYS.fallback, ...SHAPES_INSTALLATION, default: POLICY_KEYS.fallback.default },
  quotaShare: { ...FROM_KEYS.quotaShare, default: POLICY_KEYS.quotaShare.default },
  // The variable is not `WINDOW`, which terminal multiplexers set.
  window: { ...FROM_KEYS.window, variable: 'DISRUPTION_WINDOW' },
  lockedPolicies: {
    type: list(policyName),
    default: '',
    help: 'the keys that only a Namespace or the installation may set, such as pod-max,quota-share',
    usedBy: DECIDERS,
    group: 'Policies',
  },
} as const satisfies Record<string, Setting>;
