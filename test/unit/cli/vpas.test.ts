import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { parseAllDocuments, stringify } from 'yaml';
import { isDnsSubdomain } from '../../../src/kube/names.ts';
import { folderOf } from '../../support/explain.ts';
import { cliInProcess as cli } from '../../support/in-process.ts';
import { namespaceWith, vpaFor, withPolicies, workload } from '../../support/objects.ts';
import { cleanUp, scratch } from '../../support/processes.ts';

afterAll(cleanUp);

const asYaml = (objects) => objects.map((each) => stringify(each, { version: '1.1' })).join('---\n');
const parsed = (text) => parseAllDocuments(text, { version: '1.1' }).map((each) => each.toJS());

async function vpasFor(objects, ...flags) {
  const { stdout } = await cli(['vpas', '-f', '-', ...flags], { input: asYaml(objects) });
  return parsed(stdout).map(({ metadata, spec }) => [metadata.namespace, metadata.name, spec.updatePolicy.updateMode]);
}

test('each workload that has no VPA gets one, in Off unless an annotation or the flag says otherwise', async () => {
  const has = workload('Deployment', 'a', 'has');
  const objects = [
    ...[has, vpaFor(has), workload('Deployment', 'a', 'web'), workload('Job', 'a', 'once')],
    withPolicies(workload('DaemonSet', 'a', 'agent'), { 'auto-vpa': 'none' }),
    ...[namespaceWith('b', { 'auto-vpa': 'Initial' }), workload('StatefulSet', 'b', 'db')],
    workload('Deployment', 'kube-system', 'dns'),
  ];
  expect(await vpasFor(objects)).toEqual([
    ['a', 'web-deployment', 'Off'],
    ['b', 'db-statefulset', 'Initial'],
  ]);
  expect(await vpasFor(objects, '-n', 'kube-system', '--update-mode=Recreate')).toEqual([
    ['kube-system', 'dns-deployment', 'Recreate'],
  ]);
});

test('a workload that names no namespace gets a VPA that names none', async () => {
  const objects = [workload('Deployment', undefined, 'web')];
  expect(await vpasFor(objects)).toEqual([[undefined, 'web-deployment', 'Off']]);
  expect(await vpasFor(objects, '-n', 'a')).toEqual([['a', 'web-deployment', 'Off']]);
});

test("long names stay valid and apart, and leave room for a checkpoint's", async () => {
  const long = ['x', 'y'].map((end) =>
    workload('Deployment', 'a', `${'a'.repeat(179)}.${'b'.repeat(70)}${end}`, { app: end }),
  );
  const names = (await vpasFor(long)).map(([, name]) => name);
  expect([new Set(names).size, names.every((name) => isDnsSubdomain(`${name}-${'c'.repeat(63)}`))]).toEqual([2, true]);
});

test('with its own output beside them, the files pass explain --strict and lack no VPA', async () => {
  const cwd = scratch();
  mkdirSync(join(cwd, 'repo'));
  writeFileSync(join(cwd, 'repo/app.yaml'), asYaml([workload('Deployment', 'no', 'on')]));
  writeFileSync(join(cwd, 'repo/vpas.yaml'), (await cli(['vpas', '-f', 'repo'], { cwd })).stdout);
  expect((await cli(['explain', '-f', 'repo', '--strict'], { cwd })).code).toBe(0);
  expect(await cli(['vpas', '-f', 'repo'], { cwd })).toEqual({
    code: 0,
    stdout: '',
    stderr: 'vpa-webhook: no workload lacks a VPA\n',
  });

  writeFileSync(join(cwd, 'repo/vpas.yaml'), 'kind: VerticalPodAutoscaler\nspec: [\n');
  expect((await cli(['vpas', '-f', 'repo'], { cwd })).stderr).toMatch(/^vpa-webhook: repo.vpas.yaml:\d/);
});

