import { symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { cli, folderOf, toYaml } from '../../support/explain.ts';
import { container, vpaFor, workload } from '../../support/objects.ts';
import { cleanUp } from '../../support/processes.ts';
import { find, has } from '../../support/tools.ts';

afterAll(cleanUp);

const shop = workload('Deployment', undefined, 'shop', { replicas: 2 });
const BASE = {
  'base/kustomization.yaml': 'resources: [shop.yaml, vpa.yaml]',
  'base/shop.yaml': toYaml(shop),
  'base/vpa.yaml': toYaml(vpaFor(shop)),
};
const bigger = toYaml(workload('Deployment', undefined, 'shop', { containers: [container('app', {}, { cpu: '1' })] }));
const OVERLAYS = {
  ...BASE,
  'dev/Kustomization': 'namespace: dev\nresources: [../base]',
  'prod/kustomization.yml': 'namespace: prod\nresources: [../base]\ncomponents: [../big]',
  'big/kustomization.yaml':
    'apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\npatches: [{path: big.yaml}]',
  'big/big.yaml': bigger,
};

async function check(files, { args = ['-f', '.'], env, links = {} } = {}) {
  const cwd = folderOf(files);
  for (const [link, target] of Object.entries(links)) symlinkSync(target, join(cwd, link));
  const { code, stdout } = await cli(['explain', '--strict', '-o', 'json', ...args], { cwd, env });
  const { workloads, findings: all } = JSON.parse(stdout);
  const findings = all.filter((each) => each.code !== 'not-seen');
  return {
    code,
    limits: workloads.map((each) => `${each.kustomization} ${each.containers[0]?.cpu.result.limit}`),
    found: findings.map((each) => `${each.file}:${each.line} ${each.severity} ${each.code}`),
    said: findings.map(({ message }) => message).join('\n'),
  };
}

describe.skipIf(!has('kustomize') || !has('kubectl'))('a tree with kustomizations', () => {
  test.for(['kustomize', 'kubectl'])('is judged as %s builds each overlay', async (program) => {
    expect(await check(OVERLAYS, { env: { PATH: dirname(find(program)) } })).toMatchObject({
      code: 0,
      limits: ['dev 600m', 'prod 3'],
      found: ['big/big.yaml:1 note patch'],
    });
  });

  test('has an overlay built once, however often it is given', async () => {
    expect((await check(OVERLAYS, { args: ['-f', 'dev', '-f', 'dev/Kustomization'] })).limits).toEqual(['dev 600m']);
  });

  test('has a name looked up in the one overlay that has it', async () => {
    const cwd = folderOf(OVERLAYS);
    expect((await cli(['explain', 'deploy/shop', '-f', '.'], { cwd })).stderr).toMatch(
      /is in dev, prod: pick one with -f/,
    );
    expect((await cli(['explain', 'deploy/shop', '-f', 'prod'], { cwd })).stdout).toMatch(
      /from prod, .*final +300m +3\n/s,
    );
  });

  test('has a fault found at the line of the base that was written, once for all overlays', async () => {
    const vpa = toYaml(vpaFor(shop, undefined, { updatePolicy: { updateMode: 'Sometimes' } }));
    const line = vpa.split('\n').findIndex((each) => each.includes('Sometimes')) + 1;
    expect((await check({ ...OVERLAYS, 'base/vpa.yaml': vpa })).found).toEqual([
      `base/vpa.yaml:${line} error vpa-denied`,
      'big/big.yaml:1 note patch',
    ]);
  });

  test.for([
    [
      'a suffix',
      { 'eu/kustomization.yaml': 'nameSuffix: -eu\nresources: [../base]' },
      ['base/vpa.yaml:6 error target-renamed'],
    ],
    [
      'a workload that is not listed',
      { 'base/kustomization.yaml': 'resources: [vpa.yaml]' },
      ['base/shop.yaml:1 note not-in-kustomization', 'base/vpa.yaml:6 error target-missing'],
    ],
    [
      'a workload that another kustomization builds',
      {
        'base/kustomization.yaml': 'resources: [vpa.yaml]',
        'base/shop.yaml': '',
        'app/kustomization.yaml': 'resources: [a.yaml]',
        'app/a.yaml': toYaml(shop),
      },
      ['base/vpa.yaml:1 note vpa-elsewhere', 'base/vpa.yaml:6 note target-left-out'],
    ],
    [
      'a component that nothing includes',
      {
        'more/kustomization.yaml': 'apiVersion: a/v1\nkind: Component\nresources: [vpa.yaml]',
        'more/vpa.yaml': BASE['base/vpa.yaml'],
      },
      ['more/kustomization.yaml:1 note not-in-kustomization'],
    ],
    [
      'a build that fails',
      { 'eu/kustomization.yaml': 'resources: [../base]\nnamPrefix: a' },
      ['eu/kustomization.yaml:1 error not-built', 'eu/kustomization.yaml:1 error nothing-checked'],
    ],
    [
      'two that include each other',
      {
        'base/kustomization.yaml': 'resources: [vpa.yaml, ../eu]',
        'base/shop.yaml': '',
        'eu/kustomization.yaml': 'resources: [../base]',
      },
      [
        'base/kustomization.yaml:1 error not-built',
        'eu/kustomization.yaml:1 error not-built',
        'base/kustomization.yaml:1 error nothing-checked',
      ],
    ],
  ])('with %s', async ([, files, found]) => {
    expect((await check({ ...BASE, ...files })).found).toEqual(found);
  });

  test('has links that loop named as a cycle, and a base that is reached through a link built once', async () => {
    const looping = { ...BASE, 'base/kustomization.yaml': 'resources: [shop.yaml, vpa.yaml, a, b, up/base]' };
    expect(await check(looping, { links: { 'base/a': '.', 'base/b': '.', 'base/up': '..' } })).toMatchObject({
      code: 1,
      said: expect.stringMatching(/base is not checked.*cycle detected/),
    });
    const linked = { ...BASE, 'eu/kustomization.yaml': 'namespace: eu\nresources: [shared]' };
    expect((await check(linked, { links: { 'eu/shared': '../base' } })).limits).toEqual(['eu 600m']);
  });

  test('may name a file outside its folder, but none outside the tree', async () => {
    const overlay = (file) => ({
      'eu/kustomization.yaml': `resources: ["${file}"]`,
      'app.yaml': toYaml(shop, vpaFor(shop)),
    });
    expect((await check(overlay('../app.yaml'))).limits).toEqual(['eu 600m']);
    const outside = folderOf({ 'a.yaml': toYaml(shop, vpaFor(shop)) });
    expect((await check(overlay(`${outside}/a.yaml`))).found).toEqual(['eu/kustomization.yaml:1 error not-built']);
  });

  test('has a VPA checked with a target that is in a plain file', async () => {
    const placed = workload('Deployment', 'test', 'shop', { replicas: 2 });
    const files = {
      'vpas/kustomization.yaml': 'resources: [a.yaml]',
      'vpas/a.yaml': toYaml(vpaFor(placed)),
      'apps/shop.yaml': toYaml(placed),
    };
    expect(await check(files)).toMatchObject({ limits: ['undefined 600m'], found: [] });
  });

  test('is not failed by a build that fails and has no VPA, and says why it failed', async () => {
    expect(await check({ ...BASE, 'other/kustomization.yaml': 'resources: [gone.yaml]' })).toMatchObject({
      code: 0,
      found: ['other/kustomization.yaml:1 warning not-built'],
      said: 'other is not checked, because it names gone.yaml, which is not there',
    });
  });

  test('has a named file taken with its one kustomization', async () => {
    const limits = {
      apiVersion: 'v1',
      kind: 'LimitRange',
      metadata: { name: 'a' },
      spec: { limits: [{ type: 'Container', max: { cpu: '400m' } }] },
    };
    const args = ['-f', 'base', '-f', 'limits.yaml'];
    expect((await check({ ...BASE, 'limits.yaml': toYaml(limits) }, { args })).limits).toEqual(['base 400m']);
  });

  test('has nothing fetched, and no plugin run', async () => {
    const asked = [];
    const server = createServer((request, response) => asked.push(request.url) && response.end());
    await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
    const url = `http://127.0.0.1:${server.address().port}`;
    const plugin = `{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, path: "${url}/d"}`;
    const overlays = [
      `components: ["${url}/a.git//b"]`,
      `patches: [{path: "${url}/b"}]`,
      `configMapGenerator: [{name: a, files: ["key=${url}/c"]}]`,
      'transformers: [../plugin.yaml]',
      `transformers: ['${plugin}']`,
      `CRDs: ["${url}/e"]`,
      `buildMetadata: &f ["${url}/f"]\nbases: *f`,
      'helmCharts: [{name: a}]',
    ].map((text, index) => [`o${index}/kustomization.yaml`, `resources: [../base]\n${text}`]);
    const { limits, found, said } = await check({ ...BASE, 'plugin.yaml': plugin, ...Object.fromEntries(overlays) });
    server.close();
    // A base or a chart only adds objects, so the local ones are built.
    expect([asked, limits]).toEqual([[], ['o6 600m', 'o7 600m']]);
    expect(found.filter((each) => each.endsWith('not-built'))).toHaveLength(8);
    expect(said.match(/nothing is fetched|--enable-helm/g)).toEqual([
      ...Array(7).fill('nothing is fetched'),
      '--enable-helm',
    ]);
  });
});

test("with neither program, it says so and gives no base's numbers", async () => {
  expect(await check(OVERLAYS, { env: { PATH: folderOf({}) } })).toMatchObject({
    code: 1,
    limits: [],
    said: expect.stringMatching(/^dev is not checked, because neither kustomize nor kubectl is installed/),
  });
});

describe('--strict fails if it has checked', () => {
  const chart = {
    'my chart/Chart.yaml': 'name: a',
    'my chart/templates/vpa.yaml': `{{- if .Values.on }}\n${toYaml(vpaFor(shop))}`,
  };

  test('no VPA of a chart, although it checked a workload beside it', async () => {
    expect(await check({ ...chart, 'shop.yaml': toYaml(shop) })).toMatchObject({
      code: 1,
      found: ['my chart/Chart.yaml:1 note helm-chart', 'my chart/Chart.yaml:1 error nothing-checked'],
      said: expect.stringContaining("helm template './my chart' | vpa-webhook explain -f -"),
    });
    expect((await check({ ...chart, 'shop.yaml': toYaml(shop, vpaFor(shop)) })).code).toBe(0);
  });

  test('no VPA and no workload', async () => {
    const files = { 'a.yaml': toYaml({ apiVersion: 'v1', kind: 'Service', metadata: { name: 'a' } }) };
    expect(await check(files)).toMatchObject({ code: 1, said: 'there is no VPA and no workload to check' });
  });
});
