import { afterAll, beforeAll, expect, test } from 'vitest';
import { checkToken } from '../../../src/deploy/preflight.ts';
import { cleanUp } from '../../support/processes.ts';
import { synthesize } from '../../support/stacks.ts';

afterAll(cleanUp);

let template;
beforeAll(() => {
  ({ template } = synthesize({ tokenVersions: [12, 1] }));
}, 60_000);

const findings = (tokenVersions, settings) =>
  checkToken({ settings: { cluster: 'a', updaterNamespace: 'vpa', tokenVersions }, deployed: { template, settings } });

test('a deploy that drops the registered token fails under Fail, and warns under Ignore', () => {
  expect(findings(undefined, { failurePolicy: 'Fail' })).toEqual([
    {
      status: 'fail',
      message: 'tokenVersions leaves out 12, which is registered, so pods are refused until 1 is',
      fix: 'set it to 12 to keep that token, or to 1,12 to rotate',
    },
  ]);
  expect(findings([13], {})).toMatchObject([{ status: 'warn', message: expect.stringContaining('pods go unsized') }]);
});

test('each step of a rotation passes, and so do a preview and a first deploy', () => {
  for (const versions of [[12], [13, 12], [12, 1]]) expect(findings(versions, { failurePolicy: 'Fail' })).toEqual([]);
  expect(findings([13], { failurePolicy: 'Fail', mode: 'preview' })).toEqual([]);
  expect(checkToken({ settings: { tokenVersions: [2] } })).toEqual([]);
});
