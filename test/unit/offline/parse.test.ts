import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { parseAllDocuments, stringify } from 'yaml';
import { checkYaml, decode } from '../../../src/kube/yaml.ts';
import { placeOf, toPath } from '../../../src/offline/input.ts';
import { parseManifests } from '../../../src/offline/parse.ts';
import { ROOT } from '../../support/cases.ts';
import { range } from '../../support/processes.ts';

const clean = readFileSync(`${ROOT}examples/store/shop.yaml`, 'utf8');
const objects = parseAllDocuments(clean).map((document) => document.toJS());
const parse = (content) => parseManifests('in.yaml', decode(Buffer.from(content)), true);
const read = (content) => parse(content).objects.map(({ object }) => object);
const utf16 = Buffer.from(`\ufeff${clean.replaceAll('\n', '\r\n')}`, 'utf16le');

test.for(
  Object.entries({
    CRLF: clean.replaceAll('\n', '\r\n'),
    CR: clean.replaceAll('\n', '\r'),
    'a directive': `%YAML 1.1\n---\n${clean}`,
    'a BOM': `\ufeff${clean}`,
    'UTF-16 LE': utf16,
    'UTF-16 BE': Buffer.from(utf16).swap16(),
    'empty documents and comments': `---\n# Source: a.yaml\n---\n\n---\n${clean}\n---\n...\n`,
    'other files of a chart': `replicas: 3\n---\njust text\n---\n- a\n---\n${clean}`,
    'a List': stringify({ apiVersion: 'v1', kind: 'List', items: objects }, { version: '1.1' }),
    'typed Lists': objects
      .map(({ apiVersion, kind, ...item }) => JSON.stringify({ apiVersion, kind: `${kind}List`, items: [item] }))
      .join('\n'),
    'a JSON array with tabs': JSON.stringify(objects, null, '\t'),
    'JSON objects one after another': objects.map((object) => JSON.stringify(object, null, 2)).join('\r\n'),
    'anchors and merges': clean
      .replace('matchLabels: {', 'matchLabels: &labels {')
      .replace('labels: { app: shop }\n    spec', 'labels: { <<: *labels }\n    spec'),
  }),
)('%s gives the same objects', ([, content]) => {
  expect(read(content)).toEqual(objects);
});

test('a bare Off is false, as it is to kubectl', () => {
  expect(read(clean.replace('"Off"', 'Off'))[1].spec.resourcePolicy.containerPolicies[1].mode).toBe(false);
});

test('each object knows its line, inside a List too', () => {
  const list =
    'apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: A}\n- {apiVersion: v1, kind: B}\n---\n\napiVersion: v1\nkind: C';
  expect(parse(list).objects.map(({ location }) => placeOf(location))).toEqual(['in.yaml:4', 'in.yaml:5', 'in.yaml:8']);
});

describe('a file is refused with its name, its line and the cause', () => {
  const bomb = (use) =>
    range(12)
      .map((level) => `l${level}: &l${level} ${level ? use(`*l${level - 1}`) : '{a: b}'}`)
      .join('\n');

  test.for([
    ['a tab', 'a: 1\nb:\n\tc: 2\n', /^in.yaml:3: .*tab/],
    ['a no-break space', 'a:\u00a01\nb: 2\n', /^in.yaml:2: .*no-break space/],
    ['cut-off JSON', '{\n"a": [1,\n', /^in.yaml:3: /],
    ['an unrendered template', 'a: 1\n---\n{{- if .Values.on }}\nb: 2\n', /^in.yaml:3: it is an unrendered template/],
    ['no kind', '\napiVersion: apps/v1\nmetadata: {name: a}\nspec: {}', /^in.yaml:2: the object has no kind/],
    ['an alias bomb', bomb((alias) => `[${Array(9).fill(alias)}]`), /^in.yaml:1: .*alias/],
    [
      'a bomb of merges',
      bomb((alias) => `{${range(9).map((key) => `k${key}: {<<: ${alias}}`)}}`),
      /^in.yaml:1: .*alias/,
    ],
    ['an alias of itself', 'a: &a [*a]', /^in.yaml:1: .*alias/],
  ])('for %s', { timeout: 3000 }, ([, content, message]) => {
    expect(parse(content).findings.map((each) => `${placeOf(each.location)}: ${each.message}`)).toEqual([
      expect.stringMatching(message),
    ]);
  });
});

