import * as z from 'zod/mini';
import type { OwnerRef } from '../../kube/owner.ts';
import { containersTotal, hasPodLevel, type Pod, withSizes } from '../../kube/pod.ts';
import { formatAsWritten, parseQuantity, type Quantity } from '../../kube/quantity.ts';
import { perResource, type Size, type Sizes, sameSize } from '../../kube/resources.ts';
import { listOf, readJson, tryParse } from '../../kube/schema.ts';

/**
 * The pod's record: its sizes before and after sizing. A reinvocation, or a resize, starts again from the originals.
 *
 *     {"owner":"UID","result":["app cpu=300m/600m memory=-/-"],"original":["app cpu=100m/200m memory=-/-"]}
 *
 * CEL has no JSON parser, so the mutation policy builds and compares this text as it is. Keep it byte for byte.
 * The owner's UID tells the pod's own record from one that was copied into a template.
 */
export const RECORD_ANNOTATION = 'vpa-webhook.io/sized';

export const ABSENT = '-';
export const INIT_PREFIX = 'init:';
export const POD_LEVEL_NAME = 'pod:';

/** `cpu=100m/200m memory=-/-` */
export function formatSizes({ cpu, memory }: Sizes): string {
  const side = (amount: Size['limit']): string => (amount ? formatAsWritten(amount) : ABSENT);
  return `cpu=${side(cpu.request)}/${side(cpu.limit)} memory=${side(memory.request)}/${side(memory.limit)}`;
}

export function sizeLine(name: string, sizes: Sizes): string {
  return `${name} ${formatSizes(sizes)}`;
}

/** One line for each container, each init container, and the pod-level resources if there are any. */
export function sizeLines(pod: Pod): string[] {
  return [
    ...pod.containers.map(({ name, sizes }) => sizeLine(name, sizes)),
    ...pod.initContainers.map(({ name, sizes }) => sizeLine(INIT_PREFIX + name, sizes)),
    ...(hasPodLevel(pod) ? [sizeLine(POD_LEVEL_NAME, pod.podLevel)] : []),
  ];
}

export function formatRecord(original: Pod, sized: Pod): string {
  const owner = original.controller?.uid ?? '';
  return JSON.stringify({ owner, result: sizeLines(sized), original: sizeLines(original) });
}

const record = z.object({ owner: z.string(), result: listOf(z.string()), original: listOf(z.string()) });

/** What a reinvocation learns from the record that the first call left on a new pod. */
export interface EarlierCall {
  /** The pod with its original sizes restored, except where another webhook has since changed our result. */
  readonly original: Pod;
  /** No other webhook has added a container or changed a size since. */
  readonly undisturbed: boolean;
}

/** The sizes in a pod's record, by container name. */
export interface Recorded {
  readonly results: ReadonlyMap<string, Sizes>;
  readonly originals: ReadonlyMap<string, Sizes>;
  readonly resultLines: readonly string[];
}

/** Undefined if the text is not a record, or if the record was copied from a pod with another owner. */
export function parseRecord(text: string | undefined, controller: OwnerRef | undefined): Recorded | undefined {
  const parsed = text === undefined ? undefined : tryParse(record, readJson(text));
  if (parsed?.owner !== (controller?.uid ?? '')) return undefined;
  const { result, original } = parsed;
  return { results: parseSizeLines(result), originals: parseSizeLines(original), resultLines: result };
}

export function recordOf({ annotations, controller }: Pod): Recorded | undefined {
  return parseRecord(annotations?.get(RECORD_ANNOTATION), controller);
}

/** Undefined if the pod has no record, or only one that was copied from a pod with another owner. */
export function readEarlierCall(pod: Pod): EarlierCall | undefined {
  const recorded = recordOf(pod);
  if (!recorded) return undefined;
  const { results, originals } = recorded;
  const { containers } = withSizes(pod, ({ name, sizes }) => {
    const [result, original] = [results.get(name), originals.get(name)];
    return result && original && perResource((each) => (sameSize(sizes[each], result[each]) ? original : sizes)[each]);
  });
  // The API server defaults a missing pod-level request to the containers' total. That default is not an original.
  const podLevel = perResource((resource): Size => {
    const { request, limit } = pod.podLevel[resource];
    const before = originals.get(POD_LEVEL_NAME)?.[resource];
    const sized = pod.containers.map(({ name }) => results.get(name)?.[resource] ?? {});
    const defaulted = before && !before.request && request?.nanos === containersTotal(pod, resource, 'request', sized);
    return defaulted ? { limit } : { request, limit };
  });
  return {
    original: { ...pod, containers, podLevel },
    undisturbed: sizeLines(pod).join() === recorded.resultLines.join(),
  };
}

const AMOUNT = String.raw`(-|\+?[\d.]{1,30}(?:[a-zA-Z]{0,2}|[eE][+-]?\d{1,2}))`;
const LINE = new RegExp(`^(\\S+) cpu=${AMOUNT}/${AMOUNT} memory=${AMOUNT}/${AMOUNT}$`);
const parseAmount = (text: string): Quantity | undefined => (text === ABSENT ? undefined : parseQuantity(text));

export function parseSizeLines(lines: readonly string[]): Map<string, Sizes> {
  const sizes = new Map<string, Sizes>();
  for (const line of lines) {
    const [, name, ...texts] = LINE.exec(line) ?? [];
    if (name === undefined) continue;
    const [cpuRequest, cpuLimit, request, limit] = texts.map(parseAmount);
    sizes.set(name, { cpu: { request: cpuRequest, limit: cpuLimit }, memory: { request, limit } });
  }
  return sizes;
}
