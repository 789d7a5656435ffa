import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, expect, test, vi } from 'vitest';
import { kubeconfigAccess } from '../../../src/cluster/client/kubeconfig.ts';
import { writeKubeconfig } from '../../support/control-plane.ts';
import { cleanUp, scratch } from '../../support/processes.ts';

afterAll(cleanUp);

const server = 'https://127.0.0.1:1';
const fileWith = (text) => {
  const file = join(scratch(), 'config');
  writeFileSync(file, text);
  return file;
};

test('a tokenFile is followed, relative to the kubeconfig', async () => {
  const file = writeKubeconfig({ server, user: { tokenFile: 'token' }, namespace: 'shop' });
  writeFileSync(join(dirname(file), 'token'), 'from-a-file\n');
  const access = kubeconfigAccess([file]);
  expect([(await access.credentials(false)).headers, access.namespace]).toEqual([
    { Authorization: 'Bearer from-a-file' },
    'shop',
  ]);
});

test('of several files the first to name a thing wins, as with kubectl', async () => {
  const access = kubeconfigAccess([
    writeKubeconfig({ server, user: 'first' }),
    writeKubeconfig({ server: 'https://127.0.0.1:2', user: 'second' }),
  ]);
  expect([access.server, (await access.credentials(false)).headers.Authorization]).toEqual([server, 'Bearer first']);
});

test('with no file, the service account of the pod is used', async () => {
  vi.stubEnv('KUBERNETES_SERVICE_HOST', '127.0.0.1');
  vi.stubEnv('KUBERNETES_SERVICE_PORT', '6443');
  expect(kubeconfigAccess([]).server).toBe('https://127.0.0.1:6443');
  vi.stubEnv('KUBERNETES_SERVICE_HOST', '');
  expect(() => kubeconfigAccess([])).toThrow('this is not a pod');
  vi.unstubAllEnvs();
});

test.for(['{token: hunter2, x: ]', '{token: *hunter2}', '{token: !hunter2!x y}', '{token: !!int hunter2}'])(
  'a broken file is named with its line, and not quoted: %s',
  (user) => {
    const attempt = () => kubeconfigAccess([fileWith(`# mine\n---\nusers:\n- user: ${user}`)]);
    expect(attempt).toThrow(/config is not a kubeconfig: line 4: \w/);
    expect(attempt).not.toThrow(/hunter2/);
  },
);

test('aliases that stand for an endless file are refused', () => {
  const levels = Array.from({ length: 40 }, (_, level) => `a${level + 1}: &a${level + 1} [*a${level}, *a${level}]`);
  expect(() => kubeconfigAccess([fileWith(['a0: &a0 x', ...levels].join('\n'))])).toThrow('make it too large');
});

test('a no-break space is named', () => {
  expect(() => kubeconfigAccess([fileWith('kind:\u00a0Config\nusers: []')])).toThrow('no-break space');
});

test('a context that is not there is named', () => {
  expect(() => kubeconfigAccess([writeKubeconfig({ server, user: 'a' })], 'other')).toThrow('no context named "other"');
});

test.for([
  [{ user: { token: 'a', 'as-groups': ['crew'] } }, 'and no "as"'],
  [{ user: { token: 'a', as: 'b', 'as-groups': 'crew' } }, 'users[0].user["as-groups"]'],
  [{ user: 'a', namespace: 2026 }, 'contexts[0].context.namespace'],
])('what kubectl refuses is refused with its cause: %j', ([fields, cause]) => {
  expect(() => kubeconfigAccess([writeKubeconfig({ server, ...fields })])).toThrow(cause);
});
