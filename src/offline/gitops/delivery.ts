import * as z from 'zod/mini';
import { type Fault, optional } from '../../kube/schema.ts';
import type { Location } from '../input.ts';

const text = optional(z.string());
const flag = optional(z.boolean());
const list = optional(z.array(z.unknown()));
const map = optional(z.record(z.string(), z.unknown()));
export const OPTIONAL = { text, flag, list, map };

export const metadataSchema = z.object({ labels: map, annotations: map });
export type Metadata = z.infer<typeof metadataSchema>;

/** A Flux Kustomization's or an Argo CD Application's order to apply one folder, or one chart. */
export interface Delivery {
  /** Of the object that gives the order. */
  readonly name: string;
  readonly location?: Location;
  /** The repository, by its URL or the name of its Flux source. */
  readonly source: string;
  /** From that repository's root. Absent for a chart from a registry, and where it cannot be worked out. */
  readonly path?: string;
  readonly isChart?: boolean;
  /** Argo CD runs a plugin on its folder. */
  readonly hasPlugin?: boolean;
  /** Why the object cannot be read. */
  readonly fault?: Fault;
  /** It is named as `flux bootstrap` names one. If it applies the folder that it is in, that stands for the cluster. */
  readonly mayBootstrap?: boolean;
  /** The ConfigMaps and Secrets that hold Flux's variables, the weakest first. Absent if it substitutes none. */
  readonly variablesFrom?: readonly { readonly kind: string; readonly name: string; readonly namespace?: string }[];
  readonly settings: DeliverySettings;
}

/** All that decides what a folder comes to. It is plain JSON, so that equal orders can be recognised. */
export interface DeliverySettings {
  /** Absent if the files do not tell clusters apart. */
  readonly cluster?: string;
  /** Replaces each object's namespace. */
  readonly namespace?: string;
  /** For the objects that name none. */
  readonly defaultNamespace?: string;
  /** Fields that the tool adds to the folder's kustomization before it builds that. */
  readonly edits: Readonly<Record<string, unknown>>;
  readonly ignoreMissingComponents?: boolean;
  /** Which files of a folder with no kustomization are applied. */
  readonly files: { readonly recurse?: boolean; readonly include?: string; readonly exclude?: string };
  /** Flux generates a kustomization for such a folder, so that its edits apply there too. */
  readonly generatesKustomization?: boolean;
  readonly commonMetadata?: Metadata;
  /** Of the Namespace that Argo CD creates. */
  readonly namespaceMetadata?: Metadata;
  readonly variables?: Variables;
}

/** A value is null if the variable is set, and cannot be read. */
export type Variables = Readonly<Record<string, string | null>>;
