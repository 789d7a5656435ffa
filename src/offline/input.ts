import type { Manifest } from '../kube/manifest.ts';
import { nameOf } from '../kube/owner.ts';
import type { Path } from './yaml.ts';

/** Where something was written. */
export interface Location {
  readonly file: string;
  /** The file was asked for by name, and not met in a folder. */
  readonly named: boolean;
  /** The line on which it begins, or on which one of its fields does. */
  readonly lineOf: (field?: Path) => number;
}

export interface Located {
  readonly object: Manifest;
  readonly location?: Location;
}

/** What a repository rightly holds beside its manifests. */
const NO_OBJECT = ['template', 'patch', 'incomplete', 'no-object', 'not-read'] as const;

export function isNoObjectCode(code: InputProblem['code']): boolean {
  return NO_OBJECT.some((each) => each === code);
}

/** What kubectl or the API server would refuse, or cannot be meant. */
type InputFaultCode =
  | 'unreadable-file'
  | 'undecodable'
  | 'syntax'
  | 'no-type'
  | 'unknown-kind'
  | 'unserved-version'
  | 'malformed'
  | 'given-twice';

/** Something in the input that could not be taken as it stands. */
export interface InputProblem {
  readonly code: (typeof NO_OBJECT)[number] | InputFaultCode;
  readonly message: string;
  readonly location?: Location;
  readonly field?: string;
  /** `Kind/name` of the object that was left out, if that much can be told. */
  readonly leftOut?: string;
}

export interface Input {
  readonly objects: readonly Located[];
  readonly problems: readonly InputProblem[];
}

export function atLine(file: string, named: boolean, line = 1): Location {
  return { file, named, lineOf: () => line };
}

/** `Kind/name` of an object whose name is not yet checked, or its kind alone if it has none to show. */
export function nameAsWritten({ kind, metadata: { name } }: Manifest): string {
  return name && typeof name !== 'object' ? nameOf({ kind, name }) : kind;
}

/** `file:line` */
export function placeOf({ file, lineOf }: Location): string {
  return `${file}:${lineOf()}`;
}

/** The steps of `spec.items[0].limits[cpu]`. */
export function toPath(field = ''): Path {
  return [...field.matchAll(/\["?([^\]"]*)"?\]|[^.[]+/g)].map(([step, inBrackets]) => inBrackets ?? step);
}
