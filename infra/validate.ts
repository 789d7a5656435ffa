import { Token } from 'aws-cdk-lib';
import { toPem } from '../src/cluster/client/certificates.ts';
import { messageOf } from '../src/errors.ts';
import { settingsOf } from '../src/settings/read.ts';
import { toClusterName, toEndpoint, toInteger } from '../src/settings/readers.ts';
import { brokenRelations, describeRelation } from '../src/settings/relations.ts';
import type { Setting } from '../src/settings/setting.ts';
import { excessEnvironmentBytes } from './environment.ts';
import type { VpaWebhookProps } from './props.ts';

const isKnown = (value: unknown): boolean => value !== undefined && !Token.isUnresolved(value);

/** Throws one error that lists every setting at fault. A value that only CloudFormation will know is not checked. */
export function validate(props: VpaWebhookProps): void {
  const given = new Map<string, unknown>(Object.entries(props));
  const { name = '', endpoint = '', certificateAuthority = '' } = props.cluster ?? {};
  const faults = [
    ...faultsOf('cluster.name', () => isKnown(name) && toClusterName(name)),
    ...faultsOf('cluster.endpoint', () => isKnown(endpoint) && toEndpoint(endpoint)),
    ...faultsOf('cluster.certificateAuthority', () => isKnown(certificateAuthority) && toPem(certificateAuthority)),
    ...settingsOf('stack').flatMap(([each, setting]) => faultsOf(each, () => checkProp(setting, given.get(each)))),
    ...brokenRelations((each) => (isKnown(given.get(each)) ? String(given.get(each)) : undefined)).map(
      (relation) => `${relation.setting}: ${describeRelation(relation, String)}`,
    ),
  ];
  if (faults.length === 0) faults.push(...faultsTogether(props));
  if (faults.length > 0) {
    throw new Error(
      `vpa-webhook cannot be deployed with these settings:\n${faults.map((fault) => `  ${fault}`).join('\n')}`,
    );
  }
}

function faultsOf(name: string, check: () => unknown): string[] {
  try {
    check();
    return [];
  } catch (error) {
    return [`${name}: ${messageOf(error)}`];
  }
}

function checkProp(setting: Setting, prop: unknown): void {
  const { type, required, needsPlainValue } = setting;
  if (prop === undefined || prop === '') {
    if (required) throw new RangeError('is required');
    return;
  }
  const { minimum = 0, maximum = Number.MAX_SAFE_INTEGER } = type.schema;
  const items = [prop].flat();
  const isList = type.schema.type === 'array';
  if (isList && Token.isUnresolved(prop)) {
    throw new RangeError('needs a plain list, not one that only CloudFormation knows');
  }
  if (needsPlainValue && !items.every(isKnown)) {
    throw new RangeError('needs a plain value, not one that only CloudFormation knows');
  }
  for (const text of items.filter(isKnown).map(String)) {
    if (type.schema.type === 'integer') toInteger(minimum, maximum)(text);
    type.read(type.toText(text));
    // A command only warns of an ignored part of a value. Here nobody would see the warning, so it is an error.
    const notice = type.notice?.(text);
    if (notice) throw new RangeError(notice);
  }
}

function faultsTogether(props: VpaWebhookProps): string[] {
  const { tokenVersions = [1] } = props;
  const excess = excessEnvironmentBytes(props);
  return [
    (![1, 2, 3].includes(tokenVersions.length) || new Set(tokenVersions).size < tokenVersions.length) &&
      'tokenVersions: must list one to three different numbers',
    excess > 0 &&
      `the settings are ${excess} bytes too long for Lambda's 4 KB of environment, which must have space for two CAs: list fewer namespaces, and turn the others off with the annotation vpa-webhook.io/mode`,
  ].filter((fault) => typeof fault === 'string');
}
