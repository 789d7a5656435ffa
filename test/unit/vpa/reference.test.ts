import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { POLICY_RULES, SPEC_RULES } from '../../../src/vpa/validation/rules.ts';
import { ROOT } from '../../support/cases.ts';

const ruleOf = ({ message, kind }) => message.replaceAll('*', '`*`') + (kind === 'Warning' ? ' (a warning)' : '');

/** One row for each rule, with all the fields that it holds for. */
const table = (heading, rules) => [
  `| ${heading} | Rule |`,
  '| --- | --- |',
  ...[...new Set(rules.map(ruleOf))].map((text) => {
    const fields = rules.filter((rule) => ruleOf(rule) === text).map(({ field }) => `\`${field}\``);
    return `| ${fields.join(', ')} | ${text} |`;
  }),
];

test('the list of rules in the docs is the table in the code', async () => {
  const isBoost = ({ field }) => field.startsWith('startupBoost');
  const described = (rules) => rules.filter(isBoost).map((rule) => [rule.field, ruleOf(rule)]);
  expect(described(POLICY_RULES)).toEqual(described(SPEC_RULES));

  const page = `${ROOT}docs/reference/validation.md`;
  const lines = [
    `${readFileSync(page, 'utf8').split('## The rules')[0]}## The rules`,
    '',
    ...table('In `spec`', SPEC_RULES),
    '',
    'The rules for `startupBoost` also hold in a container policy.',
    '',
    ...table(
      'In a container policy',
      POLICY_RULES.filter((rule) => !isBoost(rule)),
    ),
    '',
  ];
  await expect(lines.join('\n')).toMatchFileSnapshot(page);
});
