import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import { messageOf } from '../../src/errors.ts';
import { describeRelation, RELATIONS, type Relation } from '../../src/settings/relations.ts';
import { type PropSchema, type Setting, terraformNameOf } from '../../src/settings/setting.ts';
import { GATES } from '../../src/vpa/gates.ts';
import { attributes, block, interpolation, literal } from './hcl.ts';

/** A check of a variable: the condition in HCL, and what to say when it fails. */
type Rule = [condition: string, cause: string];

/** A placeholder for the variable's value in an error message. No setting's parser accepts it. */
const VALUE = '§';

const matches = (value: string, pattern: string): string => `can(regex(${literal(pattern)}, ${value}))`;
const found = (value: string, pattern: string): string => `regexall(${literal(pattern)}, ${value})`;

/** A `validation` block. Its message starts with the variable's name, and has the value in place of `VALUE`. */
function refusing(variable: string, condition: string, cause: string): string {
  const text = literal(`${variable.replace('var.', '')}: ${cause}.`);
  const message = text.replaceAll(VALUE, () => interpolation(`jsonencode(${variable})`));
  return block('validation', attributes({ condition, error_message: message }));
}

/** The checks of a setting that `terraform plan` can run. The functions' parsers check the rest during the apply. */
export function validationsOf(name: string, setting: Setting): string[] {
  const variable = `var.${terraformNameOf(name)}`;
  const { type, default: fallback, required } = setting;
  const unset = type.schema.type === 'string' ? `${variable} == null || ${variable} == ""` : `${variable} == null`;
  const mayBeUnset = !required && !fallback && type.schema.type !== 'array';
  const further = FURTHER_RULES[name]?.(variable);
  const rules = [...schemaRules(variable, setting), ...(further ? [further] : [])];
  for (const relation of RELATIONS.filter((each) => each.setting === name)) {
    const condition = RELATION_CONDITIONS[relation.kind](variable, `var.${terraformNameOf(relation.other)}`);
    rules.push([condition, describeRelation(relation, terraformNameOf)]);
  }
  return rules.map(([condition, cause]) =>
    refusing(variable, mayBeUnset ? `${unset} ? true : ${condition}` : condition, cause),
  );
}

const RELATION_CONDITIONS: Readonly<Record<Relation['kind'], (own: string, other: string) => string>> = {
  excludes: (own, other) => `length(${own}) == 0 || length(${other}) == 0`,
  'at-most': (own, other) => `${own} <= coalesce(${other}, ${own})`,
  needs: (own, other) => `${other} || !${own}`,
};

function schemaRules(variable: string, setting: Setting): Rule[] {
  const { items } = setting.type.schema;
  if (!items) return scalarRules(variable, setting.type.schema, setting);
  return scalarRules('item', items, setting).map(([condition, cause]) => [
    `alltrue([for item in ${variable} : ${condition}])`,
    cause.replace(VALUE, `an item of ${VALUE}`),
  ]);
}

function scalarRules(value: string, schema: PropSchema, setting: Setting): Rule[] {
  const { enum: choices, minimum, maximum, pattern } = schema;
  if (choices) return [[`contains(${literal(choices)}, ${value})`, `${VALUE} is not ${choices.join(' or ')}`]];
  if (pattern) return [[matches(value, pattern), refusalOf(setting)]];
  if (schema.type !== 'integer') return [];
  const condition = `${value} % 1 == 0 && ${value} >= ${minimum} && ${value} <= ${maximum}`;
  return [[condition, `${VALUE} is not a whole number from ${minimum} to ${maximum}`]];
}

/** The error message for a value that fails the pattern: the setting's parser's own, if that quotes the value. */
function refusalOf({ type, help }: Setting): string {
  try {
    type.read(VALUE);
  } catch (error) {
    const [message = ''] = messageOf(error).split('; did you mean');
    if (message.includes(`"${VALUE}"`)) return message.replace(`"${VALUE}"`, VALUE);
  }
  return `${VALUE} is not written as ${help}`;
}

const RETENTIONS = Object.values(RetentionDays).filter((days) => typeof days === 'number');
const KNOWN_GATES = [...GATES, 'AllAlpha', 'AllBeta', 'InPlaceOrRecreate'];
const CPU = String.raw`^\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[eE][+-]?0*\d{1,3}|[numkMGTPE]?)$`;

/** Checks that a setting's schema cannot express. A test compares them with the settings' parsers. */
const FURTHER_RULES: Readonly<Record<string, (value: string) => Rule>> = {
  maxAllowedCpuBoost: (value) => [matches(value, CPU), `${VALUE} is not a quantity that Kubernetes can read`],
  featureGates: (value) => [
    `alltrue([for gate in ${found(value, String.raw`(\w+)\s*=`)} : contains(${literal(KNOWN_GATES)}, gate[0])])`,
    `${VALUE} has an unknown gate: the gates are ${GATES.join(', ')}`,
  ],
  updaterUser: (value) => [`length(${value}) <= 512`, 'is longer than 512 characters'],
  tokenVersions: (value) => [
    `contains([1, 2, 3], length(${value})) && length(distinct(${value})) == length(${value})`,
    'must list one to three different numbers',
  ],
  subnets: (value) => [
    `alltrue([for id in ${value} : ${matches('id', '^subnet-[0-9a-f]+$')}])`,
    `an item of ${VALUE} is not a subnet's ID`,
  ],
  logRetentionDays: (value) => [
    `contains(${literal(RETENTIONS)}, ${value})`,
    `${VALUE} is not one that CloudWatch offers, such as 7, 14, 30, 90 or 365, or 9999 for ever`,
  ],
  alarmTopicArn: (value) => [
    matches(value, '^arn:[a-z-]+:sns:[a-z0-9-]+:[0-9]{12}:.+$'),
    `${VALUE} is not an SNS topic's ARN`,
  ],
};
