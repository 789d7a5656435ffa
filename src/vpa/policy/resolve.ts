import type { Labels } from '../../kube/selector.ts';
import type { SizeBound } from '../fallback/bound.ts';
import { type Annotated, type PolicyFault, readPolicies } from './annotations.ts';
import {
  NAMES_BY_KEY,
  POLICY_KEYS,
  POLICY_NAMES,
  type Policies,
  type PolicyKey,
  type PolicyName,
  type PolicyValue,
} from './keys.ts';
import type { Holder, PolicyOrigin, SetPolicy } from './policy.ts';

/** For each key, the value from the most specific level that sets it. Only a key with no default can be absent. */
export type Resolved = {
  readonly [Name in PolicyName]: (typeof POLICY_KEYS)[Name] extends { default: string }
    ? SetPolicy<PolicyValue<Name>>
    : SetPolicy<PolicyValue<Name>> | undefined;
};

export interface PodPolicies extends Resolved {
  /** The policies for one container, whose own keys override those for the whole pod. */
  readonly ofContainer: (name: string) => Resolved;
  /** The fallback's bounds on the VPA, including any that have expired. Empty under `fallback: off`. */
  readonly bounds: readonly SizeBound[];
  readonly locked: readonly PolicyName[];
  /** The annotations that were ignored, most specific level first. */
  readonly faults: readonly PolicyFault[];
}

/** The annotations of the pod, the VPA, the workload and the Namespace, and the installation's settings. */
export interface PolicySources extends Partial<Record<Holder, Labels>> {
  readonly installation?: Policies;
  readonly locked?: readonly PolicyName[];
}

/** The keys that one level sets, each with its origin. */
type Level = Partial<Resolved>;

const FARTHEST_FIRST = ['namespace', 'workload', 'vpa', 'pod'] as const;

function levelOf(policies: Policies, where: Omit<PolicyOrigin, 'key' | 'text'>): Level {
  const level: Partial<Record<PolicyName, SetPolicy<unknown>>> = {};
  for (const [key, name] of NAMES_BY_KEY) {
    const value = policies[name];
    if (value === undefined) continue;
    const { syntax }: PolicyKey = POLICY_KEYS[name];
    level[name] = { value, origin: { key, text: syntax.format(value), ...where } };
  }
  return level as Level;
}

function readAll(field: 'default' | 'standard'): Policies {
  const texts = Object.entries<PolicyKey>(POLICY_KEYS).filter(([, key]) => key[field] !== undefined);
  return Object.fromEntries(texts.map(([name, key]) => [name, key.syntax.read(key[field] ?? '')]));
}

const DEFAULTS = levelOf(readAll('default'), { level: 'default' }) as Resolved;
const STANDARD = readAll('standard');

export function resolvePolicies(sources: PolicySources): PodPolicies {
  const { installation = {}, locked = [] } = sources;
  const holders = FARTHEST_FIRST.map((holder) => readPolicies(sources[holder], holder, locked));
  const ofInstallation = levelOf(installation, { level: 'installation' });
  // An installation in mode `preview` or `off` may run beside another webhook, so no annotation overrides its mode.
  const overruling = (installation.mode ?? 'enforce') === 'enforce' ? {} : { mode: ofInstallation.mode };
  // An installation with `fallback: off` lacks the fallback's permissions, so no annotation can turn the fallback on.
  const withoutFallback = installation.fallback === 'off' ? { fallback: ofInstallation.fallback } : {};

  const resolve = (container?: string): Resolved => {
    const levels = [ofInstallation, ...holders.flatMap((annotated) => levelsOf(annotated, container))];
    return Object.assign({ ...DEFAULTS }, presetOf(levels, locked), ...levels, overruling, withoutFallback);
  };
  const ofPod = resolve();
  return {
    ofContainer: (name) => (holders.some(({ forContainers }) => forContainers.has(name)) ? resolve(name) : ofPod),
    bounds: ofPod.fallback.value === 'auto' ? holders.flatMap(({ bounds }) => bounds) : [],
    locked,
    faults: holders.toReversed().flatMap(({ faults }) => faults),
    ...ofPod,
  };
}

/** One object's keys for the whole pod, and then its keys for this container. */
function levelsOf({ holder, policies, forContainers }: Annotated, container: string | undefined): Level[] {
  const ofPod = levelOf(policies, { level: holder });
  const own = container === undefined ? undefined : forContainers.get(container);
  return own ? [ofPod, levelOf(own, { level: holder === 'vpa' ? 'container' : holder, container })] : [ofPod];
}

/** The keys that the `guards` preset sets. On a VPA or a workload it skips locked keys, or it would bypass locks. */
function presetOf(levels: readonly Level[], locked: readonly PolicyName[]): Level {
  const all = levels.flatMap(({ guards }) => guards ?? []);
  const platforms = all.filter(({ origin }) => origin.level === 'namespace' || origin.level === 'installation');
  const part = (guards: Level['guards'], isLocked: boolean): Level | undefined => {
    if (guards?.value !== 'standard') return undefined;
    const keys = Object.entries(STANDARD).filter(([name]) => locked.includes(name as PolicyName) === isLocked);
    return levelOf(Object.fromEntries(keys), { level: guards.origin.level, preset: 'standard' });
  };
  return { ...part(all.at(-1), false), ...part(platforms.at(-1), true) };
}

/** The keys that a level has set to something other than their defaults. */
export function keysInForce(policies: Resolved): [PolicyName, PolicyOrigin][] {
  return POLICY_NAMES.flatMap((name): [PolicyName, PolicyOrigin][] => {
    const origin = policies[name]?.origin;
    return origin && origin.text !== DEFAULTS[name]?.origin.text ? [[name, origin]] : [];
  });
}
