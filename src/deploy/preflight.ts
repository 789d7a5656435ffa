import { GetAccountSettingsCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { GetParameterCommand, ParameterNotFound, SSMClient } from '@aws-sdk/client-ssm';
import type { CheckResult } from '../doctor/doctor.ts';
import { type CheckOutcome, fail, ok, orOk, warn } from '../doctor/outcome.ts';
import { messageOf } from '../errors.ts';
import { fieldAt } from '../kube/template.ts';
import { withDefaultProps } from '../settings/read.ts';
import type { Account } from './account.ts';
import { clusterFaults } from './cluster-faults.ts';
import type { Lookup } from './lookup.ts';
import { checkEgress, checkSubnets } from './network.ts';
import { stackNameOf } from './target.ts';

type Check = (account: Account, lookup: Lookup) => Promise<CheckOutcome[]>;

const BOOTSTRAP_PARAMETER = '/cdk-bootstrap/hnb659fds/version';
const BOOTSTRAP_VERSION = 6;

/** The concurrency that Lambda always keeps unreserved in an account. */
const ALWAYS_UNRESERVED = 100;

const CHECKS: Readonly<Record<string, Check>> = {
  cluster: async (_, lookup) => orOk(clusterFaults(lookup), `${lookup.cluster.arn} takes access entries`),
  stack: checkStack,
  token: async (_, lookup) => checkToken(lookup),
  bootstrap: checkBootstrap,
  subnets: checkSubnets,
  egress: checkEgress,
  concurrency: checkConcurrency,
};

/** Changes nothing. A check that cannot run only warns, as the CDK's roles may have permissions the caller lacks. */
export async function preflight(account: Account, lookup: Lookup): Promise<CheckResult[]> {
  const results = Object.entries(CHECKS).map(async ([check, run]) => {
    const findings = await run(account, lookup).catch((error: unknown) => [
      warn(`could not be checked: ${messageOf(error)}`, 'check it by hand, as docs/reference/stack.md says'),
    ]);
    return findings.map((finding) => ({ check, ...finding }));
  });
  return [
    ...(await Promise.all(results)).flat(),
    ...lookup.findings.map((finding) => ({ check: 'lookup', ...finding })),
  ];
}

async function checkStack(_: Account, { deployed, settings }: Lookup): Promise<CheckOutcome[]> {
  const name = stackNameOf(settings.cluster);
  const status = deployed?.status ?? '';
  if (status.endsWith('IN_PROGRESS')) return [fail(`${name} is ${status}`, 'wait until that has ended')];
  const command = { UPDATE_ROLLBACK_FAILED: 'continue-update-rollback', DELETE_FAILED: 'delete-stack' }[status];
  const fix = `fix the cause in its events, and run aws cloudformation ${command} --stack-name ${name}`;
  return command ? [fail(`${name} is ${status}`, fix)] : [];
}

/** The function is updated before the webhook configuration, so it must still accept the registered token. */
export function checkToken({ settings, deployed }: Pick<Lookup, 'settings' | 'deployed'>): CheckOutcome[] {
  // The secret's logical ID is in an output of the stack. Not every deployed stack records tokenVersions.
  const outputs = JSON.stringify(fieldAt(deployed?.template, 'Outputs') ?? {});
  const registered = Number(/"Ref":"WebhookTokensToken(\d+)[0-9A-F]{8}"/.exec(outputs)?.[1]);
  const { tokenVersions } = withDefaultProps('stack', settings);
  const { mode = 'enforce', failurePolicy } = deployed?.settings ?? {};
  if (!registered || tokenVersions.includes(registered) || mode !== 'enforce') return [];
  const [report, effect] = failurePolicy === 'Fail' ? [fail, 'are refused'] : [warn, 'go unsized'];
  return [
    report(
      `tokenVersions leaves out ${registered}, which is registered, so pods ${effect} until ${tokenVersions[0]} is`,
      `set it to ${registered} to keep that token, or to ${tokenVersions[0]},${registered} to rotate`,
    ),
  ];
}

async function checkBootstrap(account: Account, { cluster }: Lookup): Promise<CheckOutcome[]> {
  const found = await new SSMClient(account)
    .send(new GetParameterCommand({ Name: BOOTSTRAP_PARAMETER }))
    .catch((error: unknown) => {
      if (!(error instanceof ParameterNotFound)) throw error;
    });
  const version = Number(found?.Parameter?.Value ?? 0);
  if (version >= BOOTSTRAP_VERSION) return [ok(`${account.region} is bootstrapped for the CDK, at version ${version}`)];
  const environment = `aws://${cluster.arn?.split(':')[4]}/${account.region}`;
  const state = version
    ? `has version ${version} of the bootstrap stack, and needs ${BOOTSTRAP_VERSION}`
    : 'is not bootstrapped';
  return [
    fail(
      `${environment} ${state}`,
      `run npx aws-cdk bootstrap ${environment}${account.profile ? ` --profile ${account.profile}` : ''}`,
    ),
  ];
}

async function checkConcurrency(account: Account, { settings, deployed }: Lookup): Promise<CheckOutcome[]> {
  const { AccountLimit } = await new LambdaClient(account).send(new GetAccountSettingsCommand());
  const unreserved = AccountLimit?.UnreservedConcurrentExecutions ?? 0;
  const raise = `raise Lambda's quota of concurrent executions in ${account.region}`;
  // Provisioned environments come out of the function's reservation, or else out of the account's.
  const name = settings.reservedConcurrency ? 'reservedConcurrency' : 'provisionedConcurrency';
  const wanted = settings[name] ?? 0;
  const held = Number(deployed?.settings.reservedConcurrency ?? deployed?.settings.provisionedConcurrency ?? 0);
  const available = held + Math.max(0, unreserved - ALWAYS_UNRESERVED);
  if (wanted > available)
    return [fail(`${name} is ${wanted}, and the account can reserve ${available}`, `lower it, or ${raise}`)];
  if (unreserved < ALWAYS_UNRESERVED)
    return [warn(`the account runs only ${unreserved} functions at once, so a burst of pods will be throttled`, raise)];
  return [ok(`the account can run ${unreserved} functions at once`)];
}
