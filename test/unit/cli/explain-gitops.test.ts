import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { cli, folderOf, toYaml as toPlainYaml } from '../../support/explain.ts';
import { container, limitRange, namespaceWith, vpaFor, workload } from '../../support/objects.ts';
import { cleanUp } from '../../support/processes.ts';
import { has } from '../../support/tools.ts';

afterAll(cleanUp);

/** A variable is written `@{NAME}` here, because the linter takes the real thing for a mistyped template literal. */
const toYaml = (...objects) => toPlainYaml(...JSON.parse(JSON.stringify(objects).replaceAll('@', '$')));
const app = (name, namespace?, cpu = '100m', more = {}) =>
  workload('Deployment', namespace, name, { replicas: 2, containers: [container('app', { cpu })], ...more });
const withVpa = (target) => toYaml(target, vpaFor(target));
const object = (apiVersion, kind, name, namespace, rest) => ({
  apiVersion,
  kind,
  metadata: { name, namespace },
  ...rest,
});
const flux = (name, path, spec = {}) =>
  object('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', name, 'flux-system', {
    spec: { path, sourceRef: { kind: 'GitRepository', name: 'flux-system' }, ...spec },
  });
const argoSpec = (source, namespace, more = {}) => ({
  source: { repoURL: 'https://git.example/repo.git', ...source },
  destination: { server: 'https://kubernetes.default.svc', namespace },
  ...more,
});
const argo = (name, ...spec) =>
  object('argoproj.io/v1alpha1', 'Application', name, 'argocd', { spec: argoSpec(...spec) });
const argoSet = (generators, path, namespace) =>
  object('argoproj.io/v1alpha1', 'ApplicationSet', 'all', 'argocd', {
    spec: { generators, template: { metadata: { name: 'each' }, spec: argoSpec({ path }, namespace) } },
  });
const configMap = (name, data) => object('v1', 'ConfigMap', name, 'flux-system', { data });
const release = (name, namespace, spec = {}) =>
  object('helm.toolkit.fluxcd.io/v2', 'HelmRelease', name, namespace, { spec });
/** A folder with a kustomization of one file. */
const built = (folder, text, more = '') => ({
  [`${folder}/kustomization.yaml`]: `resources: [all.yaml]\n${more}`,
  [`${folder}/all.yaml`]: text,
});

/** Each workload as `namespace/name written CPU>new CPU`. */
async function check(files, ...args) {
  const paths = args.includes('-f') ? [] : ['-f', '.'];
  const { code, stdout, stderr } = await cli(['explain', '--strict', '-o', 'json', ...paths, ...args], {
    cwd: folderOf(files),
  });
  expect(stderr).toBe('');
  const { workloads, findings } = JSON.parse(stdout);
  const sizeOf = ({ containers: [first] }) =>
    first ? `${first.cpu.original.request}>${first.cpu.result.request}` : 'no VPA';
  return {
    code,
    rows: workloads.map((each) => `${each.namespace}/${each.subject.split('/')[1]} ${sizeOf(each)}`).sort(),
    labels: workloads.map((each) => each.kustomization).sort(),
    codes: findings.map((each) => each.code),
    said: findings.map((each) => [each.message, each.fix].filter(Boolean).join(': ')).join('\n'),
    advice: workloads.flatMap((each) => each.advice).join('\n'),
  };
}

const OVEN = built('apps/oven', withVpa(app('oven')), 'namespace: own');
const patch = (operations, kind = 'Deployment') => ({ target: { kind }, patch: JSON.stringify(operations) });
const setCpu = (value) =>
  patch([{ op: 'replace', path: '/spec/template/spec/containers/0/resources/requests/cpu', value }]);

