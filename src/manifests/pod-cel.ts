import { HEAP_MARKERS } from '../kube/heap.ts';
import { RESOURCES, SIDES } from '../kube/resources.ts';
import { ABSENT, INIT_PREFIX, POD_LEVEL_NAME, RECORD_ANNOTATION, sizeLine } from '../vpa/annotations/record.ts';

// CEL that reads the pod in `object` as src/vpa/annotations/record.ts does.

/** The pod's controller ownerReference, as a list of one or none. */
export const CEL_CONTROLLERS = 'object.metadata.?ownerReferences.orValue([]).filter(o, o.?controller.orValue(false))';

function celSizes(holder: string): string {
  return RESOURCES.map((resource) => {
    const sides = SIDES.map((side) => `string(${holder}.?resources.?${side}s.?${resource}.orValue('${ABSENT}'))`);
    return `' ${resource}=' + ${sides.join(" + '/' + ")}`;
  }).join(' + ');
}

/** The pod's `sizeLines`, joined by `separator`. */
export function celSizeLines(separator: string): string {
  const noPodLevel = sizeLine(POD_LEVEL_NAME, { cpu: {}, memory: {} });
  const lists = [
    `object.spec.containers.map(c, string(c.name) + ${celSizes('c')})`,
    `object.spec.?initContainers.orValue([]).map(c, '${INIT_PREFIX}' + string(c.name) + ${celSizes('c')})`,
    `['${POD_LEVEL_NAME}' + ${celSizes('object.spec')}].filter(line, line != '${noPodLevel}')`,
  ];
  return `(${lists.join(' + ')}).join('${separator}')`;
}

/** `mayFixHeap` in CEL. A rollout or another webhook can add a heap option without changing the pod's sizes. */
export function celMayFixHeap(): string {
  const marks = (text: string): string => `${JSON.stringify(HEAP_MARKERS)}.exists(m, string(${text}).contains(m))`;
  const inWords = ['command', 'args'].map((field) => `c.?${field}.orValue([]).exists(w, ${marks('w')})`);
  const inEnv = `c.?env.orValue([]).exists(e, ${marks('e.name')} || ${marks("e.?value.orValue('')")})`;
  return `object.spec.containers.exists(c, ${[...inWords, inEnv].join(' || ')})`;
}

/** The start of the record annotation's JSON, up to and including the owner's UID. */
export function celRecordStart(owner: string): string {
  return `'{"owner":"' + string(${owner}.uid)`;
}

/** True if the pod still has exactly the owner, containers and resources that its record annotation lists. */
export function celIsAsRecorded(): string {
  const expected = `${celRecordStart('o')} + '","result":["' + ${celSizeLines('","')} + '"]'`;
  const annotations = 'object.metadata.annotations';
  const present = `has(${annotations}) && '${RECORD_ANNOTATION}' in ${annotations}`;
  return `${present} && ${CEL_CONTROLLERS}.exists(o, ${annotations}['${RECORD_ANNOTATION}'].startsWith(${expected}))`;
}
