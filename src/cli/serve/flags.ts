import { type Command, Option } from 'commander';
import { MAX_STALE_MS } from '../../cluster/cache.ts';
import { isLabelKey, isLabelValue } from '../../kube/names.ts';
import { LEASE_NAME } from '../../manifests/names.ts';
import { oneOf, toDuration, toInteger, toList, toName, toNamespace, toPositive } from '../../settings.ts';
import { boostFlag, flag, gatesFlag, type SizingFlags, toggle, unlessEmpty } from '../options.ts';
import { toCiphers } from './ciphers.ts';

export interface ServeFlags extends SizingFlags {
  readonly kubeconfig?: string;
  readonly kubeApiQps: number;
  readonly kubeApiBurst: number;
  readonly cacheTtl: number;
  readonly bindAddress?: string;
  readonly port: number;
  readonly address: { readonly host: string; readonly port: number };
  readonly tlsCertFile: string;
  readonly tlsPrivateKey: string;
  readonly clientCaFile: string;
  readonly reloadCert: boolean;
  readonly minTlsVersion: 'tls1_2' | 'tls1_3' | '';
  readonly tlsCiphers?: string;
  readonly registerWebhook: boolean;
  readonly registerByUrl: boolean;
  readonly webhookAddress?: string;
  readonly webhookPort?: number | '';
  readonly webhookService: string;
  readonly webhookTimeoutSeconds: number;
  readonly webhookFailurePolicyFail: boolean;
  readonly webhookLabels?: Readonly<Record<string, string>>;
  readonly vpaObjectNamespace?: string;
  readonly ignoredVpaObjectNamespaces?: readonly string[];
  readonly statusLeaseName: string;
  readonly statusLeaseNamespace?: string;
  readonly statusLeaseUpdateInterval: number;
  readonly v: number;
}

/** Upstream's flags for profiling and for klog's files and formats. They are accepted, and do nothing. */
export const IGNORED_FLAGS = [
  'add-dir-header',
  'alsologtostderr',
  'alsologtostderrthreshold',
  'legacy-stderr-threshold-behavior',
  'log-backtrace-at',
  'log-dir',
  'log-file',
  'log-file-max-size',
  'log-flush-frequency',
  'logtostderr',
  'one-output',
  'profiling',
  'skip-headers',
  'skip-log-headers',
  'stderrthreshold',
  'vmodule',
];

const toPort = toInteger(0, 65535);

export function addServeFlags(command: Command): Command {
  const groups: Record<string, Option[]> = {
    'Cluster:': [
      flag('--kubeconfig <file>', "how to reach the cluster (default: the pod's service account)", String),
      flag('--kube-api-qps <n>', 'reads a second, at most', toPositive, '50'),
      flag('--kube-api-burst <n>', 'reads at once, at most', toPositive, '100'),
      flag('--cache-ttl <duration>', 'how long a read is used again', toDuration(0, MAX_STALE_MS), '5s'),
      flag('--vpa-object-namespace <name>', 'serve only this namespace', unlessEmpty(toNamespace)),
      flag('--ignored-vpa-object-namespaces <names>', 'serve all namespaces but these', toList(toNamespace)),
      gatesFlag(),
      boostFlag(),
    ],
    'Listening:': [
      flag('--bind-address <ip>', 'the address to listen on (default: all)', String),
      flag('--port <port>', 'the port for reviews', toPort, '8000'),
      flag('--address <[host]:port>', 'where to serve /metrics and /health-check', toAddress, ':8944'),
      flag('--tls-cert-file <file>', 'the certificate to serve', String, '/etc/tls-certs/serverCert.pem'),
      flag('--tls-private-key <file>', 'its key', String, '/etc/tls-certs/serverKey.pem'),
      flag(
        '--client-ca-file <file>',
        'its CA, to register; empty for a public one',
        String,
        '/etc/tls-certs/caCert.pem',
      ),
      toggle('--reload-cert', 'follow changes to these three files'),
      flag('--min-tls-version <version>', 'tls1_2 or tls1_3', unlessEmpty(oneOf('tls1_2', 'tls1_3')), 'tls1_2'),
      flag('--tls-ciphers <names>', 'the TLS 1.2 cipher suites to accept, by their IANA names', toCiphers),
    ],
    'Registration:': [
      toggle('--register-webhook', 'create or replace the MutatingWebhookConfiguration', true),
      toggle('--register-by-url', 'register --webhook-address and not a Service'),
      flag('--webhook-address <url>', 'https://HOST, with /TOKEN if one is required', String),
      flag('--webhook-port <port>', 'the port of that URL', unlessEmpty(toPort)),
      flag('--webhook-service <name>', 'the Service, in $NAMESPACE', toName, 'vpa-webhook'),
      flag('--webhook-timeout-seconds <n>', 'how long the API server waits', toInteger(1, 30), '30'),
      toggle('--webhook-failure-policy-fail', 'refuse pods while the webhook cannot be reached'),
      flag('--webhook-labels <k:v,k:v>', "the configuration's labels", toLabels),
    ],
    "The updater's Lease:": [
      flag('--status-lease-name <name>', 'its name', toName, LEASE_NAME),
      flag(
        '--status-lease-namespace <name>',
        'its namespace (default: $NAMESPACE, or kube-system)',
        unlessEmpty(toNamespace),
      ),
      flag(
        '--status-lease-update-interval <duration>',
        'how often to probe and renew',
        toDuration(100, 86_400_000),
        '10s',
      ),
    ],
    'Logging:': [flag('--v <level>', '0 leaves out routine admissions, and 5 adds probes', toInteger(0, 1000), '4')],
  };
  for (const [heading, options] of Object.entries(groups)) {
    for (const option of options) command.addOption(option.helpGroup(heading));
  }
  for (const name of IGNORED_FLAGS) command.addOption(new Option(`--${name} [value]`).hideHelp());
  return command;
}

/** Go also takes `-port=1`, `-v=4` and `--log_dir`. */
export function fromGoStyle(argument: string): string {
  return argument.replace(/^--?(v|[a-z][\w-]+)(?==|$)/, (_, name: string) => `--${name.replaceAll('_', '-')}`);
}

function toAddress(text: string): ServeFlags['address'] {
  const [, host, port] = /^\[?(.*?)\]?:(\d+)$/.exec(text) ?? [];
  if (host === undefined || port === undefined) throw new RangeError(`"${text}" is not :PORT or HOST:PORT`);
  return { host, port: toPort(port) };
}

function toLabels(text: string): Record<string, string> {
  const pairs = toList((pair): [string, string] => {
    const [key = '', value, ...rest] = pair.split(':').map((part) => part.trim());
    if (value !== undefined && rest.length === 0 && isLabelKey(key) && isLabelValue(value)) return [key, value];
    throw new RangeError(`"${pair}" is not a label written as key:value`);
  })(text.replace(/^"|"$/g, ''));
  return Object.fromEntries(pairs);
}
