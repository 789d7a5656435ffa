import * as z from 'zod/mini';
import type { ObjectReader } from '../../cluster/readers/object-reader.ts';
import { isObject, optional, tryParse } from '../../kube/schema.ts';
import { fieldAt } from '../../kube/template.ts';

const words = optional(z.array(z.unknown()));
const source = z.object({ prefix: optional(z.string()), configMapRef: optional(z.object({ name: z.string() })) });
const valueFrom = z.object({
  configMapKeyRef: optional(z.object({ name: z.string(), key: z.string() })),
  resourceFieldRef: optional(z.object({ resource: z.string() })),
});
const variable = z.object({ name: z.string(), value: z.optional(z.unknown()), valueFrom: optional(valueFrom) });
const launch = z.object({
  command: words,
  args: words,
  envFrom: optional(z.array(source)),
  env: optional(z.array(variable)),
});

export interface Variable {
  readonly name: string;
  readonly value?: string;
  /** The ConfigMap that the value comes from. */
  readonly configMap?: string;
  /** The `resourceFieldRef` that the value comes from, such as `limits.cpu`. */
  readonly resource?: string;
}

/** How a container is started. */
export interface Launch {
  readonly command?: readonly unknown[];
  readonly args?: readonly unknown[];
  readonly env: readonly Variable[];
}

/** The names of the ConfigMaps from which a pod's containers take variables. */
export function configMapsOf(pod: unknown): string[] {
  return [fieldAt(pod, 'spec.containers')].flat().flatMap((container) => {
    const { envFrom = [], env = [] } = tryParse(launch, container) ?? {};
    const refs = [...envFrom.map((each) => each.configMapRef), ...env.map((each) => each.valueFrom?.configMapKeyRef)];
    return refs.flatMap((ref) => ref?.name ?? []);
  });
}

/** A container's command and environment, with values from the ConfigMaps that were read. Secrets are never read. */
export function launchOf(container: unknown, namespace: string, reader: ObjectReader): Launch {
  const { command, args, envFrom = [], env = [] } = tryParse(launch, container) ?? {};
  const dataOf = (name: string): Record<string, unknown> => {
    const data = reader.find(namespace, { apiVersion: 'v1', kind: 'ConfigMap', name })?.data;
    return isObject(data) ? data : {};
  };
  const text = (value: unknown): string | undefined =>
    value === undefined || isObject(value) ? undefined : String(value);
  const whole = envFrom.flatMap(({ prefix = '', configMapRef: from }) =>
    Object.entries(from ? dataOf(from.name) : {}).map(([key, value]) => ({
      name: prefix + key,
      value: text(value),
      configMap: from?.name,
    })),
  );
  const single = env.map(({ name, value, valueFrom: { configMapKeyRef: from, resourceFieldRef } = {} }) => ({
    name,
    value: text(from ? dataOf(from.name)[from.key] : value),
    configMap: from?.name,
    resource: resourceFieldRef?.resource,
  }));
  // Of two variables with one name, the later wins.
  const byName = new Map<string, Variable>([...whole, ...single].map((each) => [each.name, each]));
  return { command, args, env: [...byName.values()] };
}
