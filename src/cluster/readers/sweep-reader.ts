import type { ClusterReader, SweepReader } from '../../admission/reader.ts';
import { parseHpa } from '../../kube/hpa.ts';
import { parseLimitRange } from '../../kube/limit-range.ts';
import { builtInOwner, parseBuiltInOwner } from '../../kube/owner.ts';
import { parseQuota } from '../../kube/quota.ts';
import { policyAnnotationsOf } from '../../vpa/policy/annotations.ts';
import type { ApiReads } from '../client/api.ts';
import type { ReadCache } from './cache.ts';
import { HPAS, LIMIT_RANGES, NAMESPACES, QUOTAS, VPAS } from './collections.ts';
import type { PodReads } from './pod-reads.ts';
import { SweepReads } from './sweep-reads.ts';
import { VpaList } from './vpa-list.ts';

/** The `usual` reader, but it answers from cluster-wide lists where it can. */
export function sweepReader(
  usual: ClusterReader,
  pods: PodReads,
  api: ApiReads,
  cache: ReadCache,
  ttlMs: number,
): SweepReader {
  const sweep = new SweepReads(api, cache, ttlMs);
  const own: Partial<SweepReader> = {
    lastListedPod: (...read) => pods.lastListed(...read),
    vpas: async (namespace, context, targetName) =>
      (await sweep.read({ ...VPAS, namespace }, context, (all) => new VpaList(all)))?.index(targetName) ??
      usual.vpas(namespace, context, targetName),
    owner: async (namespace, ref, context) => {
      const kind = builtInOwner(ref);
      const swept =
        kind && sweep.read({ ...kind, namespace, name: ref.name }, context, ([json]) => parseBuiltInOwner(ref, json));
      return (await swept) ?? usual.owner(namespace, ref, context);
    },
    limitRanges: async (namespace, context) =>
      (await sweep.read({ ...LIMIT_RANGES, namespace }, context, (all) => all.flatMap(parseLimitRange))) ??
      usual.limitRanges(namespace, context),
    quotas: async (namespace, context) =>
      (await sweep.read({ ...QUOTAS, namespace }, context, (all) => all.map(parseQuota))) ??
      usual.quotas(namespace, context),
    namespaceAnnotations: async (name, context) =>
      (await sweep.read({ ...NAMESPACES, name }, context, ([json]) => policyAnnotationsOf(json))) ??
      usual.namespaceAnnotations(name, context),
    hpas: async (namespace, context) =>
      (await sweep.read({ ...HPAS, namespace }, context, (all) => all.map(parseHpa))) ?? usual.hpas(namespace, context),
  };
  // Every other method comes from the usual reader, and is bound to it because it has private fields.
  return new Proxy(own as SweepReader, {
    get: (_, key) => Reflect.get(own, key) ?? Reflect.get(usual, key)?.bind(usual),
  });
}
