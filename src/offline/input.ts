import type { Manifest } from '../kube/manifest.ts';
import { nameOf } from '../kube/owner.ts';
import type { FieldPath } from './lines.ts';

/** Where something was written. */
export interface Location {
  readonly file: string;
  /** The user named this file, as opposed to a folder that holds it. */
  readonly named: boolean;
  /** The line on which the object, or one of its fields, begins. */
  readonly lineOf: (field?: FieldPath) => number;
  /** The object's `Kind/name` in that file, before Kustomize built it. Absent if Kustomize did not. */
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

/** A fault or a note about an input file or an object in it. */
export interface InputFinding {
  readonly code: (typeof NO_OBJECT | typeof INPUT_FAULTS)[number];
  readonly message: string;
  readonly location?: Location;
  readonly field?: string;
  /** If set, the finding fails no run, whatever its code. */
  readonly weight?: 'warning';
  /** `Kind/name` of each object that was left out, as far as that can be told. */
  readonly leftOut?: readonly string[];
  /** The kind of the object that the finding is about, corrected if it is misspelt. */
  readonly kind?: string;
  /** Set if the finding is about text that was not parsed. Says whether that text may hold a workload. */
  readonly unparsed?: 'workload' | 'other';
  /** The finding is about a file from which Jsonnet, Helmfile or Fleet makes manifests. */
  readonly isProgramInput?: boolean;
  /** The folder of the kustomization that was not built. */
  readonly kustomization?: string;
  /** The kustomization's local files were still built. */
  readonly isPartial?: boolean;
  /** The build needs a URL, a chart or a plugin, which is no fault. */
  readonly needsDownload?: boolean;
  /** The namespaces of the objects that were not built. */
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

/** `Kind/name` of an object that is not validated yet, or only its kind if it has no usable name. */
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

/** Splits a field path such as `spec.items[0].limits[cpu]` into its keys. */
export function toPath(field = ''): FieldPath {
  return [...field.matchAll(/\["?([^\]"]*)"?\]|[^.[]+/g)].map(([step, inBrackets]) => inBrackets ?? step);
}
