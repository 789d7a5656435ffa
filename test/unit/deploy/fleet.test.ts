import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import * as z from 'zod';
import { targetsOf } from '../../../src/cli/deploy/targets.ts';
import { MAX_FLEET_BYTES, parseFleet } from '../../../src/deploy/fleet.ts';
import { fleetSchema } from '../../../src/deploy/schema.ts';
import { settingsOf } from '../../../src/settings/read.ts';
import { flagOf } from '../../../src/settings/setting.ts';
import { cliInProcess as cli } from '../../support/in-process.ts';
import { cleanUp, range, scratch } from '../../support/processes.ts';
import { otherValueOf } from '../../support/stacks.ts';

afterAll(cleanUp);

const FLEET = `defaults:
  updaterNamespace: vpa
  failurePolicy: Fail
  ignoredNamespaces: [kube-system]
  region: eu-west-1
clusters:
  - cluster: prod
    profile: prod
  - cluster: prod
    region: us-east-1
    failurePolicy: null
    ignoredNamespaces: []
    namespaces: a, b
`;
const SHARED = { cluster: 'prod', updaterNamespace: 'vpa' };
const TARGETS = [
  {
    region: 'eu-west-1',
    profile: 'prod',
    settings: { ...SHARED, failurePolicy: 'Fail', ignoredNamespaces: ['kube-system'] },
  },
  { region: 'us-east-1', settings: { ...SHARED, ignoredNamespaces: [], namespaces: ['a', 'b'] } },
];

function saved(content) {
  const file = join(scratch(), 'fleet.yaml');
  writeFileSync(file, content);
  return file;
}

const one = (more) => `clusters:\n  - cluster: a\n    updaterNamespace: vpa\n    ${more}\n`;

test.for([
  ['as it is', FLEET],
  ['with CRLF and a byte-order mark', `\uFEFF${FLEET.replaceAll('\n', '\r\n')}`],
  ['with no-break spaces', FLEET.replaceAll(' ', '\u00a0')],
  ['in UTF-16', Buffer.from(`\uFEFF${FLEET}`, 'utf16le')],
  ['as JSON', JSON.stringify(parse(FLEET), null, '\t')],
  ['between document markers', `---\n${FLEET}---\n`],
])('each cluster takes the defaults that it does not override, from a file %s', async ([, content]) => {
  expect(await targetsOf(saved(content), {})).toEqual(TARGETS);
});

test('a value means what its setting makes of it, whatever YAML would', () => {
  const [{ settings }] = parseFleet(
    'f',
    'clusters: [{ cluster: 007, updaterNamespace: no, mode: off, revision: 1.10 }]',
  );
  expect(settings).toEqual({ cluster: '007', updaterNamespace: 'no', mode: 'off', revision: '1.10' });
});

test('anchors and merges work, and one that merges itself ends', () => {
  const text = `clusters:
    - &a { cluster: a, updaterNamespace: &ns vpa, memorySize: 256, <<: *a }
    - &b { cluster: b, <<: *a, memorySize: 1024, namespaces: [*ns] }
    - { <<: [*b, *a], cluster: c }`;
  expect(
    parseFleet('f', text).map(({ settings }) => [settings.cluster, settings.memorySize, settings.namespaces]),
  ).toEqual([
    ['a', 256, undefined],
    ['b', 1024, ['vpa']],
    ['c', 1024, ['vpa']],
  ]);
});

test.for([
  [one('failurPolicy: Fail'), 'f:4: unknown key "failurPolicy": did you mean failurePolicy?'],
  [one('memory-size: 512'), 'f:4: unknown key "memory-size": did you mean memorySize?'],
  [one('name: a'), 'f:4: unknown key "name": did you mean cluster?'],
  [one('__proto__: a'), 'f:4: unknown key "__proto__"'],
  [`default: {}\n${one('')}`, 'f:1: unknown key "default": did you mean defaults?'],
  [`region: eu-west-1\n${one('')}`, 'f:1: unknown key "region": it belongs under defaults'],
  [one('cluster: b'), 'f:4: cluster is given twice'],
  [one('timeoutSeconds: 31'), 'f:4: timeoutSeconds: "31" is not a whole number from 1 to 30'],
  [one('installer: yes'), 'f:4: installer: "yes" is not true or false'],
  [one('region: Ireland'), 'f:4: region: "Ireland" is not a Region'],
  [one('featureGates: Boost=true'), 'f:4: featureGates: unknown gate "Boost"'],
  [one('featureGates: { InPlace: true }'), 'f:4: featureGates: must be one value'],
  [one('failurePolicy:'), 'f:4: failurePolicy: has no value'],
  [one('profile: *none'), 'f:4: it is not valid YAML or JSON (unidentified alias "none")'],
  [
    `defaults: { namespaces: [a] }\n${one('ignoredNamespaces: [b]')}`,
    'f:3: namespaces cannot be used with ignoredNamespaces',
  ],
  [`defaults: { cluster: a }\n${one('')}`, 'f:1: cluster belongs under clusters'],
  ['clusters:\n  - cluster: a', 'f:2: updaterNamespace is required'],
  ['clusters:\n  - prod', 'f:2: a cluster must be a map'],
  [`${one('')}  - { cluster: a, updaterNamespace: b }`, 'f:5: a is listed twice'],
  [`${one('')}---\n${one('')}`, 'f:6: a fleet is one YAML document'],
  ['clusters: [\n', 'f:2: '],
  ['', 'f:1: clusters must be a list'],
])('%j is refused with its line', ([text, message]) => {
  expect(() => parseFleet('f', text)).toThrow(message);
});

