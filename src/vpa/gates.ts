export const GATES = ['CPUStartupBoost', 'InPlace', 'PerVPAConfig'] as const;
export type Gate = (typeof GATES)[number];

/** The feature gates that are on. */
export type Gates = ReadonlySet<Gate>;

// Upstream's command lines may still carry these. InPlaceOrRecreate is now always on, and no gate is in beta.
const WITHOUT_EFFECT = ['AllBeta', 'InPlaceOrRecreate'];

export function formatGates(gates: Gates): string {
  return GATES.filter((gate) => gates.has(gate))
    .map((gate) => `${gate}=true`)
    .join();
}

/** Reads `CPUStartupBoost=true,InPlace=false`. A named gate outranks `AllAlpha`. */
export function parseGates(text: string): Gates {
  const given = new Map<string, boolean>();
  for (const pair of text.split(',').filter((part) => part.trim() !== '')) {
    const [name = '', value = '', ...rest] = pair.split('=').map((part) => part.trim());
    if (![...GATES, 'AllAlpha', ...WITHOUT_EFFECT].includes(name)) {
      throw new RangeError(`unknown gate "${name}": the gates are ${GATES.join(', ')}`);
    }
    if (!/^(true|false|t|f|1|0)$/i.test(value) || rest.length > 0) {
      throw new RangeError(`write ${name}=true or ${name}=false`);
    }
    given.set(name, /^[t1]/i.test(value));
  }
  return new Set(GATES.filter((gate) => given.get(gate) ?? given.get('AllAlpha')));
}
