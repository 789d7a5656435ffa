import { type Utilization, usageAtTarget } from '../../kube/hpa.ts';
import type { Pod } from '../../kube/pod.ts';
import { UNIT } from '../../kube/resources.ts';
import { describeOrigin } from '../../vpa/policy/policy.ts';
import { controls, policyFor } from '../../vpa/vpa.ts';
import type { Risk } from '../finding.ts';
import { amountText } from '../sizes.ts';
import { annotate, type RiskInputs } from './inputs.ts';

/** A risk for each HPA that scales on the utilization of a request that the VPA controls. */
export function autoscalerRisks({ target, vpa, vpaObject, written, policies, survey }: RiskInputs): Risk[] {
  const hpas = vpa.mode === 'Off' ? [] : survey.hpasOf(vpaObject, target.ref);
  return hpas.flatMap(({ name, utilization }): Risk[] => {
    const shared = utilization.filter(({ resource, container }) =>
      written.containers.some(
        (each) => (container ?? each.name) === each.name && controls(policyFor(vpa, each.name), resource),
      ),
    );
    if (shared.length === 0) return [];
    const what = [...new Set(shared.map(({ resource }) => resource))].join(' and ');
    const absolute = `give the HPA an AverageValue target (${shared.map((each) => asAverageValue(each, written)).join(', ')})`;
    if (policies.hpa.value === 'hold') {
      const message = `${describeOrigin(policies.hpa.origin)} keeps ${what} as written, because HPA ${name} scales on its utilization`;
      return [{ code: 'hpa-held', message, fix: `to have it sized, ${absolute}, which scales the same` }];
    }
    const message = `HPA ${name} scales on ${what} as a share of the requests that VPA ${vpa.name} sets, so the two work against each other`;
    return [{ code: 'hpa-conflict', message, fix: `${annotate('hpa', 'hold')}, or ${absolute}` }];
  });
}

function asAverageValue(metric: Utilization, pod: Pod): string {
  const { resource, container } = metric;
  const what = container ? `${resource} of container ${container}` : resource;
  const usage = usageAtTarget(metric, pod);
  if (usage === undefined) return `${what}: any, since a request is missing and it cannot scale today`;
  return `${what}: ${amountText((usage / UNIT[resource] || 1n) * UNIT[resource], resource)}`;
}
