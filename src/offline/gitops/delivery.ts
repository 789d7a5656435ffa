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
  /** Of that Kustomization or Application. */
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
  /** It has its source's name, as `flux bootstrap` writes it. If it applies its own folder, that is a cluster's. */
  readonly mayBootstrap?: boolean;
  /** The ConfigMaps and Secrets that hold Flux's variables, in rising precedence. Absent if it substitutes none. */
  readonly variablesFrom?: readonly { readonly kind: string; readonly name: string; readonly namespace?: string }[];
  readonly settings: DeliverySettings;
}

/** All that decides which objects a folder yields. It is plain JSON, so that it can serve as a cache key. */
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
