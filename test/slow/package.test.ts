import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { isSameTemplate } from '../../src/deploy/deployed.ts';
import { fleetSchema } from '../../src/deploy/schema.ts';
import { ROOT } from '../support/cases.ts';
import { startAccount } from '../support/fake-account.ts';
import { cleanUp, run, scratch } from '../support/processes.ts';
import { has } from '../support/tools.ts';
import { UPDATER } from '../support/updater-deployment.ts';
import { copyOfCheckout, demoIn, install, must } from './checkout.ts';

afterAll(cleanUp);

describe('installed outside the checkout', () => {
  const source = copyOfCheckout();
  let project;

  beforeAll(async () => {
    symlinkSync(join(ROOT, 'node_modules'), join(source, 'node_modules'));
    await must(source, 'npm', 'pack');
    project = await install(
      join(
        source,
        readdirSync(source).find((name) => name.endsWith('.tgz')),
      ),
    );
  });

  test('the notices of what is bundled ship, and the schema of a fleet', () => {
    const shipped = (name) => readFileSync(join(project, 'node_modules/vpa-webhook/dist', name), 'utf8');
    expect(shipped('THIRD-PARTY-NOTICES.txt')).toMatch(/^hono \S+ \(MIT\)\n\nMIT License/m);
    expect(JSON.parse(shipped('fleet.schema.json'))).toEqual(JSON.parse(JSON.stringify(fleetSchema())));
  });

  test('from `npm pack`, the demo runs and the construct can be imported, with its types', async () => {
    expect(await demoIn(project)).toContain('523Mi');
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

  describe.runIf(has('moto'))('deploy, against moto', { timeout: 400_000 }, () => {
    let account;
    const FLEET = `
      defaults: { updaterNamespace: vpa, failurePolicy: Fail }
      clusters:
        - { cluster: one, profile: europe }
        - { cluster: two, profile: america, region: us-east-2, memorySize: 1024 }`;
    const deploy = async (fleet, ...args) => {
      account.calls.length = 0;
      writeFileSync(join(project, 'fleet.yaml'), fleet);
      const program = join(project, 'node_modules/.bin/vpa-webhook');
      const result = await run(program, ['deploy', '-f', 'fleet.yaml', ...args], { cwd: project, env: account.env });
      return {
        ...result,
        results: result.stdout
          .split('Results\n')
          .at(-1)
          .trim()
          .split('\n')
          .map((line) => line.split(/ {3,}/).at(-1)),
      };
    };
    const writes = () =>
      account.calls.filter(({ action }) => !/^(GET$|Describe|Get|AssumeRole|AmazonSSM.Get)/.test(action));
    const templateOf = (key) => JSON.parse(account.templates.get(key));

    beforeAll(async () => {
      account = await startAccount();
      for (const [region, name] of [
        ['eu-west-1', 'one'],
        ['us-east-2', 'two'],
      ]) {
        await account.bootstrap(region);
        account.addCluster(region, name);
      }
      account.setList('one', 'deployments', [UPDATER]);
      return account.close;
    });

    test("one cluster's failure is told with its cause, and leaves the next whole", async () => {
      account.failure = { name: 'VpaWebhook-one', reason: 'the API server cannot call the webhook' };
      const { code, stdout, results } = await deploy(FLEET, '--yes');
      expect([code, results]).toEqual([1, [expect.stringMatching(/^failed: .*cannot call the webhook$/), 'created']]);
      expect(stdout).toContain('[+] AWS::Lambda::Url');
      expect(stdout).toMatch(/the updater cannot be looked for from here .*401.*, so that is left to the installer/);
      // Beside the CDK's own roles, each cluster is reached with its own profile and in its own Region.
      const callers = account.calls
        .filter(({ key }) => !key.startsWith('ASIA'))
        .map(({ key, region }) => `${key} ${region}`);
      expect([...new Set(callers)]).toEqual(['europe eu-west-1', 'america us-east-2']);
    });

    test('the same command then brings up the whole fleet, and a second run changes nothing', async () => {
      expect(await deploy(FLEET, '--yes')).toMatchObject({ code: 0, results: ['created', 'unchanged'] });
      expect(await deploy(FLEET)).toMatchObject({ code: 0, stderr: '', results: ['unchanged', 'unchanged'] });
      expect(writes()).toEqual([]);
      expect(templateOf('us-east-2/VpaWebhook-two').Metadata.VpaWebhookSettings).toEqual({
        updaterNamespace: 'vpa',
        failurePolicy: 'Fail',
        memorySize: '1024',
      });
    });

    test('`npm run deploy` looks up with --profile, and gives the same stack', async () => {
      const [program, script] = JSON.parse(readFileSync(`${ROOT}package.json`, 'utf8'))
        .scripts.deploy.split('&& ')[1]
        .split(' ');
      const context = ['cluster=one', 'updaterNamespace=vpa', 'failurePolicy=Fail'].flatMap((each) => ['-c', each]);
      const outdir = scratch();
      const args = [script, 'synth', '--quiet', '--no-notices', '--profile', 'europe', '-o', outdir, ...context];
      const env = { ...account.env, PATH: `${ROOT}node_modules/.bin:${process.env.PATH}` };
      const { stderr } = await run(program, args, { cwd: source, env });
      expect(stderr).toContain('the updater is system:serviceaccount:vpa:updater');
      const made = JSON.parse(readFileSync(join(outdir, 'VpaWebhook-one.template.json'), 'utf8'));
      expect(isSameTemplate(made, templateOf('eu-west-1/VpaWebhook-one'))).toBe(true);
    });

    test('a setting that is left out is named, a failed lookup keeps the review, and nothing changes unasked', async () => {
      account.setList('one', 'deployments', undefined);
      const { code, stdout, results } = await deploy(FLEET.replace(', failurePolicy: Fail', ''), '--cluster=one');
      expect([code, results, writes()]).toEqual([1, [expect.stringContaining('give --yes')], []]);
      expect(stdout).toContain('so updaterUser stays system:serviceaccount:vpa:updater');
      expect(stdout).toContain('Settings\n  failurePolicy: Fail → Ignore (left out, so back to its default)\n\n');
    });

    test('--mend runs the installer again, and the deploy after it changes nothing', async () => {
      const revision = () =>
        templateOf('us-east-2/VpaWebhook-two').Resources.WebhookInstallation5453453D.Properties.Revision;
      const before = revision();
      expect(await deploy(FLEET, '--cluster=two', '--mend', '--yes')).toMatchObject({ code: 0, results: ['updated'] });
      expect(revision()).not.toBe(before);
      expect(await deploy(FLEET, '--cluster=two', '--dry-run')).toMatchObject({ code: 0, results: ['unchanged'] });
    });

    test('the registered token is revoked in one step only with --ignore-checks=token', async () => {
      const fleet = FLEET.replace('memorySize: 1024', 'memorySize: 1024, tokenVersions: [2]');
      const refused = await deploy(fleet, '--cluster=two', '--yes');
      expect([refused.results, writes()]).toEqual([[expect.stringContaining('tokenVersions leaves out 1')], []]);
      const { code, results } = await deploy(fleet, '--cluster=two', '--yes', '--ignore-checks=token');
      expect([code, results]).toEqual([0, ['updated']]);
      expect(Object.keys(templateOf('us-east-2/VpaWebhook-two').Resources).join()).not.toContain('TokensToken1');
    });

    test('a check that fails stops a cluster before anything is created', async () => {
      account.addCluster('us-west-2', 'three');
      const { code, results } = await deploy(
        'clusters: [{ cluster: three, profile: america, updaterNamespace: vpa }]',
        '-y',
      );
      expect([code, results, writes()]).toEqual([1, [expect.stringContaining('npx aws-cdk bootstrap')], []]);
    });
  });
});
