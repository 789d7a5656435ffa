import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { pathToFileURL } from 'node:url';
import { stripVTControlCharacters } from 'node:util';
import { inPackage } from '../package-root.ts';
import type { Account } from './account.ts';
import type { StackPlan } from './lookup.ts';
import { stackNameOf } from './target.ts';

/** The CDK app reads its plan from PLAN_FILE. If it rejects the plan, it writes the reason to REFUSAL_FILE. */
export const PLAN_FILE = 'plan.json';
export const REFUSAL_FILE = 'refusal.txt';

const ASSEMBLY = 'cdk.out';

/** Runs the CDK CLI on one plan, in a temporary folder, so that the user's cdk.json cannot change the stack. */
export class Cdk {
  readonly #account: Account;
  readonly #stackName: string;
  readonly #say: (line: string) => void;
  readonly #folder = mkdtempSync(join(tmpdir(), 'vpa-webhook-deploy-'));

  constructor(account: Account, { settings, cluster }: StackPlan, say: (line: string) => void) {
    this.#account = account;
    this.#stackName = stackNameOf(settings.cluster);
    this.#say = say;
    writeFileSync(join(this.#folder, PLAN_FILE), JSON.stringify({ settings, cluster }));
    // The CDK runs the app's command in a shell. With this stub, the package's path needs no quoting.
    const app = pathToFileURL(inPackage('dist', 'app', 'index.mjs'));
    writeFileSync(join(this.#folder, 'app.mjs'), `import ${JSON.stringify(app)};\n`);
  }

  /** Resolves with the template. */
  async synthesize(): Promise<unknown> {
    const said: string[] = [];
    await this.#run(['synth', '--quiet', `--app="${process.execPath}" app.mjs`], (line) => said.push(line)).catch(
      () => {
        throw new Error(
          readFileSync(join(this.#folder, REFUSAL_FILE), { encoding: 'utf8', flag: 'a+' }) || said.join('\n'),
        );
      },
    );
    return JSON.parse(readFileSync(join(this.#folder, ASSEMBLY, `${this.#stackName}.template.json`), 'utf8'));
  }

  /** Compares the templates, because a change set would create something in AWS before the user has agreed. */
  diff(): Promise<void> {
    return this.#run(['diff', '--method=template', `--app=${ASSEMBLY}`], this.#say);
  }

  deploy(): Promise<void> {
    return this.#run(['deploy', '--require-approval=never', '--progress=events', `--app=${ASSEMBLY}`], this.#say);
  }

  close(): void {
    rmSync(this.#folder, { recursive: true, force: true });
  }

  async #run(args: readonly string[], say: (line: string) => void): Promise<void> {
    const { region, profile } = this.#account;
    const child = spawn(
      process.execPath,
      [cdkProgram(), ...args, '--no-notices', ...(profile ? [`--profile=${profile}`] : [])],
      {
        cwd: this.#folder,
        env: {
          ...process.env,
          AWS_REGION: region,
          CDK_DISABLE_CLI_TELEMETRY: 'true',
          CDK_DISABLE_VERSION_CHECK: 'true',
        },
        stdio: ['ignore', 'pipe', 'pipe'],
      },
    );
    const lines: string[] = [];
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on('line', (line) => {
        lines.push(stripVTControlCharacters(line).trim());
        say(line);
      });
    }
    const [code] = await once(child, 'close');
    if (code !== 0) throw new Error(causeIn(lines));
  }
}

/** The error of the first resource that failed. The other resources were cancelled because of it. */
function causeIn(lines: readonly string[]): string {
  const event = lines.find((line) => /\| (CREATE|UPDATE)_FAILED +\|/.test(line) && !line.includes('cancelled'));
  return (
    event?.replace(/^.*_FAILED +\|[^|]*\| /, '') ?? lines.findLast(Boolean) ?? 'the CDK failed, and did not say why'
  );
}

/** The path of the CDK CLI. Throws if the CDK packages, which only a deploy needs, are not installed. */
export function cdkProgram(): string {
  const { resolve } = createRequire(inPackage('package.json'));
  try {
    resolve('aws-cdk-lib');
    return resolve('aws-cdk/bin/cdk');
  } catch (cause) {
    throw new Error('deploy needs the CDK beside this package: npm install aws-cdk aws-cdk-lib constructs', { cause });
  }
}
