import type { CheckResult } from '../doctor/doctor.ts';
import { messageOf } from '../errors.ts';
import { accountOf } from './account.ts';
import { Cdk } from './cdk.ts';
import { isSameTemplate } from './deployed.ts';
import { lookUpTarget } from './lookup.ts';
import { preflight } from './preflight.ts';
import { type SettingChange, settingChanges } from './record.ts';
import type { Target } from './target.ts';

export type DeployOutcome =
  | { readonly outcome: 'created' | 'updated' | 'unchanged' | 'declined' }
  | { readonly outcome: 'failed'; readonly cause: string };

/** Shows a deploy's progress to the user, and asks for confirmation. */
export interface Operator {
  checked(results: readonly CheckResult[]): void;
  changing(settings: readonly SettingChange[]): void;
  /** A line of the CDK's diff or progress. */
  said(line: string): void;
  agrees(): Promise<boolean>;
}

export interface DeployOptions {
  /** Makes the installer apply the Kubernetes objects again, even if nothing has changed. */
  readonly mend?: boolean;
  /** Checks whose failure does not stop the deploy. */
  readonly ignoreChecks?: readonly string[];
}

/** Runs the checks, shows the diff, asks and deploys. Never rejects, so that one cluster cannot stop the others. */
export async function deploy(target: Target, options: DeployOptions, operator: Operator): Promise<DeployOutcome> {
  let cdk: Cdk | undefined;
  try {
    const account = await accountOf(target);
    const newRevision = options.mend && { revision: new Date().toISOString() };
    const lookup = await lookUpTarget(account, { ...target.settings, ...newRevision });
    const results = await preflight(account, lookup);
    operator.checked(results);
    const fault = results.find(({ status, check }) => status === 'fail' && !options.ignoreChecks?.includes(check));
    if (fault) return { outcome: 'failed', cause: `${fault.message}: ${fault.fix}` };

    const { deployed, settings } = lookup;
    cdk = new Cdk(account, lookup, (line) => operator.said(line));
    if (isSameTemplate(await cdk.synthesize(), deployed?.template)) return { outcome: 'unchanged' };
    await cdk.diff();
    if (deployed) operator.changing(settingChanges(deployed.settings, settings));
    if (!(await operator.agrees())) return { outcome: 'declined' };
    await cdk.deploy();
    return { outcome: deployed ? 'updated' : 'created' };
  } catch (error) {
    return { outcome: 'failed', cause: messageOf(error) };
  } finally {
    cdk?.close();
  }
}