describe.skipIf(!has('kustomize'))('a folder is read as it is applied', () => {
  test.for([
    [
      'targetNamespace, over its own',
      [flux('a', './apps/oven', { targetNamespace: 'bakery' })],
      ['bakery/oven 100m>300m'],
    ],
    [
      'two Kustomizations',
      ['x', 'y'].map((name) => flux(name, 'apps/oven/', { targetNamespace: name })),
      ['x/oven 100m>300m', 'y/oven 100m>300m'],
    ],
    [
      'a parent folder with no kustomization',
      [flux('a', './apps', { targetNamespace: 'all' })],
      ['all/oven 100m>300m'],
    ],
    ['patches', [flux('a', './apps/oven', { patches: [setCpu('50m')] })], ['own/oven 50m>300m']],
    [
      'patches of a generated kustomization',
      [flux('a', './apps', { patches: [setCpu('50m')] })],
      ['own/oven 50m>300m'],
    ],
    [
      'common annotations',
      [flux('a', './apps/oven', { commonMetadata: { annotations: { 'vpa-webhook.io/pod-max': 'cpu=200m' } } })],
      ['own/oven 100m>200m'],
    ],
    [
      "Argo CD's destination, which does not override",
      [argo('a', { path: 'apps/oven' }, 'bakery')],
      ['own/oven 100m>300m'],
    ],
    [
      "Argo CD's Kustomize options",
      [argo('a', { path: 'apps/oven', kustomize: { namespace: 'k', patches: [setCpu('70m')] } }, 'bakery')],
      ['k/oven 70m>300m'],
    ],
    [
      "another repository's root",
      [flux('a', './', { targetNamespace: 'theirs', sourceRef: { kind: 'GitRepository', name: 'other' } })],
      ['own/oven 100m>300m'],
    ],
  ])('with %s', async ([, orders, rows]) => {
    expect(await check({ ...OVEN, 'clusters/home.yaml': toYaml(...orders) })).toMatchObject({ code: 0, rows });
  });

  test('with a prefix, which replaces its own and does not reach a targetRef', async () => {
    const files = {
      ...built('oven', withVpa(app('oven', 'a')), 'namePrefix: old-'),
      'a.yaml': toYaml(flux('a', 'oven', { namePrefix: 'eu-' })),
    };
    expect(await check(files)).toMatchObject({ code: 1, rows: ['a/eu-oven no VPA'], codes: ['target-renamed'] });
  });

  test("with a component, which gets the kustomization's namespace and the variables", async () => {
    const postBuild = { substitute: { APP: 'oven' } };
    const files = {
      ...built('apps/oven', toYaml(app('oven')), 'namespace: own'),
      ...built(
        'parts/vpa',
        toYaml(vpaFor(app('@{APP}'))),
        'apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component',
      ),
      'a.yaml': toYaml(
        flux('a', 'apps/oven', {
          components: ['../../parts/vpa', '../gone'],
          ignoreMissingComponents: true,
          postBuild,
        }),
      ),
    };
    expect(await check(files)).toMatchObject({ code: 0, rows: ['own/oven 100m>300m'], codes: [] });
  });

  test('with what a parent patches into the Kustomization that applies it', async () => {
    const patches = [patch([{ op: 'add', path: '/spec/targetNamespace', value: '@{TEAM}' }], 'Kustomization')];
    const files = {
      ...OVEN,
      ...built('fleet', toYaml(flux('oven', 'apps/oven'))),
      'root.yaml': toYaml(flux('root', 'fleet', { patches, postBuild: { substitute: { TEAM: 'blue' } } })),
    };
    expect(await check(files)).toMatchObject({ rows: ['blue/oven 100m>300m'], codes: [] });
  });

  test('when only the folder of its cluster is given, unless it is excluded', async () => {
    const files = {
      ...OVEN,
      ...built('apps/idle', withVpa(app('idle'))),
      'home/a.yaml': toYaml(flux('a', 'apps/oven')),
    };
    expect((await check(files, '-f', 'home')).rows).toEqual(['own/oven 100m>300m']);
    expect((await check(files, '-f', 'home', '--exclude=apps')).rows).toEqual([]);
  });

  test('once, if two orders come to the same objects, and never for a patch of an order', async () => {
    const patchOfOne = { ...flux('a'), spec: { suspend: true, targetNamespace: 'all' } };
    const files = {
      ...OVEN,
      'a.yaml': toYaml(argo('a', { path: 'apps/oven' }, 'x'), argo('b', { path: 'apps/oven' }, 'y'), patchOfOne),
    };
    expect(await check(files)).toMatchObject({ rows: ['own/oven 100m>300m'], labels: ['apps/oven'] });
  });

  test.for([[[]], [[argo('root', { path: 'apps', directory: { recurse: true, include: '*/app.yaml' } }, 'argocd')]]])(
    'when its Application lies beside its kustomization: %#',
    async ([root]) => {
      const files = {
        ...built('apps/oven', withVpa(app('oven'))),
        'apps/oven/app.yaml': toYaml(argo('a', { path: 'apps/oven' }, 'bakery')),
        'root.yaml': toYaml(...root),
      };
      expect((await check(files)).rows).toEqual(['bakery/oven 100m>300m']);
    },
  );

  test('when its Application is in a kustomization that cannot be built', async () => {
    const files = {
      'oven/all.yaml': withVpa(app('oven')),
      'argo/a.yaml': toYaml(argo('a', { path: 'oven' }, 'bakery')),
      'argo/kustomization.yaml': 'resources: [a.yaml, "https://git.example/install.yaml"]',
    };
    expect((await check(files)).rows).toEqual(['bakery/oven 100m>300m']);
  });

  test("in each cluster, with that cluster's variables and limits", async () => {
    const postBuild = { substituteFrom: [{ kind: 'ConfigMap', name: 'vars' }] };
    const cluster = (name, cpu, ...more) => ({
      [`clusters/${name}/flux-system/sync.yaml`]: toYaml(flux('flux-system', `./clusters/${name}`)),
      [`clusters/${name}/all.yaml`]: toYaml(
        flux('apps', 'apps', { postBuild }),
        configMap('vars', { CPU: cpu }),
        ...more,
      ),
    });
    const files = {
      ...built('apps', withVpa(app('oven', 'a', '@{CPU}'))),
      ...cluster('dev', '10m', limitRange('a', { type: 'Container', min: { cpu: '400m' } })),
      ...cluster('prod', '20m'),
    };
    expect(await check(files)).toMatchObject({
      rows: ['a/oven 10m>400m', 'a/oven 20m>300m'],
      labels: ['apps (clusters/dev)', 'apps (clusters/prod)'],
    });
  });
});

describe('Argo CD', () => {
  const FOLDERS = { 'apps/a/all.yaml': withVpa(app('a')), 'apps/b/all.yaml': withVpa(app('b')) };
  const placesOf = async (order, more = {}) =>
    (await check({ ...FOLDERS, ...more, 'argo.yaml': toYaml(order) })).rows.map((row) => row.split(' ')[0]);
  const git = { git: { directories: [{ path: 'apps/*' }] } };
  const list = { list: { elements: [{ env: 'dev' }, { env: 'prod' }] } };

  test.for([
    ['one folder', argo('a', { path: 'apps/a' }, 'x'), ['default/b', 'x/a']],
    ['no subfolder unless it recurses', argo('a', { path: 'apps' }, 'x'), ['default/a', 'default/b']],
    [
      'what it does not exclude',
      argo('a', { path: 'apps', directory: { recurse: true, exclude: '{b/*,c}' } }, 'x'),
      ['default/b', 'x/a'],
    ],
    [
      'several sources',
      argo('a', {}, 'x', { sources: ['a', 'b'].map((name) => ({ path: `apps/${name}` })) }),
      ['x/a', 'x/b'],
    ],
    ['a Git generator', argoSet([git], '{{path}}', '{{ path.basename }}'), ['a/a', 'b/b']],
    ["Go's templates", argoSet([git], '{{.path.path}}', 'n-{{index .path.segments 1}}'), ['n-a/a', 'n-b/b']],
    [
      'no excluded folder',
      argoSet([{ git: { directories: [{ path: 'apps/b', exclude: true }, { path: 'apps/*' }] } }], '{{path}}', 'x'),
      ['default/b', 'x/a'],
    ],
    [
      'a matrix',
      argoSet([{ matrix: { generators: [git, list] } }], '{{path}}', '{{env}}'),
      ['dev/a', 'dev/b', 'prod/a', 'prod/b'],
    ],
    [
      "a generator's selector",
      argoSet([{ ...list, selector: { matchLabels: { env: 'prod' } } }], 'apps/a', '{{env}}'),
      ['default/b', 'prod/a'],
    ],
    ['a generator that needs a cluster', argoSet([{ clusters: {} }], 'apps/a', 'x'), ['default/b', 'x/a']],
  ])('applies %s', async ([, order, places]) => {
    expect(await placesOf(order)).toEqual(places);
  });

  test('takes parameters from files', async () => {
    const order = argoSet([{ git: { files: [{ path: 'apps/**/config.json' }] } }], '{{path}}', '{{team.name}}');
    expect(await placesOf(order, { 'apps/b/config.json': '{"team": {"name": "red"}}' })).toEqual([
      'default/a',
      'red/b',
    ]);
  });

  test('gives the Namespace that it creates its policies', async () => {
    const managedNamespaceMetadata = { annotations: { 'vpa-webhook.io/pod-max': 'cpu=150m' } };
    const order = argo('a', { path: 'apps/a' }, 'x', {
      syncPolicy: { syncOptions: ['CreateNamespace=true'], managedNamespaceMetadata },
    });
    expect((await check({ ...FOLDERS, 'argo.yaml': toYaml(order) })).rows).toContain('x/a 100m>150m');
  });

  test('has a namespace that a templatePatch may change named as unknown', async () => {
    const order = argoSet([list], 'apps/a', '{{env}}');
    order.spec.templatePatch = 'spec:\n  destination:\n    namespace: {{ .team }}';
    const { said } = await check({ ...FOLDERS, 'argo.yaml': toYaml(order) });
    expect(said).toMatch(/namespace \{\{env}}, which the files do not tell/);
  });

  test('has a namespace that needs a cluster named as unknown', async () => {
    const { said } = await check({
      ...FOLDERS,
      'argo.yaml': toYaml(argoSet([{ clusters: {} }], 'apps/a', '{{name}}')),
    });
    expect(said).toMatch(/namespace \{\{name}}, which the files do not tell/);
  });
});

