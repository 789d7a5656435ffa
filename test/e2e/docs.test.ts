import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { ROOT } from '../support/cases.ts';
import { WITH_MUTATION_POLICY } from '../support/control-plane.ts';
import { vpaCrd } from '../support/crds.ts';
import { firstYamlIn, sectionOf, shellBlocksIn, textOf } from '../support/docs.ts';
import { onControlPlane } from '../support/e2e.ts';
import { podOf } from '../support/objects.ts';
import { freePort, run, scratch, start, until } from '../support/processes.ts';
import { find } from '../support/tools.ts';
import { CLI, cli, manifests } from '../support/webhook.ts';

const PAGES = [
  ...readdirSync(ROOT),
  ...readdirSync(`${ROOT}docs`, { recursive: true }).map((name) => `docs/${name}`),
].filter((page) => page.endsWith('.md'));

/** The recipes are run with the policies' tests, and the others with the chart's. */
const RUN_ELSEWHERE = {
  'docs/turn-on.md': sectionOf('docs/turn-on.md', 'Recipes'),
  'docs/install.md': sectionOf('docs/install.md', 'With Helm'),
  'docs/quickstart.md': textOf('docs/quickstart.md'),
};

const BLOCKS = PAGES.flatMap((page) =>
  shellBlocksIn(textOf(page).replace(RUN_ELSEWHERE[page] ?? '', '')).map((commands) => [page, commands]),
);

const NEEDS_AWS = /\b(aws|tofu|terraform|cdk) |vpa-webhook deploy|run deploy|(?<!manifests.*) --fleet/;
// These build, test or measure this checkout, or install something on the machine.
const IS_TOOLING = /\b(npm|apt-get) /;

