import { distance } from 'fastest-levenshtein';
import type { ObjectReader } from '../../cluster/readers/object-reader.ts';
import { addTo } from '../../kube/groups.ts';
import type { Manifest } from '../../kube/manifest.ts';
import { groupOf } from '../../kube/names.ts';
import { deploymentNameOf, nameOf, type OwnerRef } from '../../kube/owner.ts';
import { refTo } from '../../kube/template.ts';
import { oncePerKey } from '../../once.ts';
import { toCandidate } from '../../vpa/match.ts';
import { isVpa } from '../../vpa/vpa.ts';
import type { Fixable } from '../finding.ts';
import type { Files } from '../source.ts';
import { controllerRefOf, keyOf, makesPods } from '../workloads.ts';

/** Could `written` be a typo for `intended`? */
export function isTypo(written: string, intended: string): boolean {
  const allowed = Math.min(2, Math.ceil(intended.length / 3));
  return Math.abs(written.length - intended.length) <= allowed && distance(written.toLowerCase(), intended) <= allowed;
}

// Each search for a typo reads every name in a namespace, so this bounds the time if many VPAs' targets are missing.
const MAX_TYPO_SEARCHES_PER_NAMESPACE = 100;

const RENAMED = 'which Kustomize renames: a namePrefix or a nameSuffix does not reach a targetRef';

/** Finds the workload that a VPA probably means, when its targetRef matches no object. */
export class NearMatches {
  readonly #reader: ObjectReader;
  readonly #byKindAndName = new Map<string, Manifest[]>();
  readonly #workloads = new Map<string, Map<string, Manifest[]>>();
  readonly #targeted = new Set<string>();
  readonly #searches = new Map<string, number>();
  /** Workloads, indexed by the `keyOf` of their controller, and of their name before Kustomize renamed them. */
  readonly #owned = new Map<string, Manifest>();
  readonly #renamed = new Map<string, Manifest>();

  constructor(reader: ObjectReader, locations?: Files['locations']) {
    this.#reader = reader;
    for (const object of reader.objects) {
      const { namespace = '', name } = object.metadata;
      addTo(this.#byKindAndName, nameOf(refTo(object)).toLowerCase(), object);
      const target = isVpa(object) && toCandidate(object)?.target;
      if (target) this.#targeted.add(keyOf(namespace, target));
      if (!makesPods(object, reader)) continue;
      const byName = oncePerKey(this.#workloads, namespace, () => new Map());
      addTo(byName, name, object);
      const [controller, writtenAs] = [controllerRefOf(object), locations?.get(object)?.writtenAs];
      if (controller) this.#owned.set(keyOf(namespace, controller), object);
      if (writtenAs) this.#renamed.set(`${namespace}/${writtenAs}`, object);
    }
  }

  ownedBy(namespace: string, owner: OwnerRef): Fixable['meant'] {
    const workload = this.#owned.get(keyOf(namespace, owner));
    return workload && meantOf(workload);
  }

  isServerWithoutVpa(workload: NonNullable<Fixable['meant']>): boolean {
    return !workload.kind.endsWith('Job') && !this.#targeted.has(keyOf(workload.namespace, workload));
  }

  /** The result's `message` says what is wrong with the target, and is printed after the target's name. */
  find(namespace: string, target: OwnerRef): Fixable | undefined {
    const namesakes = this.#byKindAndName.get(nameOf(target).toLowerCase()) ?? [];
    const here = namesakes.find(({ metadata }) => metadata.namespace === namespace);
    if (here) return here === this.#reader.find(namespace, target) ? undefined : writtenOtherwise(target, here);
    const renamed = this.#renamed.get(keyOf(namespace, target));
    if (renamed) return pointTo(renamed, 'target-renamed', RENAMED, target);
    const [elsewhere] = namesakes;
    if (elsewhere) return inOtherNamespaces(elsewhere, namesakes);
    const meant = this.#resembling(namespace, target);
    return meant && pointTo(meant, 'target-misspelt', 'which does not exist', target);
  }

  #resembling(namespace: string, { kind, name }: OwnerRef): Manifest | undefined {
    const byName = this.#workloads.get(namespace) ?? new Map<string, Manifest[]>();
    const exact = byName.get(name.toLowerCase()) ?? (kind === 'ReplicaSet' && byName.get(deploymentNameOf(name) ?? ''));
    const searches = this.#searches.get(namespace) ?? 0;
    if (!exact && searches === MAX_TYPO_SEARCHES_PER_NAMESPACE) return undefined;
    if (!exact) this.#searches.set(namespace, searches + 1);
    const far = (object: Manifest): number => distance(nameOf(refTo(object)), nameOf({ kind, name }));
    const near = exact || [...byName].flatMap(([each, objects]) => (isTypo(name, each) ? objects : []));
    return near.toSorted((a, b) => far(a) - far(b))[0];
  }
}

function meantOf({ kind, metadata: { namespace = '', name } }: Manifest): Fixable['meant'] {
  return { namespace, kind, name };
}

function pointTo(meant: Manifest, code: Fixable['code'], message: string, written: OwnerRef): Fixable {
  const version =
    groupOf(written.apiVersion) === groupOf(meant.apiVersion) ? '' : `, with apiVersion ${meant.apiVersion}`;
  return { code, message, fix: `set its targetRef to ${nameOf(refTo(meant))}${version}`, meant: meantOf(meant) };
}

function writtenOtherwise(target: OwnerRef, meant: Manifest): Fixable {
  if (nameOf(target) !== nameOf(refTo(meant)))
    return pointTo(meant, 'target-letter-case', 'which does not exist in that letter case', target);
  return {
    code: 'target-api-version',
    field: 'spec.targetRef.apiVersion',
    message: `but with apiVersion ${target.apiVersion}, and that object's is ${meant.apiVersion}`,
    fix: `set its targetRef.apiVersion to ${meant.apiVersion}`,
    meant: meantOf(meant),
  };
}

function inOtherNamespaces(first: Manifest, all: readonly Manifest[]): Fixable {
  const names = all.slice(0, 3).map(({ metadata }) => metadata.namespace);
  return {
    code: 'target-namespace',
    message: `which does not exist in its namespace, but does in ${names.join(' and ')}`,
    fix: `move the VPA to namespace ${names.join(' or ')}: it can only target its own`,
    meant: meantOf(first),
  };
}
