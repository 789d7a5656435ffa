import { type Consumer, defaultProp, flagOf, type Setting, variableOf } from '../../src/settings/setting.ts';
import { SETTINGS } from '../../src/settings/table.ts';
import { POLICY_KEYS, POLICY_NAMES, type PolicyKey, policyKeyOf } from '../../src/vpa/policy/keys.ts';
import { POLICY_RULES, SPEC_RULES } from '../../src/vpa/validation/rules.ts';

// Generates the tables in docs/reference from the code.

type Named = readonly [name: string, setting: Setting];
type Cell = (name: string, setting: Setting) => string;
type Column = readonly [title: string, cell: Cell];

const code = (text: string): string => `\`${text}\``;

function markdownTable(titles: readonly string[], rows: readonly (readonly string[])[]): string {
  return [titles, titles.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

const propName: Cell = (name, { usedBy, needsPlainValue }) =>
  usedBy.some((each) => each === 'stack' || each === 'app') ? code(name) + (needsPlainValue ? ' †' : '') : '';

const defaultValue: Cell = (_, setting) => {
  const value = String(defaultProp(setting) ?? '');
  if (!setting.required) return value && code(value);
  return value ? `required; as a flag, ${code(value)}` : 'required';
};

const meaning: Cell = (_, { help, type }) => {
  const { enum: choices, minimum, maximum = Number.POSITIVE_INFINITY } = type.schema;
  const values = choices?.map(code).join(', ') ?? (maximum < 10 ** 5 && `${minimum} to ${maximum}`);
  return values ? `${help} (${values})` : help;
};

/** A column of flags or variables. The title names the usual consumers, and a cell names its own if they differ. */
function columnOf(title: string, format: Cell, consumers: readonly Consumer[], settings: readonly Named[]): Column {
  const takersOf = ({ usedBy }: Setting): string => consumers.filter((each) => usedBy.includes(each)).join(', ');
  const all = settings.map(([, setting]) => takersOf(setting)).filter(Boolean);
  const count = (takers: string): number => all.filter((each) => each === takers).length;
  const [usual] = all.toSorted((a, b) => count(b) - count(a));
  const cell: Cell = (name, setting) => {
    const takers = takersOf(setting);
    return takers && code(format(name, setting)) + (takers === usual ? '' : ` (${takers})`);
  };
  return [`${title} (${usual})`, cell];
}

function settingsTable(settings: readonly Named[], ...more: Column[]): string {
  const all: Column[] = [
    ['Name', propName],
    columnOf('Flag', flagOf, ['serve', 'manifests', 'sync', 'explain'], settings),
    columnOf('Variable', variableOf, ['admission', 'heartbeat'], settings),
    ...more,
  ];
  const columns = all.filter(([, cell]) => settings.some((each) => cell(...each)));
  return markdownTable(
    columns.map(([title]) => title),
    settings.map((each) => columns.map(([, cell]) => cell(...each))),
  );
}

/** Regenerates the settings page from its first `##` heading on. */
export function withSettingTables(page: string): string {
  const all = Object.entries<Setting>(SETTINGS);
  const sections = [...new Set(all.map(([, { group }]) => group))].flatMap((group) => {
    const settings = all.filter(([, setting]) => setting.group === group);
    const keys = settings.filter(([name]) => name in POLICY_KEYS);
    const others = settings.filter(([name]) => !(name in POLICY_KEYS));
    return [
      `## ${group}`,
      ...(keys.length > 0 ? ['Each sets that [policy](policies.md) for the whole cluster.', settingsTable(keys)] : []),
      settingsTable(others, ['Default', defaultValue], ['Meaning', meaning]),
    ];
  });
  return `${page.split(/^## /m)[0]}${sections.join('\n\n')}\n`;
}

export function withPolicyKeys(page: string): string {
  const rows = POLICY_NAMES.map((name) => {
    const { default: byDefault, standard, perContainer, syntax, help }: PolicyKey = POLICY_KEYS[name];
    const choices = 'choices' in syntax.schema ? syntax.schema.choices : [];
    const unnamed = choices.filter((choice) => choice !== byDefault && !help.includes(choice));
    return [
      [policyKeyOf(name), ...(perContainer ? [`${policyKeyOf(name)}.NAME`] : [])].map(code).join(', '),
      ...[byDefault, standard].map((text) => (text ? code(text) : '')),
      unnamed.length > 0 ? `${help} (or ${unnamed.map(code).join(', ')})` : help,
    ];
  });
  const table = markdownTable(['Key', 'Default', 'With `guards: standard`', 'Meaning'], rows);
  return page.replace(/^\| Key \|.*(\n\|.*)*/m, () => table);
}

type Described = Pick<(typeof SPEC_RULES)[number], 'field' | 'message' | 'kind'>;

/** One row for each rule, with all the fields that the rule applies to. */
function rulesTable(title: string, rules: readonly Described[]): string {
  const textOf = ({ message, kind }: Described): string =>
    message.replaceAll('*', '`*`') + (kind === 'Warning' ? ' (a warning)' : '');
  const rows = [...new Set(rules.map(textOf))].map((text) => {
    const fields = rules.filter((rule) => textOf(rule) === text).map(({ field }) => code(field));
    return [fields.join(', '), text];
  });
  return markdownTable([title, 'Rule'], rows);
}

const RULES_HEADING = '### The rules for a VPA';

export function withValidationRules(page: string): string {
  const ofPolicies = POLICY_RULES.filter(({ field }) => !field.startsWith('startupBoost'));
  const parts = [
    RULES_HEADING,
    rulesTable('In `spec`', SPEC_RULES),
    'The rules for `startupBoost` also hold in a container policy.',
    rulesTable('In a container policy', ofPolicies),
  ];
  return `${page.split(RULES_HEADING)[0]}${parts.join('\n\n')}\n`;
}
