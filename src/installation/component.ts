import * as z from 'zod/mini';
import { optional, tryParse } from '../kube/schema.ts';
import { labelSelector, type Selector } from '../kube/selector.ts';
import { fieldAt } from '../kube/template.ts';

export type Role = 'updater' | 'recommender';

/** Upstream's updater or recommender, as the workload that runs it describes it. */
export interface Component {
  readonly role: Role;
  /** The workload's kind, namespace and name. */
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  /** Absent for a bare pod. */
  readonly selector?: Selector;
  readonly image: string;
  readonly user: string;
  readonly replicas: number;
  readonly readyReplicas: number;
  /** Flags by name, with no leading dashes. A flag with no value is `true`, and if one is repeated the last wins. */
  readonly flags: ReadonlyMap<string, string>;
  /** The environment variables whose values are in the workload's own spec. */
  readonly env: ReadonlyMap<string, string>;
  /** Whether the environment variable may be set from a ConfigMap or a Secret, where we cannot see it. */
  readonly mayBeSetElsewhere: (variable: string) => boolean;
}

const [text, count, words] = [optional(z.string()), optional(z.number()), optional(z.array(z.string()))];
const variable = z.object({
  name: z.string(),
  value: text,
  valueFrom: optional(z.object({ fieldRef: optional(z.object({ fieldPath: z.string() })) })),
});
const container = z.object({
  name: text,
  image: text,
  command: words,
  args: words,
  env: optional(z.array(variable)),
  envFrom: optional(z.array(z.unknown())),
});
const podSpec = z.object({ serviceAccountName: text, containers: z.array(container) });
const workload = z.object({
  kind: text,
  metadata: z.object({ name: z.string(), namespace: z.string() }),
  spec: z.object({ replicas: count, selector: optional(labelSelector) }),
  status: optional(
    z.object({
      readyReplicas: count,
      desiredNumberScheduled: count,
      numberReady: count,
      conditions: optional(z.array(z.object({ type: text, status: text }))),
    }),
  ),
});

/** Undefined if the workload or pod does not run this component. An object with no kind is a Deployment. */
export function toComponent(json: unknown, role: Role): Component | undefined {
  const rawSpec = fieldAt(json, 'spec.template.spec') ?? fieldAt(json, 'spec');
  // Nearly all of a cluster's workloads are ruled out here, without being parsed.
  const images = [fieldAt(rawSpec, 'containers')].flat().map((each) => fieldAt(each, 'image'));
  if (![fieldAt(json, 'metadata.name'), ...images].join().includes(role)) return undefined;
  const [parsed, pod] = [tryParse(workload, json), tryParse(podSpec, rawSpec)];
  const found = parsed && pod && containerOf(role, parsed.metadata.name, pod.containers);
  if (!found) return undefined;

  const { kind = 'Deployment', metadata, spec, status = {} } = parsed;
  const env = variablesOf(found, metadata.namespace);
  const isReadyPod =
    kind === 'Pod' && status.conditions?.some((each) => each.type === 'Ready' && each.status === 'True');
  return {
    ...metadata,
    role,
    kind,
    selector: spec.selector,
    image: found.image ?? '',
    user: `system:serviceaccount:${metadata.namespace}:${pod.serviceAccountName || 'default'}`,
    replicas: spec.replicas ?? status.desiredNumberScheduled ?? 1,
    readyReplicas: status.readyReplicas ?? status.numberReady ?? (isReadyPod ? 1 : 0),
    flags: flagsIn(expanded([...(found.command ?? []), ...(found.args ?? [])].join(' '), env)),
    env,
    mayBeSetElsewhere: (name) =>
      !env.has(name) && (!!found.envFrom?.length || !!found.env?.some((each) => each.name === name)),
  };
}

const IMAGE = /(?:vpa|pod-autoscaler)[-/](updater|recommender)(?![\w.-]*\/)(?!-(?:exporter|metrics|proxy))/;

type Container = z.infer<typeof container>;

/** Finds the container by its image, or else by the workload's name. `vpa-updater-dashboard` does not match. */
function containerOf(role: Role, workloadName: string, containers: readonly Container[]): Container | undefined {
  const roles = containers.map(({ image = '' }) => IMAGE.exec(image)?.[1]);
  if (roles.some(Boolean)) return containers[roles.indexOf(role)];
  if (IMAGE.exec(workloadName)?.[1] !== role) return undefined;
  const isNamedSo = ({ name, image, command = [] }: Container): boolean =>
    [name, image?.replace(/[:@][^/]*$/, ''), command[0]].some((word) => word?.endsWith(role) || word?.endsWith('vpa'));
  const hasVpaFlags = ({ args = [] }: Container): boolean => /--(?:recommender-name|vpa-object)/.test(args.join());
  const found = containers.find(isNamedSo) ?? containers.find(hasVpaFlags);
  return found ?? (workloadName.endsWith(role) ? containers[0] : undefined);
}

function variablesOf({ env: variables = [] }: Container, namespace: string): Map<string, string> {
  const env = new Map<string, string>();
  for (const { name, value = '', valueFrom } of variables) {
    if (!valueFrom) env.set(name, expanded(value, env));
    else if (valueFrom.fieldRef?.fieldPath === 'metadata.namespace') env.set(name, namespace);
  }
  return env;
}

/** The kubelet fills in `$(NAME)`, and a shell `$NAME` and `${NAME}`. */
function expanded(text: string, env: ReadonlyMap<string, string>): string {
  return text.replace(/\$(?:\(\w+\)|\{\w+\}|\w+)/g, (reference) => env.get(reference.replace(/\W/g, '')) ?? reference);
}

/** The boolean flags that we read. They take a value only after `=`, so `--leader-elect false` means true. */
const BOOLEANS = [
  'leader-elect',
  'use-admission-controller-status',
  'use-external-metrics',
  'in-place-skip-disruption-budget',
];

/** `--name=value`, `--name value` or `--name`, perhaps in a shell's command line. Upstream reads `_` in a name as `-`. */
function flagsIn(line: string): Map<string, string> {
  const flags = new Map<string, string>();
  const unquoted = line.replace(/["']/g, '').replace(/\\\n|;/g, ' ');
  for (const [, written = '', joined, apart] of unquoted.matchAll(/(?<!\S)--([\w-]+)(?:=(\S*)|\s+(?!--)(\S+))?/g)) {
    const name = written.replaceAll('_', '-');
    const value = joined ?? (BOOLEANS.includes(name) ? undefined : apart) ?? 'true';
    // Feature gates add up when the flag is repeated.
    flags.set(name, name === 'feature-gates' && flags.has(name) ? `${flags.get(name)},${value}` : value);
  }
  return flags;
}
