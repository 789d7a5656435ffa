import { LRUCache } from 'lru-cache';
import * as z from 'zod/mini';
import type { Failure } from '../errors.ts';
import { isDnsLabel } from '../kube/names.ts';
import { check, stringMap } from '../kube/schema.ts';
import { type Selector, selectorOf } from '../kube/selector.ts';
import type { ClusterReader } from './reader.ts';
import type { AdmissionRequest } from './review.ts';
import type { Admit, Verdict } from './verdict.ts';

/** A bug that affects only one namespace must not stop the updater in the whole cluster. */
const MIN_NAMESPACES = 2;

/** How many namespaces with a failed admission are remembered for a retry, and for how long. */
const MAX_NAMESPACES = 4;
const REMEMBER_MS = 300_000;

const labelled = z.object({ metadata: z.object({ labels: stringMap }) });

/**
 * Detects webhook bugs that leave new pods unsized, so that the Lease is not renewed and the updater stops evicting. A
 * caller can forge an AdmissionReview, so a failure counts only if an existing pod in that namespace fails too.
 */
export class FailedAdmissions {
  readonly #admit: Admit;
  readonly #reader: ClusterReader;
  readonly #byNamespace = new LRUCache<string, { readonly selector: Selector; readonly at: number }>({
    max: MAX_NAMESPACES,
  });

  constructor(admit: Admit, reader: ClusterReader) {
    this.#admit = admit;
    this.#reader = reader;
  }

  note({ namespace = '', object }: AdmissionRequest, verdict: Verdict): void {
    if (verdict.subject !== 'Pod' || !ownFaultOf(verdict) || !isDnsLabel(namespace)) return;
    const pod = check(labelled, object);
    const selector = selectorOf('value' in pod ? pod.value.metadata.labels : undefined);
    this.#byNamespace.set(namespace, { selector, at: Date.now() });
  }

  /** Retries with an existing pod of each namespace. With the updater stopped, no new pod may come to show a fix. */
  async check(deadline: number): Promise<Failure | undefined> {
    const recent = [...this.#byNamespace].filter(([, { at }]) => Math.abs(Date.now() - at) < REMEMBER_MS);
    if (recent.length < MIN_NAMESPACES) return undefined;
    const faults = await Promise.all(recent.map(([name, { selector }]) => this.#tryAgain(name, selector, deadline)));
    const [fault, ...others] = faults.filter((each) => each !== undefined);
    if (!fault || others.length + 1 < MIN_NAMESPACES) return undefined;
    return { ...fault, message: `a fault in the webhook leaves pods unsized: ${fault.message}` };
  }

  async #tryAgain(namespace: string, selector: Selector, deadline: number): Promise<Failure | undefined> {
    const object = await this.#reader.storedPod?.(namespace, selector, deadline).catch(() => undefined);
    const request = { uid: 'again', resource: { resource: 'pods' }, operation: 'CREATE', dryRun: true, namespace };
    const fault = object ? ownFaultOf(await this.#admit({ ...request, object }, deadline)) : undefined;
    if (!fault) this.#byNamespace.delete(namespace);
    return fault;
  }
}

function ownFaultOf({ outcome, failure }: Verdict): Failure | undefined {
  return outcome === 'failed' && failure?.reason === 'internal' ? failure : undefined;
}
