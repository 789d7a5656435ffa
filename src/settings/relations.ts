/** A rule across two settings. It is checked wherever both are known: flags, variables, props, a fleet and Terraform. */
export interface Relation {
  readonly setting: string;
  readonly kind: keyof typeof KINDS;
  readonly other: string;
  readonly advice?: string;
}

export const RELATIONS: readonly Relation[] = [
  { setting: 'namespaces', kind: 'excludes', other: 'ignoredNamespaces' },
  { setting: 'vpaObjectNamespace', kind: 'excludes', other: 'ignoredVpaObjectNamespaces' },
  { setting: 'provisionedConcurrency', kind: 'at-most', other: 'reservedConcurrency' },
  {
    setting: 'selectableField',
    kind: 'needs',
    other: 'installer',
    advice: 'without it, use `vpa-webhook manifests crd-selectable-field`',
  },
];

/** The kinds of relation. `holds` gets the text of both settings, and is called only if both were given. */
const KINDS = {
  excludes: { words: 'cannot be used with', holds: () => false },
  'at-most': { words: 'must not be above', holds: (own, other) => !(Number(own) > Number(other)) },
  needs: { words: 'needs the', holds: (own, other) => own !== 'true' || other !== 'false' },
} satisfies Record<string, { words: string; holds: (own: string, other: string) => boolean }>;

export function describeRelation({ kind, other, advice }: Relation, labelOf: (name: string) => string): string {
  return `${KINDS[kind].words} ${labelOf(other)}${advice ? `: ${advice}` : ''}`;
}

/** `textOf` gives a setting's original text, and nothing for one that was not given or is not known yet. */
export function brokenRelations(textOf: (name: string) => string | undefined): Relation[] {
  return RELATIONS.filter(({ setting, kind, other }) => {
    const [own, others] = [textOf(setting), textOf(other)];
    return !!own && !!others && !KINDS[kind].holds(own, others);
  });
}
