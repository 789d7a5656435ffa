import type { Manifest } from '../kube/manifest.ts';
import { nameOf } from '../kube/owner.ts';
import type { FieldPath } from './lines.ts';

/** Where something was written. */
export interface Location {
  readonly file: string;
  /** The file was asked for by name, and not met in a folder. */
  readonly named: boolean;
  /** The line on which it begins, or on which one of its fields does. */
  readonly lineOf: (field?: FieldPath) => number;
  /** `Kind/name` in that file, for an object that Kustomize has built. */
  readonly writtenAs?: string;
}

export interface Located {
  readonly object: Manifest;
  readonly location?: Location;
}

/** The codes of notes: about files that are valid but are not manifests, and about what was assumed. */
export const NO_OBJECT = [
  'template',
  'patch',
  'helm-chart',
  'not-in-kustomization',
  'incomplete',
  'no-object',
  'not-read',
  'not-seen',
  'assumed',
] as const;

export function isNoObjectCode(code: InputFinding['code']): boolean {
  return NO_OBJECT.some((each) => each === code);
}

/** The codes of faults: input that kubectl or the API server would refuse, or that contradicts itself. */
export const INPUT_FAULTS = [
  'unreadable-file',
  'undecodable',
  'syntax',
  'no-type',
  'unknown-kind',
  'unserved-version',
  'malformed',
  'given-twice',
  'not-built',
] as const;

/** Something in the input that could not be taken as it stands. */
export interface InputFinding {
  readonly code: (typeof NO_OBJECT | typeof INPUT_FAULTS)[number];
  readonly message: string;
  readonly location?: Location;
  readonly field?: string;
  /** It fails no run, whatever its code. */
  readonly weight?: 'warning';
  /** `Kind/name` of each object that was left out, as far as that can be told. */
  readonly leftOut?: readonly string[];
  /** The kind of the object that it is about, corrected if it is misspelt. */
  readonly kind?: string;
  /** It is about text that was not parsed, and this is what that may hold. */
  readonly unparsed?: 'workload' | 'other';
  /** It is about a file from which Jsonnet, Helmfile or Fleet makes manifests. */
  readonly isProgramInput?: boolean;
  /** The folder of the kustomization that was not built. */
  readonly kustomization?: string;
  /** Its local files were built all the same. */
  readonly isPartial?: boolean;
  /** The build needs a URL, a chart or a plugin, which is no fault. */
  readonly needsDownload?: boolean;
  /** Where the objects go that were not built. */
  readonly namespaces?: readonly string[];
}

export interface Input {
  readonly objects: readonly Located[];
  readonly findings: readonly InputFinding[];
}

export function joined(inputs: readonly Input[]): Input {
  return { objects: inputs.flatMap(({ objects }) => objects), findings: inputs.flatMap(({ findings }) => findings) };
}

export function atLine(file: string, named: boolean, line = 1): Location {
  return { file, named, lineOf: () => line };
}

/** `Kind/name` of an object whose name is not yet checked, or its kind alone if it has none to show. */
export function nameAsWritten({ kind, metadata: { name } }: Manifest): string {
  return name && typeof name !== 'object' ? nameOf({ kind, name }) : kind;
}

export function inNamespace(object: Manifest, namespace: string | undefined): Manifest {
  return { ...object, metadata: { ...object.metadata, namespace } };
}

/** `file:line` */
export function placeOf({ file, lineOf }: Location): string {
  return `${file}:${lineOf()}`;
}

/** `file:line: message` */
export function withPlace({ location, message }: InputFinding): string {
  return location ? `${placeOf(location)}: ${message}` : message;
}

/** The steps of `spec.items[0].limits[cpu]`. */
export function toPath(field = ''): FieldPath {
  return [...field.matchAll(/\["?([^\]"]*)"?\]|[^.[]+/g)].map(([step, inBrackets]) => inBrackets ?? step);
}