test('a bare Off, which YAML reads as false, gives no VPA in another mode', async () => {
  const key = { 'auto-vpa': 'Off' };
  const web = workload('Deployment', 'a', 'web');
  for (const objects of [[namespaceWith('a', key), web], [withPolicies(web, key)]]) {
    const input = asYaml(objects).replace('"Off"', 'Off');
    expect(await cli(['vpas', '-f', '-', '--update-mode=Recreate'], { input })).toMatchObject({
      stdout: '',
      stderr: expect.stringMatching(/standard input:\d+: .*(quote|annotation)/),
    });
  }
});

test('a Rollout gets one, and the Deployment that lends it a template gets none', async () => {
  const rollout = (name, spec) => ({
    ...workload('Deployment', 'a', name),
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Rollout',
    ...spec,
  });
  const workloadRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'lender' };
  const objects = [
    rollout('own'),
    rollout('borrower', { spec: { workloadRef } }),
    workload('Deployment', 'a', 'lender'),
  ];
  const { stdout, stderr } = await cli(['vpas', '-f', '-'], { input: asYaml(objects) });
  expect([stderr, ...parsed(stdout).map(({ spec }) => spec.targetRef)]).toEqual([
    '',
    ...['borrower', 'own'].map((name) => ({ apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout', name })),
  ]);
});

test('each workload that gets none is named, with the reason', async () => {
  const objects = [
    workload('Job', 'a', 'once'),
    workload('Deployment', 'kube-system', 'dns'),
    withPolicies(workload('DaemonSet', 'a', 'agent'), { 'auto-vpa': 'none' }),
    workload('Deployment', 'a', 'checkout'),
    vpaFor(workload('Deployment', 'a', 'chekout')),
  ];
  const { code, stdout, stderr } = await cli(['vpas', '-f', '-'], { input: asYaml(objects) });
  expect([code, stdout, ...stderr.trim().split('\n')]).toEqual([
    0,
    '',
    expect.stringMatching(/a.DaemonSet.agent.*auto-vpa is none/),
    expect.stringMatching(/a.Deployment.checkout.*set its targetRef to Deployment.checkout/),
    expect.stringMatching(/a.Job.once/),
    expect.stringMatching(/kube-system.Deployment.dns.*with -n/),
  ]);
});

test.for([
  ['bad YAML', { 'b.yaml': 'kind: Deployment\nspec: [\n' }, 1],
  ['bad YAML of no known kind', { 'b.yaml': 'a: [\n' }, 1],
  ['a bad quantity', { 'b.yaml': asYaml([workload('Deployment', 'a', 'b')]).replace('100m', 'half') }, 1],
  ['a misspelt kind', { 'b.yaml': asYaml([workload('deployment', 'a', 'b')]) }, 1],
  ['a kustomization that names a missing file', { 'b/kustomization.yaml': 'resources: [gone.yaml]' }, 1],
  ['a kustomization that needs a download', { 'b/kustomization.yaml': 'resources: ["https://git.example/a"]' }, 0],
])('beside %s it prints the rest, names the file and exits as it should', async ([, files, code]) => {
  const cwd = folderOf({ 'a.yaml': asYaml([workload('Deployment', 'a', 'web')]), ...files });
  expect(await cli(['vpas', '-f', '.'], { cwd })).toEqual({
    code,
    stdout: expect.stringContaining('name: web-deployment'),
    stderr: expect.stringContaining(`${Object.keys(files)[0]}:`),
  });
});

test('a VPA that the API server would refuse is named, and fails the run', async () => {
  const web = workload('Deployment', 'a', 'web');
  const input = asYaml([web, { ...vpaFor(web), spec: { targetRef: 'web' } }]);
  const { code, stderr } = await cli(['vpas', '-f', '-'], { input });
  expect(stderr).toMatch(/standard input:\d+: VPA web: spec\.targetRef: /);
  expect(code).toBe(1);
});
