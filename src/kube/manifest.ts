/** The fields that identify a Kubernetes object. */
export interface ManifestRef {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string;
    readonly uid?: string;
    readonly resourceVersion?: string;
    readonly labels?: Readonly<Record<string, string>>;
    readonly annotations?: Readonly<Record<string, string>>;
  };
}

/** A Kubernetes object as plain JSON. */
export interface Manifest extends ManifestRef {
  readonly [field: string]: unknown;
}
