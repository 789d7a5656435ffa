import { cpSync, existsSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ROOT } from '../support/cases.ts';
import { cleanUp, run, scratch } from '../support/processes.ts';

afterAll(cleanUp);

async function must(cwd, command, ...args) {
  const { code, stdout, stderr } = await run(command, args, { cwd });
  if (code !== 0) throw new Error(`${command} ${args.join(' ')}: ${stdout}${stderr}`);
  return stdout;
}

async function install(source) {
  const project = scratch();
  writeFileSync(join(project, 'package.json'), '{"private": true}');
  await must(project, 'npm', 'install', '--prefer-offline', '--no-audit', source);
  return project;
}

describe('installed outside the checkout', () => {
  // A copy, because packing builds, and other tests are using this checkout's dist.
  const source = scratch();
  const demo = (project) => must(project, join(project, 'node_modules/.bin/vpa-webhook'), 'demo');

  beforeAll(async () => {
    const generated = ['node_modules', 'dist', 'cdk.out', '.git'];
    for (const name of readdirSync(ROOT).filter((each) => !generated.includes(each)))
      cpSync(join(ROOT, name), join(source, name), { recursive: true });
    await must(source, 'git', 'init', '--quiet');
    await must(source, 'git', 'add', '.');
    await must(
      source,
      'git',
      '-c',
      'user.name=test',
      '-c',
      'user.email=test@example.com',
      '-c',
      'commit.gpgsign=false',
      'commit',
      '--quiet',
      '-m',
      'Copy',
    );
    symlinkSync(join(ROOT, 'node_modules'), join(source, 'node_modules'));
  });

  test('from `npm pack`, the demo runs and the construct can be imported, with its types', async () => {
    await must(source, 'npm', 'pack');
    const project = await install(
      join(
        source,
        readdirSync(source).find((name) => name.endsWith('.tgz')),
      ),
    );
    expect(await demo(project)).toContain('523Mi');
    expect(existsSync(join(project, 'node_modules/aws-cdk-lib'))).toBe(false);

    for (const peer of ['aws-cdk-lib', 'constructs'])
      symlinkSync(join(ROOT, 'node_modules', peer), join(project, 'node_modules', peer));
    writeFileSync(
      join(project, 'app.ts'),
      `import { App, Stack } from 'aws-cdk-lib';
      import { VpaWebhook } from 'vpa-webhook/cdk';
      const app = new App({ outdir: 'out' });
      const cluster = { name: 'a', endpoint: 'https://a.invalid', certificateAuthority: '-----BEGIN CERTIFICATE-----' };
      new VpaWebhook(new Stack(app, 'Mine'), 'Vpa', { cluster, updaterNamespace: 'vpa' });
      // @ts-expect-error
      () => new VpaWebhook(app, 'Wrong', { cluster, updaterNamespace: 1 });
      app.synth();`,
    );
    await must(
      project,
      join(ROOT, 'node_modules/.bin/tsc'),
      '--strict',
      '--skipLibCheck',
      '--module',
      'nodenext',
      'app.ts',
    );
    await must(project, process.execPath, 'app.js');
    expect(existsSync(join(project, 'out/Mine.template.json'))).toBe(true);
  });

  test('from a git URL, the demo runs', { timeout: 600_000 }, async () => {
    expect(await demo(await install(`git+file://${source}`))).toContain('523Mi');
  });
});
