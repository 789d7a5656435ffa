import { distance } from 'fastest-levenshtein';
import { type OwnerChain, targetOf } from '../../admission/owners.ts';
import { ObjectReader } from '../../cluster/readers/object-reader.ts';
import type { Manifest } from '../../kube/manifest.ts';
import { BUILT_IN_OWNERS, nameOf, type OwnerRef } from '../../kube/owner.ts';
import type { Fixable } from '../finding.ts';
import type { Whereabouts } from '../open/tree.ts';
import type { Source } from '../source.ts';
import { isTypo, NearMatches } from './near-match.ts';

// Each message here follows "VPA NAME targets KIND/NAME, ".

const TO_THE_TOP = "set its targetRef to the pods' topmost owner that has a /scale";
const ADD_IT = `add that workload, or ${TO_THE_TOP}`;
const GIVE_A_SELECTOR =
  "set labelSelectorPath in the CRD's scale subresource, and check that its controller fills it in";

/** Why a VPA's target was not found. */
export function lostTarget(
  vpa: Manifest,
  ref: OwnerRef,
  { end }: OwnerChain,
  nearMatches: NearMatches,
  files: Source['files'],
): Fixable {
  const { namespace = '' } = vpa.metadata;
  const near = nearMatches.find(namespace, ref);
  // A similar name, or the same name in another namespace, is weak evidence, so other causes are tried first.
  if (near && near.code !== 'target-namespace' && near.code !== 'target-misspelt') return near;
  if (end?.why === 'unscalable' && !BUILT_IN_OWNERS.some(({ kind }) => distance(kind, ref.kind) <= 2))
    return unscalable(nearMatches.ownedBy(namespace, ref), near);

  if (!files) return near ?? { code: 'target-missing', message: 'which does not exist', fix: ADD_IT };
  const whereabouts = files.whereabouts(vpa, ref);
  // The workload has changed its kind, say from Deployment to Rollout. A chart is unlikely to make a second of that name.
  const hasOtherKind =
    near?.code === 'target-misspelt' && near.meant?.name === ref.name && nearMatches.isServerWithoutVpa(near.meant);
  const finding = notInFiles(hasOtherKind ? { ...whereabouts, maker: undefined } : whereabouts, near);
  if (finding.code !== 'target-missing' || whereabouts.unapplied) return finding;
  const similar = whereabouts.nearby?.((name) => isTypo(ref.name, name));
  const ofSiblings = new ObjectReader(similar ?? [], { owner: async () => 'missing' });
  return new NearMatches(ofSiblings).find(namespace, ref) ?? finding;
}

/** A missing target is a fault only if no unrendered source may create it, or the files show a likelier cause. */
function notInFiles({ unchecked, unapplied, maker }: Whereabouts, near: Fixable | undefined): Fixable {
  if (unchecked)
    return { code: 'target-left-out', message: `which ${unchecked}`, fix: 'the two are not checked together' };
  if (maker && (maker.likely || !(near ?? unapplied))) {
    const message = `which is in no file${unapplied ? ' that is applied with it' : ''}, and may come from ${maker.what}`;
    const fix = near ? `if not, ${near.fix}` : 'to be sure, ask the cluster, or pipe the rendered manifests to -f -';
    return { code: 'target-not-rendered', message, fix };
  }
  if (unapplied) {
    const message = `which is in ${unapplied}, and that is not applied with it`;
    return near ?? { code: 'target-missing', message, fix: 'apply that workload too, or remove the VPA' };
  }
  const fix = `${ADD_IT}; if something outside these files makes it, leave this VPA out with --exclude`;
  return near ?? { code: 'target-missing', message: 'which does not exist in these files', fix };
}

function unscalable(owned: Fixable['meant'], near: Fixable | undefined): Fixable {
  const message = owned ? 'which has no /scale' : 'which has no /scale, or is of an unknown kind';
  const fix = owned ? `set its targetRef to ${nameOf(owned)}, which it owns` : (near?.fix ?? TO_THE_TOP);
  return { code: 'target-unscalable', message, fix, meant: owned ?? near?.meant };
}

/** Why a target that was found gives a VPA no pods. */
export function unusableTarget(ref: OwnerRef, chain: OwnerChain, namespace: string): Fixable | undefined {
  const top = targetOf(chain);
  if (!top) return undefined;
  const name = nameOf(top.ref);
  if (name === nameOf(ref))
    return top.owner.selector
      ? undefined
      : { code: 'no-selector', message: 'whose /scale has no usable status.selector', fix: GIVE_A_SELECTOR };
  const meant = { namespace, kind: top.ref.kind, name: top.ref.name };
  const message = `but only the topmost owner counts, and that is ${name}`;
  const finding: Fixable = { code: 'not-topmost', meant, message, fix: `set its targetRef to ${name}` };
  if (top.owner.selector) return finding;
  const neither = `${message}, whose /scale has no selector, so neither target works`;
  return { ...finding, message: neither, fix: `${GIVE_A_SELECTOR}; then ${finding.fix}` };
}
