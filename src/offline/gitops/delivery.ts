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

/** One folder or chart that a Flux Kustomization or an Argo CD Application applies. */
export interface Delivery {
  /** The name of the Kustomization or Application. */
  readonly name: string;
  readonly location?: Location;
  /** The repository, by its URL or the name of its Flux source. */
  readonly source: string;
  /** The path from the repository's root. Absent for a chart from a registry, or if the path is unknown. */
  readonly path?: string;
  readonly isChart?: boolean;
  /** Argo CD runs a config management plugin on the folder. */
  readonly hasPlugin?: boolean;
  /** Why the Kustomization or Application cannot be parsed. */
  readonly fault?: Fault;
  /** Named like its source, as by `flux bootstrap`. If it applies its own folder, that folder is one cluster's. */
  readonly mayBootstrap?: boolean;
  /** The ConfigMaps and Secrets that hold Flux's variables, in rising precedence. Absent if it substitutes none. */
  readonly variablesFrom?: readonly { readonly kind: string; readonly name: string; readonly namespace?: string }[];
  readonly settings: DeliverySettings;
}

/** All that decides which objects a folder yields. It is plain JSON, so that it can serve as a cache key. */
export interface DeliverySettings {
  /** The cluster that the objects are applied to. Absent if the files name none. */
  readonly cluster?: string;
  /** Replaces each object's namespace. */
  readonly namespace?: string;
  /** The namespace for objects that name none. */
  readonly defaultNamespace?: string;
  /** Fields that Flux or Argo CD adds to the folder's kustomization before building it. */
  readonly edits: Readonly<Record<string, unknown>>;
  readonly ignoreMissingComponents?: boolean;
  /** Which files of a folder with no kustomization are applied. */
  readonly files: { readonly recurse?: boolean; readonly include?: string; readonly exclude?: string };
  /** Flux generates a kustomization for a folder that has none, so `edits` apply there too. */
  readonly generatesKustomization?: boolean;
  readonly commonMetadata?: Metadata;
  /** The labels and annotations of the Namespace that Argo CD creates. */
  readonly namespaceMetadata?: Metadata;
  readonly variables?: Variables;
}

/** Flux's substitution variables. Null means that a variable is set but its value is unknown. */
export type Variables = Readonly<Record<string, string | null>>;
