import { nameOf } from '../kube/owner.ts';
import type { Pod } from '../kube/pod.ts';
import { setsPolicies } from '../vpa/policy/annotations.ts';
import { type PodPolicies, resolvePolicies } from '../vpa/policy/resolve.ts';
import type { SizingInputs } from '../vpa/sizing/propose.ts';
import type { SizingOptions, Vpa } from '../vpa/vpa.ts';
import { type Found, lookUp, type Skipped } from './lookup.ts';
import type { Reading } from './namespace-limits.ts';
import { raisesFor } from './raises.ts';
import { type NewOrStoredPod, readRevisionsEarly } from './revisions.ts';

/** A pod's VPA, and the other inputs of its size, except its original size and the quotas' usage. */
export interface Governed extends Found, Pick<SizingInputs, 'policies' | 'hpas' | 'raises' | 'options' | 'now'> {}

/** Caches each VPA's policies. Inputs are compared by identity: a reader reuses its objects until it rereads. */
const lastResolved = new WeakMap<Vpa, { readonly from: readonly unknown[]; readonly policies: PodPolicies }>();

function policiesOf({ vpa, chain, namespaceAnnotations }: Found, pod: Pod, options: SizingOptions): PodPolicies {
  const ofPod = setsPolicies(pod.annotations) ? pod.annotations : undefined;
  const workload = chain.links.at(-1)?.owner.annotations;
  const from = [ofPod, workload, namespaceAnnotations, options];
  const last = lastResolved.get(vpa);
  if (last?.from.every((each, index) => each === from[index])) return last.policies;
  const policies = resolvePolicies({
    pod: ofPod,
    vpa: vpa.annotations,
    workload,
    namespace: namespaceAnnotations,
    installation: options.policies,
    locked: options.lockedPolicies,
  });
  lastResolved.set(vpa, { from, policies });
  return policies;
}

/** Finds a pod's VPA, policies, HPAs and raises. Rejects if a required read fails. */
export async function whatGoverns(
  pod: NewOrStoredPod,
  reading: Reading,
  options: SizingOptions,
): Promise<Skipped | Governed> {
  const { namespace, reader, context } = reading;
  const { guards, hpa, learningPeriod } = options.policies ?? {};
  const now = context.now ?? Date.now();
  // If the installation's policies need HPAs or revisions, those reads join the first round trip.
  const isLikelyHeld = hpa ? hpa === 'hold' : guards === 'standard';
  const stale: typeof context.stale = [];
  const readHpas = (): ReturnType<typeof reader.hpas> => reader.hpas(namespace, { ...context, stale });
  const earlyHpas = isLikelyHeld && pod.controller && reader.expectsVpas?.(namespace) ? readHpas() : undefined;
  earlyHpas?.catch(() => {});
  const looking = lookUp(pod, namespace, reader, context, options.matchesOffVpas);
  const early = readRevisionsEarly(pod, reading, learningPeriod ? learningPeriod.ms > 0 : guards === 'standard');

  const found = await looking;
  if (found.kind === 'skipped') return found;
  const policies = policiesOf(found, pod, options);
  const isOff = policies.mode.value === 'off';
  const isHeld = policies.hpa.value === 'hold' && !isOff;
  const periodMs = isOff ? 0 : policies.learningPeriod.value.ms;
  if (!isHeld && periodMs === 0) return { policies, hpas: [], raises: [], options, now, ...found };
  const [all, raises] = await Promise.all([
    isHeld ? (earlyHpas ?? readHpas()) : [],
    periodMs > 0 ? raisesFor(pod, found, reading, { periodMs, now, early }) : [],
  ]);
  if (isHeld) context.stale.push(...stale);
  const target = found.chain.links.at(-1)?.ref;
  const hpas = all.filter((each) => target && nameOf(each.target) === nameOf(target));
  return { policies, hpas, raises, options, now, ...found };
}
