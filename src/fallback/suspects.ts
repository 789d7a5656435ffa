import { inScope, type NamespaceScope } from '../admission/scope.ts';
import type { ApiReads, Terms } from '../cluster/client/api.ts';
import { PODS, VPAS } from '../cluster/readers/collections.ts';
import { Mirror } from '../cluster/readers/mirror.ts';
import { fieldOf } from '../cluster/readers/raw-json.ts';
import { MalformedError } from '../errors.ts';
import { groupBy } from '../kube/groups.ts';
import { nameOf, type OwnerRef } from '../kube/owner.ts';
import { parseRunningPod, type RunningPod } from '../kube/running-pod.ts';
import { RECORD_ANNOTATION } from '../vpa/annotations/record.ts';
import { BOUNDS_ANNOTATION, BOUNDS_LABEL } from '../vpa/fallback/bounds-record.ts';
import { symptomsOf } from '../vpa/fallback/symptoms.ts';
import { toCandidate } from '../vpa/match.ts';
import { mayHaveBeenSized } from '../vpa/running/originals.ts';

/** A workload that may need the fallback: one of its sized pods shows a symptom, or its VPA has bounds. */
export interface Suspect {
  readonly key: string;
  readonly namespace: string;
  /** The controller of the troubled pods, or the VPA's target. */
  readonly ref: OwnerRef;
  readonly troubled: readonly RunningPod[];
  readonly vpa?: { readonly name: string; readonly record: string | undefined };
}

// The process that writes a bound also repairs the pods. VPAs are reread at this interval in case it has stopped.
const BOUNDS_INTERVAL_MS = 20_000;

/** Watches the cluster's pods, and the VPAs that have bounds. Only the pods with a symptom are kept in memory. */
export class Suspects {
  readonly #pods: Mirror<RunningPod>;
  readonly #vpas: Mirror<Suspect>;
  readonly #scope: NamespaceScope;
  #withBounds: readonly Suspect[] = [];
  #boundsReadAt = 0;

  constructor(api: ApiReads, scope: NamespaceScope) {
    const namespace = scope.only?.length === 1 ? scope.only[0] : undefined;
    // A Job's pod that is OOM-killed ends as Failed, and its bound is for the Job's next pod.
    const unsucceeded = { fieldSelector: 'status.phase!=Succeeded' };
    this.#pods = new Mirror(api, { ...PODS, namespace }, ifTroubled, unsucceeded);
    this.#vpas = new Mirror(api, { ...VPAS, namespace }, ofVpa, { labelSelector: BOUNDS_LABEL });
    this.#scope = scope;
  }

  /** Watches for `seconds`. Suspects with troubled pods come first. */
  async read(terms: Terms, seconds: number): Promise<Suspect[]> {
    const [pods] = await Promise.all([this.#pods.read(terms, seconds), this.#readBounds(terms)]);
    const groups = groupBy(pods, ({ namespace, controller }) => controller && `${namespace}/${nameOf(controller)}`);
    const withPods = [...groups].flatMap(([key, troubled]) => {
      const [{ namespace, controller: ref }] = troubled;
      return key && ref ? [{ key, namespace, ref, troubled }] : [];
    });
    return [...withPods, ...this.#withBounds].filter(({ namespace }) => inScope(this.#scope, namespace));
  }

  async #readBounds(terms: Terms): Promise<void> {
    if (Date.now() - this.#boundsReadAt < BOUNDS_INTERVAL_MS) return;
    this.#withBounds = await this.#vpas.read(terms);
    this.#boundsReadAt = Date.now();
  }
}

function ifTroubled(json: unknown): RunningPod | undefined {
  if (looksHealthy(json)) return undefined;
  try {
    const pod = parseRunningPod(json);
    const wasSized = mayHaveBeenSized(pod) || pod.annotations?.has(RECORD_ANNOTATION);
    // Drop the spec to save memory. A repair reads the pod again.
    return wasSized && symptomsOf(pod, 0, Date.now()).length > 0 ? { ...pod, rawSpec: undefined } : undefined;
  } catch (error) {
    // One tenant's malformed pod must not hide the others. The webhook cannot have sized a pod that it cannot parse.
    if (error instanceof MalformedError) return undefined;
    throw error;
  }
}

/** A cheap test on the raw JSON, so that most pods of a large cluster are never parsed. */
function looksHealthy(json: unknown): boolean {
  const itemsOf = (field: string): unknown[] => [fieldOf(json, 'status', field) ?? []].flat();
  const conditions = itemsOf('conditions');
  return (
    conditions.some((each) => fieldOf(each, 'type') === 'Ready' && fieldOf(each, 'status') === 'True') &&
    !conditions.some((each) => fieldOf(each, 'type') === 'PodResizeInProgress') &&
    !itemsOf('containerStatuses').some((each) => fieldOf(each, 'restartCount'))
  );
}

function ofVpa(json: unknown): Suspect | undefined {
  const candidate = toCandidate(json);
  if (!candidate) return undefined;
  const { name, target } = candidate;
  const namespace = String(fieldOf(json, 'metadata', 'namespace'));
  const record = fieldOf(json, 'metadata', 'annotations', BOUNDS_ANNOTATION);
  return {
    key: `${namespace}/VerticalPodAutoscaler/${name}`,
    namespace,
    ref: { ...target, apiVersion: target.apiVersion ?? 'apps/v1' },
    troubled: [],
    vpa: { name, record: typeof record === 'string' ? record : undefined },
  };
}
