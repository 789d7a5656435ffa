import { Token } from 'aws-cdk-lib';
import { toPem } from '../src/cluster/client/certificates.ts';
import {
  fingerprintOf,
  type InstallerProperties,
  OWNER_VARIABLE,
  PROPERTY_VARIABLES,
} from '../src/lambda/deployment.ts';
import { toEnvironment } from '../src/settings/environment.ts';
import { toTexts, withDefaultProps } from '../src/settings/read.ts';
import type { ClusterProps, VpaWebhookProps } from './props.ts';

type Variables = Record<string, string>;

function clusterEnvironment({ name, endpoint, certificateAuthority }: ClusterProps): Variables {
  // PEM is a quarter shorter than its base64.
  return { CLUSTER_NAME: name, CLUSTER_ENDPOINT: endpoint, CLUSTER_CA: shortened(certificateAuthority, toPem) };
}

/** The environment variables of the admission function or the heartbeat. */
export function environmentOf(consumer: 'admission' | 'heartbeat', props: VpaWebhookProps): Variables {
  const { cluster } = props;
  return {
    ...clusterEnvironment(cluster),
    POWERTOOLS_SERVICE_NAME: cluster.name,
    ...toEnvironment(consumer, toTexts(props)),
  };
}

/** The installer's settings in JSON, for the `Installation` property of its custom resource. */
export function installationOf(props: VpaWebhookProps): string {
  return JSON.stringify(withDefaultProps('installer', props));
}

/** The installer refuses an event whose properties differ from these variables. */
export function installerEnvironment(properties: InstallerProperties, owner: string): Variables {
  const { ClusterCa, Installation } = properties;
  const values = {
    ...properties,
    ClusterCa: shortened(ClusterCa, toPem),
    Installation: shortened(Installation, fingerprintOf),
  };
  const pinned = Object.entries(PROPERTY_VARIABLES).map(([name, variable]) => [
    variable,
    values[name as keyof typeof values],
  ]);
  return { ...Object.fromEntries(pinned), [OWNER_VARIABLE]: owner };
}

/** A value that only CloudFormation will know cannot be shortened. */
function shortened(value: string, shorten: (value: string) => string): string {
  return Token.isUnresolved(value) ? value : shorten(value);
}

const MAX_BYTES = 4096;
/** The size of one EKS CA certificate, as PEM in JSON and as base64. */
const CA_BYTES = { pem: 1150, base64: 1480 };
/** Bytes reserved for values known only at deploy time: token digests, and the installer's URL, secret and owner. */
const UNKNOWN_BYTES = { admission: 256, installer: 520 };

/**
 * By how many bytes the settings would exceed Lambda's environment limit once the cluster has two CAs. EKS adds the
 * second CA by itself during a rotation, and the deploy that picks it up must not fail.
 */
export function excessEnvironmentBytes(props: VpaWebhookProps): number {
  const cluster = clusterEnvironment(props.cluster);
  const bytesOf = (variables: Variables): number => Buffer.byteLength(JSON.stringify(variables));
  const installer = { ...cluster, INSTALLATION: shortened(installationOf(props), fingerprintOf) };
  const largest = Math.max(
    ...(['admission', 'heartbeat'] as const).map(
      (each) => bytesOf(environmentOf(each, props)) + UNKNOWN_BYTES.admission,
    ),
    props.installer === false ? 0 : bytesOf(installer) + UNKNOWN_BYTES.installer,
  );
  return largest + futureCaBytes(cluster.CLUSTER_CA ?? '') - MAX_BYTES;
}

function futureCaBytes(ca: string): number {
  if (Token.isUnresolved(ca)) return 2 * CA_BYTES.base64;
  return ca.split('BEGIN CERTIFICATE').length > 2 ? 0 : CA_BYTES.pem;
}
