import { Token } from 'aws-cdk-lib';
import { messageOf } from '../src/admission/failure.ts';
import { toPem } from '../src/cluster/certificates.ts';
import type { Installation } from '../src/manifests/installation.ts';
import { oneOf, toCpu, toEndpoint, toInteger, toNamespace } from '../src/settings.ts';
import { formatGates, parseGates } from '../src/vpa/gates.ts';
import type { VpaWebhookProps } from './props.ts';

// Lambda allows 4 KB for a function's whole environment.
const MAX_ENVIRONMENT_BYTES = 4096;
const OTHER_VARIABLES_BYTES = 700;

/** Throws one error that lists every setting at fault. A value that only CloudFormation will know is not judged. */
export function validate(props: VpaWebhookProps): void {
  const faults: string[] = [];
  const judge = (setting: string, values: unknown, read: (text: string) => unknown): void => {
    for (const value of [values].flat().filter((each) => each !== undefined && !Token.isUnresolved(each))) {
      try {
        read(String(value));
      } catch (error) {
        faults.push(`${setting}: ${messageOf(error)}`);
      }
    }
  };
  const forbid = (wrong: unknown, fault: string): void => {
    if (wrong) faults.push(fault);
  };
  const { cluster, namespaces = [], ignoredNamespaces = [], tokenVersions = [1] } = props;
  const { provisionedConcurrency = 0, reservedConcurrency } = props;

  judge('cluster.name', cluster?.name ?? '', toClusterName);
  judge('cluster.endpoint', cluster?.endpoint ?? '', toEndpoint);
  judge('cluster.certificateAuthority', cluster?.certificateAuthority ?? '', (text) => {
    const listed = props.mutationPolicy ? [...namespaces, ...ignoredNamespaces].join().length : 0;
    const bytes = toPem(text).length + listed + OTHER_VARIABLES_BYTES;
    if (bytes > MAX_ENVIRONMENT_BYTES)
      throw new RangeError(
        "is too long for Lambda's 4 KB of environment: leave out a retired CA, or list fewer namespaces",
      );
  });
  judge('updaterNamespace', props.updaterNamespace ?? '', toNamespace);
  judge('namespaces', namespaces, toNamespace);
  judge('ignoredNamespaces', ignoredNamespaces, toNamespace);
  judge('endpoint', props.endpoint, oneOf('function-url', 'http-api'));
  judge('failurePolicy', props.failurePolicy, oneOf('Ignore', 'Fail'));
  judge('reinvocationPolicy', props.reinvocationPolicy, oneOf('IfNeeded', 'Never'));
  judge('timeoutSeconds', props.timeoutSeconds, toInteger(1, 30));
  judge('cacheTtlSeconds', props.cacheTtlSeconds, toInteger(0, 300));
  judge('memorySize', props.memorySize, toInteger(128, 10_240));
  judge('provisionedConcurrency', props.provisionedConcurrency, toInteger(0, 10_000));
  judge('reservedConcurrency', reservedConcurrency, toInteger(1, 10_000));
  judge('featureGates', props.featureGates, parseGates);
  judge('maxAllowedCpuBoost', props.maxAllowedCpuBoost, toCpu);
  judge('tokenVersions', tokenVersions, toInteger(1, 1_000_000));

  forbid(namespaces.length && ignoredNamespaces.length, 'namespaces: cannot be used with ignoredNamespaces');
  forbid(
    provisionedConcurrency > (reservedConcurrency ?? Number.POSITIVE_INFINITY),
    'provisionedConcurrency: must not be above reservedConcurrency',
  );
  forbid(
    ![1, 2, 3].includes(tokenVersions.length) || new Set(tokenVersions).size < tokenVersions.length,
    'tokenVersions: must list one to three different numbers',
  );
  if (faults.length > 0)
    throw new Error(
      `vpa-webhook cannot be deployed with these settings:\n${faults.map((fault) => `  ${fault}`).join('\n')}`,
    );
}

export function toClusterName(text: string): string {
  if (/^[0-9A-Za-z][\w-]{0,99}$/.test(text)) return text;
  throw new RangeError(`"${text}" is not an EKS cluster's name`);
}

export function installationOf(props: VpaWebhookProps): Installation {
  return {
    updaterNamespace: props.updaterNamespace,
    namespaces: [...(props.namespaces ?? [])],
    ignoredNamespaces: [...(props.ignoredNamespaces ?? [])],
    failurePolicy: props.failurePolicy ?? 'Ignore',
    reinvocationPolicy: props.reinvocationPolicy ?? 'IfNeeded',
    timeoutSeconds: props.timeoutSeconds ?? 5,
    featureGates: formatGates(parseGates(props.featureGates ?? '')),
    validationPolicy: props.validationPolicy ?? true,
    mutationPolicy: props.mutationPolicy ?? false,
    flowSchema: props.flowSchema ?? false,
  };
}

/** The command that prints what the installer would apply. */
export function manifestsCommand(options: Installation): string {
  const flags = Object.entries(options)
    .filter(([, value]) => String(value) !== '')
    .map(([name, value]) => `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}=${value}`);
  return ['vpa-webhook manifests', ...flags].join(' ');
}

/** What the admission and heartbeat functions are both told. */
export function commonEnvironment(
  { cluster, maxAllowedCpuBoost }: VpaWebhookProps,
  { featureGates }: Installation,
): Record<string, string> {
  const { name, endpoint, certificateAuthority } = cluster;
  return {
    CLUSTER_NAME: name,
    CLUSTER_ENDPOINT: endpoint,
    // PEM is a quarter shorter than its base64, and during a rotation two certificates must fit.
    CLUSTER_CA: Token.isUnresolved(certificateAuthority) ? certificateAuthority : toPem(certificateAuthority),
    POWERTOOLS_SERVICE_NAME: name,
    ...(featureGates && { FEATURE_GATES: featureGates }),
    ...(maxAllowedCpuBoost && { MAX_ALLOWED_CPU_BOOST: maxAllowedCpuBoost }),
  };
}