describe("Flux's variables", () => {
  const sources = [
    configMap('first', { A: '10m', B: '10m', C: '10m' }),
    configMap('second', { B: '20m', C: '20m' }),
    object('v1', 'Secret', 'third', 'flux-system', { stringData: { HIDDEN: '40m' } }),
  ];
  const substituteFrom = sources.map(({ kind, metadata }) => ({ kind, name: metadata.name }));
  const order = flux('a', 'oven', { postBuild: { substitute: { C: '30m', D: 'x-50M-y', EMPTY: '' }, substituteFrom } });
  const withCpu = (cpu) =>
    check({ 'oven/a.yaml': withVpa(app('oven', 'a', cpu)), 'a.yaml': toYaml(order, ...sources) });

  test.for([
    ['@{A}', '10m'],
    ['@{B}', '20m'],
    ['@{C:=1}', '30m'],
    ['@{EMPTY:-60m}', '60m'],
    ['@{NONE:=@{A}}', '10m'],
    ['@{NONE=2}', '2'],
    ['@{D:2:2}m', '50m'],
    ['@{A/1/7}', '70m'],
    ['@{A%m}0m', '100m'],
  ])('%s is %s', async ([text, cpu]) => {
    expect((await withCpu(text)).rows).toEqual([`a/oven ${cpu}>300m`]);
  });

  test.for(['@{NONE}', '@{HIDDEN:=1}', '@@{A}'])('%s leaves its workload out, by name', async (text) => {
    expect(await withCpu(text)).toMatchObject({
      rows: [],
      said: expect.stringMatching(
        /the value of the variable [A-Z]+ is in no file.*no figure counts 1 manifest, not read \(Deployment\/oven at oven/s,
      ),
    });
  });

  test('have their defaults assumed where nothing sets them, and a bare Off is false there too', async () => {
    const oven = app('oven', 'a', '@{CPU:=40m}');
    expect(await check({ 'a.yaml': withVpa(oven) })).toMatchObject({ rows: ['a/oven 40m>300m'], codes: ['assumed'] });
    const vpa = vpaFor(oven, undefined, { updatePolicy: { updateMode: '@{MODE:=Off}' } });
    expect((await check({ 'a.yaml': toYaml(oven, vpa) })).code).toBe(1);
  });
});

describe.skipIf(!has('kustomize'))('a workload is checked with what a sibling kustomization holds', () => {
  const oven = app('oven', 'a');
  const limit = (cpu) => toYaml(limitRange('a', { type: 'Container', min: { cpu } }));
  const hpa = object('autoscaling/v2', 'HorizontalPodAutoscaler', 'h', 'a', {
    spec: { scaleTargetRef: vpaFor(oven).spec.targetRef },
  });

  test.for([
    ['a LimitRange', limit('400m'), { rows: ['a/oven 100m>400m'] }],
    ["a Namespace's policies", toYaml(namespaceWith('a', { 'pod-max': 'cpu=150m' })), { rows: ['a/oven 100m>150m'] }],
    ['an HPA', toYaml(hpa), { codes: ['hpa-conflict'] }],
    ['a second VPA', toYaml({ ...vpaFor(oven), metadata: { name: 'two', namespace: 'a' } }), { codes: ['two-vpas'] }],
  ])('%s', async ([, text, expected]) => {
    expect(await check({ ...built('app', withVpa(oven)), ...built('platform', text) })).toMatchObject(expected);
  });

  test('its VPA, in each overlay', async () => {
    const files = {
      ...built('dev', toYaml(oven)),
      ...built('prod', toYaml(oven)),
      ...built('vpas', toYaml(vpaFor(oven))),
    };
    expect(await check(files)).toMatchObject({ rows: ['a/oven 100m>300m', 'a/oven 100m>300m'], codes: [] });
  });

  test('but not with what another overlay of it holds', async () => {
    const files = { ...built('dev', toYaml(oven)), ...built('prod', `${withVpa(oven)}---\n${limit('400m')}`) };
    expect((await check(files)).rows).toEqual(['a/oven 100m>400m', 'a/oven no VPA']);
  });

  test('nor is a VPA of one overlay taken to be meant for a workload that only another has', async () => {
    const extra = app('extra', 'a');
    const files = { ...built('dev', toYaml(oven, extra)), ...built('prod', toYaml(oven, vpaFor(extra))) };
    expect(await check(files)).toMatchObject({ code: 1, codes: ['target-missing'] });
  });

  test('nor a VPA of an overlay that has no workload at all', async () => {
    const overlay = (name, text) => ({
      ...built(name, text),
      [`${name}/kustomization.yaml`]: 'resources: [all.yaml, ../base]',
    });
    const files = {
      ...built('base', toYaml(namespaceWith('a', {}))),
      ...overlay('dev', toYaml(oven)),
      ...overlay('prod', toYaml(vpaFor(oven))),
    };
    expect(await check(files)).toMatchObject({ rows: ['a/oven no VPA'], codes: ['target-missing'] });
  });

  test('and not with either of two that differ, which are named', async () => {
    const files = { ...built('app', withVpa(oven)), ...built('dev', limit('400m')), ...built('prod', limit('450m')) };
    expect(await check(files)).toMatchObject({
      rows: ['a/oven 100m>300m'],
      said: expect.stringMatching(/differs between dev and prod/),
    });
  });

  test.for([
    ['that names no namespace', built('vpas', toYaml(vpaFor(app('oven'))))],
    ['that cannot be built', built('vpas', toYaml(vpaFor(oven)), 'components: ["https://git.example/a"]')],
  ])('a VPA %s is pointed to, and no second is advised or printed', async ([, vpas]) => {
    const files = { ...built('app', toYaml(oven)), ...vpas };
    expect((await check(files)).advice).toMatch(
      /^VPA oven in vpas.all.yaml targets Deployment\/oven, but is not built with it[^\n]*$/,
    );
    expect(await cli(['vpas', '-f', '.'], { cwd: folderOf(files) })).toMatchObject({
      code: 0,
      stdout: '',
      stderr: expect.stringMatching(/none is printed for 1 \(a\/Deployment\/oven\), because VPA oven in vpas/),
    });
  });
});

describe.skipIf(!has('kustomize'))('the local files of a kustomization are checked', () => {
  const sized = (name, cpu) => ({
    ...app(name, undefined, cpu),
    spec: { template: app(name, undefined, cpu).spec.template },
  });
  const FOR_BOTH = [
    'namespace: a',
    'patches: [{path: both.yaml}]',
    'replicas: [{name: oven-remote, count: 3}, {name: oven, count: 1}]',
    'configMapGenerator: [{name: remote, behavior: merge, literals: [a=b]}]',
  ].join('\n');

  test.for([
    ['a URL', 'resources: [all.yaml, "https://git.example/a.yaml"]'],
    ['a URL in its base', 'resources: [all.yaml, base]'],
    ['a chart', 'resources: [all.yaml]\nhelmCharts: [{name: x}]'],
    ["a plugin's generator", 'resources: [all.yaml]\ngenerators: [secrets.yaml]'],
  ])('although it has %s, and edits of what that adds', async ([, text]) => {
    const files = {
      'app/kustomization.yaml': `${text}\n${FOR_BOTH}`,
      'app/all.yaml': `${withVpa(app('oven'))}---\n${toYaml(vpaFor(app('oven-remote')))}`,
      'app/both.yaml': toYaml(sized('oven-remote', '9'), sized('oven', '70m')),
      'app/base/kustomization.yaml': 'resources: ["git@git.example:a/b"]',
      'app/secrets.yaml': 'apiVersion: viaduct.ai/v1\nkind: ksops\nmetadata: {name: a}',
    };
    const { code, rows, codes, said } = await check(files);
    expect([code, rows]).toEqual([0, ['a/oven 70m>300m']]);
    expect(codes).toEqual(expect.arrayContaining(['not-built', 'target-not-rendered', 'too-few-replicas']));
    expect(said).toContain(
      "no figure counts 1 kustomization's remote objects, which need a URL, a chart or a plugin (app)",
    );
  });

  test.for([
    ['is not YAML', 'spec:\n\treplicas: 1', /Without that, it is not valid YAML/],
    ['has a misspelt kind', toYaml({ ...sized('oven', '70m'), kind: 'deployment' }), /there is no kind deployment/],
  ])('but not if a patch %s', async ([, text, said]) => {
    const files = {
      'app/kustomization.yaml': 'resources: [all.yaml, "https://git.example/a.yaml"]\npatches: [{path: p.yaml}]',
      'app/all.yaml': withVpa(app('oven')),
      'app/p.yaml': text,
    };
    expect(await check(files)).toMatchObject({ code: 1, rows: [], said: expect.stringMatching(said) });
  });
});

test('folders of plain files that define one object differently are checked apart', async () => {
  const files = { 'dev/a/oven.yaml': withVpa(app('oven', 'a', '10m')), 'prod/a/oven.yaml': withVpa(app('oven', 'a')) };
  expect(await check(files)).toMatchObject({
    code: 0,
    rows: ['a/oven 100m>300m', 'a/oven 10m>300m'],
    labels: ['dev', 'prod'],
    codes: ['assumed'],
  });
});

describe('nothing is misread in silence', () => {
  const oven = app('oven', 'a');
  const renamed = (from, to) => ({ 'a.yaml': `${toYaml(oven).replace(from, to)}---\n${toYaml(app('other', 'a'))}` });
  const hpa = object('autoscaling/v2', 'HorizontalPodAutoscaler', 'h', 'a', {
    spec: { scaleTargetRef: vpaFor(oven).spec.targetRef, minReplicas: '@{MIN}' },
  });
  const rollout = object('argoproj.io/v1alpha1', 'Rollout', 'r', 'a', {
    spec: { workloadRef: { kind: 'Deployment', name: 'charted' } },
  });

  test.for([
    [
      'a broken kustomization',
      built('app', toYaml(oven), '\tnamespace: a'),
      /the kustomization beside it cannot be read/,
    ],
    ['cpu in capitals', renamed('cpu:', 'CPU:'), /requests.CPU: there is no such field: write cpu/],
    ['spec in capitals', renamed('spec:', 'Spec:'), /Spec: there is no such field: write spec/],
    ['containers in capitals', renamed('containers:', 'Containers:'), /no such field: write containers/],
    [
      'a header in other letters',
      renamed(/apiVersion(.*)metadata/s, 'apiversion$1Metadata'),
      /no apiVersion in that letter case.*1 manifest/s,
    ],
    [
      "Flux's namespace in small letters",
      { 'a.yaml': toYaml(oven, flux('x', 'far', { targetnamespace: 'a' })) },
      /write targetNamespace/,
    ],
    [
      'a Flux field of another type',
      { 'a.yaml': toYaml(oven, flux('x', 'far', { patches: 'a' })) },
      /cannot be followed: spec.patches/,
    ],
    [
      "a variable for an HPA's replicas",
      { 'a.yaml': toYaml(oven, hpa) },
      /HorizontalPodAutoscaler.h: the value of the variable MIN/,
    ],
    ['a Rollout whose template is in no file', { 'a.yaml': toYaml(oven, rollout) }, /1 manifest, not read \(Rollout.r/],
  ])('%s', async ([, files, said]) => {
    expect((await check(files)).said).toMatch(said);
  });

  test('a VPA with a variable is left out, and its workload is given no second', async () => {
    const vpa = vpaFor(oven, undefined, { updatePolicy: { updateMode: '@{MODE}' } });
    expect(await cli(['vpas', '-f', '.'], { cwd: folderOf({ 'a.yaml': toYaml(oven, vpa) }) })).toMatchObject({
      stdout: '',
      stderr: expect.stringMatching(/none is printed for 1 .*, because VPA oven in a.yaml/),
    });
  });
});

describe('what Flux or Argo CD applies', () => {
  const oven = app('oven', 'a');

  test.skipIf(!has('kustomize'))(
    'is counted once, although a kustomization that nothing applies includes it',
    async () => {
      const files = {
        ...built('apps/oven', withVpa(oven)),
        'apps/kustomization.yaml': 'resources: [oven]',
        'a.yaml': toYaml(flux('a', 'apps/oven')),
      };
      expect(await check(files)).toMatchObject({ rows: ['a/oven 100m>300m'], codes: [] });
    },
  );

  test('wins over a plain copy that nothing applies, and other such workloads are named', async () => {
    const hpa = object('autoscaling/v2', 'HorizontalPodAutoscaler', 'h', 'a', {
      spec: { scaleTargetRef: vpaFor(oven).spec.targetRef },
    });
    const files = {
      'prod/all.yaml': withVpa(oven),
      'old/all.yaml': toYaml(app('oven', 'a', '9'), app('stove', 'a'), app('UNNAMED', 'a'), hpa),
      'a.yaml': toYaml(argo('a', { path: 'prod' }, 'a')),
    };
    const { rows, said, codes } = await check(files);
    expect(rows).toEqual(['a/oven 100m>300m', 'a/stove no VPA']);
    expect(codes).not.toContain('hpa-conflict');
    expect(said).toContain(
      'a/Deployment/oven is ignored here, because argocd/Application/a applies the Deployment/oven in prod',
    );
    expect(said).toMatch(/applies 1 workload, which is counted all the same \(a.Deployment.stove in old.all.yaml\)/);
  });

  test('is for two clusters, if parallel folders give one order twice', async () => {
    const files = {
      'clusters/dev/a.yaml': toYaml(flux('apps', 'dev')),
      'clusters/prod/a.yaml': toYaml(flux('apps', 'prod')),
      'dev/a.yaml': toYaml(oven),
      'prod/a.yaml': toYaml(vpaFor(oven), release('x', 'a')),
    };
    expect(await check(files)).toMatchObject({ code: 0, rows: ['a/oven no VPA'] });
  });

  test("is for two clusters, if one is Argo CD's own", async () => {
    const far = argo('b', { path: 'far' }, 'a', { destination: { server: 'https://far.example', namespace: 'a' } });
    const files = {
      'a.yaml': toYaml(argo('a', { path: 'own' }, 'a'), far),
      'own/a.yaml': toYaml(vpaFor(oven)),
      'far/a.yaml': toYaml(oven),
    };
    expect(await check(files)).toMatchObject({ rows: ['a/oven no VPA'], codes: ['target-missing'] });
  });

  test("is not another repository's folder of the same name", async () => {
    const files = {
      'oven/a.yaml': withVpa(app('oven')),
      'more/a.yaml': '',
      'a.yaml': toYaml(
        argo('a', { path: 'oven' }, 'a'),
        argo('b', { path: 'more', repoURL: 'git@git.example:me/repo' }, 'a'),
        argo('c', { path: 'oven', repoURL: 'https://git.example/other.git' }, 'c'),
      ),
    };
    expect(await check(files)).toMatchObject({
      rows: ['a/oven 100m>300m'],
      said: expect.stringContaining('not found in these files (argocd/Application/c)'),
    });
  });
});

describe('what cannot be seen', () => {
  const lost = { 'lost.yaml': toYaml(vpaFor(app('ghost', 'a')), app('resident', 'a')) };
  const inFile = (each) => ({ 'maker.yaml': toYaml(each) });
  const download = (text) => ({ 'addon/kustomization.yaml': text });

  test.for([
    ['1 Helm release, not rendered (a/HelmRelease/x)', (where) => inFile(release('x', where))],
    [
      '1 Helm release, not rendered (f/HelmRelease/x)',
      (where) => inFile(release('x', 'f', { targetNamespace: where })),
    ],
    ['1 Helm release, not rendered (argocd/Application/x)', (where) => inFile(argo('x', { chart: 'x' }, where))],
    [
      '1 Helm release, not rendered (argocd/Application/x)',
      (where) => ({ ...inFile(argo('x', { path: 'chart' }, where)), 'chart/Chart.yaml': 'name: x' }),
    ],
    [
      '1 Flux or Argo CD path, not found in these files (argocd/Application/x)',
      (where) => inFile(argo('x', { path: 'far' }, where)),
    ],
    [
      '1 kustomization, not built (addon)',
      (where) => download(`namespace: ${where}\nresources: ["https://git.example/a.yaml"]`),
    ],
    ['1 kustomization, not built (addon)', (where) => download(`helmCharts: [{name: x, namespace: ${where}}]`)],
    ['1 kustomization, not built (addon)', (where) => download(`namespace: ${where}\nresources: [../submodule]`)],
    [
      "1 Application's generated objects, which need a plugin or Jsonnet (argocd/Application/x)",
      (where) => ({ ...inFile(argo('x', { path: 'lib' }, where)), 'lib/main.jsonnet': '[]' }),
    ],
    [
      '1 custom resource, whose pods an operator makes (a/Cluster/x)',
      (where) =>
        inFile(
          object('db.example/v1', 'Cluster', 'x', where, {
            spec: { primary: { resources: { requests: { cpu: 1 } } } },
          }),
        ),
    ],
  ])('is counted, and may make a target in its own namespace only: %s', async ([words, filesFor]) => {
    const files = { ...lost, ...filesFor('a') };
    expect(await check(files)).toMatchObject({ code: 0, said: expect.stringContaining(`may come from ${words}:`) });
    for (const command of ['explain', 'report', 'vpas']) {
      const { stdout, stderr } = await cli([command, '-f', '.'], { cwd: folderOf(files) });
      expect((stdout + stderr).replace(/\s+/g, ' '), command).toContain(`no figure counts ${words}`);
    }
    expect(await check({ ...lost, ...filesFor('b') })).toMatchObject({
      code: 1,
      codes: expect.arrayContaining(['target-missing']),
    });
  });

  test('has every chart for the namespace named, and none picked by its name', async () => {
    const { said } = await check({
      ...lost,
      'a.yaml': toYaml(release('ghost', 'a'), release('other', 'a'), release('far', 'b')),
    });
    expect(said).toContain('may come from 2 Helm releases, not rendered (a/HelmRelease/ghost, a/HelmRelease/other):');
  });

  test("does not excuse a target for an operator's resource that names no namespace", async () => {
    const files = {
      ...lost,
      ...built('db', toYaml(object('db.example/v1', 'Cluster', 'x', undefined, { spec: { instances: 3 } }))),
    };
    expect((await check(files)).code).toBe(1);
  });

  const ghost = vpaFor(app('ghost', 'a'));
  const custom = (kind, namespace, group = 'ops.example') => object(`${group}/v1`, kind, 'x', namespace, { spec: {} });
  const resident = app('resident', 'a');
  const ungoverned = 'kind of custom resource, for which an operator may make pods';

  test.for([
    [
      'a custom resource of its namespace',
      [resident, custom('Gateway', 'a', 'gateway.networking.k8s.io')],
      `1 ${ungoverned} (Gateway)`,
    ],
    ['an operator, if the files put no workload in its namespace', [custom('Router', 'b')], `1 ${ungoverned} (Router)`],
    [
      'a release, although a workload of another namespace has the name',
      [release('x', 'a'), app('ghost', 'b')],
      '1 Helm release',
    ],
    [
      'an operator of its namespace, although a workload of another has the name',
      [{ ...custom('Cache', 'a'), spec: { replicas: 2 } }, app('ghost', 'b')],
      '1 custom resource',
    ],
    [
      'a resource whose pod template has no container name',
      [
        resident,
        { ...custom('Service', 'a', 'serving.knative.dev'), spec: { template: { spec: { containers: [{}] } } } },
      ],
      '1 custom resource, whose pods an operator makes (a/Service/x)',
    ],
    ['a workload with a variable for a name', [resident, app('@{NAME}', 'a')], '1 manifest'],
  ])('a target may come from %s', async ([, objects, words]) => {
    expect(await check({ 'a.yaml': toYaml(ghost, ...objects) })).toMatchObject({
      code: 0,
      said: expect.stringContaining(`may come from ${words}`),
    });
  });

  test.for([
    ['kube-system', "the cluster's own add-ons"],
    ['argocd', "Argo CD's own installation"],
    ['flux-system', "Flux's own installation"],
  ])('a target in %s may come from %s', async ([namespace, words]) => {
    const orders = [argo('x', { chart: 'x' }, 'b'), flux('x', 'far', { targetNamespace: 'b' })];
    expect(await check({ 'a.yaml': toYaml(vpaFor(app('ghost', namespace)), ...orders) })).toMatchObject({
      code: 0,
      said: expect.stringContaining(`may come from ${words}`),
    });
  });

  test("two VPAs for a chart's workload are a fault", async () => {
    const second = { ...ghost, metadata: { name: 'two', namespace: 'a' } };
    const { code, codes } = await check({ 'a.yaml': toYaml(ghost, second, release('x', 'a')) });
    expect([code, codes.includes('two-vpas')]).toEqual([1, true]);
  });

  test('a kustomization that cannot be built has its workloads and its releases named', async () => {
    const files = built('addon', toYaml(resident, release('x', 'a')), 'components: ["https://git.example/a"]');
    const { said } = await check({ ...files, 'a.yaml': toYaml(ghost) });
    expect(said).toContain('It holds Deployment/resident');
    expect(said).toContain('may come from 1 Helm release, not rendered (a/HelmRelease/x)');
  });

  test("a chart's values are no manifest that the kustomization forgot", async () => {
    const files = { ...download('helmCharts: [{name: x, valuesFile: v.yaml}]'), 'addon/v.yaml': 'containers: []' };
    expect((await check(files)).codes).not.toContain('not-in-kustomization');
  });

  test('a target comes from no resource that only configures', async () => {
    const objects = [
      custom('Certificate', 'a', 'cert-manager.io'),
      { ...custom('KafkaTopic', 'a', 'kafka.strimzi.io'), spec: { replicas: 3 } },
      { ...custom('ScaledObject', 'a', 'keda.sh'), spec: { fallback: { replicas: 3 } } },
      custom('HTTPRoute', 'a', 'gateway.networking.k8s.io'),
    ];
    expect(await check({ 'a.yaml': toYaml(ghost, ...objects) })).toMatchObject({ code: 1, codes: ['target-missing'] });
  });

  test.skipIf(!has('kustomize'))(
    'a target in a component that nothing includes is missing, whatever else is there',
    async () => {
      const files = {
        ...built('app', toYaml(ghost, resident, custom('Firewall', 'a'))),
        ...built('extra', toYaml(app('ghost', 'a')), 'apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component'),
      };
      expect(await check(files)).toMatchObject({
        code: 1,
        said: expect.stringMatching(/Deployment\/ghost, which is in extra.kustomization.yaml, and that is not applied/),
      });
    },
  );

  test("does not excuse a typo for Argo CD's plugin, which may only fill in secrets", async () => {
    const order = argo('x', { path: 'app', plugin: { name: 'vault' } }, 'a');
    const { codes } = await check({ 'a.yaml': toYaml(order), 'app/a.yaml': toYaml(ghost, app('ghosts', 'a')) });
    expect(codes).toContain('target-misspelt');
  });

  test('does not excuse a wrong kind, if the workload of that name has no VPA', async () => {
    const { codes } = await check({
      'a.yaml': toYaml(ghost, workload('StatefulSet', 'a', 'ghost'), release('x', 'a')),
    });
    expect(codes).toContain('target-misspelt');
  });

  test('does not excuse a typo, if nothing ties it to the namespace', async () => {
    const files = { ...lost, 'a.yaml': toYaml(app('ghosts', 'a')), 'chart/Chart.yaml': 'name: x' };
    expect(await check(files)).toMatchObject({ code: 1, codes: expect.arrayContaining(['target-misspelt']) });
  });
});

describe("a Flagger Canary's target", () => {
  const targetRef = (kind, name) => ({ apiVersion: 'apps/v1', kind, name });
  const canary = (kind, more = {}) =>
    object('flagger.app/v1beta1', 'Canary', 'oven', 'a', { spec: { targetRef: targetRef(kind, 'oven'), ...more } });
  const hpa = object('autoscaling/v2', 'HorizontalPodAutoscaler', 'scale', 'a', {
    spec: { scaleTargetRef: targetRef('Deployment', 'oven'), minReplicas: 5, maxReplicas: 9 },
  });
  const podsIn = async (...objects) => {
    const { stdout } = await cli(['report', '-f', '.', '-o', 'json'], {
      cwd: folderOf({ 'a.yaml': toYaml(...objects) }),
    });
    return Object.fromEntries(JSON.parse(stdout).workloads.map((each) => [each.workload, each.replicas]));
  };

  test('is sized through the VPA of its primary', async () => {
    const files = { 'a.yaml': toYaml(canary('Deployment'), app('oven', 'a'), vpaFor(app('oven-primary', 'a'))) };
    expect(await check(files)).toMatchObject({ code: 0, rows: ['a/oven no VPA', 'a/oven-primary 100m>300m'] });
  });

  test('gets no VPA from `vpas`, and its primary does', async () => {
    const cwd = folderOf({ 'a.yaml': toYaml(canary('Deployment'), app('oven', 'a')) });
    const { stdout } = await cli(['vpas', '-f', '.'], { cwd });
    expect(stdout.match(/(?<=^ {4}name: ).*/gm)).toEqual(['oven-primary']);
  });

  test('is the wrong target for a VPA', async () => {
    const files = { 'a.yaml': toYaml(canary('Deployment'), app('oven', 'a'), vpaFor(app('oven', 'a'))) };
    expect(await check(files)).toMatchObject({
      code: 1,
      said: expect.stringContaining('set its targetRef to Deployment/oven-primary'),
    });
  });

  test("has its pods counted once, at its autoscaler's minimum", async () => {
    const autoscalerRef = { kind: 'HorizontalPodAutoscaler', name: 'scale' };
    expect(await podsIn(canary('Deployment', { autoscalerRef }), app('oven', 'a'), hpa)).toEqual({
      'Deployment/oven': 0,
      'Deployment/oven-primary': 5,
    });
    expect(await podsIn(canary('DaemonSet'), workload('DaemonSet', 'a', 'oven'))).toEqual({
      'DaemonSet/oven': 0,
      'DaemonSet/oven-primary': 1,
    });
  });
});

describe('nothing is assumed in silence', () => {
  const oven = app('oven', 'a');

  test.for([
    ['a VPA', { generate: { apiVersion: 'autoscaling.k8s.io/v1', kind: 'VerticalPodAutoscaler', data: {} } }, true],
    ['a LimitRange', { resources: [object('v1', 'LimitRange', 'x', 'a', {})] }, true],
    ['a reference', { healthChecks: [{ apiVersion: 'v1', kind: 'LimitRange', name: 'x' }] }, false],
  ] as const)('a policy that holds %s', async ([, rule, isNamed]) => {
    const policy = object('kyverno.io/v1', 'ClusterPolicy', 'sizes', undefined, { spec: { rules: [rule] } });
    const { said } = await check({ 'a.yaml': toYaml(oven, policy) });
    expect(/1 template of a VPA.*\(ClusterPolicy\/sizes\)/.test(said)).toBe(isNamed);
  });

  test("the updater's flags, where a release may set them", async () => {
    const notesOn = async (...more) => {
      const cwd = folderOf({ 'a.yaml': toYaml(oven, vpaFor(oven), ...more) });
      const { stdout } = await cli(['report', '-f', '.', '-o', 'json'], { cwd });
      return JSON.parse(stdout).notes.map(({ code }) => code);
    };
    expect(await notesOn(release('sizer', 'kube-system'))).toContain('assumed-updater');
    expect(await notesOn()).not.toContain('assumed-updater');
  });

  test('an empty folder, as a submodule leaves', async () => {
    const cwd = folderOf({ 'a.yaml': toYaml(oven, argo('x', { path: 'vendor' }, 'b')) });
    mkdirSync(`${cwd}/vendor`);
    const { stdout } = await cli(['explain', '-f', '.'], { cwd });
    expect(stdout).toContain('1 Flux or Argo CD path, not found in these files (argocd/Application/x)');
  });

  test.skipIf(!has('kustomize')).for(['root/off.yaml', 'root/off/ks.yaml'])(
    'an order that nothing lists: %s',
    async (file) => {
      const { said } = await check({
        ...built('root', toYaml(flux('on', 'on'))),
        [file]: toYaml(flux('off', 'off')),
        'on/a.yaml': toYaml(oven),
        'off/a.yaml': toYaml(app('mill', 'a')),
      });
      expect(said.replaceAll('\\', '/')).toContain(`nothing in these files applies ${file}, and the workloads`);
    },
  );

  test.skipIf(!has('kustomize')).for([{}, { matchLabels: { app: 'oven' } }])(
    'a disruption budget in another kustomization selects %j',
    async (selector) => {
      const budget = object('policy/v1', 'PodDisruptionBudget', 'keep', 'a', {
        spec: { maxUnavailable: 0, selector },
      });
      const cwd = folderOf({ ...built('app', withVpa(oven)), ...built('budgets', toYaml(budget)) });
      expect((await cli(['explain', '-f', '.'], { cwd })).stdout).toContain(
        'PodDisruptionBudget keep allows no eviction',
      );
    },
  );
});

test.skipIf(!has('kustomize'))('-n picks the workload that names the namespace over one that names none', async () => {
  const cwd = folderOf({ ...built('dev', withVpa(app('oven', 'a'))), ...built('preview', toYaml(app('oven'))) });
  const { stdout } = await cli(['explain', '-f', '.', '-n', 'a', 'deploy/oven'], { cwd });
  expect(stdout).toContain('from dev, by Kustomize');
});

test('a target whose kind is misspelt is left out, and not missing', async () => {
  const oven = app('oven', 'a');
  const { codes } = await check({ 'a.yaml': toYaml({ ...oven, kind: 'Deploymnet' }, vpaFor(oven)) });
  expect(codes.sort()).toEqual(['not-seen', 'target-left-out', 'unknown-kind']);
});

describe.skipIf(!has('kustomize'))('a kustomization that fills several namespaces', () => {
  const root = { 'kustomization.yaml': 'resources: [a, b]' };

  test('a finding points at the file of its own namespace', async () => {
    const cwd = folderOf({
      ...root,
      ...built('a', withVpa(app('oven')), 'namespace: a'),
      ...built('b', toYaml(vpaFor(app('oven'))), 'namespace: b'),
    });
    const { findings } = JSON.parse((await cli(['explain', '-f', '.', '-o', 'json'], { cwd })).stdout);
    expect(findings).toMatchObject([{ namespace: 'b', file: join('b', 'all.yaml') }]);
  });

  test("a base's chart installs into each", async () => {
    const { code, codes } = await check({
      ...root,
      ...built('base', toYaml(vpaFor(app('oven'))), 'helmCharts: [{name: oven}]'),
      'a/kustomization.yaml': 'resources: [../base]\nnamespace: a',
      'b/kustomization.yaml': 'resources: [../base]\nnamespace: b',
    });
    expect([code, codes.filter((each) => each.startsWith('target'))]).toEqual([
      0,
      Array(2).fill('target-not-rendered'),
    ]);
  });
});

test.for([
  ['helmfile.yaml', 'releases: [{name: oven, chart: repo/oven}]'],
  ['helmfile.d/oven.yaml.gotmpl', 'releases: {{ .Values.releases }}'],
  ['oven/fleet.yaml', 'helm: {chart: oven}'],
  ['oven/main.jsonnet', "import 'oven.libsonnet'"],
] as const)('%s is named, and may make a target', async ([file, text]) => {
  const { code, said } = await check({ 'a.yaml': toYaml(app('mill', 'a'), vpaFor(app('oven', 'a'))), [file]: text });
  expect(said).toContain(`may come from 1 manifest, not read (${join(file)})`);
  expect(code).toBe(0);
});

describe.skipIf(!has('kustomize'))('the owner of a template is in another kustomization', () => {
  const targetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'oven' };
  const spec = { selector: { matchLabels: { app: 'oven' } }, workloadRef: targetRef };
  test.for([
    ['Rollout/rolling', object('argoproj.io/v1alpha1', 'Rollout', 'rolling', 'a', { spec })],
    ['Deployment/oven-primary', object('flagger.app/v1beta1', 'Canary', 'oven', 'a', { spec: { targetRef } })],
  ] as const)('vpas prints one VPA, for %s', async ([target, owner]) => {
    const cwd = folderOf({ ...built('app', toYaml(app('oven', 'a'))), ...built('release', toYaml(owner)) });
    const { stdout } = await cli(['vpas', '-f', '.'], { cwd });
    expect([...stdout.matchAll(/ kind: (.*)\n +name: (.*)/g)].map(([, kind, name]) => `${kind}/${name}`)).toEqual([
      target,
    ]);
  });

  const hpaFor = (scaleTargetRef) =>
    object('autoscaling/v2', 'HorizontalPodAutoscaler', 'h', 'a', {
      spec: { scaleTargetRef, minReplicas: 7, maxReplicas: 9 },
    });
  const rollout = { apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout', name: 'rolling' };
  const autoscalerRef = { kind: 'HorizontalPodAutoscaler', name: 'h' };
  test.for([
    ['Rollout/rolling', hpaFor(rollout), object(rollout.apiVersion, 'Rollout', 'rolling', 'a', { spec })],
    [
      'Deployment/oven-primary',
      hpaFor(targetRef),
      object('flagger.app/v1beta1', 'Canary', 'oven', 'a', { spec: { targetRef, autoscalerRef } }),
    ],
  ] as const)('%s keeps its HPA', async ([name, ...objects]) => {
    const cwd = folderOf({ ...built('app', toYaml(app('oven', 'a'))), ...built('release', toYaml(...objects)) });
    const { stdout } = await cli(['report', '-f', '.'], { cwd });
    expect(stdout).toMatch(new RegExp(`${name} +7 `));
  });
});

test.skipIf(!has('kustomize')).for([
  ['bakery', 'a', 'set its targetRef to Deployment/bakers'],
  ['Bakers', 'a', 'in that letter case: set its targetRef to Deployment/bakers'],
  ['bakers', 'b', 'move the VPA to namespace a'],
] as const)('a near match for %s in %s is found in another kustomization', async ([name, namespace, advice]) => {
  const vpa = { ...vpaFor(app(name, namespace)), metadata: { name: 'sizes', namespace } };
  const { said } = await check({ ...built('app', toYaml(app('bakers', 'a'))), ...built('sizing', toYaml(vpa)) });
  expect(said).toContain(advice);
});

test("a generator's own template overrides the ApplicationSet's", async () => {
  const template = { spec: { project: '', source: { repoURL: '' }, destination: { namespace: 'own-{{name}}' } } };
  const generators = [{ list: { elements: [{ name: 'x' }], template } }, { list: { elements: [{ name: 'y' }] } }];
  const { rows } = await check({
    'set.yaml': toYaml(argoSet(generators, 'oven', '{{name}}')),
    'oven/a.yaml': withVpa(app('oven')),
  });
  expect(rows).toEqual(['own-x/oven 100m>300m', 'y/oven 100m>300m']);
});

const oneHpa = (spec) =>
  object('autoscaling/v2', 'HorizontalPodAutoscaler', 'x', 'a', {
    spec: { scaleTargetRef: { kind: 'Deployment', name: 'oven' }, maxReplicas: 9, ...spec },
  });
const oneBudget = (spec) => object('policy/v1', 'PodDisruptionBudget', 'x', 'a', { spec: { selector: {}, ...spec } });

test.for([
  ['write minReplicas', 1, oneHpa({ minreplicas: 5 })],
  ['spec.minReplicas: ', 1, oneHpa({ minReplicas: '5' })],
  ['the variable MAX is in no file', 0, oneHpa({ maxReplicas: '@{MAX}' })],
  ['the default of MIN is assumed', 0, oneHpa({ minReplicas: '@{MIN:=5}' })],
  ['write maxUnavailable', 1, oneBudget({ maxunavailable: 0 })],
  ['the variable MIN is in no file', 0, oneBudget({ minAvailable: '@{MIN}' })],
  [
    'write defaultRequest',
    1,
    object('v1', 'LimitRange', 'x', 'a', { spec: { limits: [{ type: 'Container', defaultRequests: {} }] } }),
  ],
  ['type: must be Container', 1, object('v1', 'LimitRange', 'x', 'a', { spec: { limits: [{ type: 'container' }] } })],
  ['write hard', 1, object('v1', 'ResourceQuota', 'x', 'a', { spec: { Hard: { cpu: 1 } } })],
  ['write namespace', 1, argo('x', { path: 'x' }, 'a', { destination: { Namespace: 'a' } })],
  ['write StorageClass', 1, object('storage.k8s.io/v1', 'Storageclass', 'x', undefined, {})],
  ['write helm.toolkit.fluxcd.io/v2', 1, { ...release('x', 'a'), apiVersion: 'Helm.toolkit.fluxcd.io/v2' }],
] as const)('an object beside a workload is not misread in silence: %s', async ([text, status, other]) => {
  const { code, said } = await check({ 'a.yaml': withVpa(app('oven', 'a')), 'b.yaml': toYaml(other) });
  expect(said).toContain(text);
  expect(code).toBe(status);
});

describe.skipIf(!has('kustomize'))('a release is named', () => {
  const chart = { chart: 'mill', path: undefined };
  const matrix = { generators: [{ clusters: {} }, { list: { elements: [{ name: 'x' }] } }] };
  const set = argoSet([{ matrix, selector: { matchLabels: { region: 'north' } } }], '', 'a');
  const exported = { ...release('mill', 'a'), metadata: { name: 'mill', namespace: 'a', uid: '1' } };
  test.for([
    ['if it was copied from a cluster', built('mill', toYaml(exported)), '1 Helm release'],
    ['in a template', { 'mill.yaml.tmpl': toYaml(argo('mill', chart, 'a')) }, 'not read (mill.yaml.tmpl)'],
    [
      'if only a cluster can tell what is selected',
      { 'set.yaml': toYaml({ ...set, spec: { ...set.spec, template: { spec: argoSpec(chart, 'a') } } }) },
      '1 Helm release',
    ],
  ] as const)('%s', async ([, files, text]) => {
    expect((await check({ 'a.yaml': toYaml(app('oven', 'a')), ...files })).said).toContain(text);
  });
});

test("a kustomization's file in another letter case is named", async () => {
  const { said } = await check({ 'a.yaml': toYaml(app('oven')), 'Kustomization.yaml': 'namespace: a' });
  expect(said).toContain('name it kustomization.yaml');
});

test.skipIf(!has('kustomize')).for([
  ['names its claim', { claimRef: { namespace: 'a', name: 'data' } }],
  ['is the only one of its class', {}],
] as const)('a volume in another kustomization ties a pod to its node if it %s', async ([, binding]) => {
  const matchFields = [{ key: 'metadata.name', operator: 'In', values: ['small'] }];
  const spec = {
    ...binding,
    storageClassName: 'local',
    nodeAffinity: { required: { nodeSelectorTerms: [{ matchFields }] } },
  };
  const node = (name, cpu) =>
    object('v1', 'Node', name, undefined, { status: { allocatable: { cpu, memory: '8Gi' } } });
  const podSpec = { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] };
  const { said } = await check({
    ...built('app', withVpa(app('oven', 'a', '100m', { podSpec }))),
    ...built(
      'storage',
      toYaml(
        object('v1', 'PersistentVolume', 'disk', undefined, { spec }),
        object('v1', 'PersistentVolumeClaim', 'data', 'a', { spec: { storageClassName: 'local' } }),
        node('small', '200m'),
        node('large', '8'),
      ),
    ),
  });
  expect(said).toContain('PersistentVolume disk ties');
});
