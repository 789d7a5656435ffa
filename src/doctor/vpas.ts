import { NAMESPACES } from '../cluster/readers/collections.ts';
import { type Entry, lenderKeyOf, toEntry, toVpaEntry } from '../enrol/inventory.ts';
import { planEnrolment } from '../enrol/plan.ts';
import type { Manifest } from '../kube/manifest.ts';
import { nameOf } from '../kube/owner.ts';
import { fieldAt } from '../kube/template.ts';
import { ENROLLED_KINDS } from '../manifests/rbac.ts';
import { readSettings } from '../settings/read.ts';
import { scopeOf } from '../settings/sizing.ts';
import type { VpaFinding } from '../survey/check/diagnose.ts';
import { type FindingCode, weightOf } from '../survey/finding.ts';
import type { Source } from '../survey/source.ts';
import { targetObjectOf } from '../survey/workloads.ts';
import { isVpa } from '../vpa/vpa.ts';
import type { CheckContext } from './facts.ts';
import { type CheckOutcome, fail, ok, orOk, STEPS, someOf, warn } from './outcome.ts';

/** Faults that are only warnings here, because the VPA's pods are still sized. */
const STILL_SIZED: readonly FindingCode[] = ['two-vpas', 'no-such-container'];
/** Findings that mean that no pod is sized, although the VPA itself is valid. */
const NO_RECOMMENDATION: readonly FindingCode[] = [
  'no-recommendation',
  'no-pods-matched',
  'other-recommender',
  'recommender-says',
];
/** Findings that are often intended. `explain` shows them. */
const HARMLESS: readonly FindingCode[] = ['init-container', 'injection-unconfirmed'];

export function checkVpas({ survey: source }: CheckContext<'survey'>): CheckOutcome[] {
  const vpas = source.reader.objects.filter(isVpa);
  if (vpas.length === 0) return [ok(`there is no VPA yet: ${STEPS.vpa}`)];
  const unselected = new Set(vpas.map(({ metadata }) => metadata.namespace ?? '').filter(source.ignores));
  const findings = [
    ...source.vpaFindings.flatMap((finding) => outcomeOf(finding, source)),
    ...[...unselected].map((namespace) =>
      warn(
        `namespace ${namespace} has VPAs, but the webhook does not select it`,
        'select it, or set their updateMode to Off',
      ),
    ),
  ];
  return orOk(findings, `each VPA has a target, and a recommendation if that has pods (${vpas.length} checked)`);
}

function outcomeOf(finding: VpaFinding, source: Source): (CheckOutcome & { code: FindingCode })[] {
  const { code, object, message, fix } = finding;
  const lacksRecommendation = NO_RECOMMENDATION.includes(code);
  if (weightOf(finding) === 'note' || HARMLESS.includes(code) || (lacksRecommendation && isIdle(object, source)))
    return [];
  const fails = lacksRecommendation || (weightOf(finding) !== 'warning' && !STILL_SIZED.includes(code));
  return [{ ...(fails ? fail : warn)(`in ${object.metadata.namespace}, ${message}`, fix), code }];
}

/** The VPA's target wants no pod now, so there is nothing to measure. `auto-vpa` gives such workloads a VPA too. */
function isIdle(vpa: Manifest, { reader }: Source): boolean {
  const target = targetObjectOf(vpa, reader);
  const wanted = fieldAt(target, 'spec.replicas') ?? fieldAt(target, 'status.desiredNumberScheduled');
  return wanted === 0 || target?.kind === 'CronJob';
}

/** Compares the stored VPAs with those that auto-vpa asks for, so it works for both the heartbeat and `serve`. */
export function checkEnrolment({ survey: { reader }, probed }: CheckContext<'survey' | 'probed'>): CheckOutcome[] {
  const settings = readSettings('sync', probed.settings ?? {});
  const entriesOf = (kinds: readonly { apiVersion: string; kind: string }[]): Entry[] =>
    reader.objects
      .filter((object) =>
        kinds.some(({ apiVersion, kind }) => object.kind === kind && object.apiVersion === apiVersion),
      )
      .map((object) => toEntry(object, object));
  const vpas = reader.objects.filter(isVpa).map(toVpaEntry);
  const lenders = reader.objects.flatMap((each) => lenderKeyOf(each) ?? []);
  const inventory = { namespaces: entriesOf([NAMESPACES]), workloads: entriesOf(ENROLLED_KINDS), vpas, lenders };
  const { changes } = planEnrolment(inventory, settings, scopeOf(settings));
  if (changes.length === 0) return [ok('no workload waits for auto-vpa')];
  const waiting = changes.map(({ workload }) => `${workload.namespace}/${nameOf(workload)}`);
  return [
    warn(
      `the VPAs are not as auto-vpa asks for ${someOf(waiting)}`,
      "if that lasts two minutes, set manageVpas, or serve's --manage-vpas; if it is set, the heartbeat's or serve's log says why",
    ),
  ];
}
