import { execFileSync } from 'node:child_process';
import { chmodSync, lstatSync, mkdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { readTextFile, saveAll } from '../../../src/suggest/write/text-file.ts';
import { folderOf, toYaml } from '../../support/explain.ts';
import { container, withPolicies, workload } from '../../support/objects.ts';
import { cleanUp } from '../../support/processes.ts';
import { filesIn, hpaFor, offVpa, scaledObjectFor, suggestOn, utilization, written } from '../../support/suggest.ts';
import { has } from '../../support/tools.ts';

afterAll(cleanUp);

const live = (containers, name = 'shop', namespace = 'prod') => workload('Deployment', namespace, name, { containers });
const APP = container('app', { cpu: '800m' });
const SHOP = live([APP]);
const VPA = offVpa(SHOP, { app: { cpu: '200m' } });

const manifest = (containers) => `apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec:
      containers:
${containers.replace(/^\n/, '').replace(/^(?=.)/gm, '      ')}
`;
const PLAIN = manifest(`
- name: app
  image: app
  resources:
    requests:
      cpu: 800m # measured in 2021`);
const resized = (text) => text.replace('800m', '200m');

describe('a plain file', () => {
  const both = { app: { cpu: '200m', memory: '256Mi' } };
  const pinned = container('app', { cpu: '800m', memory: '1Gi' }, { cpu: '800m', memory: '1Gi' });
  const noLimit = (cluster) => [cluster, withPolicies(VPA, { 'cpu-limit': 'remove' })];

  test.for([
    [
      'gets the resources that it lacks',
      [live([container('app')]), offVpa(SHOP, both)],
      '- name: app\n  image: app # pinned\n# the end',
      '- name: app\n  image: app # pinned\n  resources:\n    requests:\n      cpu: 200m\n      memory: 256Mi\n# the end',
    ],
    [
      'has its empty resources filled in',
      [live([container('app')]), VPA],
      '- name: app\n  resources: {} # none yet\n  image: app',
      '- name: app\n  resources: # none yet\n    requests:\n      cpu: 200m\n  image: app',
    ],
    [
      'gets the request that its limit implied',
      [live([container('app', undefined, { cpu: '1' })]), withPolicies(VPA, { 'cpu-limit': 'keep' })],
      '- {name: app, image: app, resources: {limits: {cpu: 1}}}',
      '- {name: app, image: app, resources: {limits: {cpu: 1}, requests: {cpu: 200m}}}',
    ],
    [
      'loses a limit, and keeps its comment',
      noLimit(live([container('app', { cpu: '800m' }, { cpu: '1' })])),
      '- name: app\n  resources:\n    limits:\n      cpu: 1 # for spikes\n    requests:\n      cpu: 0.8',
      '- name: app\n  resources:\n      # for spikes\n    requests:\n      cpu: 200m',
    ],
    [
      'loses one limit of two',
      noLimit(live([container('app', { cpu: '800m' }, { cpu: '1', memory: '1Gi' })])),
      '- name: app\n  resources: {limits: {cpu: 1, memory: 1Gi}, requests: {cpu: "800m"}}',
      '- name: app\n  resources: {limits: {memory: 1Gi}, requests: {cpu: "200m"}}',
    ],
    [
      'keeps an anchor whose aliases need the same value',
      [live([pinned]), offVpa(SHOP, both)],
      '- name: app\n  resources:\n    requests: &size {cpu: 800m, memory: 1Gi}\n    limits: *size',
      '- name: app\n  resources:\n    requests: &size {cpu: 200m, memory: 256Mi}\n    limits: *size',
    ],
    [
      'is edited behind a merge key',
      [live([APP, { ...APP, name: 'twin' }]), offVpa(SHOP, { app: { cpu: '200m' }, twin: { cpu: '195m' } })],
      '- &app\n  name: app\n  resources: {requests: {cpu: &cpu 800m}}\n- <<: *app\n  name: twin',
      '- &app\n  name: app\n  resources: {requests: {cpu: &cpu 200m}}\n- <<: *app\n  name: twin',
    ],
  ])('%s', async ([, cluster, before, after]) => {
    const { files, outcomes } = await written(cluster, { 'shop.yaml': manifest(before) });
    expect([outcomes, files['shop.yaml']]).toEqual([['edited'], manifest(after)]);
    expect(await written(cluster, files)).toMatchObject({ files, outcomes: ['already-there'] });
  });

  const shared = manifest('- name: app\n  resources: &all {requests: {cpu: 800m}}\n- name: twin\n  resources: *all');
  const released = { ...SHOP, metadata: { ...SHOP.metadata, annotations: { 'meta.helm.sh/release-name': 'store' } } };
  const CHART = { 'chart/Chart.yaml': 'name: store', 'chart/values.yaml': 'resources: {requests: {cpu: 800m}}' };
  const staging = live([APP], 'shop', 'staging');

  test.for([
    [
      'an anchor that another container needs as it is',
      [live([APP, { ...APP, name: 'twin' }]), VPA],
      { 'a.yaml': shared },
      /shared through a YAML anchor in a.yaml/,
    ],
    ['a Helm release', [released, VPA], CHART, /comes from the Helm release store: which of its values/],
    [
      'a chart that is rendered by something else',
      [SHOP, VPA],
      CHART,
      /no manifest in \. has Deployment\/shop. If a Helm chart such as chart/,
    ],
    [
      'a newer size than the cluster has',
      [SHOP, VPA],
      { 'a.yaml': PLAIN.replace('800m', '2') },
      /is 2 in a.yaml:1, and 800m in the cluster/,
    ],
    [
      'a file that is not valid',
      [SHOP, VPA],
      { 'a.yaml': PLAIN.replace('  name', '\tname') },
      /a.yaml:4.*not valid YAML/,
    ],
    ['a placeholder', [SHOP, VPA], { 'a.yaml': PLAIN.replace('800m', '$CPU') }, /has placeholders/],
    [
      'two manifests of one workload',
      [SHOP, VPA],
      { 'eu/a.yaml': PLAIN, 'us/a.yaml': PLAIN },
      /is in eu.a.yaml:1, us.a.yaml:1/,
    ],
    ['one manifest of two workloads', [SHOP, VPA, staging], { 'a.yaml': PLAIN }, /staging has a Deployment\/shop too/],
    ["another namespace's manifest", [SHOP, VPA], { 'a.yaml': toYaml(staging) }, /no manifest in/],
    [
      'an HPA that is not in the files',
      [SHOP, VPA, hpaFor(SHOP)],
      { 'a.yaml': PLAIN },
      /no manifest in \. has HorizontalPodAutoscaler\/shop/,
    ],
    [
      'an HPA that is only in the files',
      [SHOP, VPA],
      { 'a.yaml': PLAIN, 'b.yaml': toYaml(hpaFor(SHOP)) },
      /other targets than in the cluster/,
    ],
    [
      'an HPA with a newer target',
      [SHOP, VPA, hpaFor(SHOP)],
      { 'a.yaml': PLAIN, 'b.yaml': toYaml(hpaFor(SHOP, utilization(60))) },
      /other targets/,
    ],
    [
      'a tag that the new value would break',
      [live([container('app', { cpu: '1' })]), VPA],
      { 'a.yaml': PLAIN.replace('800m', '!!int 1') },
      /by hand|no line of its own/,
    ],
  ])('is left alone, with the reason, for %s', async ([, cluster, files, reason]) => {
    expect(await written(cluster, files, ['-A', '--write', '.'])).toMatchObject({
      files,
      outcomes: [expect.stringMatching(reason)],
    });
  });

  test('is chosen from two by --exclude', async () => {
    const files = { 'eu/a.yaml': PLAIN, 'us/a.yaml': PLAIN };
    const after = await written([SHOP, VPA], files, ['--write', '.', '--exclude', 'us']);
    expect(after.files).toEqual({ ...files, 'eu/a.yaml': resized(PLAIN) });
  });

  test('is edited through a link, and keeps its mode', async () => {
    const folder = folderOf({ 'shop.txt': PLAIN });
    symlinkSync('shop.txt', join(folder, 'shop.yaml'));
    chmodSync(join(folder, 'shop.txt'), 0o640);
    await suggestOn([SHOP, VPA], ['--write', folder]);
    expect(filesIn(folder)).toEqual({ 'shop.txt': resized(PLAIN) });
    expect([
      lstatSync(join(folder, 'shop.yaml')).isSymbolicLink(),
      statSync(join(folder, 'shop.txt')).mode & 0o777,
    ]).toEqual([true, 0o640]);
  });

  test('has a diff printed by --dry-run, which git applies', async () => {
    const files = { 'apps/shop.yaml': `\ufeff${PLAIN.replaceAll('\n', '\r\n').replace(' # ', '\t# ')}` };
    const cwd = folderOf(files);
    const { stdout } = await suggestOn([SHOP, VPA], ['--write', '.', '--dry-run'], cwd);
    expect(filesIn(cwd)).toEqual(files);
    execFileSync('git', ['apply'], { cwd, input: stdout, stdio: 'pipe' });
    expect(filesIn(cwd)).toEqual({ 'apps/shop.yaml': resized(files['apps/shop.yaml']) });
  });
});

describe('an autoscaler', () => {
  const hpa = (version, spec) =>
    `apiVersion: autoscaling/${version}\nkind: HorizontalPodAutoscaler\nmetadata: {name: shop}\nspec:\n  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}\n${spec}\n`;
  const metrics = (target) =>
    `  metrics:\n    - type: Resource\n      resource:\n        name: cpu\n        target:\n          ${target.join('\n          ')}`;
  const absolute = (value) => metrics(['type: AverageValue', `averageValue: ${value}`]);
  const keda = (trigger) => toYaml(scaledObjectFor(SHOP, { type: 'cron' }, { type: 'cpu', ...trigger }));
  const scaled = scaledObjectFor(SHOP, { type: 'cpu', metricType: 'Utilization', metadata: { value: '75' } });

  test.for([
    [
      'v2',
      hpaFor(SHOP, utilization(75)),
      hpa('v2', metrics(['type: Utilization', 'averageUtilization: 75 # ok'])),
      hpa('v2', absolute('600m # ok')),
    ],
    [
      'no metrics',
      hpaFor(SHOP, utilization(80)),
      hpa('v2', '  maxReplicas: 9'),
      hpa('v2', `  maxReplicas: 9\n${absolute('640m')}`),
    ],
    [
      'an empty list of metrics',
      hpaFor(SHOP, utilization(80)),
      hpa('v2', '  metrics: []'),
      hpa('v2', absolute('640m')),
    ],
    [
      'v1',
      hpaFor(SHOP, utilization(75)),
      hpa('v1', '  targetCPUUtilizationPercentage: 75'),
      hpa('v2', absolute('600m')),
    ],
    [
      'KEDA',
      scaled,
      keda({ metricType: 'Utilization', metadata: { value: '75' } }),
      keda({ metricType: 'AverageValue', metadata: { value: '600m' } }).replace('600m', '"600m"'),
    ],
    [
      "KEDA's older syntax",
      scaled,
      keda({ metadata: { type: 'Utilization', value: '75' } }),
      keda({ metadata: { type: 'AverageValue', value: '600m' } }).replace('600m', '"600m"'),
    ],
  ])('is written with its workload: %s', async ([, stored, before, after]) => {
    const { files } = await written([SHOP, VPA, stored], { 'shop.yaml': PLAIN, 'scaling.yaml': before });
    expect(files).toEqual({ 'shop.yaml': resized(PLAIN), 'scaling.yaml': after });
    expect(await written([SHOP, VPA, stored], files)).toMatchObject({ files, outcomes: ['already-there'] });
  });
});

describe.skipIf(!has('kustomize'))('a Kustomize tree', () => {
  const overlay = (name, more = '') => ({
    [`${name}/kustomization.yaml`]: `namespace: ${name}\nresources: [../base]\n${more}`,
  });
  const BASE = { 'base/kustomization.yaml': 'resources: [shop.yaml]', 'base/shop.yaml': PLAIN };
  const TREE = { ...BASE, ...overlay('dev') };
  const patch = (container) =>
    `apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: shop}\nspec:\n  template:\n    spec:\n      containers:\n      - name: app\n        ${container}\n`;
  const SIZED = patch('resources: {requests: {cpu: 800m}}');
  const FILE = 'patches: [{path: size.yaml}]';
  const operation = (path, value) =>
    `patches:\n- target: {kind: Deployment}\n  patch: |-\n    - op: replace\n      path: /spec/template/spec/containers/0/${path}\n      value: ${value}\n`;
  const COMPONENT = 'apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\npatches: [{path: size.yaml}]';

  test.for([
    ["the overlay's patch", { ...TREE, ...overlay('prod', FILE), 'prod/size.yaml': SIZED }, 'prod/size.yaml'],
    [
      'the later of two patches',
      {
        ...TREE,
        ...overlay('prod', 'patches: [{path: z.yaml}, {path: size.yaml}]'),
        'prod/z.yaml': SIZED,
        'prod/size.yaml': SIZED,
      },
      'prod/size.yaml',
    ],
    [
      'a patch in the kustomization',
      { ...TREE, ...overlay('prod', `patches:\n- patch: |\n${SIZED.replace(/^(?=.)/gm, '    ')}`) },
      'prod/kustomization.yaml',
    ],
    [
      'a JSON patch of the value',
      { ...TREE, ...overlay('prod', operation('resources/requests/cpu', '"800m"')) },
      'prod/kustomization.yaml',
    ],
    [
      'a JSON patch of the resources',
      { ...TREE, ...overlay('prod', operation('resources', '{requests: {cpu: 800m}}')) },
      'prod/kustomization.yaml',
    ],
    [
      'a component of this overlay alone',
      {
        ...TREE,
        ...overlay('prod', 'components: [../big]'),
        'big/kustomization.yaml': COMPONENT,
        'big/size.yaml': SIZED,
      },
      'big/size.yaml',
    ],
    [
      'the local base of an overlay that renders a chart too',
      { ...BASE, ...overlay('prod', 'helmCharts: [{name: cache}]') },
      'base/shop.yaml',
    ],
    ['a base that only this overlay uses', { ...BASE, ...overlay('prod') }, 'base/shop.yaml'],
  ])('has %s edited', async ([, before, file]) => {
    const { files } = await written([SHOP, VPA], before);
    expect(files).toEqual({ ...before, [file]: resized(before[file]) });
  });

  test("has a base's value overridden in a patch that the overlay has already", async () => {
    const before = { ...TREE, ...overlay('prod', `namePrefix: eu-\n${FILE}`), 'prod/size.yaml': patch('image: app:2') };
    const cluster = live([APP], 'eu-shop');
    const { files } = await written([cluster, offVpa(cluster, { app: { cpu: '200m' } })], before);
    expect(files).toEqual({
      ...before,
      'prod/size.yaml': patch('image: app:2\n        resources:\n          requests:\n            cpu: 200m'),
    });
  });

  const withHpa = {
    'base/kustomization.yaml': 'resources: [shop.yaml, hpa.yaml]',
    'base/hpa.yaml': toYaml(hpaFor(SHOP, utilization(75))),
  };

  test("has a shared sidecar and an HPA's shared metrics overridden in the overlay's patches", async () => {
    const proxy = '- name: proxy\n  resources:\n    requests:\n      cpu: 800m\n'.replace(/^(?=.)/gm, '      ');
    const scaling =
      'apiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata: {name: shop, namespace: prod}\nspec:\n  maxReplicas: 30\n';
    const before = {
      ...TREE,
      ...withHpa,
      ...overlay('prod', 'patches: [{path: size.yaml}, {path: hpa.yaml}]'),
      'base/shop.yaml': PLAIN + proxy,
      'prod/size.yaml': SIZED,
      'prod/hpa.yaml': scaling,
    };
    const vpa = offVpa(SHOP, { app: { cpu: '200m' }, proxy: { cpu: '200m' } });
    const { files } = await written(
      [live([APP, { ...APP, name: 'proxy' }]), vpa, hpaFor(SHOP, utilization(75))],
      before,
    );
    expect(files).toEqual({
      ...before,
      'prod/size.yaml': resized(SIZED) + resized(proxy),
      'prod/hpa.yaml': expect.stringMatching(
        /maxReplicas: 30\n {2}metrics:\n.*type: AverageValue\n +averageValue: 1200m\n/s,
      ),
    });
  });

  test('has a base that one kustomization builds twice overridden, and not edited', async () => {
    const before = {
      ...TREE,
      ...overlay('prod', FILE),
      'prod/size.yaml': patch('image: app:2'),
      'kustomization.yaml': 'resources: [dev, prod]',
    };
    const { files } = await written([SHOP, VPA], before);
    expect(files).toEqual({ ...before, 'prod/size.yaml': expect.stringContaining('cpu: 200m') });
  });

  const application = (namespace, path, kustomize = undefined) =>
    toYaml({
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'Application',
      metadata: { name: namespace },
      spec: { source: { repoURL: 'https://example.com/store', path, kustomize }, destination: { namespace } },
    });

  test('has the overlay edited that Argo CD applies to the namespace', async () => {
    const overlays = ['dev', 'prod'].flatMap((name) => [
      [`argo/${name}.yaml`, application(name, name)],
      [`${name}/kustomization.yaml`, `resources: [../base]\n${FILE}`],
      [`${name}/size.yaml`, SIZED],
    ]);
    const before = { ...BASE, ...Object.fromEntries(overlays) };
    expect((await written([SHOP, VPA], before)).files).toEqual({ ...before, 'prod/size.yaml': resized(SIZED) });
  });

  const flux = (name, spec = {}) => ({
    [`clusters/${name}.yaml`]: toYaml({
      apiVersion: 'kustomize.toolkit.fluxcd.io/v1',
      kind: 'Kustomization',
      metadata: { name, namespace: 'flux-system' },
      spec: { sourceRef: { kind: 'GitRepository', name: 'flux-system' }, path: `./${name}`, ...spec },
    }),
  });
  const named = (namespace) => PLAIN.replace('name: shop', `name: shop\n  namespace: ${namespace}`);
  const IN_PROD = { targetNamespace: 'prod' };
  const SWAPPED = {
    ...flux('a', { targetNamespace: 'staging' }),
    ...flux('b', IN_PROD),
    'a/shop.yaml': named('prod'),
    'b/shop.yaml': named('default'),
    '.git/HEAD': '',
  };
  const withMemory = patch('resources: {requests: {memory: 1Gi}}');

  test.for([
    ['a targetNamespace over the written one', SWAPPED, 'b/shop.yaml'],
    [
      'a folder that an unapplied parent lists too',
      { ...BASE, ...flux('base'), 'base/shop.yaml': named('prod'), 'kustomization.yaml': 'resources: [base]' },
      'base/shop.yaml',
    ],
    [
      'a namePrefix',
      {
        ...flux('a', { namePrefix: 'canary-' }),
        ...flux('b', { namePrefix: 'sh' }),
        'a/shop.yaml': named('prod'),
        'b/op.yaml': named('prod').replace('name: shop', 'name: op'),
      },
      'b/op.yaml',
    ],
    [
      'a variable in the name',
      {
        ...flux('a', { ...IN_PROD, postBuild: { substitute: { app: 'shop' } } }),
        'a/shop.yaml': PLAIN.replace('name: shop', `name: \${app}`),
      },
      'a/shop.yaml',
    ],
    [
      "a patch of another field, on top of the kustomization's own",
      {
        ...TREE,
        ...overlay('prod', operation('resources/requests/cpu', '800m')),
        ...flux('prod', { patches: [{ patch: withMemory, target: { kind: 'Deployment' } }] }),
      },
      'prod/kustomization.yaml',
      live([container('app', { cpu: '800m', memory: '1Gi' })]),
    ],
  ])('has the right file edited where Flux applies %s', async ([, before, file, cluster = SHOP]) => {
    const { files, outcomes } = await written([cluster, VPA], before);
    expect([outcomes, files]).toEqual([['edited'], { ...before, [file]: resized(before[file]) }]);
  });

  const twoApps = {
    'base/kustomization.yaml': 'resources: [shop.yaml, till.yaml]',
    'base/till.yaml': PLAIN.replaceAll('shop', 'till'),
  };

  test.for([
    [
      'a shared base',
      { ...TREE, ...overlay('prod') },
      /written in base.shop.yaml, which dev uses too. Give the overlay a patch/,
    ],
    ['a base outside the folder', { ...TREE, ...overlay('prod') }, /base.shop.yaml, which is outside prod/, 'prod'],
    [
      'a base of an overlay that cannot be built',
      { ...BASE, ...overlay('prod'), ...overlay('dev', 'components: [missing]') },
      /which dev uses too/,
    ],
    [
      'an HPA in a shared base',
      { ...TREE, ...withHpa, ...overlay('prod', FILE), 'prod/size.yaml': SIZED },
      /base.hpa.yaml, which dev uses too/,
      '.',
      [hpaFor(SHOP, utilization(75))],
    ],
    [
      'a folder that Argo CD applies twice',
      { ...BASE, 'dev.yaml': application('dev', 'base'), 'prod.yaml': application('prod', 'base') },
      /which both .*dev.* and .*prod.* apply/,
    ],
    ['a folder that Flux applies to another namespace, from outside it', SWAPPED, /no manifest in a has/, 'a'],
    [
      'a folder that two clusters apply, from outside it',
      {
        ...BASE,
        ...flux('base', IN_PROD),
        ...flux('other', { ...IN_PROD, path: './base', kubeConfig: { secretRef: { name: 'us' } }, namePrefix: 'us-' }),
        '.git/HEAD': '',
      },
      /which both .*other.* and .*base.* apply/,
      'base',
    ],
    [
      "a value that Flux's patch overrides",
      { ...BASE, ...flux('base', { ...IN_PROD, patches: [{ patch: SIZED }] }) },
      /no line of its own in base: it comes from a patch of .*base/,
    ],
    [
      "a value that only Flux's patch sets",
      { 'a/shop.yaml': manifest('- name: app'), ...flux('a', { ...IN_PROD, patches: [{ patch: SIZED }] }) },
      /as .* applies it, would not give exactly this change/,
    ],
    [
      "a value that Argo CD's patch overrides",
      { ...BASE, 'prod.yaml': application('prod', 'base', { patches: [{ patch: SIZED }] }) },
      /it comes from a patch of .*prod/,
    ],
    [
      "a value from Flux's variable",
      {
        'a/shop.yaml': PLAIN.replace('800m', `\${cpu}`),
        ...flux('a', { ...IN_PROD, postBuild: { substitute: { cpu: '800m' } } }),
      },
      /it comes from a variable/,
    ],
    ['a base that is named by itself', { ...TREE, ...overlay('prod'), '.git/HEAD': '' }, /which dev uses too/, 'base'],
    [
      'a base that is applied to a namespace of its own',
      { ...BASE, ...overlay('prod'), 'base/kustomization.yaml': 'namespace: live\nresources: [shop.yaml]' },
      /which base uses too/,
    ],
    [
      'a patch of many workloads',
      { ...TREE, ...twoApps, ...overlay('prod', operation('resources/requests/cpu', '800m')) },
      /is shared through/,
    ],
  ])('is left alone, with the reason, for %s', async ([, files, reason, folder = '.', more = []]) => {
    expect(await written([SHOP, VPA, ...more], files, ['--write', folder])).toMatchObject({
      files,
      outcomes: [expect.stringMatching(reason)],
    });
  });
});

test.for([
  ['has changed', (path) => writeFileSync(path, 'newer'), /no file was changed.*b.yaml.*it changed while/],
  ['cannot be replaced', (path) => [rmSync(path), mkdirSync(path)], /no file was changed.*b.yaml/],
])('no file is saved if one %s', async ([, spoil, message]) => {
  const folder = folderOf({ 'a.yaml': 'old', 'b.yaml': 'old' });
  const files = await Promise.all(['a.yaml', 'b.yaml'].map((name) => readTextFile(join(folder, name))));
  spoil(join(folder, 'b.yaml'));
  await expect(saveAll(files.map((file) => ({ ...file, edited: 'new' })))).rejects.toThrow(message);
  expect(readFileSync(join(folder, 'a.yaml'), 'utf8')).toBe('old');
  expect(Object.keys(filesIn(folder)).filter((name) => name.startsWith('.'))).toEqual([]);
});
