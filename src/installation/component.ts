import * as z from 'zod/mini';
import { optional, tryParse } from '../kube/schema.ts';

export type Role = 'updater' | 'recommender';

/** Upstream's updater or recommender, as its Deployment describes it. */
export interface Component {
  readonly role: Role;
  readonly namespace: string;
  /** The Deployment's. */
  readonly name: string;
  readonly user: string;
  readonly replicas: number;
  readonly readyReplicas: number;
  /** By name, with no dashes in front. One that has no value is `true`, and the last of a name counts. */
  readonly flags: ReadonlyMap<string, string>;
  /** The variables whose values the Deployment itself gives. */
  readonly env: ReadonlyMap<string, string>;
  /** Whether a ConfigMap or a Secret may give that variable. */
  readonly mayHide: (variable: string) => boolean;
}

const words = optional(z.array(z.string()));
const variable = z.object({
  name: z.string(),
  value: optional(z.string()),
  valueFrom: optional(z.object({ fieldRef: optional(z.object({ fieldPath: z.string() })) })),
});
const container = z.object({
  image: optional(z.string()),
  command: words,
  args: words,
  env: optional(z.array(variable)),
  envFrom: optional(z.array(z.unknown())),
});
const deployment = z.object({
  metadata: z.object({ name: z.string(), namespace: z.string() }),
  spec: z.object({
    replicas: optional(z.number()),
    template: z.object({
      spec: z.object({ serviceAccountName: optional(z.string()), containers: z.array(container) }),
    }),
  }),
  status: optional(z.object({ readyReplicas: optional(z.number()) })),
});

/** Undefined if the Deployment does not run it. It is known by its image, or else by the Deployment's name. */
export function toComponent(json: unknown, role: Role): Component | undefined {
  const parsed = tryParse(deployment, json);
  if (!parsed) return undefined;
  const { metadata, spec, status } = parsed;
  const { containers, serviceAccountName } = spec.template.spec;
  const namesIt = (text = ''): boolean => text.includes(`vpa-${role}`) || text.includes(`pod-autoscaler-${role}`);
  const found = containers.find(({ image }) => namesIt(image)) ?? (namesIt(metadata.name) ? containers[0] : undefined);
  if (!found) return undefined;

  const env = new Map<string, string>();
  for (const { name, value = '', valueFrom } of found.env ?? []) {
    if (!valueFrom) env.set(name, expanded(value, env));
    else if (valueFrom.fieldRef?.fieldPath === 'metadata.namespace') env.set(name, metadata.namespace);
  }
  return {
    ...metadata,
    role,
    user: `system:serviceaccount:${metadata.namespace}:${serviceAccountName || 'default'}`,
    replicas: spec.replicas ?? 1,
    readyReplicas: status?.readyReplicas ?? 0,
    flags: flagsIn(expanded([...(found.command ?? []), ...(found.args ?? [])].join(' '), env)),
    env,
    mayHide: (name) => !env.has(name) && (!!found.envFrom?.length || !!found.env?.some((each) => each.name === name)),
  };
}

/** The kubelet fills in `$(NAME)`. */
function expanded(text: string, env: ReadonlyMap<string, string>): string {
  return text.replace(/\$\((\w+)\)/g, (reference, name: string) => env.get(name) ?? reference);
}

/** `--name=value`, `--name value` or `--name`. Upstream reads `_` in a name as `-`. */
function flagsIn(line: string): Map<string, string> {
  const flags = line.matchAll(/(?<!\S)--([\w-]+)(?:=(\S*)|\s+(?!--)(\S+))?/g);
  return new Map(
    [...flags].map(([, name = '', joined, apart]) => [name.replaceAll('_', '-'), joined ?? apart ?? 'true']),
  );
}
