import { GATES } from '../vpa/gates.ts';
import { DECIDERS, INSTALLERS, POLICY_SETTINGS } from './policy-settings.ts';
import { toCpu, toNumber, toUserName } from './readers.ts';
import { type Setting, type SettingType, sharing } from './setting.ts';
import { boolean, choice, gates, integer, list, namespaceName, seconds, text } from './types.ts';

/** As in client-go, 0 is the default and a negative rate is no limit. */
function rate(fallback: number): { type: SettingType<number, string>; default: string } {
  const read = (given: string): number =>
    toNumber(given) < 0 ? Number.POSITIVE_INFINITY : toNumber(given) || fallback;
  return { type: text('n', read), default: String(fallback) };
}

const SIZING = { group: 'Sizing', usedBy: DECIDERS } as const;
const CLUSTER_SIDE = { group: "The cluster's side", usedBy: INSTALLERS } as const;
const READS = { group: 'Reads', usedBy: ['serve', 'admission'] } as const;

const NAMESPACE_LIST = {
  ...SIZING,
  type: list(namespaceName),
  default: '',
  usedBy: [...INSTALLERS, 'sync', 'admission', 'heartbeat'],
} as const;

/** A boolean setting that adds objects to the installation. */
const SWITCH = { type: boolean, default: 'false', needsPlainValue: true } as const;

/** How the webhook behaves, wherever it runs. */
export const WEBHOOK_SETTINGS = {
  updaterNamespace: {
    type: namespaceName,
    default: 'kube-system',
    required: true,
    optionalFor: 'admission',
    variable: 'LEASE_NAMESPACE',
    help: "where upstream's updater runs, and so where it looks for its Lease",
    usedBy: [...INSTALLERS, 'admission', 'heartbeat'],
    group: 'The updater',
  },
  updaterUser: {
    type: text('user', toUserName, '^[!-~]([ -~]*[!-~])?$'),
    help: "the updater's user, as system:serviceaccount:NAMESPACE:NAME; by default any service account of its namespace whose name has updater, and vpa or vertical-pod-autoscaler",
    usedBy: [...DECIDERS, ...INSTALLERS],
    group: 'The updater',
  },

  namespaces: { ...NAMESPACE_LIST, help: 'size pods in these namespaces only' },
  ignoredNamespaces: { ...NAMESPACE_LIST, help: 'size pods in all namespaces but these' },
  featureGates: {
    ...SIZING,
    type: gates,
    default: '',
    help: `NAME=true,… of ${GATES.join(', ')}`,
    usedBy: [...DECIDERS, ...INSTALLERS],
  },
  maxAllowedCpuBoost: {
    ...SIZING,
    type: text('cpu', toCpu, String.raw`^\+?[0-9.]+([a-zA-Z]{0,2}|[eE][+-]?[0-9]+)$`),
    help: 'the most CPU that a startup boost may request',
  },

  ...POLICY_SETTINGS,

  ...sharing(CLUSTER_SIDE, {
    failurePolicy: {
      type: choice('Ignore', 'Fail'),
      default: 'Ignore',
      help: 'Fail refuses pods while the webhook cannot be reached: leave kube-system out with it',
    },
    reinvocationPolicy: {
      type: choice('IfNeeded', 'Never'),
      default: 'IfNeeded',
      help: 'IfNeeded sizes a pod again once a later webhook has added a sidecar',
    },
    timeoutSeconds: {
      type: integer(1, 30),
      default: '5',
      needsPlainValue: true,
      help: 'how long the API server waits for the webhook',
    },
    validationPolicy: { ...SWITCH, default: 'true', help: 'validate VPAs inside the API server too' },
    mutationPolicy: {
      ...SWITCH,
      variable: 'SYNC',
      help: 'size most pods inside the API server, from tables that sync prepares; needs Kubernetes 1.36',
      usedBy: [...INSTALLERS, 'heartbeat'],
    },
    manageVpas: {
      ...SWITCH,
      help: 'create the VPAs that auto-vpa asks for; the heartbeat or serve gets permission to write VPAs',
      usedBy: [...INSTALLERS, 'serve', 'heartbeat'],
    },
    flowSchema: {
      ...SWITCH,
      help: "move the functions' reads from the priority level global-default to workload-high",
    },
    selectableField: {
      ...SWITCH,
      help: "make spec.targetRef.name a selectable field of the VPA CRD, so that a pod's VPAs are read without their neighbours",
      usedBy: ['installer', 'stack'],
    },
  }),

  ...sharing(READS, {
    cacheTtlSeconds: {
      type: seconds(300),
      default: '5',
      flag: '--cache-ttl',
      variable: 'CACHE_TTL',
      help: 'how long a read is used again',
      usedBy: ['serve', 'admission', 'stack'],
    },
    kubeApiQps: { ...rate(50), help: 'reads a second, at most; 0 is the default, and -1 no limit' },
    kubeApiBurst: { ...rate(100), help: 'reads at once, at most' },
  }),
} as const satisfies Record<string, Setting>;
