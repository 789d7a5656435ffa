/** The namespaces that the webhook serves: only those listed, all but those listed, or with neither, all. */
export interface NamespaceScope {
  readonly only?: readonly string[];
  readonly except?: readonly string[];
}

export function inScope({ only, except }: NamespaceScope, namespace: string): boolean {
  return (!only?.length || only.includes(namespace)) && !except?.includes(namespace);
}
