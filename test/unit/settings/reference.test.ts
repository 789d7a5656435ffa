import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { defaultProp, flagOf, variableOf } from '../../../src/settings/setting.ts';
import { SETTINGS } from '../../../src/settings/table.ts';
import { keyOf, POLICY_KEYS } from '../../../src/vpa/policy/keys.ts';
import { ROOT } from '../../support/cases.ts';

const code = (text) => `\`${text}\``;

function nameOf(name, { usedBy, needsPlainValue }) {
  return usedBy.some((each) => each === 'stack' || each === 'app') ? code(name) + (needsPlainValue ? ' †' : '') : '';
}

function defaultOf(_, setting) {
  const fallback = String(defaultProp(setting) ?? '');
  if (!setting.required) return fallback && code(fallback);
  return fallback ? `required; as a flag, ${code(fallback)}` : 'required';
}

function meaningOf(_, { help, type: { schema } }) {
  const { enum: choices, minimum, maximum } = schema;
  const values = choices?.map(code).join(', ') ?? (maximum < 10 ** 5 ? `${minimum} to ${maximum}` : undefined);
  return values ? `${help} (${values})` : help;
}

/** A column of flags or variables. Its heading says who takes most of them, and a cell says so only if it differs. */
function spellings(title, spell, users, settings) {
  const takersOf = ({ usedBy }) => users.filter((each) => usedBy.includes(each)).join(', ');
  const all = settings.map(([, setting]) => takersOf(setting)).filter(Boolean);
  const count = (takers) => all.filter((each) => each === takers).length;
  const [usual] = all.toSorted((a, b) => count(b) - count(a));
  const cellOf = (name, setting) => {
    const takers = takersOf(setting);
    return takers && code(spell(name, setting)) + (takers === usual ? '' : ` (${takers})`);
  };
  return [`${title} (${usual})`, cellOf];
}

function table(settings, ...more) {
  const columns = [
    ['Name', nameOf],
    spellings('Flag', flagOf, ['serve', 'manifests', 'sync', 'explain'], settings),
    spellings('Variable', variableOf, ['admission', 'heartbeat'], settings),
    ...more,
  ].filter(([, cellOf]) => settings.some((each) => cellOf(...each)));
  const rows = [
    columns.map(([title]) => title),
    columns.map(() => '---'),
    ...settings.map((each) => columns.map(([, cellOf]) => cellOf(...each))),
  ];
  return ['', ...rows.map((cells) => `| ${cells.join(' | ')} |`)];
}

function section(group, settings) {
  const keys = settings.filter(([name]) => name in POLICY_KEYS);
  const others = settings.filter(([name]) => !(name in POLICY_KEYS));
  return [
    '',
    `## ${group}`,
    ...(keys.length > 0 ? ['', 'Each sets that [policy](policies.md) for the whole cluster.', ...table(keys)] : []),
    ...table(others, ['Default', defaultOf], ['Meaning', meaningOf]),
  ];
}

test('the reference of settings is the table in the code', async () => {
  const all = Object.entries(SETTINGS);
  const lines = [
    '# Settings',
    '',
    "For example, `updaterNamespace` is a key in the fleet file, a prop of the construct and CDK context. It is also `deploy`'s",
    "`--updater-namespace`, and Terraform's `updater_namespace`. Brackets list the other commands and functions that take it,",
    'and `report` takes the flags of `explain`. Lists are comma-separated. A prop may be a CDK token, unless it is marked † or',
    'is a whole list.',
    ...[...new Set(all.map(([, { group }]) => group))].flatMap((group) =>
      section(
        group,
        all.filter(([, setting]) => setting.group === group),
      ),
    ),
    '',
  ];
  await expect(lines.join('\n')).toMatchFileSnapshot(`${ROOT}docs/reference/settings.md`);
});

test('the reference of policy keys is the table in the code', async () => {
  const rows = Object.entries(POLICY_KEYS).map(([name, key]) => {
    const { default: fallback, standard, perContainer, syntax } = key;
    const unnamed = syntax.schema.choices?.filter((choice) => choice !== fallback && !key.help.includes(choice)) ?? [];
    const help = unnamed.length > 0 ? `${key.help} (or ${unnamed.map(code).join(', ')})` : key.help;
    const keys = [keyOf(name), perContainer && `${keyOf(name)}.NAME`].filter(Boolean).map(code).join(', ');
    return `| ${[keys, ...[fallback, standard].map((text) => (text ? code(text) : '')), help].join(' | ')} |`;
  });
  const table = ['| Key | Default | With `guards: standard` | Meaning |', '| --- | --- | --- | --- |', ...rows];
  const page = `${ROOT}docs/reference/policies.md`;
  await expect(readFileSync(page, 'utf8').replace(/^\| Key \|.*(\n\|.*)*/m, table.join('\n'))).toMatchFileSnapshot(
    page,
  );
});
