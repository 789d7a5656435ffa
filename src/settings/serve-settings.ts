import { LEASE_NAME } from '../vpa/vpa.ts';
import { toCiphers } from './ciphers.ts';
import { toAddress, toDuration, toLabels, toName, toOneOf } from './readers.ts';
import { type Setting, sharing } from './setting.ts';
import { boolean, integer, list, namespaceName, text } from './types.ts';

const READS = { usedBy: ['serve'], group: 'Reads' } as const;
const SIZING = { usedBy: ['serve'], group: 'Sizing' } as const;
const UPDATER = { usedBy: ['serve'], group: 'The updater' } as const;
const LISTENING = { usedBy: ['serve'], group: 'Listening' } as const;
const REGISTRATION = { usedBy: ['serve'], group: 'Registration' } as const;

const file = text('file', String);
const port = integer(0, 65535);

/** The flags that only `serve` has. Except for `--bind-address`, they are those of upstream's admission controller. */
export const SERVE_SETTINGS = {
  kubeconfig: { ...READS, type: file, help: "how to reach the cluster (default: the pod's service account)" },
  vpaObjectNamespace: { ...SIZING, type: list(namespaceName), help: 'serve only these namespaces' },
  ignoredVpaObjectNamespaces: { ...SIZING, type: list(namespaceName), help: 'serve all namespaces but these' },
  ...sharing(LISTENING, {
    bindAddress: { type: text('ip', String), help: 'the address to listen on (default: all)' },
    port: { type: port, default: '8000', help: 'the port for reviews' },
    address: {
      type: text('[host]:port', toAddress),
      default: ':8944',
      help: 'where to serve /metrics and /health-check',
    },
    tlsCertFile: { type: file, default: '/etc/tls-certs/serverCert.pem', help: 'the certificate to serve' },
    tlsPrivateKey: { type: file, default: '/etc/tls-certs/serverKey.pem', help: "the certificate's key" },
    clientCaFile: {
      type: file,
      default: '/etc/tls-certs/caCert.pem',
      help: "the certificate's CA, to register; empty for a public one",
    },
    reloadCert: { type: boolean, default: 'false', help: 'follow changes to these three files' },
    minTlsVersion: {
      type: text('version', (version) => toOneOf('tls1_2', 'tls1_3')(version || 'tls1_2')),
      default: 'tls1_2',
      help: 'tls1_2 or tls1_3',
    },
    tlsCiphers: { type: text('names', toCiphers), help: 'the TLS 1.2 cipher suites to accept, by their IANA names' },
  }),
  ...sharing(REGISTRATION, {
    registerWebhook: { type: boolean, default: 'true', help: 'create or replace the MutatingWebhookConfiguration' },
    registerByUrl: { type: boolean, default: 'false', help: 'register --webhook-address and not a Service' },
    webhookAddress: { type: text('url', String), help: 'https://HOST, with /TOKEN if one is required' },
    webhookPort: { type: port, help: 'the port of that URL' },
    webhookService: { type: text('name', toName), default: 'vpa-webhook', help: 'the Service, in $NAMESPACE' },
    webhookTimeoutSeconds: { type: integer(1, 30), default: '30', help: 'how long the API server waits' },
    webhookFailurePolicyFail: {
      type: boolean,
      default: 'false',
      help: 'refuse pods while the webhook cannot be reached',
    },
    webhookLabels: { type: text('k:v,k:v', toLabels), help: "the configuration's labels" },
  }),
  ...sharing(UPDATER, {
    statusLeaseName: { type: text('name', toName), default: LEASE_NAME, help: "the Lease's name" },
    statusLeaseNamespace: { type: namespaceName, help: "the Lease's namespace (default: $NAMESPACE, or kube-system)" },
    statusLeaseUpdateInterval: {
      type: text('duration', toDuration(100, 86_400_000)),
      default: '10s',
      help: 'how often to probe and renew',
    },
  }),
  v: {
    usedBy: ['serve'],
    group: 'Logging',
    type: integer(0, 1000),
    default: '4',
    help: '0 leaves out routine admissions, and 5 adds probes',
  },
} as const satisfies Record<string, Setting>;
