import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { Connection } from '../../../src/cluster/client/connection.ts';
import { kubeconfigAccess } from '../../../src/cluster/client/kubeconfig.ts';
import { ClusterWriter } from '../../../src/cluster/client/writer.ts';
import { cleanUp, run, scratch } from '../../support/processes.ts';
import { makeCertificate, serveHttps } from '../../support/tls.ts';
import { find } from '../../support/tools.ts';
import { cli } from '../../support/webhook.ts';

const tls = await makeCertificate();
const calls = [];
const server = await serveHttps(tls, ({ url, headers, headersDistinct }, response) => {
  const as = Object.entries(headersDistinct)
    .filter(([name]) => name.startsWith('impersonate-'))
    .map(([name, values]) => `${name.slice(12)}=${Buffer.from(values.join('+'), 'latin1')}`);
  calls.push([url.split('/')[1], headers.authorization, ...as.sort()].join(' '));
  response.writeHead(403).end();
});
afterAll(() => {
  server.close();
  cleanUp();
});

const cluster = (name, path, ca = '../ca.crt') => ({
  name,
  cluster: { server: `${server.url}/${path}`, 'certificate-authority': ca },
});
const context = (name, user = name) => ({ name, context: { cluster: name, user } });
const exec = (command, more) => ({
  exec: { apiVersion: 'client.authentication.k8s.io/v1', interactiveMode: 'Never', command, ...more },
});

// Its token shows what it was told.
const PLUGIN = `#!${process.execPath}
const { apiVersion, kind, spec } = JSON.parse(process.env.KUBERNETES_EXEC_INFO);
const token = [process.argv[2], process.env.WHO, spec.cluster?.server.split('/').at(-1)].join('-');
console.log(JSON.stringify({ apiVersion, kind, status: { token } }));`;

const SAVED = `current-context: 2026-01-02
clusters:
- name: a
  cluster: {server: "${server.url}/saved", insecure-skip-tls-verify: yes}
contexts:
- name: 2026-01-02
  context: {cluster: a, user: a}
users:
- name: a
  user:
    token: old
    token: new
`;

const FILES = {
  'utf-16le': Buffer.from(`\ufeff${SAVED.replaceAll('\n', '\r\n')}`, 'utf16le'),
  'utf-16be': Buffer.from(`\ufeff${SAVED.replaceAll('\n', '\r')}`, 'utf16le').swap16(),
  separators: `\ufeff---\n${SAVED}---\ncurrent-context: other\n---\n`,
  commented: `# saved by hand\n\n---\n${SAVED}---\n]\n`,
  'second-document': `---\n---\n${SAVED}`,
  'acting/config': {
    'current-context': 'a',
    clusters: [cluster('a', 'acting')],
    contexts: [context('a')],
    users: [
      {
        name: 'a',
        user: {
          token: 'of-a',
          as: 'zoë',
          'as-uid': '7',
          'as-groups': ['crew', 'cn=a,ou=b'],
          'as-user-extra': { 'example.com/reason': ['x', 'y'] },
        },
      },
    ],
  },
  'ca.crt': tls.cert,
  empty: '',
  'only-current': { 'current-context': 'b' },
  'one/config': {
    'current-context': 'a',
    clusters: [cluster('a', 'first'), { name: 'unfinished', cluster: {} }],
    contexts: [context('a'), { name: 'unfinished', context: {} }],
    users: [{ name: 'a', user: { token: 'of-a' } }],
  },
  'two/config': {
    'current-context': 'b',
    clusters: [cluster('a', 'shadowed'), cluster('b', 'second'), cluster('c', 'third'), cluster('d', 'fourth')],
    contexts: [context('b'), context('c', 'a'), context('d')],
    users: [
      {
        name: 'b',
        user: exec('./bin/plugin', { args: ['arg'], env: [{ name: 'WHO', value: 'b' }], provideClusterInfo: true }),
      },
      { name: 'd', user: exec('no-such-plugin', { installHint: 'ask the platform team' }) },
    ],
  },
  'two/bin/plugin': PLUGIN,
  '.kube/config': {
    'current-context': 'a',
    clusters: [cluster('a', 'home')],
    contexts: [context('a')],
    users: [{ name: 'a', user: { tokenFile: 'token' } }],
  },
  '.kube/token': 'from-a-file\n',
};
const home = scratch();
for (const [name, content] of Object.entries(FILES)) {
  mkdirSync(dirname(join(home, name)), { recursive: true });
  const isJson = typeof content === 'object' && !Buffer.isBuffer(content);
  writeFileSync(join(home, name), isJson ? JSON.stringify(content) : content, { mode: 0o700 });
}
const optionsOf = (KUBECONFIG) => ({ cwd: home, env: { HOME: home, KUBECONFIG } });

const ACTING = 'acting Bearer of-a extra-example.com%2freason=x+y group=crew+cn=a,ou=b uid=7 user=zoë';

describe.runIf(find('kubectl'))('a command reaches the cluster that kubectl does, as the same user', () => {
  test.for([
    ['one/config:two/config', [], 'first Bearer of-a'],
    ['missing::empty:one/config', [], 'first Bearer of-a'],
    ['one/config:two/config', ['--context=c'], 'third Bearer of-a'],
    ['only-current:one/config:two/config', [], 'second Bearer arg-b-second'],
    ['one/config', ['--kubeconfig=two/config'], 'second Bearer arg-b-second'],
    ['', [], 'home Bearer from-a-file'],
    ['utf-16le', [], 'saved Bearer new'],
    ['utf-16be', [], 'saved Bearer new'],
    ['separators', [], 'saved Bearer new'],
    ['commented', [], 'saved Bearer new'],
    ['second-document:one/config', [], 'first Bearer of-a'],
    ['acting/config', [], ACTING],
  ])('with KUBECONFIG=%s and %j', async ([files, flags, expected]) => {
    await run(find('kubectl'), ['get', 'namespaces', ...flags], optionsOf(files));
    const kubectls = new Set(calls.splice(0));
    await cli(['doctor', ...flags], optionsOf(files));
    expect([...kubectls, ...new Set(calls.splice(0))]).toEqual([expected, expected]);
  });
});

test('a write acts as the same user as a read', async () => {
  const writer = new ClusterWriter(new Connection(kubeconfigAccess([join(home, 'acting/config')])));
  await expect(writer.get({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'a' } })).rejects.toThrow('403');
  expect(calls.splice(0)).toEqual([ACTING]);
});

test('a plugin that is not installed is named, with its hint', async () => {
  expect(await cli(['doctor', '--context=d'], optionsOf('two/config'))).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/the credential plugin no-such-plugin failed: .*ask the platform team/),
  });
});
