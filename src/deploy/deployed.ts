import { isDeepStrictEqual } from 'node:util';
import { CloudFormationClient, DescribeStacksCommand, GetTemplateCommand } from '@aws-sdk/client-cloudformation';
import * as z from 'zod/mini';
import { optional, readJson, tryParse } from '../kube/schema.ts';
import type { SettingTexts } from '../settings/read.ts';
import type { Account } from './account.ts';
import { chosenTexts, SETTINGS_METADATA } from './record.ts';
import { stackNameOf } from './target.ts';

/** A stack as CloudFormation has it. */
export interface Deployed {
  readonly status: string;
  readonly template: unknown;
  /** The settings that are not at their default. If the stack has no record of them, only the installer's are known. */
  readonly settings: SettingTexts;
}

/** The states of a stack that has no resources. The CDK cleans up such a stack by itself. */
const NEVER_CREATED = ['ROLLBACK_COMPLETE', 'ROLLBACK_FAILED', 'REVIEW_IN_PROGRESS', 'DELETE_COMPLETE'];

const template = z.looseObject({
  Metadata: optional(z.object({ [SETTINGS_METADATA]: optional(z.record(z.string(), z.string())) })),
  Resources: z.record(z.string(), z.looseObject({ Properties: optional(z.looseObject({})) })),
});

/** Undefined if there is no such stack. */
export async function readDeployed(account: Account, cluster: string): Promise<Deployed | undefined> {
  const client = new CloudFormationClient(account);
  const StackName = stackNameOf(cluster);
  const described = await client.send(new DescribeStacksCommand({ StackName })).catch((error: unknown) => {
    // CloudFormation has no other code for a stack that does not exist, and the name that we send is valid.
    if (!(error instanceof Error && error.name === 'ValidationError')) throw error;
  });
  const status = described?.Stacks?.[0]?.StackStatus;
  if (!status || NEVER_CREATED.includes(status)) return undefined;
  const json = readJson((await client.send(new GetTemplateCommand({ StackName }))).TemplateBody);
  return { status, template: json, settings: settingsIn(json) };
}

function settingsIn(json: unknown): SettingTexts {
  const { Metadata, Resources = {} } = tryParse(template, json) ?? {};
  const installed = Object.values(Resources).find(({ Properties }) => Properties?.Installation)?.Properties;
  return Metadata?.[SETTINGS_METADATA] ?? chosenTexts(readJson(String(installed?.Installation)) ?? {});
}

/** Compares templates, ignoring our record of the settings and the CDK's record of the Node.js version. */
export function isSameTemplate(one: unknown, other: unknown): boolean {
  const [a, b] = [one, other].map((json) => {
    const parsed = tryParse(template, json);
    return parsed && { ...parsed, Metadata: undefined, Resources: { ...parsed.Resources, CDKMetadata: undefined } };
  });
  return !!a && isDeepStrictEqual(a, b);
}