test('each link between pages leads to a file and a heading', () => {
  const anchorsOf = (file) =>
    [...readFileSync(file, 'utf8').matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
      heading
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = PAGES.flatMap((page) =>
    [...textOf(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].flatMap(([link, path, anchor]) => {
      const file = path ? join(ROOT, dirname(page), path) : ROOT + page;
      return (path || anchor) && existsSync(file) && (!anchor || anchorsOf(file).includes(anchor))
        ? []
        : [`${page}: ${link}`];
    }),
  );
  expect(broken).toEqual([]);
});

test('the task pages have under 8,000 words, and no page sends its reader outside the repository', () => {
  const taskPages = PAGES.filter((page) => dirname(page) === 'docs');
  expect(taskPages).toContain('docs/quickstart.md');
  expect(taskPages.map(textOf).join(' ').split(/\s+/).length).toBeLessThan(8000);
  expect([...PAGES, 'test/cases/README.md'].filter((page) => textOf(page).includes('../shared'))).toEqual([]);
});

test('a command that is not run here names only scripts and flags that exist', async () => {
  const lines = BLOCKS.flatMap(([, commands]) => commands);
  const { scripts } = JSON.parse(textOf('package.json'));
  const named = (pattern) =>
    lines.flatMap((line) => [...line.replace(/#.*/, '').matchAll(pattern)].map(([, name]) => name));
  const flags = named(/(?<=vpa-webhook deploy.*) (--[\w-]+)/g);
  const run = named(/npm run ([\w:]+)/g);
  // With none found, the patterns have stopped matching the docs.
  expect([flags, run]).not.toContainEqual([]);
  expect(Object.keys(scripts)).toEqual(expect.arrayContaining(run));
  expect((await cli(['deploy', '--help'])).stdout.match(/--[\w-]+/g)).toEqual(expect.arrayContaining(flags));
});

onControlPlane(
  'the commands in the docs',
  (plane) => {
    let options;
    let installed;

    beforeAll(async () => {
      const { kube, tls } = plane;
      const cwd = scratch();
      mkdirSync(join(cwd, 'bin'));
      symlinkSync(CLI, join(cwd, 'bin/vpa-webhook'));
      symlinkSync(find('kubectl'), join(cwd, 'bin/kubectl'));
      symlinkSync(`${ROOT}examples`, join(cwd, 'examples'));
      writeFileSync(join(cwd, 'bin/helm'), '#!/bin/sh\ncat examples/store/shop.yaml', { mode: 0o755 });
      const files = {
        kubeconfig: plane.kubeconfig(),
        'tls.crt': tls.certFile,
        'ca.crt': tls.certFile,
        'tls.key': tls.keyFile,
      };
      for (const [name, source] of Object.entries(files)) copyFileSync(source, join(cwd, name));
      writeFileSync(join(cwd, 'fleet.yaml'), firstYamlIn(textOf('docs/install.md')));
      const BaseUrl = `https://127.0.0.1:${await freePort()}/`;
      const PATH = `${cwd}/bin:${dirname(process.execPath)}:${process.env.PATH}`;
      options = { cwd, env: { PATH, HOME: cwd, KUBECONFIG: join(cwd, 'kubeconfig'), BaseUrl, token: 'token' } };

      for (const namespace of ['store', 'vpa']) await kube.namespace(namespace);
      const [deployment, vpa] = parseAllDocuments(textOf('examples/store/shop.yaml')).map((document) =>
        document.toJS(),
      );
      await kube.create(deployment);
      await kube.create(vpa);
      const pod = podOf(await kube.create({ ...deployment, metadata: { name: 'shop', namespace: 'default' } }));
      await kube.create({ ...pod, metadata: { ...pod.metadata, name: 'shop-5d8f7c9b6d-x2x9z' } });
      installed = await manifests(
        `--url=${BaseUrl}token`,
        '--updater-namespace=vpa',
        '--mutation-policy',
        '--api-version=v1beta1',
      );
    });

    /** A command that keeps running must log a first line that is no error, and end cleanly. */
    async function runUntilLogged(command) {
      const child = start('bash', ['-c', `exec ${command}`], options);
      await until('a line of log', () => child.stdout.includes('\n') || !child.isRunning());
      expect(child.stdout.split('\n')[0], command + child.stderr).toContain('"level":"info"');
      return { code: await child.stop('SIGTERM'), stderr: child.stderr };
    }

    /** Only what must differ here: addresses stay on loopback, and 1.34 has the mutation policy in beta. */
    async function adapted(command) {
      if (!command.startsWith('vpa-webhook serve'))
        return command.replace('--api-version=v1 ', '--api-version=v1beta1 ');
      const listening = '--bind-address=127.0.0.1 --port=0 --address=127.0.0.1:0';
      return `${command.replace('vpa.example.com', '127.0.0.1')} ${listening} --webhook-port=${await freePort()}`;
    }

    const runnable = BLOCKS.map(([page, commands]) => [
      page,
      commands.filter((each) => !NEEDS_AWS.test(each) && !IS_TOOLING.test(each)),
    ]);

    test.for(runnable.filter(([, commands]) => commands.length > 0))('%s: %j', async ([, commands]) => {
      await plane.kube.merge(vpaCrd(), { spec: vpaCrd().spec });
      for (const object of installed) await plane.kube.apply(object, 'kubectl');
      await until('the tables', () => plane.kube.list('vpa-webhook.io/v1', 'SizingTable'));
      const assignments = commands.filter((each) => /^\w+=\S+$/.test(each));
      for (const written of commands) {
        const command = await adapted(written);
        const { code, stdout, stderr } = /^vpa-webhook (serve|sync)/.test(command)
          ? await runUntilLogged(command)
          : await run('bash', ['-eo', 'pipefail', '-c', [...assignments, command].join('\n')], options);
        // No webhook is running, and that must be why doctor fails.
        const isDoctor = command.startsWith('vpa-webhook doctor');
        expect(code, `${command}\n${stderr}`).toBe(isDoctor ? 1 : 0);
        if (isDoctor) expect(stdout).toMatch(/no answer|did not answer/);
      }
      await plane.kube.remove({ ...installed.at(-1), metadata: { name: 'vpa-webhook-config' } });
    });
  },
  WITH_MUTATION_POLICY,
);
