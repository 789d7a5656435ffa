import type { Manifest } from '../../kube/manifest.ts';
import { fieldAt } from '../../kube/template.ts';
import type { Fixable } from '../finding.ts';
import { conditionOf } from '../pod-state.ts';
import { recommenderOf, recommendsFor, usesExternalMetrics } from '../recommender.ts';
import type { Source } from '../source.ts';

/** `ConfigUnsupported: its message`, if the VPA has that condition. */
function reportOf(vpa: Manifest, type: string, status = 'True'): string | undefined {
  const found = conditionOf(vpa, type, status);
  return found
    ? [status === 'True' ? type : `${type} is ${status}`, found.message || found.reason].filter(Boolean).join(': ')
    : undefined;
}

/** Why the recommender has stopped working for a VPA, whatever it recommended before. */
export function recommenderStopped(vpa: Manifest, live: Source['live']): Fixable | undefined {
  const unsupported = reportOf(vpa, 'ConfigUnsupported');
  if (unsupported) {
    const fix = 'correct the targetRef, or give the recommender permission to read that target';
    return { code: 'config-unsupported', message: `the recommender reports ${unsupported}`, fix };
  }
  const unmatched = reportOf(vpa, 'NoPodsMatched');
  if (!unmatched) return missingRecommender(vpa, live);
  const fix = 'there is nothing to measure until the target runs a pod: check its replicas and its selector';
  return { code: 'no-pods-matched', message: `the recommender reports ${unmatched}`, fix };
}

/** Why the cluster can give a VPA no new recommendation. */
function missingRecommender(vpa: Manifest, live: Source['live']): Fixable | undefined {
  if (!live?.upstream) return undefined;
  const { namespace = '' } = vpa.metadata;
  const recommender = live.upstream.recommenders.find((each) => recommendsFor(each, vpa));
  const fix = 'run `vpa-webhook doctor`, which says how to fix that';
  if (!recommender) {
    // A VPA with a status has a recommender somewhere, even if we cannot see it. GKE's runs in the control plane.
    const hasRun = fieldAt(vpa, 'status.conditions') ?? fieldAt(vpa, 'status.recommendation');
    const message = `no Deployment of the cluster runs a recommender for namespace ${namespace}`;
    return recommenderOf(vpa) === 'default' && !hasRun ? { code: 'no-recommender', message, fix } : undefined;
  }
  const message = `the recommender ${recommender.namespace}/${recommender.name} has no ready pod`;
  if (recommender.readyReplicas === 0) return { code: 'no-recommender', message, fix };
  const whyNoMetrics = !usesExternalMetrics(recommender) && live.whyNoMetrics;
  return whyNoMetrics ? { code: 'no-metrics', message: whyNoMetrics, fix } : undefined;
}

/** Why a VPA has no recommendation. `message` is empty if the cause is unknown. */
export function whyNoRecommendation(vpa: Manifest, { origin, live }: Pick<Source, 'origin' | 'live'>): Fixable {
  const stopped = recommenderStopped(vpa, live);
  if (stopped) return stopped;
  const recommender = recommenderOf(vpa);
  if (recommender !== 'default') {
    return {
      code: 'other-recommender',
      message: `it names the recommender ${recommender}, so the default one ignores it`,
      fix: `check that one runs with --recommender-name=${recommender}, or remove spec.recommenders`,
    };
  }
  if (origin === 'written' && !fieldAt(vpa, 'status')) {
    const fix = 'a manifest has no status, so ask the cluster, or add status.recommendation to try one';
    return { code: 'no-recommendation', message: '', fix };
  }
  const said = reportOf(vpa, 'FetchingHistory') ?? reportOf(vpa, 'RecommendationProvided', 'False');
  return {
    code: said ? 'recommender-says' : 'no-recommendation',
    message: said ? `the recommender reports ${said}` : '',
    fix: 'give the recommender a few minutes with running pods; if none comes, check it and metrics-server',
  };
}
