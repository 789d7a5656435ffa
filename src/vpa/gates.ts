import { parseBoolean } from '../kube/boolean.ts';

export const GATES = ['CPUStartupBoost', 'InPlace', 'PerVPAConfig'] as const;
export type Gate = (typeof GATES)[number];

/** The feature gates that are on. */
export type Gates = ReadonlySet<Gate>;

// Upstream's command lines may still name these gates. InPlaceOrRecreate is now always on, and no gate is in beta.
const WITHOUT_EFFECT = ['AllBeta', 'InPlaceOrRecreate'];

export function formatGates(gates: Gates): string {
  return GATES.filter((gate) => gates.has(gate))
    .map((gate) => `${gate}=true`)
    .join();
}

function pairsIn(text: string): string[][] {
  return text
    .split(',')
    .filter((pair) => pair.trim() !== '')
    .map((pair) => pair.split('=').map((part) => part.trim()));
}

/** Parses `CPUStartupBoost=true,InPlace=false`. A named gate overrides `AllAlpha`. An unknown gate is ignored. */
export function parseGates(text: string): Gates {
  const given = new Map<string, boolean>();
  for (const [name = '', value = '', ...rest] of pairsIn(text)) {
    const on = parseBoolean(value);
    if (on === undefined || rest.length > 0) throw new RangeError(`write ${name}=true or ${name}=false`);
    given.set(name, on);
  }
  return new Set(GATES.filter((gate) => given.get(gate) ?? given.get('AllAlpha')));
}

export function unknownGates(text: string): string[] {
  const known = [...GATES, 'AllAlpha', ...WITHOUT_EFFECT];
  return [...new Set(pairsIn(text).map(([name = '']) => name))].filter((name) => !known.includes(name));
}