test.for([
  [
    'nesting',
    (count) => `a: ${'['.repeat(count)}${']'.repeat(count)}`,
    90,
    3000,
    /^in.yaml:1: it is nested more than 100 /,
  ],
  [
    'a list of merges',
    (count) => `- &m {a: b}\n- {<<: [${Array(count).fill('*m')}]}`,
    100,
    101,
    /lists more than 100 mappings/,
  ],
  [
    'chained merges',
    (count) =>
      `- &m0 {a: b}\n${range(count)
        .map((at) => `- &m${at + 1} {<<: *m${at}}\n`)
        .join('')}`,
    4000,
    5001,
    /^in.yaml:\d+: its merges .* more than 10000 keys/,
  ],
])('%s is read up to a stated limit, and refused past it', ([, textOf, within, past, message]) => {
  expect(parse(textOf(within)).findings.map(({ code }) => code)).toEqual(['no-object']);
  expect(() => checkYaml('in.yaml', textOf(within))).not.toThrow();
  const [{ location, message: said }] = parse(textOf(past)).findings;
  expect(`${placeOf(location)}: ${said}`).toMatch(message);
  expect(() => checkYaml('in.yaml', textOf(past))).toThrow(message);
});

// The values on the right are what `kubectl label --local -o json` 1.32 gave.
test.for([
  ['0644', 420],
  ['089', 89],
  ['0o17', 15],
  ['0b11', 3],
  ['-0x_1F', -31],
  ['1__000', 1000],
  ['1_0.5', 10.5],
  ['12e03', 12000],
  ['.5', 0.5],
  ['1.', 1],
  ['+1', 1],
  ['y', true],
  ['~', null],
  ['_1', '_1'],
  ['._5', '._5'],
  ['1e400', '1e400'],
  ['1:30', '1:30'],
  ['2001-01-01', '2001-01-01'],
  ['=', '='],
  ['!foo 12', '12'],
  ['!foo {a: 1}', { a: 1 }],
  ['!!str 12', '12'],
  ['!!int "3"', 3],
  ['!!float 1', 1],
  ['{a: 1, a: 2, on: 3}', { a: 2, true: 3 }],
  ['[a,\nb\n]', ['a', 'b']],
  ['{a: 1,\nb: 2}', { a: 1, b: 2 }],
  ['"a\nb"', 'a b'],
  ["'a'# b", 'a'],
  ['[a]# b', ['a']],
])('%j is read as kubectl reads it', ([text, value]) => {
  expect(read(`apiVersion: v1\nkind: A\nspec: ${text}\n`)[0].spec).toEqual(value);
});

test.for([
  [
    'YAML',
    'a: 1\n---\napiVersion: v1\nkind: A\nspec:\n  empty:\n  list:\n  - x\n  - b: 1\n    c: {d: 1,\n     e.f: 2}\n',
    [3, 7, 9, 11, 9],
  ],
  [
    'JSON',
    JSON.stringify({ apiVersion: 'v1', kind: 'A', spec: { list: ['x', { b: 1, c: { 'e.f': 2 } }] } }, null, 1),
    [1, 5, 7, 10, 7],
  ],
])('a field of %s knows its line, or that of the nearest above it', ([, text, lines]) => {
  const [{ location }] = parse(text).objects;
  const fields = ['', 'spec.list', 'spec.list[1]', 'spec.list[1].c[e.f]', 'spec.list[1].none.deeper'];
  expect(fields.map((field) => location.lineOf(toPath(field)))).toEqual(lines);
});
