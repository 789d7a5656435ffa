import type { Pod } from '../kube/pod.ts';
import { type Resource, readable, type Size, type Sizes } from '../kube/resources.ts';

export interface ReadableSize {
  readonly request?: string;
  readonly limit?: string;
}

export function readableSize({ request, limit }: Size, resource: Resource): ReadableSize {
  return { request: request && readable(request, resource), limit: limit && readable(limit, resource) };
}

export function amountText(nanos: bigint, resource: Resource): string {
  return readable({ nanos, format: 'BinarySI' }, resource);
}

export function containerSizes(pod: Pod | undefined, container: string): Sizes | undefined {
  return pod?.containers.find(({ name }) => name === container)?.sizes;
}