/** Each of `count` maps merges the one before it. */
const chain = (count, mapOf) => range(count).map((at) => `&a${at} {${mapOf(at)}${at ? ` <<: *a${at - 1}` : ''}}`);
const chainedClusters = (count) =>
  `defaults: {updaterNamespace: vpa}\nclusters: [${chain(count, (at) => `cluster: c${at},`).join(',\n ')}]`;

test.for([
  ['3,000 nested lists', `clusters: ${'['.repeat(3000)}${']'.repeat(3000)}`, 'f:1: it is nested more than 100 levels'],
  [
    '5,000 clusters that each merge the last',
    chainedClusters(5000),
    'f:102: its merges (<<) are chained more than 100',
  ],
  [
    'empty maps in one long chain',
    one(`<<: [{<<: [${chain(99, () => '')}]}, {<<: {<<: {<<: *a98}}}]`),
    'f:4: its merges (<<) are chained',
  ],
])('a file with %s is refused, with the limit', ([, text, message]) => {
  expect(() => parseFleet('f', text)).toThrow(message);
});

test('a chain of merges up to the limit is read, and what many clusters share is read once', () => {
  expect(parseFleet('f', chainedClusters(101))).toHaveLength(101);
  const [a, b] = parseFleet(
    'f',
    `${one('namespaces: &all [x, y]')}  - {cluster: b, updaterNamespace: vpa, namespaces: *all}`,
  );
  expect(a.settings.namespaces).toBe(b.settings.namespaces);
});

test("a file's text is printed as text, in an error and in the results", async () => {
  const text = String.raw`"\e[2J\n::error::\u202e\u009b##[error]"`;
  const env = { AWS_CONFIG_FILE: saved(''), AWS_SHARED_CREDENTIALS_FILE: saved('') };
  // With no Region it fails before any call.
  const noRegion = { ...env, AWS_REGION: '', AWS_DEFAULT_REGION: '' };
  for (const [line, code] of [
    [`mode: ${text}`, 2],
    [`${text}: a`, 2],
    [`profile: ${text}`, 1],
  ]) {
    const { stdout, stderr, ...result } = await cli(['deploy', '-f', saved(one(line))], { env: noRegion });
    expect([result.code, stdout + stderr]).toEqual([code, expect.stringContaining('[2J')]);
    expect((stdout + stderr).replaceAll('\n', ' ')).not.toMatch(/[\p{Cc}\p{Cf}]|##\[/u);
    expect(stdout + stderr).not.toMatch(/^\s*::/m);
  }
});

test('a file that is too large, or is not there, is refused', async () => {
  await expect(targetsOf(saved('#'.repeat(MAX_FLEET_BYTES + 1)), {})).rejects.toThrow('larger than 256 KiB');
  await expect(targetsOf('none.yaml', {})).rejects.toThrow('none.yaml: ENOENT');
});

test("flags choose among a file's clusters, and change none of their settings", async () => {
  const file = saved(FLEET);
  expect(await targetsOf(file, { cluster: 'prod', region: 'us-east-1', profile: 'ci' })).toEqual([
    { ...TARGETS[1], profile: 'ci' },
  ]);
  await expect(targetsOf(file, { cluster: 'dev' })).rejects.toThrow('it has prod (eu-west-1, prod), prod (us-east-1)');
  await expect(targetsOf(file, { mode: 'off' })).rejects.toThrow('--mode: put mode in');
});

test('every setting of the table is a key of the file, a property of the schema and a flag', async () => {
  const schema = z.fromJSONSchema(JSON.parse(JSON.stringify(fleetSchema())));
  const { stdout: help } = await cli(['deploy', '--help']);
  for (const [name, setting] of settingsOf('app', 'stack')) {
    const value = name === 'tokenVersions' ? [2, 1] : otherValueOf(name, setting);
    const settings = { ...SHARED, [name]: value };
    const flags = Object.fromEntries(Object.entries(settings).map(([key, prop]) => [key, String(prop)]));
    expect(parseFleet('f', stringify({ clusters: [settings] }))).toEqual([{ settings }]);
    expect(await targetsOf(undefined, flags)).toEqual([{ settings }]);
    expect(schema.safeParse({ clusters: [settings] }).error).toBeUndefined();
    expect(help).toContain(`${flagOf(name)} `);
  }
  for (const wrong of [{ failurPolicy: 'Fail' }, { timeoutSeconds: 31 }, { mode: 'on' }])
    expect(schema.safeParse({ clusters: [{ ...SHARED, ...wrong }] }).success).toBe(false);
});

test.for([
  [['--cluster=a'], '--updater-namespace is required'],
  [['--cluster=a', '--updater-namespace=b', '--cache-ttl-seconds=301'], '--cache-ttl-seconds: '],
  [['--cluster=a', '--updater-namespace=b', '--namespaces=A', '--namespaces=c'], '--namespaces: "A" is not'],
])('deploy %j cannot run', async ([args, message]) => {
  expect(await cli(['deploy', ...args])).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});

test('a flag that makes two entries one cluster is refused, or the second would overwrite the first', async () => {
  const clusters = ['{ cluster: a, mode: preview }', '{ cluster: a, region: us-east-1 }', '{ cluster: b }'];
  const file = saved(`defaults: { updaterNamespace: vpa }\nclusters: [${clusters}]`);
  await expect(targetsOf(file, { region: 'us-east-1' })).rejects.toThrow('it lists a (us-east-1) twice');
  expect(await targetsOf(file, { region: 'us-east-1', cluster: 'b' })).toHaveLength(1);
  expect(await targetsOf(file, {})).toHaveLength(3);
});
