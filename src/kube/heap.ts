import { WHOLE } from './quantity.ts';
import { isObject } from './schema.ts';
import { fieldAt, listAt } from './template.ts';

// Finds heap options in a container's command, arguments and environment. Options in `envFrom` or files are not seen.

/** A heap whose size does not follow the container's memory limit. */
export interface FixedHeap {
  /** The option's text, such as `-Xmx1g`. */
  readonly option: string;
  /** The heap's size. Absent if the option takes it from a variable. */
  readonly nanos?: bigint;
}

/** Every fixed-heap option contains one of these strings. The mutation policy's CEL searches for them too. */
export const HEAP_MARKERS = [
  '-Xmx',
  '-Xms',
  'HeapSize=',
  'MaxRAM=',
  'old-space-size',
  'old_space_size',
  'GOMEMLIMIT',
  'GCHeapHardLimit',
];
const MARKED = new RegExp(HEAP_MARKERS.join('|'));

const REST_OF_WORD = String.raw`[^\s'"}]{0,64}`;
const BYTES = String.raw`(?<digits>\d{0,18})(?<unit>[kmgtKMGT]?)`;
const HEXADECIMAL = '(?:0[xX])?(?<hex>[0-9a-fA-F]{0,16})';

/** In order of preference: an option that sets the heap's maximum comes before one that sets its minimum. */
const FIXING_OPTIONS = [
  String.raw`(?:-Xmx|-XX:MaxHeapSize=|(?<node>--max[-_]old[-_]space[-_]size[= ])|GOMEMLIMIT=(?!off\b|\s|$))${BYTES}`,
  // To .NET, zero means no limit.
  String.raw`(?:DOTNET|COMPlus)_GCHeapHardLimit(?:[SLP]OH)?=(?!(?:0[xX])?0*(?:\s|$))${HEXADECIMAL}`,
  `-XX:MaxRAM=${BYTES}`,
  `(?:-Xms(?![a-z])|-XX:(?:Initial|Min)HeapSize=)${BYTES}`,
].map((option) => new RegExp(option + REST_OF_WORD, 'g'));

const BY_PERCENTAGE =
  /MaxRAM(Percentage|Fraction)|max[-_]old[-_]space[-_]size[-_]percentage|GCHeapHardLimit([SLP]OH)?Percent/;

/** Variables whose name, and not their value, says that they size a heap. */
const HEAP_VARIABLE = /^(GOMEMLIMIT$|(DOTNET|COMPlus)_GCHeapHardLimit)/;

function isFromLimit(variable: unknown): boolean {
  return fieldAt(variable, 'valueFrom.resourceFieldRef.resource') === 'limits.memory';
}

/** The JVM takes the last option: it reads JAVA_TOOL_OPTIONS first, then its command line, then _JAVA_OPTIONS. */
function launchLineOf(container: unknown): string {
  const env = listAt(container, 'env');
  const fromLimit = env.filter(isFromLimit).map((variable) => `$(${fieldAt(variable, 'name')})`);
  const values = (names: RegExp): string[] =>
    env.flatMap((variable) => {
      const [name, value] = [fieldAt(variable, 'name'), fieldAt(variable, 'value')];
      if (typeof name !== 'string' || typeof value !== 'string' || !names.test(name)) return [];
      if (!HEAP_VARIABLE.test(name)) return [value];
      return fromLimit.includes(/^\$\(\w+\)/.exec(value)?.[0] ?? '') ? [] : [`${name}=${value}`];
    });
  return [
    ...values(/^JAVA_TOOL_OPTIONS$/),
    ...values(/^(?!JAVA_TOOL_OPTIONS$|_JAVA_OPTIONS$)/),
    ...[...listAt(container, 'command'), ...listAt(container, 'args')].filter((word) => typeof word === 'string'),
    ...values(/^_JAVA_OPTIONS$/),
  ].join(' ');
}

export function fixedHeapOf(container: unknown): FixedHeap | undefined {
  if (!mayFixHeap(container)) return undefined;
  const line = launchLineOf(container);
  const last = FIXING_OPTIONS.map((option) => [...line.matchAll(option)].at(-1)).find(Boolean);
  if (!last) return undefined;
  const { node, digits, unit, hex } = last.groups ?? {};
  if (hex) return { option: last[0], nanos: BigInt(`0x${hex}`) * WHOLE };
  const power = node ? 2 : ' kmgt'.indexOf(unit?.toLowerCase() || ' ');
  return { option: last[0], nanos: digits ? BigInt(digits) * 1024n ** BigInt(power) * WHOLE : undefined };
}

/** Whether the container derives its heap size from its memory limit. Runtimes read that limit only at start. */
export function takesHeapFromLimit(container: unknown): boolean {
  return listAt(container, 'env').some(isFromLimit) || BY_PERCENTAGE.test(launchLineOf(container));
}

/** A cheap test that is true for every container with a fixed heap, and for a few without one. */
export function mayFixHeap(container: unknown): boolean {
  const isMarked = (text: unknown): boolean => typeof text === 'string' && MARKED.test(text);
  return (
    listAt(container, 'command').some(isMarked) ||
    listAt(container, 'args').some(isMarked) ||
    listAt(container, 'env').some((each) => isObject(each) && (isMarked(each.name) || isMarked(each.value)))
  );
}
