import { toPem } from '../cluster/client/certificates.ts';
import { digestOf } from '../http/token.ts';
import { type Environment, required } from '../settings/environment.ts';

// Anyone who may invoke a function controls its event. Only a deploy sets its environment, so events must match that.

/** The installer's input. CloudFormation or Terraform invokes the installer when any of it changes. */
export interface InstallerProperties {
  readonly ClusterName: string;
  readonly ClusterEndpoint: string;
  readonly ClusterCa: string;
  /** The webhook's URL without the token. */
  readonly BaseUrl: string;
  readonly SecretArn: string;
  readonly TokenDigest: string;
  /** The installer's props in JSON, because CloudFormation turns every other value into a string. */
  readonly Installation: string;
  /** Changes with the manifests' code, so that a new release applies its own, and with the `revision` prop. */
  readonly Revision: string;
  /** The admission function's version, so that the installer probes each new one. */
  readonly FunctionVersion: string;
}

/** The environment variable that each property must match. The other properties do not affect what is installed. */
export const PROPERTY_VARIABLES = {
  ClusterName: 'CLUSTER_NAME',
  ClusterEndpoint: 'CLUSTER_ENDPOINT',
  ClusterCa: 'CLUSTER_CA',
  BaseUrl: 'BASE_URL',
  SecretArn: 'TOKEN_SECRET',
  TokenDigest: 'TOKEN_SHA256',
  Installation: 'INSTALLATION',
} as const satisfies Record<Exclude<keyof InstallerProperties, 'Revision' | 'FunctionVersion'>, string>;

/** The variable that holds the owner ID with which the deployment's own resource calls the installer. */
export const OWNER_VARIABLE = 'OWNER';

/** The secrets that the token digest function may be asked about, separated by commas. */
export const SECRETS_VARIABLE = 'TOKEN_SECRETS';

/** A hash that replaces a long property in its environment variable, because Lambda's environment is small. */
export function fingerprintOf(property: string): string {
  return `sha256:${digestOf(property).toString('hex')}`;
}

type Property = keyof typeof PROPERTY_VARIABLES;

export function isDeployed(env: Environment, properties: InstallerProperties, name: Property): boolean {
  const deployed = required(env, PROPERTY_VARIABLES[name], String);
  const given = properties[name];
  if (typeof given !== 'string') return false;
  return [given, fingerprintOf(given), name === 'ClusterCa' && toPem(given)].includes(deployed);
}

/** Throws unless every property matches the environment. The error quotes nothing, because it goes to the caller. */
export function checkDeployed(env: Environment, properties: InstallerProperties): void {
  const other = (Object.keys(PROPERTY_VARIABLES) as Property[]).find((name) => !isDeployed(env, properties, name));
  if (other) throw new Error(`${other} is not what this function was deployed with, so nothing was changed`);
}
