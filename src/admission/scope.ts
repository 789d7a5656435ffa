/** The namespaces that the webhook serves: those in `only`, all but those in `except`, or all if neither is set. */
export interface NamespaceScope {
  readonly only?: readonly string[];
  readonly except?: readonly string[];
}

export function inScope({ only, except }: NamespaceScope, namespace: string): boolean {
  return (!only?.length || only.includes(namespace)) && !except?.includes(namespace);
}
